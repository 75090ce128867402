"""A generated flight with known truth, for the demo and the tests."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from mmaerial.geo.earth import LonLat, moved
from mmaerial.io.files import replacing

PHOTO_SIZE = (640, 480)
GSD = 0.15
ORIGIN = (16.5, 43.5)  # of the ground's first pixel
_FOCAL_35MM = 24
_HEIGHT_M = GSD * _FOCAL_35MM * math.hypot(*PHOTO_SIZE) / math.hypot(36, 24)

# Where the camera is over the ground, in its pixels, and its heading in degrees.
Shot = tuple[float, float, float]


def two_lines(per_line: int = 4) -> list[Shot]:
    """North, then back south beside it. They need ground of 1100 by 400 + 180 * per_line px."""
    rows = [300.0 + 180 * step for step in range(per_line)]
    return [*((360, y, 3) for y in reversed(rows)), *((720, y, 178) for y in rows)]


def ground_to_photo(shot: Shot) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D(shot[:2], shot[2], 1)
    matrix[:, 2] += (np.array(PHOTO_SIZE) - 1) / 2 - shot[:2]
    return np.vstack([matrix, [0, 0, 1]])


def ground_to_lon_lat(x: float, y: float) -> LonLat:
    return moved(ORIGIN, complex(x, -y) * GSD)


def write_photo(path: Path, ground: np.ndarray, shot: Shot, second: int, **xmp: float) -> None:
    """A JPEG with a DJI drone's metadata. `xmp` replaces its true values."""
    pixels = cv2.warpPerspective(ground, ground_to_photo(shot), PHOTO_SIZE, flags=cv2.INTER_CUBIC)
    lon, lat = ground_to_lon_lat(*shot[:2])
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLatitude: _sexagesimal(lat),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: _sexagesimal(lon),
    }
    taken = datetime(2020, 6, 1, 12) + timedelta(seconds=second)
    exif[IFD.Exif] = {
        Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}",
        Base.FocalLengthIn35mmFilm: _FOCAL_35MM,
    }
    values = {"RelativeAltitude": _HEIGHT_M, "GimbalYawDegree": shot[2], "GimbalPitchDegree": -90}
    attributes = " ".join(f'dji:{name}="{value:+.2f}"' for name, value in (values | xmp).items())
    packet = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:dji="http://www.dji.com/drone-dji/1.0/" {attributes}/>'
        "</rdf:RDF></x:xmpmeta>"
    )
    with replacing(path) as temporary:
        Image.fromarray(pixels[..., ::-1]).save(
            temporary, "JPEG", quality=92, exif=exif, xmp=packet.encode()
        )


def _sexagesimal(degrees: float) -> Sequence[float]:
    minutes, seconds = divmod(degrees * 3600, 60)
    return *divmod(minutes, 60), seconds
