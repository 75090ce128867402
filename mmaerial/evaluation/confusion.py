"""Which classes are taken for which."""

from dataclasses import replace

import numpy as np

from mmaerial.evaluation.matching import FALSE_ALARM, HIT, Scene


def confusion_matrix(
    scenes: list[Scene], num_classes: int, threshold: float, min_iou: float | np.ndarray
) -> np.ndarray:
    """Count the detections that score `threshold` or more.

    Hits are settled first, so the diagonal agrees with precision and recall. A false alarm on an
    object that is left over counts as a confusion.

    Returns:
        (num_classes + 1, num_classes + 1) counts, by labelled class and then detected class. The
        last row holds false alarms on background, and the last column missed objects.
    """
    matrix = np.zeros((num_classes + 1, num_classes + 1), int)
    for scene in scenes:
        rest = _subset(scene, (scene.scores >= threshold) & (scene.labels < num_classes))
        for other_class in (False, True):
            verdicts, gt_inds = rest.match(min_iou, other_class)
            hit = verdicts == HIT
            np.add.at(matrix, (rest.gt_labels[gt_inds[hit]], rest.labels[hit]), 1)
            rest = replace(
                _subset(rest, verdicts == FALSE_ALARM),
                gt_bboxes=np.delete(rest.gt_bboxes, gt_inds[hit], 0),
                gt_labels=np.delete(rest.gt_labels, gt_inds[hit]),
            )
        np.add.at(matrix[-1], rest.labels, 1)
        np.add.at(matrix[:, -1], rest.gt_labels, 1)
    return matrix


def _subset(scene: Scene, kept: np.ndarray) -> Scene:
    return replace(
        scene, bboxes=scene.bboxes[kept], scores=scene.scores[kept], labels=scene.labels[kept]
    )
