"""One small reader for each maker's XMP. Each gives fields of `PhotoMetadata`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from mmaerial.geo.xmp import Properties, Xmp

Fields = dict[str, Any]

_DJI_RTK_FIXED = 50  # The other values of RtkFlag are no, single-point and float solutions.
_MAX_RTK_ERROR_M = 0.15
# A Pix4D pitch below these counts from the horizon, since the camera cannot point that far back.
_MIN_PIX4D_PITCH, _MIN_AUTEL_PITCH = -45, -2


def read_makers_tags(xmp: Xmp, make: str = "") -> Fields:
    """What the first reader that knows a field says of it."""
    fields: Fields = {}
    readers: list[tuple[tuple[str, ...], Callable[[Properties], Fields]]] = [
        (("drone-dji", "autel"), _dji),
        (("skydio",), _skydio),
        (("drone-parrot",), _parrot),
        (("pix4d.com", "sensefly.com/camera"), partial(_pix4d, make=make.casefold())),
        (("sensefly.com",), _sensefly),
    ]
    for namespaces, reader in readers:
        said = reader(xmp.within(*namespaces))
        if "pitch" in fields:  # Angles of two conventions must not mix.
            said = {key: value for key, value in said.items() if key not in _ANGLES}
        fields = {key: value for key, value in said.items() if value is not None} | fields
    return fields


def _dji(tags: Properties) -> Fields:
    """Autel's newer firmware writes these too."""
    angles = [tags.number(f"Gimbal{axis}Degree") for axis in ("Yaw", "Pitch", "Roll")]
    # The Mini series writes three zeros whatever its gimbal does.
    yaw, pitch, roll = angles if any(angles) else (None, None, None)
    height = tags.number("RelativeAltitude")
    has_range = tags.get("LRFStatus", "Normal") == "Normal"
    rtk_error = max(tags.number("RtkStdLon") or 0, tags.number("RtkStdLat") or 0)
    is_rtk = tags.number("RtkFlag") == _DJI_RTK_FIXED and 0 < rtk_error <= _MAX_RTK_ERROR_M
    return {
        "rtk_error_m": rtk_error if is_rtk else None,
        "lon": tags.number("GpsLongitude", "GpsLongtitude", "Longitude"),
        "lat": tags.number("GpsLatitude", "Latitude"),
        "altitude_m": tags.number("AbsoluteAltitude"),
        "height_m": height,
        "level_m": height,
        "yaw": yaw,
        "pitch": pitch,
        "roll": roll,
        "has_gimbal": angles[1] is not None or None,
        "range_m": tags.number("LRFTargetDistance") if has_range else None,
        "drone": tags.get("DroneSerialNumber"),
        "lens": tags.get("ImageSource"),
    }


def _skydio(tags: Properties) -> Fields:
    angles = [tags.number(f"CameraOrientationNED.{axis}") for axis in ("Roll", "Pitch", "Yaw")]
    listed = tags.get_numbers("CameraOrientationNED")
    roll, pitch, yaw = listed if len(listed) == 3 else angles
    return {
        "lon": tags.number("Longitude"),
        "lat": tags.number("Latitude"),
        "altitude_m": tags.number("AbsoluteAltitude"),
        "yaw": yaw,
        "pitch": pitch,
        "roll": roll,
        "has_gimbal": pitch is not None or None,
    }


def _parrot(tags: Properties) -> Fields:
    yaw, pitch, roll = (tags.number(f"Camera{axis}Degree") for axis in ("Yaw", "Pitch", "Roll"))
    return {"yaw": yaw, "pitch": pitch, "roll": roll, "has_gimbal": pitch is not None or None}


def _pix4d(tags: Properties, make: str) -> Fields:
    """Written by Autel's older firmware, Parrot and senseFly. A pitch of 0 is straight down."""
    yaw, pitch, roll = tags.number("Yaw"), tags.number("Pitch"), tags.number("Roll") or 0
    accuracy = tags.number("GPSXYAccuracy") or 0
    fields = {
        "height_m": tags.number("AboveGroundAltitude"),
        "rtk_error_m": accuracy if 0 < accuracy <= _MAX_RTK_ERROR_M else None,
        "yaw": yaw,
    }
    if pitch is None:
        return fields
    if make.startswith("sensefly"):  # OpenDroneMap negates it for this make too.
        roll = -roll
    if pitch <= (_MIN_AUTEL_PITCH if make.startswith("autel") else _MIN_PIX4D_PITCH):
        return fields | {"pitch": pitch, "roll": roll}
    return fields | _convert_body_angles(yaw, pitch, roll)


def _convert_body_angles(yaw: float | None, pitch: float, roll: float) -> Fields:
    """Convert the Z-Y-X angles of a body with a nadir camera to our Z-X-Y yaw, bank and pitch."""
    sin_pitch, cos_pitch = math.sin(math.radians(pitch)), math.cos(math.radians(pitch))
    sin_roll, cos_roll = math.sin(math.radians(roll)), math.cos(math.radians(roll))
    yaw_offset = math.degrees(math.atan2(sin_pitch * sin_roll, cos_roll))
    return {
        "yaw": None if yaw is None else yaw - yaw_offset,
        "bank": math.degrees(math.asin(cos_pitch * sin_roll)),
        "pitch": math.degrees(math.atan2(sin_pitch, cos_pitch * cos_roll)) - 90,
    }


def _sensefly(tags: Properties) -> Fields:
    """The older wings log their own attitude, and not at the moment of the shot."""
    return {
        "lon": tags.number("Longitude"),
        "lat": tags.number("Latitude"),
        "height_m": tags.number("Height"),
        "yaw": tags.number("Heading"),
        "drone": tags.get("AutopilotSN"),
    }


_ANGLES = ("yaw", "pitch", "roll", "bank")
