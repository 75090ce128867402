"""The order of a flight's photos, and which of them to compare."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from mmaerial.geo.earth import to_earth_centred
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.io.files import natural_key

_LOOKED_AT = 64
_OTHER_PASSES = 2
# Without a known footprint, other lines are looked for within this many steps of the flight.
_REACH_IN_STEPS = 6


def capture_order(paths: Sequence[Path], metadata: Sequence[PhotoMetadata]) -> list[int]:
    """By the time taken, then by name. A photo without a time follows the one before it by name."""
    by_name = sorted(range(len(paths)), key=lambda index: natural_key(paths[index]))
    times, last = {}, datetime.min
    for index in by_name:
        last = times[index] = metadata[index].taken or last
    return sorted(by_name, key=times.__getitem__)


def pairs_to_compare(
    metadata: Sequence[PhotoMetadata], sizes: Sequence[int], ahead: int
) -> list[tuple[int, int]]:
    """Each photo with the next `ahead`, and by GPS with the closest of other passes over its place:
    among all photos, and among those of its own camera.

    `sizes` are the photos' longer sides.
    """
    by_camera = defaultdict(list)
    for index, photo in enumerate(metadata):
        by_camera[photo.camera].append(index)
    pairs = set()
    for run in {tuple(range(len(metadata))), *map(tuple, by_camera.values())}:
        pairs |= {(i, j) for place, i in enumerate(run) for j in run[place + 1 : place + 1 + ahead]}
        fixed = [index for index in run if metadata[index].place]
        passes = _other_passes([metadata[i] for i in fixed], [sizes[i] for i in fixed], ahead)
        pairs |= {(fixed[min(pair)], fixed[max(pair)]) for pair in passes}
    return sorted(pairs)


def _other_passes(
    photos: list[PhotoMetadata], sizes: list[int], ahead: int
) -> Iterator[tuple[int, int]]:
    if len(photos) < 3:
        return
    places = to_earth_centred([photo.lon for photo in photos], [photo.lat for photo in photos])
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    usual_reach = _REACH_IN_STEPS * np.median(steps[steps > 0]) if steps.any() else 0
    distances, nearest = KDTree(places).query(places, min(_LOOKED_AT, len(photos)))
    for i, (photo, gaps, others) in enumerate(
        zip(photos, distances, nearest.tolist(), strict=True)
    ):
        footprint = (
            sizes[i] * photo.height_m / photo.focal_px if photo.height_m and photo.focal_px else 0
        )
        gap = {j: d for j, d in zip(others, gaps, strict=True) if d <= max(footprint, usual_reach)}
        # A pass is closest where the distance stops falling.
        closest = [
            j
            for j in gap
            if abs(i - j) > ahead and gap[j] <= min(gap.get(j - 1, np.inf), gap.get(j + 1, np.inf))
        ]
        yield from ((i, j) for j in closest[:_OTHER_PASSES])
