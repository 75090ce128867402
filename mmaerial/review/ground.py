"""From a photo's pixels to the ground, by the grid of positions in its record."""

from pathlib import Path

import numpy as np

from mmaerial.geo.raster import locate_in_raster
from mmaerial.structures.records import Detection, ImageRecord

_MAX_EXTRAPOLATION = 0.1  # as a fraction of the image size


def contains_pixel(image: ImageRecord, x: float, y: float, margin: float = 0) -> bool:
    """Check that (x, y) is inside `image`, padded by the fraction `margin` of its size."""
    pairs = zip((x, y), image.size, strict=True)
    return all(-1 - margin * side <= value <= (1 + margin) * side for value, side in pairs)


def ground_at(image: ImageRecord, x: float, y: float) -> tuple[float, float, float] | None:
    """Longitude, latitude and radius in metres, or None where the photo is not placed."""
    # The grid is extrapolated for a box that crosses the border, but no further.
    if not (grid := image.ground) or not contains_pixel(image, x, y, _MAX_EXTRAPOLATION):
        return None
    column, across = _cell(x / max(image.size[0] - 1, 1), len(grid[0]) - 1)
    row, down = _cell(y / max(image.size[1] - 1, 1), len(grid) - 1)
    known = [grid[row + i][column + j] for i in (0, 1) for j in (0, 1)]
    if None in known:
        return None
    corners = np.array(known)
    corners[:, 0] = unwrapped(corners[:, 0], corners[0, 0])
    lon, lat, _ = np.outer([1 - down, down], [1 - across, across]).ravel() @ corners
    return float(unwrapped(lon, 0)), float(lat), float(corners[:, 2].max())


def locate(image: ImageRecord, detection: Detection) -> None:
    """Give a position to a box that no search has located."""
    if place := ground_at(image, *detection.centre):
        detection.lon, detection.lat = round(place[0], 7), round(place[1], 7)
        detection.radius_m = round(place[2], 1) or None
    elif image.lon is not None:
        detection.lon, detection.lat = image.lon, image.lat
        detection.position_note = "the camera's position: this part of the photo is not placed"
    else:
        detection.position_note = "the photo has no position"


def place_mosaic(image: ImageRecord) -> None:
    """Give a georeferenced picture its grid, with a radius of 0."""
    if image.ground or image.error is not None or not Path(image.path).is_file():
        return
    probes = [Detection(score=0, polygon=[(x, y)] * 3) for x, y in image.ground_pixels().tolist()]
    locate_in_raster(Path(image.path), probes)
    places = [None if p.lon is None or p.lat is None else (p.lon, p.lat, 0.0) for p in probes]
    if any(places):
        image.set_ground(places)


def is_mosaic(image: ImageRecord) -> bool:
    return any(place and place[2] == 0 for row in image.ground or [] for place in row)


def unwrapped(lon: np.ndarray, near: float) -> np.ndarray:
    """The same meridians, within 180 degrees of `near`."""
    return (lon - near + 180) % 360 - 180 + near


def _cell(fraction: float, cells: int) -> tuple[int, float]:
    index = min(max(int(fraction * cells), 0), cells - 1)
    return index, fraction * cells - index
