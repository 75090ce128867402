"""One labelled object, whatever file it came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmaerial.structures.boxes import box_corners, fit_box

# Classes of these names mark regions in which nothing counts.
IGNORE_NAMES = ("ignore", "ignored")


@dataclass
class Shape:
    """
    Attributes:
        name: The class as written; in YOLO, its name or, where none is known, its number.
        points: (n, 2) corners in pixels. YOLO's parser gives shares of the picture's sides.
        place: The file and the line or object, for messages.
        ignore: Marked as difficult or as a crowd.
        upright: Drawn as an upright box, which says nothing of the object's heading.
        format: "yolo" or "visdrone" where classes are numbers, else "".
        class_id: That number.
        outline: (n, 2) points of a polygon that the file has besides the box.
    """

    name: str
    points: np.ndarray
    place: str
    ignore: bool = False
    upright: bool = False
    format: str = ""
    class_id: int | None = None
    outline: np.ndarray | None = None

    @property
    def is_ignored_region(self) -> bool:
        return self.name.casefold() in IGNORE_NAMES

    def rotated_box(self) -> np.ndarray:
        """(cx, cy, w, h, angle) of least area, le90."""
        return fit_box(self.points if self.outline is None else self.outline)

    def horizontal_box(self) -> np.ndarray:
        """(x1, y1, x2, y2)."""
        return np.concatenate([self.points.min(0), self.points.max(0)])


def rectangle(x1: float, y1: float, x2: float, y2: float, degrees: float = 0) -> np.ndarray:
    """(4, 2) corners of an upright box, turned clockwise about its centre as CVAT does."""
    box = [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, math.radians(degrees)]
    return box_corners(box)[0] if degrees else np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])


def polygon(values: Sequence[float]) -> np.ndarray:
    """(n, 2) points from x1 y1 x2 y2 and so on."""
    if len(values) < 6 or len(values) % 2:
        raise ValueError(f"found {len(values)} coordinates")
    return np.reshape(values, (-1, 2))


def plain(value: object) -> str:
    """Tools write one id or flag as 1, 1.0 or "1", even within a file."""
    return str(value).strip().removesuffix(".0")


def is_set(flag: object) -> bool:
    return plain(flag).casefold() in ("1", "true")
