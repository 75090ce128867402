"""EXIF tags that GDAL stored as `EXIF_*` metadata items when it converted an image to TIFF."""

import math
import re
from typing import Any

from PIL.ExifTags import GPS, Base

from mmaerial.geo.xmp import number

GDAL_METADATA_TAG = 42112
_TAG_ALIASES = {
    "PixelXDimension": "ExifImageWidth",
    "PixelYDimension": "ExifImageHeight",
    "SubSecTime_Original": "SubsecTimeOriginal",
}
_METRES_PER_DEGREE = 111_000
_ITEM = re.compile(r'<Item name="EXIF_(\w+)">([^<]*)</Item>')
_RATIONAL = re.compile(r"\(([^()]*)\)")


def parse_gdal_exif(xml: str) -> tuple[dict[int, Any], dict[int, Any]]:
    """Return the main and Exif tags, and the GPS tags, by tag number and typed as in Pillow."""
    tags: dict[int, Any] = {}
    gps_tags: dict[int, Any] = {}
    for name, text in _ITEM.findall(xml):
        name = _TAG_ALIASES.get(name, name)
        if name in GPS.__members__:
            gps_tags[GPS[name]] = _parse_value(name, text)
        elif name in Base.__members__:
            tags[Base[name]] = _parse_value(name, text)
    coordinates = [gps_tags.get(tag) for tag in (GPS.GPSLatitude, GPS.GPSLongitude)]
    if (rounding_m := math.hypot(*map(_compute_rounding_error, coordinates))) > 1:
        gps_tags.setdefault(GPS.GPSHPositioningError, rounding_m)
    return tags, gps_tags


def _compute_rounding_error(coordinate: Any) -> float:
    """GDAL keeps six digits of each rational, which is coarse where degrees have a fraction."""
    parts = coordinate[:3] if isinstance(coordinate, tuple) else ()
    return sum(
        5 * 10 ** (math.floor(math.log10(abs(part))) - 6) * _METRES_PER_DEGREE / 60**index
        for index, part in enumerate(parts)
        if part and part % 1
    )


def _parse_value(name: str, text: str) -> Any:
    if text.startswith("("):
        values = tuple(map(number, _RATIONAL.findall(text)))
        return values[0] if len(values) == 1 else values
    if name in ("GPSAltitudeRef", "FocalPlaneResolutionUnit"):  # enumerations
        return number(text.removeprefix("0x"))
    return text
