"""PASCAL VOC's XML, one file a picture, also as roLabelImg and CVAT extend it."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from mmaerial.datasets.base import numbers, parsing
from mmaerial.datasets.formats.shapes import Shape, is_set, rectangle
from mmaerial.errors import InputError
from mmaerial.structures.boxes import box_corners

_BOXES = "a name, and a bndbox (xmin, ymin, xmax, ymax) or a robndbox (cx, cy, w, h, angle)"


def read_xml(path: Path) -> Element:
    try:
        return ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not valid XML ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_voc(path: Path, root: Element | None = None) -> list[Shape]:
    """`root` is the file, if it is parsed already.

    The declared size and file name are not used: HERIDAL has wrong ones.
    """
    shapes = []
    for number, element in enumerate((read_xml(path) if root is None else root).iter("object"), 1):
        place = f"{path}: object {number}"
        with parsing(place, _BOXES):
            if not (name := element.findtext("name", "").strip()):
                raise ValueError("it has no name")
            points, upright = _corners(element)
        shapes.append(Shape(name, points, place, is_set(element.findtext("difficult")), upright))
    return shapes


def _corners(element: Element) -> tuple[np.ndarray, bool]:
    """(4, 2) corners, and whether the box was drawn upright."""
    if (turned := element.find("robndbox")) is not None:
        # roLabelImg's angle is ours: radians, clockwise.
        box = numbers([turned.findtext(tag) for tag in ("cx", "cy", "w", "h", "angle")])
        return box_corners(box)[0], False
    sides = [element.findtext(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")]
    degrees = element.findtext("attributes/attribute[name='rotation']/value", "0")
    values = numbers([*sides, degrees])
    return rectangle(*values), values[4] == 0
