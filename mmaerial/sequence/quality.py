"""Find the regions of an image that could not have shown a small object."""

import math
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from mmaerial.io.sources import ImageSource
from mmaerial.structures.tiles import Tile

# An image is analyzed at a reduced size, in windows of cells. Lengths are in reduced pixels.
QUALITY_SIDE = 800
_WINDOW_SIZE, _CELL_SIZE, _MAX_REDUCTION = 1000, 8, 4
_MAX_DARK_LEVEL, _MIN_GLARE_LEVEL, _MIN_CLOUD_LEVEL = 24, 250, 170
# Mean absolute second differences, in gray levels, and their ratio between two steps.
_MAX_BLANK_DETAIL, _MAX_CLOUD_DETAIL, _MIN_SHARPNESS = 0.8, 5.0, 0.25
_MARGINAL_SHARPNESS = 0.32
_THERMAL_SHARPNESS_GAIN = 1.5  # Thermal optics are soft.
_FINE_STEP, _COARSE_STEP, _MIN_BLUR_SIZE = 2, 8, 64
_MIN_REGION_CELLS = 5  # the side of the smallest dark or overexposed region
_MIN_GAP_CELLS = 16
_TEXTURE_CELLS = 9  # the side of the neighborhood over which detail is averaged
# A window's flaws count if together they cover this fraction of it. Less is usual on good ground.
_MIN_FLAW_FRACTION, _MIN_BLUR_FRACTION, _MIN_THERMAL_FLAW_FRACTION = 0.02, 0.05, 0.9
_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))

# By cause: polygons, each as its outline and then its holes, as rings of (x, y) pixels.
type Regions = dict[str, list[list[list[tuple[float, float]]]]]


class Flaw(IntEnum):
    NONE = 0
    BLURRED = 1
    BLANK = 2
    OVEREXPOSED = 3
    DARK = 4
    NO_DATA = 5


_DESCRIPTIONS = {
    Flaw.BLURRED: "is blurred",
    Flaw.BLANK: "is blank, as in cloud or fog",
    Flaw.OVEREXPOSED: "is overexposed",
    Flaw.DARK: "is too dark",
    Flaw.NO_DATA: "has no data",
}


class ImageQuality(NamedTuple):
    """The `Flaw` of each cell of an even (rows, columns) grid over an image."""

    flaws: np.ndarray
    size: tuple[int, int]  # the image's width and height

    def describe_flaws(self) -> str | None:
        """The text for `poorly_searched`, or None. A mosaic's no-data collar is no flaw."""
        has_data = (self.flaws != Flaw.NO_DATA).view(np.uint8)
        is_inside = has_data | (not has_data.any())
        if not is_inside.all():
            outlines, _ = cv2.findContours(has_data, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            hull = cv2.fillConvexPoly(0 * has_data, cv2.convexHull(np.vstack(outlines)), 1)
            is_inside |= cv2.erode(hull, np.ones((3, 3), np.uint8))  # A slanted edge has steps.
        counts = np.bincount(self.flaws[is_inside > 0], minlength=len(Flaw))
        percentages = {flaw: math.ceil(100 * counts[flaw] / counts.sum()) for flaw in _DESCRIPTIONS}
        parts = [
            f"{'it' if percent == 100 else f'{percent}% of it'} {_DESCRIPTIONS[flaw]}"
            for flaw, percent in sorted(percentages.items(), key=lambda item: -item[1])
            if percent
        ]
        return "; ".join(parts) or None

    def get_regions(self) -> dict[str, shapely.Geometry]:
        """The region of each flaw that occurs, by its name in lower case, in the image's pixels."""
        regions = {}
        cell_width, cell_height = np.divide(self.size, self.flaws.shape[::-1])
        for flaw in _DESCRIPTIONS:
            edges = np.diff(self.flaws == flaw, axis=1, prepend=False, append=False)
            rows, columns = (indices.reshape(-1, 2).T for indices in edges.nonzero())
            if rows.size:
                runs = shapely.box(columns[0], rows[0], columns[1], rows[0] + 1)
                regions[flaw.name.lower()] = shapely.transform(
                    shapely.union_all(runs).simplify(0),
                    lambda points: points * (cell_width, cell_height) - 0.5,
                )
        return regions


def assess_quality(source: ImageSource, is_thermal: bool = False) -> ImageQuality:
    """Classify each region of a photo, video frame or mosaic, from its pixels and its mask.

    Args:
        is_thermal: A person stands out on cold or uniform ground, which is dark or blank in a
            thermal image. Its flaws count only where they cover nearly all of a window.
    """
    size = source.width, source.height
    reduction = min(math.ceil(max(size) / _WINDOW_SIZE), max(_MAX_REDUCTION, 1 / source.detail))
    column_count, row_count = (max(1, round(side / reduction / _CELL_SIZE)) for side in size)
    flaws = np.full((row_count, column_count), Flaw.NO_DATA, np.uint8)
    for rows, top, height in _split_axis(row_count, source.height):
        for columns, left, width in _split_axis(column_count, source.width):
            tile, cells = Tile(left, top, width, height), flaws[rows, columns]
            window_size = _CELL_SIZE * cells.shape[1], _CELL_SIZE * cells.shape[0]
            if (mask := source.read_mask(tile, window_size)).any():
                cells[:] = _classify_cells(source.read(tile, window_size), mask, is_thermal)
    return ImageQuality(flaws, size)


def serialize_regions(regions: dict[str, shapely.Geometry]) -> Regions | None:
    return {
        cause: [
            [
                [(round(x, 1), round(y, 1)) for x, y in ring.coords]
                for ring in shapely.get_rings(part)
            ]
            for part in shapely.get_parts(region)
        ]
        for cause, region in regions.items()
    } or None


def detail(grey: np.ndarray, step: int) -> np.ndarray:
    """How much pixels differ from those `step` to either side, along each of four directions."""
    differences = _compute_second_differences(grey.astype(np.float32), step, 1)
    return np.sqrt([np.square(difference).mean() for difference in differences])


def _split_axis(cell_count: int, length: int) -> list[tuple[slice, int, int]]:
    """Each window's cells, first pixel and length, along an axis of `length` pixels."""
    window_count = math.ceil(cell_count * _CELL_SIZE / _WINDOW_SIZE)
    cells = [index * cell_count // window_count for index in range(window_count + 1)]
    return [
        (
            slice(start, stop),
            (first := start * length // cell_count),
            stop * length // cell_count - first,
        )
        for start, stop in pairwise(cells)
    ]


def _classify_cells(pixels: np.ndarray, mask: np.ndarray, is_thermal: bool) -> np.ndarray:
    gray = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    grid_size = gray.shape[1] // _CELL_SIZE, gray.shape[0] // _CELL_SIZE

    def average_cells(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values.astype(np.float32), grid_size, interpolation=cv2.INTER_AREA)

    sampled = gray[::2, ::2]
    has_no_data = average_cells(mask[::2, ::2]) <= 0.5
    is_dark = _remove_specks(average_cells(sampled < _MAX_DARK_LEVEL) > 0.9)
    clipped = average_cells(sampled >= _MIN_GLARE_LEVEL)
    # Veiling glare clips only the highlights, and leaves no shadows.
    is_veiled = _average_neighbors(average_cells(sampled < _MIN_CLOUD_LEVEL)) < 0.01
    is_glare = _remove_specks((clipped > 0.6) | (is_veiled & (_average_neighbors(clipped) > 0.05)))
    # A gap that is filled with black or white without being declared may be one cell wide.
    is_black, is_white = (average_cells(sampled == level) >= 0.7 for level in (0, 255))
    is_dark, is_glare = is_dark | is_black, is_glare | is_white
    is_usable = ~(has_no_data | is_dark | is_glare)

    # The edges of unusable cells would pass for texture.
    weights = _erode(is_usable, 3).astype(np.float32)
    total_weights = _average_neighbors(weights)

    def average_usable(values: np.ndarray) -> np.ndarray:
        return _average_neighbors(weights * values) / np.maximum(total_weights, 1e-3)

    def measure_detail(step: int) -> np.ndarray:
        """Two (4, rows, columns) means of the second differences around each cell.

        The geometric mean follows the ground's texture, and the quadratic mean its strongest edges.
        """
        padded = cv2.copyMakeBorder(gray, *4 * [step], cv2.BORDER_REFLECT_101).astype(np.int16)
        differences = _compute_second_differences(padded, step, 2)
        magnitudes = [average_cells(np.abs(difference)) + 0.1 for difference in differences]
        geometric = np.exp([average_usable(np.log(cells)) for cells in magnitudes])
        quadratic = np.sqrt(np.maximum([average_usable(cells**2) for cells in magnitudes], 1e-6))
        return np.array([geometric, quadratic])

    def grow_region(is_flawed: np.ndarray, is_marginal: np.ndarray) -> np.ndarray:
        """Hysteresis: the connected marginal regions that hold a large flawed one."""
        is_measured = is_usable & (total_weights > 0.2)
        seeds = _erode(is_flawed | ~is_usable, _TEXTURE_CELLS) & is_flawed & is_measured
        _, labels = cv2.connectedComponents((is_marginal & is_measured).view(np.uint8))
        # Within this margin, a cell's neighborhood reaches good ground.
        return ~_erode(~np.isin(labels, labels[seeds]), _TEXTURE_CELLS)

    fine, coarse = measure_detail(_FINE_STEP), measure_detail(_COARSE_STEP)
    is_bright = average_cells(sampled) > _MIN_CLOUD_LEVEL
    is_blank = fine[0].max(0) < np.where(is_bright, _MAX_CLOUD_DETAIL, _MAX_BLANK_DETAIL)
    # Blur removes fine detail and leaves coarse detail; motion blur does so in one direction only.
    sharpness = (fine / coarse).max(0).min(0)
    sharpness *= _THERMAL_SHARPNESS_GAIN if is_thermal else 1
    is_blurred = grow_region(sharpness < _MIN_SHARPNESS, sharpness < _MARGINAL_SHARPNESS)
    # Soft optics and smooth objects pass for a small blurred region.
    blur_fraction = (is_blurred & (sharpness < _MIN_SHARPNESS)).mean()
    is_blurred &= blur_fraction >= _MIN_BLUR_FRACTION and min(gray.shape) > _MIN_BLUR_SIZE
    flaws = np.select(
        [is_dark, is_glare, grow_region(is_blank, is_blank), is_blurred],
        [Flaw.DARK, Flaw.OVEREXPOSED, Flaw.BLANK, Flaw.BLURRED],
    )
    flaws[has_no_data] = Flaw.NONE
    min_fraction = _MIN_THERMAL_FLAW_FRACTION if is_thermal else _MIN_FLAW_FRACTION
    min_count = min_fraction * np.count_nonzero(~has_no_data)
    # A black gap is a flaw however narrow it is.
    gap_count = 0 if is_thermal else np.count_nonzero(is_black & ~has_no_data)
    if np.count_nonzero(flaws) < min_count and gap_count < _MIN_GAP_CELLS:
        flaws[:] = Flaw.NONE
    return np.where(has_no_data, Flaw.NO_DATA, flaws)


def _compute_second_differences(pixels: np.ndarray, step: int, stride: int) -> Sequence[np.ndarray]:
    """Along each of four directions, at every `stride`-th pixel that is `step` from the border."""
    height, width = np.array(pixels.shape) - 2 * step

    def shift_pixels(x: int, y: int) -> np.ndarray:
        return pixels[(1 + y) * step :, (1 + x) * step :][:height:stride, :width:stride]

    center = 2 * shift_pixels(0, 0)
    return [shift_pixels(x, y) + shift_pixels(-x, -y) - center for x, y in _DIRECTIONS]


def _average_neighbors(values: np.ndarray) -> np.ndarray:
    return cv2.blur(values, (_TEXTURE_CELLS, _TEXTURE_CELLS))


def _remove_specks(mask: np.ndarray) -> np.ndarray:
    return ~_erode(~_erode(mask, _MIN_REGION_CELLS), _MIN_REGION_CELLS + 2) & mask


def _erode(mask: np.ndarray, size: int) -> np.ndarray:
    return cv2.erode(mask.view(np.uint8), np.ones((size, size), np.uint8)) > 0
