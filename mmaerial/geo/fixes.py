"""How far each GPS fix of a flight can be trusted."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from mmaerial.geo.metadata import PhotoMetadata

# From one fix to the next: a drone's own receiver, and one in a camera that it carries.
_DRONE_ERROR_M, _CAMERA_ERROR_M = 1.2, 2.5
# Receivers understate their RTK deviation, and the exposure's time and lever arm add to it.
_RTK_ERROR_FACTOR, _MIN_RTK_ERROR_M = 2, 0.1
_USUAL_GAP_S, _SPEED_M_S = 5, 8
ONE_PRESS_S = 1.5  # between the shots that a drone's lenses take together


def fix_errors(
    metadata: Sequence[PhotoMetadata], flights: Sequence[int], links: Collection[tuple[int, int]]
) -> np.ndarray:
    """Standard deviations for photos in capture order; infinite without a fix.

    A fix that repeats is that of a hover, or the last one that the receiver had. Where a link can
    tell which, or the receiver is a slow one, it counts for little.
    """
    errors = np.full(len(metadata), np.inf)
    linked = {index for a, b in links if metadata[a].place == metadata[b].place for index in (a, b)}
    firsts: dict[int, PhotoMetadata] = {}
    for index, (photo, flight) in enumerate(zip(metadata, flights, strict=True)):
        if photo.place is None:
            continue
        is_drones = photo.has_gimbal or photo.height_m is not None
        errors[index] = math.hypot(
            _DRONE_ERROR_M if is_drones else _CAMERA_ERROR_M, photo.fix_error_m / 2
        )
        if photo.rtk_error_m:
            errors[index] = math.hypot(_RTK_ERROR_FACTOR * photo.rtk_error_m, _MIN_RTK_ERROR_M)
        first = firsts.get(flight)
        if first is None or first.place != photo.place:
            firsts[flight] = photo
            continue
        gap = (
            (photo.taken - first.taken).total_seconds()
            if photo.taken and first.taken
            else _USUAL_GAP_S
        )
        is_same_press = gap <= ONE_PRESS_S and photo.camera != first.camera
        if not is_same_press and (index in linked or not is_drones):
            errors[index] += _SPEED_M_S * max(gap, 1) * (10 if index in linked else 1)
    return errors
