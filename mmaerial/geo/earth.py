"""Steps on the WGS 84 ellipsoid. A step is a complex number of metres: east + north * 1j."""

import cmath
import math

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod, Transformer

LonLat = tuple[float, float]
_WGS84 = Geod(ellps="WGS84")


def step_between(start: LonLat, end: LonLat) -> complex:
    azimuth, _, distance = _WGS84.inv(*start, *end)
    return cmath.rect(distance, math.radians(90 - azimuth))


def moved(start: LonLat, step: complex) -> LonLat:
    return _WGS84.fwd(*start, 90 - math.degrees(cmath.phase(step)), abs(step))[:2]


def to_earth_centred(lon: ArrayLike | list, lat: ArrayLike | list) -> np.ndarray:
    """(n, 3) metres, in which near places are near at the poles and the date line too."""
    transformer = Transformer.from_crs("EPSG:4979", "EPSG:4978", always_xy=True)
    return np.column_stack(transformer.transform(lon, lat, np.zeros(np.shape(lon))))


def local_crs(origin: LonLat) -> str:
    """The plane in which `step_between` measures from `origin`."""
    return f"+proj=aeqd +lon_0={origin[0]} +lat_0={origin[1]} +datum=WGS84"
