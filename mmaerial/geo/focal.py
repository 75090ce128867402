"""A photo's focal length in pixels, from tags that may contradict each other."""

import math
from typing import NamedTuple

from PIL.ExifTags import Base

from mmaerial.geo.xmp import number

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}  # the last two are TIFF/EP's
_PLAUSIBLE_WIDTHS = (0.2, 150)
# No drone's sensor is more than this many times smaller than 35 mm film.
_LARGEST_CROP_FACTOR = 9
_AGREEMENT = 0.15


class Focal(NamedTuple):
    pixels: float | None
    other_pixels: float | None = None  # what the tags may mean instead


def from_equivalent(millimetres: float, size: tuple[int, int]) -> float:
    """The equivalent is for the whole sensor; 16:9 pictures are cut from a 4:3 or 3:2 one."""
    diagonal = math.hypot(*size) if max(size) < 1.6 * min(size) else 1.25 * max(size)
    return millimetres * diagonal / _FULL_FRAME_DIAGONAL_MM


def read_focal(exif: dict, size: tuple[int, int]) -> Focal:
    real, equivalent = (
        number(exif.get(tag)) or 0 for tag in (Base.FocalLength, Base.FocalLengthIn35mmFilm)
    )
    # The equivalent comes first: an editor that resizes a photo leaves it true.
    stated = from_equivalent(equivalent, size), real * get_pixels_per_mm(exif, size)
    low, high = (max(size) * widths for widths in _PLAUSIBLE_WIDTHS)
    plausible = [focal for focal in stated if low <= focal <= high]
    if not plausible:
        return Focal(None)
    zoom = number(exif.get(Base.DigitalZoomRatio)) or 1
    # Most cameras leave a digital zoom out of the equivalent, and some count it in.
    if 1.01 < zoom < 200 and not (real and equivalent / real > _LARGEST_CROP_FACTOR):
        if len(plausible) == 2 and abs(math.log(stated[0] / stated[1] / zoom)) < _AGREEMENT:
            return Focal(plausible[0])
        return Focal(plausible[0] * zoom, plausible[0])
    if abs(math.log(plausible[0] / plausible[-1])) > _AGREEMENT:
        return Focal(*plausible)
    return Focal(plausible[-1])  # The equivalent is rounded to whole millimetres.


def get_pixels_per_mm(exif: dict, size: tuple[int, int]) -> float:
    density = number(exif.get(Base.FocalPlaneXResolution)) or 0
    unit = _MM_PER_UNIT.get(exif.get(Base.FocalPlaneResolutionUnit, 2), math.inf)
    # The density is that of the picture as the camera made it, which may have been resized.
    made = max(number(exif.get(tag)) or 0 for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
    return density / unit * max(size) / (made or max(size))
