"""The pictures that the review page shows: an overview, a thumbnail and tiles of each photo.

A tile of level L has one pixel for 2**L of the photo's. A run writes the tiles around its
detections, which is what a page without a server has; the server cuts any other on demand.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from mmaerial.io.drawing import draw_polygons
from mmaerial.io.files import write_file
from mmaerial.io.progress import shares_cores, usable_cores
from mmaerial.io.sources import ImageSource, read_whole, scaled_size
from mmaerial.review.derived import record_image_checksums
from mmaerial.structures.records import Detection
from mmaerial.structures.tiles import Tile

TILE_SIDE = 512
PICTURE_SIDE = 2000  # A source this long is enough for a photo without detections.
OVERVIEW, THUMBNAIL = "overview.jpg", "thumbnail.jpg"
_LONGEST_OVERVIEW, _LONGEST_MOSAIC_OVERVIEW = 2800, 4096
_THUMBNAIL_SIDE = 192
_SURROUNDINGS = 64
_MOST_CAPTIONS = 200
_OUTLINE = (0, 230, 255)


def write_views(folder: Path, source: ImageSource, detections: list[Detection]) -> np.ndarray:
    """Write all that the page needs of one photo, and return the overview's pixels."""
    scale = _overview_scale(source)
    level = round(-math.log2(source.detail))
    written = []

    def write_view(name: str, content: bytes) -> None:
        write_file(folder / name, content)
        written.append(folder / name)

    def write_tile(column: int, row: int) -> None:
        if (tile := cut_tile(source, level, column, row)) is not None:
            write_view(f"{level}-{column}-{row}.jpg", tile)

    places = sorted(_tiles_around(detections, level)) if 2**-level > 1.5 * scale else []
    # A mosaic is read from its file again for each of these, so they share the cores.
    with ThreadPoolExecutor(1 if shares_cores.get() else usable_cores()) as pool:
        reading = pool.submit(read_whole, source, scale)
        list(pool.map(lambda place: write_tile(*place), places))
    overview = reading.result()
    write_view(THUMBNAIL, encode(make_thumbnail(overview)))
    write_view(OVERVIEW, encode(overview))
    record_image_checksums(folder, written)
    return overview


def cut_tile(source: ImageSource, level: int, column: int, row: int) -> bytes | None:
    """A JPEG, or None outside the photo."""
    span = TILE_SIDE << level
    left, top = column * span, row * span
    window = Tile(left, top, min(span, source.width - left), min(span, source.height - top))
    if min(window.width, window.height) <= 0:
        return None
    return encode(source.read(window, scaled_size(window, 2**-level)))


def annotated(overview: np.ndarray, width: int, detections: list[Detection]) -> np.ndarray:
    """A copy with outlines, of the overview of a photo that is `width` pixels wide."""
    picture, scale = overview.copy(), overview.shape[1] / width
    for corners in {len(detection.polygon) for detection in detections}:
        alike = [detection for detection in detections if len(detection.polygon) == corners]
        polygons = (np.array([detection.polygon for detection in alike]) + 0.5) * scale - 0.5
        captions = [f"{d.score:.2f}" for d in alike] if len(detections) <= _MOST_CAPTIONS else []
        draw_polygons(picture, polygons, _OUTLINE, captions)
    return picture


def encode(pixels: np.ndarray) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 88, "BGR", "420", fastdct=True)


def _overview_scale(source: ImageSource) -> float:
    """A power of two, by which pictures shrink several times faster than by other factors."""
    longest = max(source.width, source.height)
    limit = _LONGEST_OVERVIEW if longest <= 4 * _LONGEST_OVERVIEW else _LONGEST_MOSAIC_OVERVIEW
    return min(source.detail, 2.0 ** -max(0, math.ceil(math.log2(longest / limit))))


def make_thumbnail(overview: np.ndarray) -> np.ndarray:
    whole = Tile(0, 0, *overview.shape[1::-1])
    width, height = scaled_size(whole, min(1, _THUMBNAIL_SIDE / max(whole)))
    # Sampling first and averaging after is far quicker than averaging every pixel.
    sampled = cv2.resize(overview, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)


def _tiles_around(detections: list[Detection], level: int) -> set[tuple[int, int]]:
    span, tiles = TILE_SIDE << level, set[tuple[int, int]]()
    for detection in detections:
        # The overview shows a very large thing well enough.
        reach = min(detection.size + _SURROUNDINGS, 2 * span)
        columns, rows = (
            range(max(0, int((at - reach) // span)), int((at + reach) // span) + 1)
            for at in detection.centre.tolist()
        )
        tiles.update(product(columns, rows))
    return tiles
