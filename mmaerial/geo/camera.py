"""From a pixel to a place on the ground, and how far off that may be."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from mmaerial.geo import pinhole as p
from mmaerial.geo.belief import DEVIATIONS, Belief
from mmaerial.geo.earth import LonLat, moved
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.geo.relief import Relief
from mmaerial.structures.boxes import project

if TYPE_CHECKING:
    from mmaerial.geo.terrain import Patch

# What all fixes of a flight have in common, which no adjustment can see.
GPS_ERROR_M = 5.0
# Rays that meet the ground flatter than this do so too far off to say where.
_LOWEST_RAY = math.sin(math.radians(7))
_PIXELS_AT_ONCE = 256


class Position(NamedTuple):
    lon: float | None
    lat: float | None
    radius_m: float | None
    note: str | None = None


class Sight(NamedTuple):
    """Where a pixel's ray meets the ground, in metres from the camera's origin."""

    point: np.ndarray
    ray: np.ndarray  # from the camera to the point
    pose_radius: float  # on the map, from doubts about the camera and the ground's plane
    depth_error: float  # a deviation along the ray, from doubts about the ground just there

    @property
    def radius(self) -> float:
        level = np.linalg.norm(self.ray[:2]) / np.linalg.norm(self.ray)
        return math.hypot(GPS_ERROR_M, self.pose_radius, DEVIATIONS * self.depth_error * level)


class _Reach(NamedTuple):
    """How far n rays go before they meet the ground."""

    lengths: np.ndarray  # (states, n)
    errors: np.ndarray  # (n,) deviations
    is_met: np.ndarray  # (n,)


@dataclass
class Camera:
    """A posed photo.

    Attributes:
        origin: Where the places of `state` count from.
        lacks: What is not known well enough to point at the ground, if anything.
        note: An assumption behind its positions that the user should know.
        from_export: The homography to this image's pixels from those of an export of it, if the
            camera stands for that export.
    """

    metadata: PhotoMetadata
    size: p.Size
    origin: LonLat
    belief: Belief
    relief: Relief
    terrain: Patch | None = None
    lacks: str | None = None
    note: str | None = None
    from_export: np.ndarray | None = None

    @property
    def state(self) -> np.ndarray:
        return self.belief.states[0]

    @property
    def place(self) -> LonLat:
        return self.on_map(self.state)

    def on_map(self, point: np.ndarray) -> LonLat:
        return moved(self.origin, complex(*point[:2]))

    def adapt_to_export(self, homography: np.ndarray) -> Self:
        """Return the camera of an export whose pixels `homography` maps to this image's."""
        previous = np.eye(3) if self.from_export is None else self.from_export
        return replace(self, from_export=previous @ homography / homography[2, 2])

    def sights(self, pixels: np.ndarray) -> list[Sight | None]:
        """For (n, 2) pixels; None near or above the horizon."""
        if self.from_export is not None:
            pixels = project(self.from_export, pixels)
        starts = range(0, len(pixels), _PIXELS_AT_ONCE)
        return [sight for at in starts for sight in self._sights(pixels[at : at + _PIXELS_AT_ONCE])]

    def position(self, sight: Sight | None) -> Position:
        if self.lacks in ("height", "projection"):
            note = f"the camera's position: its {self.lacks} is unknown"
            return Position(*self.place, None, note)
        if sight is None:
            return Position(None, None, None, "near or above the horizon")
        if self.lacks:
            reach = float(np.linalg.norm(sight.ray[:2]))
            note = f"the camera's position: its {self.lacks} could not be checked"
            return Position(*self.place, reach + sight.radius, note)
        return Position(*self.on_map(sight.point), sight.radius, self.note)

    def locate(self, pixel: np.ndarray) -> Position:
        return self.position(self.sights(pixel[None])[0])

    def gsd_at(self, sight: Sight) -> float:
        """Metres per pixel there, across the ray."""
        focal_px = math.exp(self.state[p.LOG_FOCAL]) * math.hypot(*self.size) / 2
        return float(sight.ray @ p.axes(self.state)[2]) / focal_px * self._get_export_scale()

    def resolution(self) -> float | None:
        """Metres per pixel at the centre, if that is known to within a factor of 1.5."""
        states = self.belief.states
        near = p.nearness(states, p.axes(states)[:, 2:])[:, 0]
        if self.metadata.panorama or (near <= 0).any():
            return None
        logs = np.log(2 / np.hypot(*self.size) / near) - states[:, p.LOG_FOCAL]
        is_known = self.belief.radius(np.abs(logs - logs[0])) < math.log(1.5)
        return math.exp(logs[0]) * self._get_export_scale() if is_known else None

    def _get_export_scale(self) -> float:
        """Return the size of the export's pixel in pixels of this image."""
        if self.from_export is None:
            return 1
        return math.sqrt(abs(np.linalg.det(self.from_export[:2, :2])))

    def _sights(self, pixels: np.ndarray) -> list[Sight | None]:
        points, states = p.on_sensor(pixels, self.metadata, self.size), self.belief.states
        if panorama := self.metadata.panorama:
            rays = panorama.compute_directions(pixels, self.size) @ p.axes(states)
        else:
            rays = p.rays_through(states, points)
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        reach = self._reach_by_tie_points(points, rays)
        if self.terrain is not None:
            reach = self._reach_by_model(self.terrain, rays, reach)
        rays *= reach.lengths[..., None]
        ends = states[:, None, p.PLACE] + rays
        radii = self.belief.radius(np.linalg.norm((ends - ends[0])[..., :2], axis=-1))
        # A fix that was rounded is off in the same way all along a line.
        radii = np.hypot(radii, self.metadata.fix_error_m)
        rows = zip(ends[0], rays[0], radii.tolist(), reach.errors.tolist(), strict=True)
        return [Sight(*row) if met else None for row, met in zip(rows, reach.is_met, strict=True)]

    def _reach_by_tie_points(self, points: np.ndarray, rays: np.ndarray) -> _Reach:
        states, (ratios, doubts) = self.belief.states, self.relief.at(points)
        heights = np.exp(states[:, p.LOG_HEIGHT, None])
        near = p.nearness(states, rays) * np.exp(ratios)
        lengths = 1 / np.maximum(near, 1 / (p.FURTHEST_HEIGHTS * heights))
        return _Reach(lengths, lengths[0] * doubts, near[0] * heights[0] > _LOWEST_RAY)

    def _reach_by_model(self, terrain: Patch, rays: np.ndarray, seen: _Reach) -> _Reach:
        """`seen` stands where the elevation model has nothing."""
        place, furthest = self.state[p.PLACE], p.FURTHEST_HEIGHTS * np.exp(self.state[p.LOG_HEIGHT])
        cast = terrain.meet(self.belief.states[:, None, p.PLACE], rays, furthest)
        is_met = terrain.covers(place[:2] + cast[0, :, None] * rays[0, :, :2]) & (
            cast[0] < furthest
        )
        lifts = terrain.error_m * DEVIATIONS * np.array([[[0, 0, 1]], [[0, 0, -1]]])
        doubt = np.abs(terrain.meet(place + lifts, rays[[0, 0]], furthest) - cast[0]).max(0)
        # The photos may show what the model lacks: a roof, a quarry, or that it is wrong.
        disagreement = np.maximum(np.abs(cast[0] - seen.lengths[0]) - seen.errors, 0) * seen.is_met
        errors = np.where(is_met, np.hypot(doubt, disagreement) / DEVIATIONS, seen.errors)
        return _Reach(np.where(is_met, cast, seen.lengths), errors, is_met | seen.is_met)
