"""Draw boxes on pictures."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from mmaerial.io.files import write_file

Colour = tuple[int, int, int]  # BGR


def draw_polygons(
    image: np.ndarray, polygons: np.ndarray, colour: Colour, captions: Sequence[str] = ()
) -> None:
    thickness = 1 + max(image.shape) // 1500
    points = np.round(polygons * 16).astype(np.int32)
    cv2.polylines(image, list(points), True, colour, thickness, cv2.LINE_AA, shift=4)
    font = cv2.FONT_HERSHEY_SIMPLEX
    for polygon, caption in zip(polygons, captions, strict=False):
        left, top = polygon.min(0).astype(int).tolist()
        place = (left, max(top - 3, 10))
        cv2.putText(image, caption, place, font, 0.33 * thickness, colour, thickness, cv2.LINE_AA)


def write_image(path: Path, image: np.ndarray) -> None:
    write_file(path, cv2.imencode(path.suffix, image)[1].tobytes())
