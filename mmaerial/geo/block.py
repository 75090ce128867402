"""Photos that are posed together, and what is known of them beforehand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mmaerial.geo import pinhole as p
from mmaerial.geo.earth import LonLat, step_between
from mmaerial.geo.metadata import PhotoMetadata

if TYPE_CHECKING:
    from mmaerial.geo.terrain import Patch, Terrain

_TERRAIN_MARGIN_M = 1500


class Ties(NamedTuple):
    """The same things in two photos."""

    points: np.ndarray  # rows of (xa, ya, xb, yb)
    # Their deviation, in half diagonals of b, if they come from a rough homography and not from
    # matched features.
    error: float = 0


class Photo(NamedTuple):
    tags: PhotoMetadata
    size: p.Size
    flight: int
    fix_error: float  # a deviation from fix to fix; infinite without one


@dataclass
class Block:
    """Places are in metres from `origin`, and the ties' points are on the sensors."""

    origin: LonLat
    photos: list[PhotoMetadata]
    flights: list[int]
    fix_errors: np.ndarray
    tagged: np.ndarray  # (n, STATE), with each fix as its place
    ties: dict[tuple[int, int], Ties]
    terrain: Patch | None

    @classmethod
    def of(
        cls,
        photos: Sequence[Photo],
        ties: Mapping[tuple[int, int], Ties],
        terrain: Terrain | None,
    ) -> Self:
        """From ties in pixels. One of the photos must have a fix."""
        tags, sizes, flights, fix_errors = map(list, zip(*photos, strict=True))
        origin = next(photo.place for photo in tags if photo.place)
        steps = np.array([step_between(origin, photo.place or origin) for photo in tags])
        tagged = np.array(list(map(p.tagged_state, tags, sizes, strict=True)))
        tagged[:, p.EAST], tagged[:, p.NORTH] = steps.real, steps.imag
        on_sensors = {}
        for (a, b), (points, error) in ties.items():
            ours = p.on_sensor(points[:, :2], tags[a], sizes[a])
            theirs = p.on_sensor(points[:, 2:], tags[b], sizes[b])
            on_sensors[a, b] = Ties(np.hstack([ours, theirs]), error)
        patch = terrain.around(origin, abs(steps).max() + _TERRAIN_MARGIN_M) if terrain else None
        return cls(origin, tags, flights, np.array(fix_errors), tagged, on_sensors, patch)


def find_components(count: int, pairs: Iterable[tuple[int, int]]) -> DisjointSet:
    """Return the connected components of the indices below `count`."""
    components = DisjointSet(range(count))
    for pair in pairs:
        components.merge(*pair)
    return components
