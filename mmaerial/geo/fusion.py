"""One position from all sightings of a thing."""

from collections.abc import Sequence

import numpy as np

from mmaerial.geo.belief import DEVIATIONS
from mmaerial.geo.camera import Camera, Position, Sight
from mmaerial.geo.earth import step_between

# A box's centre is not quite the same spot in each photo, and a person shifts.
_AIM_ERROR_M = 0.5


def fuse(sightings: Sequence[tuple[Camera, Sight | None]]) -> Position:
    """Triangulated where the rays cross. The radius keeps all that the sightings have in common."""
    aimed = [(camera, sight) for camera, sight in sightings if sight and not camera.lacks]
    if not aimed:
        positions = (camera.position(sight) for camera, sight in sightings)
        return min(positions, key=lambda p: (p.lon is None, p.radius_m or np.inf))
    camera, best = min(aimed, key=lambda pair: pair[1].radius)
    # Only cameras that were posed together agree on their heights.
    fused = _triangulated([sight for other, sight in aimed if other.origin is camera.origin], best)
    place = camera.on_map(fused.point)
    # Someone who walks is within the radius at every sighting.
    strays = (abs(step_between(place, c.on_map(s.point))) - s.radius for c, s in aimed)
    return Position(*place, fused.radius + max(0, *strays), camera.note)


def _triangulated(sights: list[Sight], best: Sight) -> Sight:
    length = float(np.linalg.norm(best.ray))
    direction = best.ray / length
    # The rays may cross well off the ground that tie points show, as they do beneath tree tops.
    point, covariance = _crossing(sights, least_depth_error=length)
    surprise = abs(direction @ (point - best.point)) - np.sqrt(direction @ covariance @ direction)
    point, covariance = _crossing(sights, least_depth_error=surprise)
    depth_error = min(best.depth_error, float(np.sqrt(direction @ covariance @ direction)))
    # They do so too for someone who walks along the flight's line, so either may be the truth.
    moved = np.linalg.norm((point - best.point)[:2])
    return Sight(point, best.ray, float(np.hypot(best.pose_radius, moved)), depth_error)


def _crossing(sights: list[Sight], least_depth_error: float) -> tuple[np.ndarray, np.ndarray]:
    """A point and its covariance. Each sight is surer of its ray than of the distance along it."""
    information, pull = np.zeros((3, 3)), np.zeros(3)
    for sight in sights:
        along = np.outer(sight.ray, sight.ray) / (sight.ray @ sight.ray)
        aim = _AIM_ERROR_M**2 + (sight.pose_radius / DEVIATIONS) ** 2
        # All take their distance from the same tie points, so together they count once.
        depth = len(sights) * max(sight.depth_error, least_depth_error) ** 2
        weight = (np.eye(3) - along) / aim + along / (aim + depth)
        information, pull = information + weight, pull + weight @ sight.point
    return np.linalg.solve(information, pull), np.linalg.inv(information)
