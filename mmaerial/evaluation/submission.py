"""Detections in the form that DOTA's evaluation server takes for oriented boxes."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from mmaerial.evaluation.matching import Scene
from mmaerial.io.files import replacing, write_file
from mmaerial.structures.boxes import box_corners


def write_submission(scenes: list[Scene], classes: Sequence[str], folder: Path) -> Path:
    """Write submission/Task1_CLASS.txt, with rows of `image score x1 y1 ... x4 y4`.

    MMRotate's `DOTAMetric` writes these only for patches that its own tool cut.

    Returns:
        submission.zip, which holds the same files.
    """
    archive = folder / "submission.zip"
    with replacing(archive) as temporary, zipfile.ZipFile(temporary, "w") as zipped:
        for label, name in enumerate(classes):
            text = "".join(row for scene in scenes for row in _rows(scene, label))
            file_name = f"Task1_{'-'.join(name.replace('/', ' ').split())}.txt"
            write_file(folder / "submission" / file_name, text)
            zipped.writestr(file_name, text, zipfile.ZIP_DEFLATED)
    return archive


def _rows(scene: Scene, label: int) -> list[str]:
    chosen = scene.labels == label
    corners = box_corners(scene.bboxes[chosen]).reshape(-1, 8)
    return [
        f"{scene.name} {score:.6f} {' '.join(f'{value:.2f}' for value in values)}\n"
        for score, values in zip(scene.scores[chosen], corners, strict=True)
    ]
