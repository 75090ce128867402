"""What a photo's EXIF and XMP say about its camera. Anything absent or absurd is None."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from mmaerial.geo.calibration import LensCalibration, read_calibration
from mmaerial.geo.focal import Focal, read_focal
from mmaerial.geo.gdal_exif import GDAL_METADATA_TAG, parse_gdal_exif
from mmaerial.geo.makers import Fields, read_makers_tags
from mmaerial.geo.panorama import Panorama, read_panorama_fields
from mmaerial.geo.xmp import Xmp, number
from mmaerial.io.images import read_exif, read_header

_PALETTES = ("whitehot", "blackhot", "ironred", "hotiron", "rainbow1", "rainbow2", "fulgurite")
# The names that DJI and Autel give to the files of a thermal lens.
_THERMAL_NAME = re.compile(r"DJI_\w+_(T|THRM)|IRX_\d+", re.IGNORECASE)
_SMALLEST_RAW_BYTES = 160 * 120 * 2
_GEO_KEY_DIRECTORY_TAG = 34735
_MAX_DISTANCE_M = 30_000  # A larger altitude, height or range is a corrupt value.
_MAIN_TAGS = (
    *(Base.Make, Base.Model, Base.Orientation, Base.ImageDescription),
    *(GDAL_METADATA_TAG, _GEO_KEY_DIRECTORY_TAG),
)


@dataclass(frozen=True)
class PhotoMetadata:
    """Angles are in degrees, and turn the camera in the order yaw, bank, pitch, roll."""

    taken: datetime | None = None
    lon: float | None = None
    lat: float | None = None
    fix_error_m: float = 0  # what the file adds to a receiver's usual error, such as by rounding
    rtk_error_m: float | None = None  # the stated horizontal deviation of an RTK-fixed solution
    altitude_m: float | None = None  # above the sea or the ellipsoid, give or take tens of metres
    height_m: float | None = None  # above the take-off point, if it is above
    level_m: float | None = None  # the best measure of climbing, from any zero
    range_m: float | None = None  # by laser, to what the photo's centre shows
    focal_px: float | None = None
    other_focal_px: float | None = None  # what the tags may mean instead
    digital_zoom: float = 1  # scales the default focal length where `focal_px` is None
    yaw: float | None = None  # clockwise from north
    bank: float | None = None  # about the level line ahead, right side down
    pitch: float | None = None  # -90 is straight down
    roll: float = 0.0  # about the lens's axis
    has_gimbal: bool = False
    orientation: int = 1
    drone: str = ""  # tells aircraft apart, as far as the tags do
    camera: str = ""  # tells bodies and lenses apart
    thermal: bool = False
    calibration: LensCalibration | None = None
    panorama: Panorama | None = None

    @property
    def place(self) -> tuple[float, float] | None:
        return None if self.lon is None or self.lat is None else (self.lon, self.lat)

    @property
    def focal_doubt(self) -> float:
        """The logarithm of how much longer the focal length may be instead."""
        if self.focal_px and self.other_focal_px:
            return math.log(self.other_focal_px / self.focal_px)
        return 0


def read_metadata(path: Path) -> PhotoMetadata:
    try:
        with path.open("rb") as stream:
            header = read_header(stream)
            lazy_tags = read_exif(header)  # Those of a TIFF are read from the stream on access.
            main = {tag: value for tag in _MAIN_TAGS if (value := lazy_tags.get(tag)) is not None}
            exif, gps = _read_ifd(lazy_tags, IFD.Exif), _read_ifd(lazy_tags, IFD.GPSInfo)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return PhotoMetadata()  # whoever reads its pixels reports an unreadable file
    gdal_tags, gdal_gps = parse_gdal_exif(str(main.get(GDAL_METADATA_TAG, "")))
    exif, gps, xmp = gdal_tags | exif, gdal_gps | gps, Xmp(header)
    make, model = (_text(main.get(tag) or exif.get(tag)) for tag in (Base.Make, Base.Model))
    fields = read_makers_tags(xmp, make)
    lens = fields.pop("lens", "")
    serial, focal = _text(exif.get(Base.BodySerialNumber)), read_focal(exif, header.size)
    optics = f"{focal.pixels or 0:.0f}", "x".join(map(str, sorted(header.size)))
    fields |= _fix(gps, fields, make) | _heights(gps, fields)
    if _GEO_KEY_DIRECTORY_TAG in main:  # An orthoimage may keep the tags of its source image.
        fields |= {"lon": None, "lat": None}
    fields |= read_panorama_fields(xmp, header.size)
    if "panorama" in fields:
        focal = Focal(None)
    if calibration := read_calibration(xmp, exif, header.size, focal.pixels):
        focal = Focal(calibration.fx)
    fields["drone"] = fields.get("drone") or f"{make} {model} {serial}".strip()
    return PhotoMetadata(
        **fields,
        taken=_time(exif),
        focal_px=focal.pixels,
        other_focal_px=focal.other_pixels,
        calibration=calibration,
        orientation=main.get(Base.Orientation, 1),
        camera=" ".join(filter(None, [fields["drone"], lens, *optics])),
        thermal=lens.startswith("Infrared") or is_thermal_name(path) or _is_thermal(header, main),
    )


def is_thermal_name(path: Path) -> bool:
    return _THERMAL_NAME.fullmatch(path.stem) is not None


def valid_fix(lon: float | None, lat: float | None) -> bool:
    """Receivers without a fix write zeros."""
    if lon is None or lat is None:
        return False
    return bool(lon or lat) and abs(lat) <= 90 and abs(lon) <= 180


def _read_ifd(tags: Image.Exif, directory: IFD) -> dict:
    try:
        return tags.get_ifd(directory)
    except LookupError:  # Pillow raises it for an entry that is empty or lies outside the file.
        return {}


def _fix(gps: dict, said: Fields, make: str) -> Fields:
    lon = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), "E", "W")
    lat = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), "N", "S")
    if not (lon or lat):  # Some DJI models leave the EXIF block empty.
        lon, lat = said.get("lon"), said.get("lat")
    # DJI marks good fixes void too.
    void = gps.get(GPS.GPSStatus) == "V" and make not in ("DJI", "Hasselblad")
    if void or not valid_fix(lon, lat):
        lon = lat = None
    elif str(gps.get(GPS.GPSMapDatum)).upper().startswith("TOKYO"):  # EXIF's other datum
        from pyproj import Transformer  # slow to load

        lon, lat = Transformer.from_crs(4301, 4326, always_xy=True).transform(lon, lat)
    error = abs(number(gps.get(GPS.GPSHPositioningError)) or 0)
    return {"lon": lon, "lat": lat, "fix_error_m": error}


def _heights(gps: dict, said: Fields) -> Fields:
    altitude = number(gps.get(GPS.GPSAltitude))
    if altitude and gps.get(GPS.GPSAltitudeRef) in (1, b"\x01"):
        altitude = -altitude
    said = {"altitude_m": altitude or None} | said
    said = {
        key: value
        for key, value in said.items()
        if key.endswith("_m") and value is not None and abs(value) < _MAX_DISTANCE_M
    }
    altitude = said.get("altitude_m")
    level = said.get("level_m", said.get("height_m") if altitude is None else altitude)
    return {
        "altitude_m": altitude,
        "level_m": altitude if altitude is not None and "rtk_error_m" in said else level,
        **{key: said[key] if said.get(key, 0) > 0 else None for key in ("height_m", "range_m")},
    }


def _text(value: Any) -> str:
    return str(value or "").strip("\0 ")


def _is_thermal(header: Image.Image, main: dict) -> bool:
    """By DJI's name for the palette, or by temperatures stored in the file."""
    if _text(main.get(Base.ImageDescription)).replace(" ", "").casefold() in _PALETTES:
        return True
    segments = getattr(header, "applist", [])
    raw_bytes = sum(len(data) for name, data in segments if name == "APP3")
    is_dji = _text(main.get(Base.Make)) == "DJI"
    has_flir = any(data.startswith(b"FLIR\0") for _, data in segments)
    return has_flir or (is_dji and raw_bytes >= _SMALLEST_RAW_BYTES)


def _degrees(parts: Any, side: Any, plus: str, minus: str) -> float | None:
    numbers = [number(part) for part in parts] if isinstance(parts, tuple) else []
    sign = {plus: 1, minus: -1}.get(_text(side).upper())
    if sign is None or not numbers or None in numbers:
        return None
    return sign * sum((part or 0) / 60**place for place, part in enumerate(numbers))


def _time(exif: dict) -> datetime | None:
    fraction = _text(exif.get(Base.SubsecTimeOriginal))[:6]
    text = _text(exif.get(Base.DateTimeOriginal)).replace("-", ":")  # as the H20T writes it
    try:
        return datetime.strptime(
            f"{text}.{fraction if fraction.isdigit() else 0}", "%Y:%m:%d %H:%M:%S.%f"
        )
    except ValueError:
        return None
