"""CVAT's own XML ("CVAT for images"), one file for all pictures."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from mmaerial.datasets.base import numbers, parsing
from mmaerial.datasets.formats.shapes import Shape, is_set, polygon, rectangle
from mmaerial.datasets.formats.voc import read_xml
from mmaerial.errors import InputError


def read_cvat(path: Path) -> dict[str, list[Shape]]:
    """The shapes of each picture, by its name as written."""
    root = read_xml(path)
    if root.find("track") is not None:
        raise InputError(f"{path}: holds video tracks; export it as 'CVAT for images'")
    by_name: dict[str, list[Shape]] = {}
    for image in root.iter("image"):
        with parsing(path, "a name for each image"):
            name = image.attrib["name"].strip()
        shapes = by_name.setdefault(name, [])
        for number, element in enumerate(image, 1):
            if element.tag == "tag":  # It labels the whole picture.
                continue
            place = f"{path}: {name}, object {number}"
            with parsing(place, "a labelled box, ellipse or polygon"):
                label, points = element.attrib["label"].strip(), _points(element)
                upright = element.tag == "box" and float(element.get("rotation", 0)) == 0
            difficult = is_set(element.findtext("attribute[@name='difficult']"))
            shapes.append(Shape(label, points, place, difficult, upright))
    return by_name


def _points(element: Element) -> np.ndarray:
    def read(*keys: str) -> list[float]:
        return numbers([*(element.attrib[key] for key in keys), element.get("rotation", 0)])

    if element.tag == "box":
        return rectangle(*read("xtl", "ytl", "xbr", "ybr"))
    if element.tag == "ellipse":
        x, y, rx, ry, degrees = read("cx", "cy", "rx", "ry")
        return rectangle(x - rx, y - ry, x + rx, y + ry, degrees)
    if element.tag == "polygon":
        return polygon(numbers(element.attrib["points"].replace(";", ",").split(",")))
    raise ValueError(f"found a {element.tag}")
