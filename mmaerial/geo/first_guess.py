"""Rough poses from which the adjustment can start, for level ground and a given tilt.

Two registered photos show where one camera stood as seen from the other, in units of its height.
GPS gives the same step in metres from north. Their ratio is the height and the heading.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmaerial.geo.block import Block
from mmaerial.geo.pinhole import EAST, LOG_HEIGHT, NORTH, YAW, rays_through

USUAL_HEIGHT_M = 60
_GOOD_ERROR, _WORST_ERROR = 0.1, math.radians(35)
_MOST_HOPS = 8
_SMALLEST_MOVE = 0.03  # in heights
_LOWEST_RAY = math.sin(math.radians(8))


class _View(NamedTuple):
    """Another camera's level ground as seen in this one's: here = turn * there + offset."""

    turn: complex
    offset: complex


class _Stand(NamedTuple):
    """A camera's level ground on the map: east + north * 1j = scale * ground + place."""

    scale: complex
    place: complex


class Guess(NamedTuple):
    states: np.ndarray
    is_tracked: np.ndarray  # whether the GPS track, and not only a compass, gave its heading


def first_guess(block: Block, assumed: np.ndarray) -> Guess:
    """`assumed` are the states whose tilts and focal lengths are taken as true."""
    views: dict[int, dict[int, _View]] = defaultdict(dict)
    for (a, b), (points, _) in block.ties.items():
        here, there = _levelled(assumed[a], points[:, :2]), _levelled(assumed[b], points[:, 2:])
        if view := _fit_view(here, there):
            views[a][b], views[b][a] = view, _View(1 / view.turn, -view.offset / view.turn)
    fixes = assumed[:, EAST] + 1j * assumed[:, NORTH]
    tracked = {i: _by_track(views, i, fixes, block.fix_errors) for i in range(len(fixes))}
    stands = {index: stand for index, stand in tracked.items() if stand}
    _spread(stands, list(stands), views)
    is_tracked = np.isin(range(len(fixes)), list(stands))
    for index in np.argsort(block.fix_errors, kind="stable").tolist():
        if index not in stands:
            height = block.photos[index].height_m or USUAL_HEIGHT_M
            stands[index] = _Stand(cmath.rect(height, -assumed[index, YAW]), fixes[index])
            _spread(stands, [index], views)
    states = assumed.copy()
    for index, (scale, place) in stands.items():
        values = place.real, place.imag, -cmath.phase(scale), math.log(abs(scale))
        states[index, [EAST, NORTH, YAW, LOG_HEIGHT]] = values
    return Guess(states, is_tracked)


def _levelled(state: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Steps on the ground from a camera one metre up that faces north; NaN near the horizon."""
    rays = rays_through(state, points)
    drop = np.where(-rays[:, 2] > _LOWEST_RAY * np.linalg.norm(rays, axis=1), -rays[:, 2], np.nan)
    return (rays[:, 0] + 1j * rays[:, 1]) * np.exp(1j * state[YAW]) * (1 / drop)


def _fit_view(here: np.ndarray, there: np.ndarray) -> _View | None:
    """Near ground counts for most: an error in the tilt moves far ground a long way."""
    usable = ~np.isnan(here + there)
    if usable.sum() < 4:
        return None
    here, there = here[usable], there[usable]
    weights = 1 / (1 + abs(here) ** 2 + abs(there) ** 2) ** 2
    middle, other_middle = (np.average(side, weights=weights) for side in (here, there))
    here, there = here - middle, there - other_middle
    turn = complex(np.vdot(weights * there, here) / np.vdot(weights * there, there))
    return _View(turn, complex(middle - turn * other_middle)) if abs(turn) > 1e-3 else None


def _by_track(
    views: dict[int, dict[int, _View]], start: int, fixes: np.ndarray, errors: np.ndarray
) -> _Stand | None:
    """Fit fix = scale * offset + place over ever more cameras, until the track is long enough."""
    best, least_error = None, _WORST_ERROR
    for reached in _widening(views, start):
        near = [index for index in reached if np.isfinite(errors[index])]
        seen, weights = np.array([reached[i].offset for i in near]), errors[near] ** -2.0
        if len(near) < 2 or np.abs(seen - seen[0]).max() < _SMALLEST_MOVE:
            continue
        middle, seen_middle = (np.average(side, weights=weights) for side in (fixes[near], seen))
        track, motion = (fixes[near] - middle) / errors[near], (seen - seen_middle) / errors[near]
        scale = complex(np.vdot(motion, track) / np.vdot(motion, motion))
        misfit = np.linalg.norm(track - scale * motion) / math.sqrt(max(2 * len(near) - 4, 1))
        error = 2 * max(1.0, float(misfit)) / max(float(np.linalg.norm(scale * motion)), 1e-9)
        if error < least_error:
            best, least_error = _Stand(scale, complex(middle - scale * seen_middle)), error
        if error < _GOOD_ERROR:
            break
    return best


def _widening(views: dict[int, dict[int, _View]], start: int) -> Iterator[dict[int, _View]]:
    reached = rim = {start: _View(1, 0)}
    for _ in range(_MOST_HOPS):
        rim = {
            other: _View(known.turn * view.turn, known.turn * view.offset + known.offset)
            for index, known in rim.items()
            for other, view in views[index].items()
            if other not in reached
        }
        if not rim:
            return
        reached = reached | rim
        yield reached


def _spread(
    stands: dict[int, _Stand], queue: list[int], views: dict[int, dict[int, _View]]
) -> None:
    """Place the cameras that are linked to those in `queue`."""
    for index in queue:
        scale, place = stands[index]
        for other, view in views[index].items():
            if other not in stands:
                stands[other] = _Stand(scale * view.turn, scale * view.offset + place)
                queue.append(other)
