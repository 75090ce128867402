"""COCO's JSON, one file for all pictures, with CVAT's `rotation`."""

import json
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

from mmaerial.datasets.base import numbers, parsing
from mmaerial.datasets.formats.shapes import Shape, is_set, plain, polygon, rectangle
from mmaerial.io.files import read_text


def read_coco(path: Path) -> dict[str, list[Shape]]:
    """The shapes of each picture, by its name as written. Crowds are ignored."""
    with parsing(path, "COCO's images, annotations and categories"):
        data = json.loads(read_text(path))
        names = {plain(c["id"]): c["name"].strip() for c in data["categories"]}
        by_id = defaultdict(list)
        for number, row in enumerate(data["annotations"], 1):
            if (category := plain(row["category_id"])) not in names:
                raise ValueError(f"category {category} is used but not listed")
            if not names[category]:
                raise ValueError(f"category {category} has no name")
            place = f"{path}: annotation {number}"
            with parsing(place, "a bbox of x, y, width and height"):
                shape = _shape(row, names[category], place)
            by_id[plain(row["image_id"])].append(shape)
        if unlisted := by_id.keys() - {plain(image["id"]) for image in data["images"]}:
            # Subsets are often made by cutting the list of images alone, so this is no error.
            warnings.warn(
                f"{path}: the labels of {len(unlisted)} images that it does not list are left out, "
                f"such as image_id {min(unlisted)}",
                stacklevel=1,
            )
        by_name: dict[str, list[Shape]] = {}
        for name, key in dict.fromkeys((i["file_name"], plain(i["id"])) for i in data["images"]):
            by_name.setdefault(name.strip(), []).extend(by_id[key])
        return by_name


def _shape(row: dict, name: str, place: str) -> Shape:
    x, y, w, h = numbers(row["bbox"], 4)
    (degrees,) = numbers([(row.get("attributes") or {}).get("rotation") or 0])
    ignore = is_set(row.get("iscrowd")) or is_set(row.get("ignore"))
    shape = Shape(name, rectangle(x, y, x + w, y + h, degrees), place, ignore, not degrees)
    # A segmentation is polygons or, as a dict, a mask, for which the box has to do.
    if not degrees and isinstance(parts := row.get("segmentation"), list):
        values = numbers(np.hstack(parts).tolist() if parts else [])
        if len(values) >= 6:
            shape.outline, shape.upright = polygon(values), False
    return shape
