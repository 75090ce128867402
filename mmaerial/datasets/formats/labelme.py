"""The JSON file that labelme and X-AnyLabeling write for each image."""

import json
from pathlib import Path

import numpy as np

from mmaerial.datasets.base import numbers, parsing
from mmaerial.datasets.formats.shapes import Shape, is_set, polygon, rectangle
from mmaerial.io.files import read_text


def is_labelme(path: Path) -> bool:
    """Whether it is not COCO's. A damaged file counts, so that reading it names the error."""
    return '"annotations"' not in read_text(path)


def read_labelme(path: Path) -> list[Shape]:
    """Rectangles, rotated rectangles, polygons, circles and masks. `difficult` ones are ignored."""
    with parsing(path, "labelme's `shapes`"):
        rows = list(json.loads(read_text(path))["shapes"])
    shapes = []
    for number, row in enumerate(rows, 1):
        location = f"{path}: shape {number}"
        with parsing(location, "a `label`, and the `points` of a shape with an area"):
            if not (name := row["label"].strip()):
                raise ValueError("the label is empty")
            shape_type = row.get("shape_type") or "polygon"
            points = np.array([numbers(point, 2) for point in row["points"]])
            is_horizontal = shape_type in ("rectangle", "mask", "circle")
            if shape_type == "circle":
                centre, rim = points
                radius = np.linalg.norm(rim - centre)
                points = np.array([centre - radius, centre + radius])
            if is_horizontal:
                points = rectangle(*points.min(0), *points.max(0))
            elif shape_type in ("polygon", "rotation", "oriented_rectangle", "quadrilateral"):
                points = polygon(points.ravel().tolist())
            else:
                raise ValueError(f"shape_type is {shape_type!r}")
            ignore = is_set(row.get("difficult")) or is_set(
                (row.get("flags") or {}).get("difficult")
            )
        shapes.append(Shape(name, points, location, ignore, is_horizontal))
    return shapes
