"""Pose all photos of a card, a few dozen at a time, so that the work grows no faster than it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mmaerial.geo import pinhole as p
from mmaerial.geo.belief import Belief
from mmaerial.geo.block import Block, Photo, Ties, find_components
from mmaerial.geo.camera import Camera
from mmaerial.geo.fixes import fix_errors
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.geo.relief import Relief
from mmaerial.geo.terrain_check import adjust_with_checked_terrain

if TYPE_CHECKING:
    from mmaerial.geo.terrain import Terrain

_CORE, _MOST_WITH_NEIGHBOURS = 32, 48
# Steeper than this, a gimbal may report its yaw half a turn off.
_STEEPEST_TRUSTED_PITCH = -78
_ASSUMED_HEIGHT_NOTE = "assumes ground at the level of the take-off point"
_CONFLICTING_HEIGHT_NOTE = "the elevation model and the height above take-off disagree"
_MAX_HEIGHT_CONFLICT_M = 40


def estimate_cameras(
    metadata: Sequence[PhotoMetadata],
    sizes: Sequence[p.Size],
    ties: Mapping[tuple[int, int], Ties],
    flights: Sequence[int] | None = None,
    terrain: Terrain | None = None,
) -> list[Camera | None]:
    """For photos in capture order; None where nothing gives a position. `ties` are in pixels."""
    flights = flights or [0] * len(metadata)
    photos = list(
        map(Photo, metadata, sizes, flights, fix_errors(metadata, flights, ties), strict=True)
    )
    linked = defaultdict(list)
    for a, b in ties:
        linked[a].append(b)
        linked[b].append(a)
    cameras: list[Camera | None] = [None] * len(photos)
    for core in _cores(photos, ties):
        members = _with_neighbours(core, linked)
        if not any(metadata[index].place for index in members):
            continue
        local = {index: number for number, index in enumerate(members)}
        pairs = [(a, b) for a in members for b in linked[a] if b in local and (a, b) in ties]
        own_ties = {(local[a], local[b]): ties[a, b] for a, b in pairs}
        block = Block.of([photos[index] for index in members], own_ties, terrain)
        posed = _pose(block, [sizes[index] for index in core])
        for index, camera in zip(core, posed, strict=True):
            cameras[index] = camera
    return cameras


def _cores(photos: list[Photo], pairs: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    """Runs of one flight's photos that have a fix, or are linked to one."""
    groups, by_flight = find_components(len(photos), pairs), defaultdict(list)
    located = {groups[index] for index, photo in enumerate(photos) if photo.tags.place}
    for index, photo in enumerate(photos):
        if groups[index] in located:
            by_flight[photo.flight].append(index)
    for indices in by_flight.values():
        yield from (
            run.tolist() for run in np.array_split(indices, math.ceil(len(indices) / _CORE))
        )


def _with_neighbours(core: list[int], linked: Mapping[int, list[int]]) -> list[int]:
    """`core` first, then the photos that are fewest links away."""
    members, known = list(core), set(core)
    for index in members:
        members += [other for other in linked[index] if other not in known]
        known.update(linked[index])
        if len(members) >= _MOST_WITH_NEIGHBOURS:
            break
    return members[:_MOST_WITH_NEIGHBOURS]


def _pose(block: Block, sizes: list[p.Size]) -> Iterator[Camera | None]:
    """The cameras of the block's first photos, which have these sizes."""
    block, (adjusted, *rivals), terrain_note = adjust_with_checked_terrain(block)
    groups = find_components(len(block.photos), block.ties)
    seen_with = defaultdict(list)
    for (a, b), ties in block.ties.items():
        if not ties.error:
            seen_with[a].append((adjusted.states[b], ties.points))
            seen_with[b].append((adjusted.states[a], ties.points[:, [2, 3, 0, 1]]))
    for index, size in enumerate(sizes):
        state, group = adjusted.states[index], [block.photos[i] for i in groups.subset(index)]
        metadata, is_tracked = block.photos[index], adjusted.is_tracked[index]
        rival_states, height_note = [rival.states[index] for rival in rivals], None
        if not (is_tracked or any(photo.range_m for photo in group)):
            if block.terrain is None:
                height_note = _ASSUMED_HEIGHT_NOTE
            elif (alternative := _get_takeoff_level_state(state, metadata)) is not None:
                rival_states.append(alternative)
                height_note = _CONFLICTING_HEIGHT_NOTE
        camera = Camera(
            metadata,
            size,
            block.origin,
            Belief.of(state, adjusted.covariances[index], rival_states),
            Relief.seen_by(state, seen_with[index], metadata.range_m is not None),
            block.terrain,
            None if is_tracked else _lack(group, block.terrain is not None),
            "; ".join(filter(None, [terrain_note, height_note])) or None,
        )
        yield camera if any(photo.place for photo in group) else None


def _get_takeoff_level_state(state: np.ndarray, metadata: PhotoMetadata) -> np.ndarray | None:
    """Return `state` at its height above take-off, if the elevation model gave quite another.

    Without camera motion, a wrong altitude looks the same as ground below the take-off point.
    """
    if metadata.height_m is None:
        return None
    height_error = math.exp(state[p.LOG_HEIGHT]) - metadata.height_m
    if abs(height_error) < _MAX_HEIGHT_CONFLICT_M:
        return None
    alternative = state.copy()
    alternative[p.UP] -= height_error
    alternative[p.LOG_HEIGHT] = math.log(metadata.height_m)
    return alternative


def _lack(group: list[PhotoMetadata], has_terrain: bool) -> str | None:
    """Of photos that are linked to each other, and did not move far enough to check anything."""
    if any(tags.panorama and not tags.panorama.is_equirectangular for tags in group):
        return "projection"
    if not any(
        tags.height_m or tags.range_m or (has_terrain and tags.altitude_m) for tags in group
    ):
        return "height"
    pitches = [tags.pitch for tags in group if tags.pitch is not None and tags.yaw is not None]
    return None if max(pitches, default=-90) > _STEEPEST_TRUSTED_PITCH else "heading"
