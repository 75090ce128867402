"""The poses and the ground that best fit the tags, the tie points and the elevation model.

No tag is taken on trust: each is a prior with heavy tails, which the motion can overrule. What
the photos of one flight have in common, such as a compass's error, is one unknown for them all,
so that it does not seem to average out.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mmaerial.geo import pinhole as p
from mmaerial.geo.belief import DEVIATIONS
from mmaerial.geo.block import Block, find_components
from mmaerial.geo.first_guess import USUAL_HEIGHT_M, Guess
from mmaerial.geo.least_squares import Solution, solve
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.geo.observations import (
    build_surface_factors,
    laser_factor,
    terrain_factor,
    tie_factors,
)
from mmaerial.geo.unknowns import Doubt, Unknowns


def _degrees(shared: float, own: float) -> Doubt:
    return Doubt(math.radians(shared), math.radians(own))


_COMPASS, _AIRFRAME_COMPASS, _NO_COMPASS = _degrees(3.5, 2.5), _degrees(5, 8), _degrees(1, 90)
_GIMBAL, _AIRFRAME = _degrees(1, 1), _degrees(3, 4)
_NO_TILT, _NO_BANK = _degrees(24, 14), _degrees(8, 9)
# In metres. An altitude counts from the sea or from the ellipsoid, which lie up to 100 m apart,
# and a barometer drifts. So it only hints at where an elevation model's zero is.
_DATUM, _NO_DATUM = 30, 300
_RTK_ALTITUDE, _BAROMETER, _GPS_ALTITUDE, _NO_LEVEL = 0.2, 0.8, 2.5, 8
# In logarithms. The take-off point may lie well above or below this ground.
_ALTIMETER, _NO_ALTIMETER = Doubt(0.25, 0.2), Doubt(1.5, 0.4)
# How far below the take-off point the ground may lie, where no camera motion measures it.
_MAX_GROUND_DROP_M = 100
_FOCAL, _NO_FOCAL = 0.03, 0.35
_SLOPE, _DISTORTION = Doubt(0.25, 0.25), 0.03
# Costs above which a shared prior counts as overruled, and a kind of residual as fitting badly.
_OVERRULED, _BAD_FIT = 7, 1.5


class Adjusted(NamedTuple):
    states: np.ndarray  # (n, STATE)
    covariances: np.ndarray  # (n, STATE, STATE)
    is_tracked: np.ndarray  # as in `Guess`
    cost: float
    is_at_odds: bool  # whether the tie points fit badly, or a tag had to be overruled
    # Solves again with weights from this solution's residuals, so costs no longer rank restarts.
    refine: Callable[[], Adjusted]


def adjust(block: Block, guess: Guess) -> Adjusted:
    states = guess.states.copy()
    states[:, p.YAW], compasses = _compass_readings(block, states)
    states[:, p.UP], levels, barometers, datums = _levels(block, states)
    unknowns = Unknowns(block.photos, states)
    unknowns.expect_in_groups(p.YAW, states[:, p.YAW], compasses, block.flights)
    unknowns.expect_in_groups(p.UP, levels, barometers, datums)
    _expect_as_tagged(unknowns, block, guess.is_tracked)

    slots, own, shared = unknowns.slots, unknowns.own_priors, unknowns.shared_priors
    ties = tie_factors(block, slots, states)
    ground = laser_factor(block, slots) + terrain_factor(block, slots, states)
    initial = solve(own + shared + ties + ground, unknowns.values)
    values = initial.values
    is_overruled = any(prior.costs(values).max() > _OVERRULED for prior in shared)
    is_at_odds = is_overruled or any(f.costs(values).mean() > _BAD_FIT for f in own + ties)

    def build_result(solution: Solution) -> Adjusted:
        covariances = solution.covariance[slots[:, :, None], slots[:, None]]
        states = solution.values[slots]
        return Adjusted(states, covariances, guess.is_tracked, solution.cost, is_at_odds, refine)

    def refine() -> Adjusted:
        factors = tie_factors(block, slots, values[slots], is_adjusted=True)
        factors += build_surface_factors(block, slots, values[slots])
        return build_result(solve(own + shared + ground + factors, values))

    return build_result(initial)


def _expect_as_tagged(unknowns: Unknowns, block: Block, is_tracked: np.ndarray) -> None:
    photos, tagged = block.photos, block.tagged.copy()
    tagged[:, p.LOG_HEIGHT] = np.log([photo.height_m or USUAL_HEIGHT_M for photo in photos])
    doubts = defaultdict(list)
    for photo in photos:
        angle = _GIMBAL if photo.has_gimbal else _AIRFRAME
        doubts[p.PITCH].append(_NO_TILT if photo.pitch is None else angle)
        doubts[p.BANK].append(angle if photo.has_gimbal or photo.pitch is not None else _NO_BANK)
    doubts[p.LOG_HEIGHT] = _get_height_noise(block, is_tracked)
    doubts[p.SLOPE_EAST] = doubts[p.SLOPE_NORTH] = [_SLOPE] * len(photos)
    for entry, doubt in doubts.items():
        unknowns.expect_in_groups(entry, tagged[:, entry], doubt, block.flights)
    for entry in (p.EAST, p.NORTH):
        unknowns.expect(entry, tagged[:, entry], np.minimum(block.fix_errors, 1e4))
    focals = [max(_FOCAL, abs(t.focal_doubt) / 2) if t.focal_px else _NO_FOCAL for t in photos]
    unknowns.expect(p.LOG_FOCAL, tagged[:, p.LOG_FOCAL], focals)
    unknowns.expect(p.DISTORTION, 0, _DISTORTION)
    unknowns.expect(p.ROLL, tagged[:, p.ROLL], 1e-3)  # Bank and yaw take up its error.


def _get_height_noise(block: Block, is_tracked: np.ndarray) -> list[Doubt]:
    """Return the deviations of each log height above ground from the height above take-off."""
    components, noise = find_components(len(block.photos), block.ties), []
    for index, photo in enumerate(block.photos):
        if photo.height_m is None:
            noise.append(_NO_ALTIMETER)
        elif is_tracked[index]:
            noise.append(_ALTIMETER)
        else:
            sigma = max(
                math.log1p(_MAX_GROUND_DROP_M / photo.height_m) / DEVIATIONS, _ALTIMETER.own
            )
            # The images of a hover have one ground, so together their priors count once.
            noise.append(_ALTIMETER._replace(own=sigma * components.subset_size(index) ** 0.5))
    return noise


def _compass_readings(block: Block, states: np.ndarray) -> tuple[np.ndarray, list[Doubt]]:
    """Looking straight down, a gimbal can report its yaw half a turn off. The track shows it."""
    gaps = (block.tagged[:, p.YAW] - states[:, p.YAW] + math.pi / 2) % math.pi - math.pi / 2
    agrees = (np.abs(gaps) < math.radians(50)) & [photo.yaw is not None for photo in block.photos]
    doubts = [
        (_COMPASS if photo.has_gimbal else _AIRFRAME_COMPASS) if is_usable else _NO_COMPASS
        for photo, is_usable in zip(block.photos, agrees, strict=True)
    ]
    return states[:, p.YAW] + gaps * agrees, doubts


def _levels(block: Block, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, list, list]:
    """Upwards: where each camera starts, where it is expected, the doubts, and its datum."""
    photos = block.photos
    datums = [
        (flight, photo.level_m is None, photo.level_m == photo.altitude_m, not photo.rtk_error_m)
        for photo, flight in zip(photos, block.flights, strict=True)
    ]
    levels = np.array([photo.level_m or 0 for photo in photos], float)
    altitudes = np.array([photo.altitude_m for photo in photos], float)
    ground = block.terrain.elevation(states[:, :2]) if block.terrain else 0
    guessed = ground + np.exp(states[:, p.LOG_HEIGHT])
    starts, means, shared = levels.copy(), levels.copy(), np.full(len(photos), _NO_DATUM)
    for datum in set(datums):
        members = np.array([own == datum for own in datums])
        starts[members] += np.median((guessed - levels)[members])
        means[members] = starts[members]
        if block.terrain and not np.isnan(altitudes[members]).all():
            means[members] = levels[members] + np.nanmedian((altitudes - levels)[members])
            shared[members] = _DATUM
    own = map(_get_level_sigma, photos)
    return starts, means, list(map(Doubt, shared.tolist(), own, strict=True)), datums


def _get_level_sigma(metadata: PhotoMetadata) -> float:
    if metadata.level_m is None:
        return _NO_LEVEL
    if metadata.rtk_error_m and metadata.altitude_m is not None:
        return _RTK_ALTITUDE
    return _BAROMETER if metadata.has_gimbal else _GPS_ALTITUDE
