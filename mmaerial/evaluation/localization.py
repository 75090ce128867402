"""How well boxes fit: AP over a range of IoUs, by object size, and the error in angle."""

from statistics import fmean

import numpy as np

from mmaerial.evaluation.curves import Curve
from mmaerial.evaluation.matching import FALSE_ALARM, HIT, IGNORED, Scene

COCO_IOUS = np.arange(10, 20) / 20
SIZE_NAMES = ("small", "medium", "large")


def compute_coco_aps(scenes: list[Scene], size_thresholds: tuple[float, float]) -> dict[str, float]:
    """`AP50:95`, and `AP50:95_SIZE` for each size that has labelled objects, in percent.

    As in COCO, a size is the square root of a box's area. For one size, detections that match an
    object of another are ignored, and so are unmatched detections of another size.
    """

    def get_sizes(boxes: np.ndarray) -> np.ndarray:
        return np.digitize(np.sqrt(boxes[:, 2:4].prod(1)), size_thresholds)

    gt_sizes = [get_sizes(scene.gt_bboxes) for scene in scenes]
    areas: dict[str, list[float]] = {}
    for iou in COCO_IOUS:
        matches = [scene.match(float(iou)) for scene in scenes]
        outcomes = [outcome for outcome, _ in matches]
        areas.setdefault("AP50:95", []).extend(_compute_class_aps(scenes, outcomes))
        for size, name in enumerate(SIZE_NAMES):
            subset, outcomes = [], []
            for scene, sizes, (outcome, gt_inds) in zip(scenes, gt_sizes, matches, strict=True):
                is_counted = (outcome == FALSE_ALARM) & (get_sizes(scene.bboxes) == size)
                is_counted[outcome == HIT] = sizes[gt_inds[outcome == HIT]] == size
                outcomes.append(np.where(is_counted, outcome, IGNORED))
                subset.append(scene.select_objects(sizes == size))
            areas.setdefault(f"AP50:95_{name}", []).extend(_compute_class_aps(subset, outcomes))
    return {name: 100 * fmean(values) for name, values in areas.items() if values}


def compute_angle_errors(scene: Scene, min_score: float) -> np.ndarray:
    """Degrees, from 0 to 90, between the long sides of each true positive and of its object."""
    outcomes, gt_inds = scene.match(0.5)
    is_selected = (outcomes == HIT) & (scene.scores >= min_score)
    detected, labelled = (
        np.degrees(boxes[:, 4]) + 90 * (boxes[:, 2] < boxes[:, 3])
        for boxes in (scene.bboxes[is_selected], scene.gt_bboxes[gt_inds[is_selected]])
    )
    return np.abs((detected - labelled + 90) % 180 - 90)


def _compute_class_aps(scenes: list[Scene], outcomes: list[np.ndarray]) -> list[float]:
    labels = np.unique(np.concatenate([scene.gt_labels for scene in scenes]))
    return [Curve(scenes, outcomes, label).area() for label in labels]
