"""What tie points, laser ranges and an elevation model say about cameras and their ground.

Each function takes `slots`, the (n, STATE) indices of the photos' states among the unknowns.
"""

import cv2
import numpy as np

from mmaerial.geo import pinhole as p
from mmaerial.geo.block import Block, Ties
from mmaerial.geo.least_squares import Factor
from mmaerial.structures.boxes import project

_POINTS_A_SIDE = 12
# In half diagonals: what a rolling shutter and an imperfect lens leave unexplained.
_MATCH_ERROR = 0.002
# Relief moves neighbouring points alike, so its effect does not average out over them.
_RELIEF_WEIGHT, _LEAST_RELIEF = 3, 0.025
_RESIDUAL_WEIGHT = 4
_PLANE_GAP, _LASER_ERROR = 0.1, 0.02
_MIN_TRIANGULATION_ANGLE = 0.05  # radians
_SAMPLES = 0.35 * np.array([[0, 0], [-1, -1], [-1, 1], [1, -1], [1, 1]])


def tie_factors(
    block: Block, slots: np.ndarray, states: np.ndarray, is_adjusted: bool = False
) -> list[Factor]:
    """Each link, both ways: a point of one photo's plane falls on its match in the other.

    Args:
        is_adjusted: Whether `states` are a solution, whose residuals then measure the relief. A
            pair's homography understates it where the overlap is a small part of the image.
    """
    sides, samples, errors = [], [], []
    for (a, b), ties in block.ties.items():
        points = _sample_rows(ties.points, 2 * _POINTS_A_SIDE)
        sides += [(a, b), (b, a)]
        samples += [points[::2], points[1::2, [2, 3, 0, 1]]]
        errors += 2 * [_errors(ties, states[a], states[b], is_adjusted)]
    if not sides:
        return []
    ours, theirs = np.split(np.array(samples), 2, -1)
    across, along = np.array(errors).T[..., None, None]

    def misplacements(values: np.ndarray) -> np.ndarray:
        here, there = np.split(values, 2, -1)
        rays, baseline = p.rays_through(here, ours), (here - there)[..., None, p.PLACE]
        shift = p.nearness(here, rays)[..., None] * baseline
        seen = p.seen_at(there, rays + shift)
        misses = seen - p.undistorted(there, theirs)
        # Ground above or below the plane moves along the epipolar line, so that way counts less.
        line = seen - p.seen_at(there, rays + 0.9 * shift)
        length = (line**2).sum(-1, keepdims=True) + (0.1 * across) ** 2
        misses -= (1 - across / along) * line * (line * misses).sum(-1, keepdims=True) / length
        return (misses / across).reshape(*values.shape[:-1], -1)

    def plane_gaps(values: np.ndarray) -> np.ndarray:
        """Without a baseline, only this hands on what one photo knows of the ground."""
        here, there = np.split(values, 2, -1)
        rays, baseline = p.rays_through(here, ours[:, 1::4]), (here - there)[..., None, p.PLACE]
        near = p.nearness(here, rays)
        other = p.nearness(there, rays + near[..., None] * baseline)
        floor = 0.1 / np.exp(here[..., p.LOG_HEIGHT, None])
        return (near - other) / (np.hypot(near, floor) + np.hypot(other, floor)) * 2 / _PLANE_GAP

    unknowns = slots[np.array(sides)].reshape(len(sides), -1)
    return [Factor(unknowns, misplacements), Factor(unknowns, plane_gaps)]


def _errors(ties: Ties, a: np.ndarray, b: np.ndarray, is_adjusted: bool) -> tuple[float, float]:
    """Deviations across and along the epipolar lines."""
    across = max(_MATCH_ERROR, ties.error)
    matrix = cv2.findHomography(ties.points[:, :2], ties.points[:, 2:])[0]
    misses = 0 if matrix is None else project(matrix, ties.points[:, :2]) - ties.points[:, 2:]
    parallax = np.linalg.norm((a - b)[:2]) * np.exp(b[p.LOG_FOCAL] - b[p.LOG_HEIGHT])
    relief = np.hypot(
        _RELIEF_WEIGHT * np.sqrt(np.mean(np.square(misses))), _LEAST_RELIEF * parallax
    )
    if is_adjusted:
        for source, target, points in ((a, b, ties.points), (b, a, ties.points[:, [2, 3, 0, 1]])):
            residuals = p.transferred(source, target, points[:, :2])
            residuals -= p.undistorted(target, points[:, 2:])
            relief = max(relief, _RESIDUAL_WEIGHT * np.sqrt((residuals**2).sum(1).mean()))
    # Relief shows only as far as the camera moved. The rest is noise, which has no direction.
    return across, float(np.hypot(across, min(relief, parallax / 2)))


def laser_factor(block: Block, slots: np.ndarray) -> list[Factor]:
    ranged = [index for index, photo in enumerate(block.photos) if photo.range_m]
    ranges = np.array([[block.photos[index].range_m] for index in ranged], float)

    def misses(states: np.ndarray) -> np.ndarray:
        return (p.nearness(states, p.axes(states)[..., 2:, :]) * ranges - 1) / _LASER_ERROR

    return [Factor(slots[ranged], misses)] if ranged else []


def terrain_factor(block: Block, slots: np.ndarray, states: np.ndarray) -> list[Factor]:
    """A few rays of each photo meet its plane where they meet the elevation model."""
    if (terrain := block.terrain) is None:
        return []
    heights = np.exp(states[:, p.LOG_HEIGHT, None])
    furthest = p.FURTHEST_HEIGHTS * heights

    def cast(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rays = p.rays_through(states, _SAMPLES)
        return rays, terrain.meet(states[..., None, p.PLACE], rays, furthest, steps=32)

    rays, lengths = cast(states)
    is_covered = terrain.covers(states[:, None, :2] + lengths[..., None] * rays[..., :2])
    is_covered &= np.array([[photo.panorama is None] for photo in block.photos])
    # The model's errors are alike over a photo, and no plane fits real ground.
    weights = is_covered * heights / np.hypot(2 * terrain.error_m / heights, _PLANE_GAP)

    def gaps(states: np.ndarray) -> np.ndarray:
        rays, lengths = cast(states)
        return (np.maximum(p.nearness(states, rays), 1 / furthest) - 1 / lengths) * weights

    return [Factor(slots, gaps)]


def build_surface_factors(block: Block, slots: np.ndarray, states: np.ndarray) -> list[Factor]:
    """Constrain triangulated tie points to lie on the elevation model.

    Unlike `terrain_factor`, this is unbiased where the ground is far from planar.
    """
    pairs = [pair for pair, ties in block.ties.items() if not ties.error]
    if (terrain := block.terrain) is None or not pairs:
        return []
    matches = np.array([_sample_rows(block.ties[pair].points, _POINTS_A_SIDE) for pair in pairs])
    unknowns = slots[np.array(pairs)].reshape(len(pairs), -1)

    def triangulate(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        source, target = np.split(values, 2, -1)
        rays, inverse_depths, baselines = p.triangulate_matches(source, target, matches)
        max_depths = p.FURTHEST_HEIGHTS * np.exp(source[..., p.LOG_HEIGHT, None])
        depths = 1 / np.maximum(inverse_depths, 1 / max_depths)
        return source[..., None, p.PLACE] + rays * depths[..., None], depths, baselines

    points, depths, baselines = triangulate(states[np.array(pairs)].reshape(len(pairs), -1))
    angles = (baselines / depths).clip(1e-6)
    # The model's errors are correlated over an image, so the points of a pair count as a few.
    sigmas = np.hypot(_RELIEF_WEIGHT * terrain.error_m, depths * _MATCH_ERROR / angles)
    weights = (terrain.covers(points[..., :2]) & (angles > _MIN_TRIANGULATION_ANGLE)) / sigmas

    def compute_residuals(values: np.ndarray) -> np.ndarray:
        points = triangulate(values)[0]
        return (points[..., 2] - terrain.elevation(points[..., :2])) * weights

    return [Factor(unknowns, compute_residuals)]


def _sample_rows(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]
