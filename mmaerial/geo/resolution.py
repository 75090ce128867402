"""A photo's ground resolution, in metres per pixel at its centre."""

import math
from pathlib import Path

from mmaerial.geo.metadata import read_metadata

# Altitude counts from the take-off point, so a low one says little about the ground below.
_LOWEST_TRUSTED_M = 15
_FLATTEST_PITCH = -30


def altitude_resolution(path: Path) -> float | None:
    """From the file's own focal length and laser range or altitude, if it has them."""
    photo = read_metadata(path)
    if photo.focal_px and photo.range_m:
        return photo.range_m / photo.focal_px
    pitch = -90 if photo.pitch is None else photo.pitch
    height = photo.height_m or 0
    if photo.focal_px is None or height < _LOWEST_TRUSTED_M or pitch > _FLATTEST_PITCH:
        return None
    return height / math.sin(math.radians(-pitch)) / photo.focal_px
