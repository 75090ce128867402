"""Detections as DOTA and COCO files."""

import json
from collections.abc import Sequence

from mmaerial.structures.boxes import box_corners, fit_box
from mmaerial.structures.records import Detection, ImageRecord

# A detection, and whether training should ignore it.
Label = tuple[Detection, bool]


def to_dota(labels: Sequence[Label]) -> str:
    lines = []
    for detection, ignored in labels:
        corners = (
            detection.polygon
            if len(detection.polygon) == 4
            else box_corners(fit_box(detection.polygon))[0]
        )
        numbers = " ".join(f"{value:.1f}" for point in corners for value in point)
        lines.append(f"{numbers} {'-'.join(detection.label.split())} {int(ignored)}\n")
    return "".join(lines)


def to_coco(images: Sequence[tuple[str, ImageRecord, Sequence[Label]]], about: str) -> str:
    names = sorted({detection.label for *_, labels in images for detection, _ in labels})
    entries, annotations = [], []  # type: list[dict], list[dict]
    for image_id, (name, image, labels) in enumerate(images, 1):
        entries.append(
            {"id": image_id, "file_name": name, "width": image.width, "height": image.height}
        )
        for detection, ignored in labels:
            xs, ys = zip(*detection.polygon, strict=True)
            box = [min(xs), min(ys), round(max(xs) - min(xs), 2), round(max(ys) - min(ys), 2)]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": names.index(detection.label) + 1,
                    "bbox": box,
                    "area": round(box[2] * box[3], 2),
                    "segmentation": [[value for point in detection.polygon for value in point]],
                    "iscrowd": int(ignored),
                    "score": detection.score,
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    return json.dumps(
        {
            "info": {"description": about},
            "images": entries,
            "annotations": annotations,
            "categories": categories,
        }
    )
