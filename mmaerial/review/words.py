"""Counts, times and places as people read them."""

import math
from datetime import UTC, datetime
from functools import cache
from typing import Any

from mmaerial.structures.records import Detection


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def utc(milliseconds: float) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def within(detection: Detection) -> str | None:
    """Rounded up, so that the stated radius still holds the truth."""
    return f"within {math.ceil(detection.radius_m)} m" if detection.radius_m else None


def grid_reference(detection: Detection) -> str | None:
    """MGRS to the metre, such as "33T XJ 21267 17434"."""
    if detection.lon is None:
        return None
    text = _mgrs().toMGRS(detection.lat, detection.lon)
    return f"{text[:-12]} {text[-12:-10]} {text[-10:-5]} {text[-5:]}"


@cache
def _mgrs() -> Any:
    from mgrs import MGRS

    return MGRS()
