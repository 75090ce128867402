"""Labels with one object a row: DOTA, YOLO (boxes, OBB and polygons) and VisDrone."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mmaerial.datasets.base import label_rows, numbers, parsing
from mmaerial.datasets.formats.shapes import IGNORE_NAMES, Shape, polygon, rectangle

VISDRONE_CLASSES = (
    IGNORE_NAMES[0], "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle",
    "awning-tricycle", "bus", "motor", "others",
)  # fmt: skip
_DOTA_HEADERS = ("imagesource", "gsd", "acquisition")
_YOLO_ROW = "YOLO's `class cx cy w h` or `class x1 y1 x2 y2 x3 y3 ...`, from 0 to 1"


def text_format(path: Path) -> str:
    """Tell "dota", "visdrone" and "yolo" apart by the first row."""
    _, fields = next(label_rows(path), ("", ["0"]))
    if fields[0].lower().startswith(_DOTA_HEADERS):
        return "dota"
    if len(fields) > 8 and not _is_number(fields[8]):
        return "dota"
    # DOTA with numbers for classes. A YOLO row has an odd length, and no value above 2.
    if len(fields) == 10 and all(map(_is_number, fields)) and max(map(float, fields[1:8])) > 2:
        return "dota"
    return "visdrone" if len(_visdrone_cells(fields)) == 8 else "yolo"


def read_dota(path: Path) -> list[Shape]:
    shapes = []
    for place, fields in label_rows(path):
        if fields[0].lower().startswith(_DOTA_HEADERS):
            continue
        with parsing(place, "x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]"):
            points, words = polygon(numbers(fields[:8], 8)), [fields[8], *fields[9:]]
            flagged = len(words) > 1 and _is_number(words[-1])
            difficult = flagged and float(words.pop()) > 0
        shapes.append(Shape(" ".join(words), points, place, difficult))
    return shapes


def read_yolo(path: Path, names: Mapping[int, str]) -> list[Shape]:
    """Points are shares of the picture's sides. Without `names`, a class's name is its number."""
    shapes = []
    for place, fields in label_rows(path):
        with parsing(place, _YOLO_ROW):
            number, *values = numbers(fields)
            if number < 0 or not number.is_integer():
                raise ValueError(f"{fields[0]} is not a class number")
            if names and number not in names:
                raise ValueError(f"class {fields[0]} is not among the {len(names)} that have names")
            upright = len(values) == 4
            # The corners of a turned box can lie outside the picture.
            if np.abs(np.subtract(values, 0.5)).max(initial=0) > (0.51 if upright else 1.5):
                raise ValueError("a value is out of range")
            if upright:
                x, y, w, h = values
                points = rectangle(x - w / 2, y - h / 2, x + w / 2, y + h / 2)
            else:
                points = polygon(values)
        class_id = int(number)
        name = names.get(class_id, str(class_id))
        shapes.append(Shape(name, points, place, upright=upright, format="yolo", class_id=class_id))
    return shapes


def read_visdrone(path: Path) -> list[Shape]:
    shapes = []
    for place, fields in label_rows(path):
        with parsing(place, "left,top,width,height,score,class,truncation,occlusion"):
            x, y, w, h, counted, number, _, _ = numbers(_visdrone_cells(fields), 8)
            if (class_id := int(number)) not in range(len(VISDRONE_CLASSES)):
                raise ValueError(f"VisDrone has no class {class_id}")
        name = VISDRONE_CLASSES[class_id]
        points = rectangle(x, y, x + w, y + h)
        shapes.append(
            Shape(name, points, place, not counted, True, format="visdrone", class_id=class_id)
        )
    return shapes


def _visdrone_cells(fields: list[str]) -> list[str]:
    return re.split(r"\s*[,;]\s*|\s+", " ".join(fields).replace('"', "").rstrip(",;"))


def _is_number(field: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", field) is not None
