"""The telemetry in a DJI video's subtitles, whose form changes from model to model."""

import re
from bisect import bisect_right
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmaerial.geo.focal import from_equivalent
from mmaerial.geo.makers import Fields
from mmaerial.geo.metadata import PhotoMetadata, valid_fix
from mmaerial.geo.xmp import number

_NUMBER = r"([-+]?\d{1,9}(?:\.\d{1,20})?)"
_START = re.compile(r"(\d{1,3}):(\d\d?):(\d\d?(?:[,.]\d+)?)\s*-->.*")
# Undecodable bytes and zeroed blocks.
_CORRUPT = re.compile("[\ufffd\0]")
_DATE = re.compile(r"([12]\d{3})[-.](\d\d?)[-.](\d\d?)\s+(\d\d?):(\d\d):(\d\d)(?:[,.](\d{3}))?")
_FIX = re.compile(rf"(?:GPS|RTK)\s*\(\s*{_NUMBER}\s*,\s*{_NUMBER}\s*,\s*[-+.\d]+(M?)")
_GIMBAL = re.compile(rf"G\.PRY\s*\({_NUMBER}°?,\s*{_NUMBER}°?,\s*{_NUMBER}")
_METRES_A_DEGREE = 111_000
# Fixes further apart than this say nothing of the way between them.
_LONGEST_GAP_S = 3
# A video is cut from the sensor, and by more where it is stabilised.
_MOST_CROP = 1.3


class Cue(NamedTuple):
    time_s: float
    photo: PhotoMetadata  # with the 35 mm equivalent as its focal length


def read_srt(path: Path) -> list[tuple[float, str]]:
    """Return the start time and text of each cue, without the corrupt parts of the file."""
    return parse_srt(read_srt_text(path))


def read_srt_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def count_corrupt_characters(text: str) -> int:
    return len(_CORRUPT.findall(text))


def parse_srt(text: str) -> list[tuple[float, str]]:
    """Return (start time, text) pairs. A cue without a timing line is timed by its timestamp."""
    cues: list[tuple[float, str]] = []
    first_timestamp = None
    # The marker makes the end of a truncated file count as corruption.
    for block in re.split(r"\n\s*\n", text + "\0"):
        block, *corrupt_parts = _CORRUPT.split(block, maxsplit=1)
        if corrupt_parts:  # The last number may have lost digits.
            block = block.rstrip("0123456789.")
        if start := _START.search(block):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in start.groups())
            cues.append((3600 * hours + 60 * minutes + seconds, block[start.end() :]))
        elif timestamp := _clock(block):
            first_timestamp = first_timestamp or timestamp
            cues.append(((timestamp - first_timestamp).total_seconds(), block))
        elif cues:  # The H20N writes a blank line inside each cue.
            cues[-1] = cues[-1][0], f"{cues[-1][1]}\n{block}"
    return cues


class Telemetry:
    """What the cues say of any moment of their video."""

    def __init__(self, texts: list[tuple[float, str]]) -> None:
        self._cues = [Cue(time_s, _parse(text)) for time_s, text in sorted(texts)]
        fixed = [cue for cue in self._cues if cue.photo.place]
        fixes = np.array([(time_s, tags.lon, tags.lat) for time_s, tags in fixed], float).reshape(
            -1, 3
        )
        fixes[:, 1] = np.unwrap(fixes[:, 1], period=360)
        # A fix stands in many cues until the next one comes.
        is_new = np.count_nonzero(np.diff(fixes[:, 1:], axis=0, prepend=np.nan), axis=1) > 0
        is_new[-1:] = True
        self._fix_times, self._track = fixes[:, 0], fixes[is_new]
        self._rounding_m = min((cue.photo.fix_error_m for cue in fixed), default=0)

    def at(self, time_s: float, size: tuple[int, int]) -> PhotoMetadata:
        if not self._cues:
            return PhotoMetadata()
        started = bisect_right(self._cues, time_s + 1e-3, key=lambda cue: cue.time_s)
        cue_time, tags = self._cues[max(started - 1, 0)]
        taken = tags.taken and tags.taken + timedelta(seconds=time_s - cue_time)
        if abs(time_s - cue_time) > _LONGEST_GAP_S:
            return PhotoMetadata(taken=taken)
        focal, other = (
            mm and from_equivalent(mm, size) for mm in (tags.focal_px, tags.other_focal_px)
        )
        lon, lat = self._place(time_s)
        tags = replace(tags, taken=taken, focal_px=focal, other_focal_px=other)
        return replace(tags, lon=lon, lat=lat, fix_error_m=self._rounding_m)

    def _place(self, time_s: float) -> tuple[float | None, float | None]:
        if not (np.abs(self._fix_times - time_s) <= _LONGEST_GAP_S / 2).any():
            return None, None
        lon, lat = (float(np.interp(time_s, *self._track[:, [0, axis]].T)) for axis in (1, 2))
        return (lon + 180) % 360 - 180, lat


def _parse(text: str) -> PhotoMetadata:
    height = _value(text, "rel_alt|BAROMETER|Hb|H")
    altitude = _value(text, "abs_alt|altitude")
    return PhotoMetadata(
        taken=_clock(text),
        altitude_m=altitude,
        height_m=height if height and height > 0 else None,
        level_m=altitude if height is None else height,
        has_gimbal=True,
        **_fix(text) | _angles(text) | _lens(text),
    )


def _written(text: str, names: str) -> str | None:
    found = re.search(rf"(?<![\w.])(?:{names})\s*:?\s*{_NUMBER}", text)
    return found[1] if found else None


def _value(text: str, names: str) -> float | None:
    return number(_written(text, names))


def _fix(text: str) -> Fields:
    lon, lat = _written(text, "longt?itude"), _written(text, "latitude")
    if fix := _FIX.search(text):
        # The Matrice series puts the latitude first, and a unit after the third number.
        lon, lat = fix.group(2, 1) if fix[3] else fix.group(1, 2)
    if not (lon and lat and valid_fix(float(lon), float(lat))):
        return {}
    decimals = max(len(written.partition(".")[2]) for written in (lon, lat))
    rounding = 0.6 * _METRES_A_DEGREE / 10**decimals
    return {"lon": float(lon), "lat": float(lat), "fix_error_m": rounding}


def _angles(text: str) -> Fields:
    pitch, roll, yaw = (_value(text, f"gb_{axis}") for axis in ("pitch", "roll", "yaw"))
    if angles := _GIMBAL.search(text):
        pitch, roll, yaw = map(float, angles.groups())
    return {"yaw": yaw, "pitch": pitch, "roll": roll or 0} if pitch or roll or yaw else {}


def _lens(text: str) -> Fields:
    written = _written(text, "focal_len") or "0"
    zooms = [_value(text, name) or 1 for name in ("dzoom_ratio", "dzoom|DZOOM")]
    # Older models write whole numbers: tenths of a millimetre, and ten-thousandths of a zoom.
    focal = float(written) / (1 if "." in written else 10)
    zoom = max(1, *(zoom / 10_000 if zoom >= 10_000 else zoom for zoom in zooms))
    if focal <= 0:
        return {"digital_zoom": zoom}
    other = focal if zoom > _MOST_CROP else focal * _MOST_CROP
    return {"focal_px": focal * zoom, "other_focal_px": other}


def _clock(text: str) -> datetime | None:
    if not (found := _DATE.search(text)):
        return None
    try:
        *whole, milliseconds = (int(part or 0) for part in found.groups())
        return datetime(*whole) + timedelta(milliseconds=milliseconds)  # type: ignore[arg-type]
    except ValueError:
        return None
