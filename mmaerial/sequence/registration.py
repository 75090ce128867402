"""How one photo lies on another."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from scipy.spatial import KDTree

from mmaerial.structures.boxes import project

Size = tuple[int, int]
_NEIGHBOURS = 8
# The share of a photo's diagonal, and of the distance to the nearest match, that is allowed for.
_BASE_TOLERANCE, _TOLERANCE_WITH_DISTANCE = 0.003, 0.04


@dataclass
class Registration:
    """A homography from photo a to photo b, bent to fit the matched points where there are any.

    Without matches, the tolerance is `fixed_tolerance` everywhere.
    """

    matrix: np.ndarray
    size_a: Size
    size_b: Size
    matches: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))  # xa, ya, xb, yb
    fixed_tolerance: float = 0.0
    is_assumed: bool = False  # from the photos' tags, and not from their pixels
    is_same_exposure: bool = False  # one image is an export of the other

    def map(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where (n, 2) points of a lie in b, and how far from there they may really be."""
        flat = project(self.matrix, points)
        if len(self.matches) == 0 or len(points) == 0:
            return flat, np.full(len(points), float(self.fixed_tolerance))
        # What the plane does not explain is parallax: tree tops move further than the ground.
        parallax = self.matches[:, 2:] - project(self.matrix, self.matches[:, :2])
        distance, nearest = KDTree(self.matches[:, :2]).query(points, _NEIGHBOURS)
        base = _BASE_TOLERANCE * np.hypot(*self.size_b)
        weights = 1 / (distance[..., None] + base) ** 3
        local = (parallax[nearest] * weights).sum(1) / weights.sum(1)
        spread = np.linalg.norm(parallax[nearest] - local[:, None], axis=2).max(1)
        # Away from the matches, allow for the lens and for as much relief as the pair shows.
        relief = np.percentile(np.linalg.norm(parallax, axis=1), 95) / (
            0.2 * np.hypot(*self.size_b)
        )
        return flat + local, base + spread + (_TOLERANCE_WITH_DISTANCE + relief) * distance[:, 0]

    def zoom(self, points: np.ndarray) -> np.ndarray:
        """How much larger things at these points of a are in b; 0 beyond b's horizon."""
        depth = points @ self.matrix[2, :2] + self.matrix[2, 2]
        return np.sqrt(np.maximum(np.linalg.det(self.matrix) / depth**3, 0))

    def tie_points(self) -> np.ndarray:
        """Rows of (xa, ya, xb, yb): the matches, or a grid for a method that has none."""
        if len(self.matches):
            return self.matches
        grid = np.mgrid[:3, :3].reshape(2, -1).T / 2
        if self._zoom_at_centre() * np.hypot(*self.size_a) > np.hypot(*self.size_b):
            grid = project(np.linalg.inv(self.matrix), grid * self.size_b)  # the narrower view
        else:
            grid *= self.size_a
        return np.hstack([grid, project(self.matrix, grid)])

    def inverse(self) -> Registration:
        matrix, matches = np.linalg.inv(self.matrix), self.matches[:, [2, 3, 0, 1]]
        tolerance = self.fixed_tolerance and self.fixed_tolerance / self._zoom_at_centre()
        flags = self.is_assumed, self.is_same_exposure
        return Registration(matrix, self.size_b, self.size_a, matches, tolerance, *flags)

    def _zoom_at_centre(self) -> float:
        return float(self.zoom(np.array([self.size_a]) / 2)[0]) or 1.0

    @property
    def displacement(self) -> tuple[float, float]:
        """The paper's D in pixels and its angle in radians: the centre moves by D (sin, cos)."""
        centre = np.array(self.size_a) / 2
        dx, dy = project(self.matrix, centre) - centre
        return float(np.hypot(dx, dy)), float(np.arctan2(dx, dy))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"matrix": self.matrix.tolist(), "matches": self.matches.tolist()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Registration:
        arrays: dict[str, Any] = {
            "matrix": np.array(data["matrix"]),
            "matches": np.reshape(data["matches"], (-1, 4)),
        }
        return cls(**data | arrays)


Links = dict[tuple[int, int], Registration]  # from an earlier photo to a later one
Description = dict[str, np.ndarray]


def between(links: Links, here: int, there: int) -> Registration:
    return links[here, there] if here < there else links[there, here].inverse()


class Registrar(Protocol):
    """A registration method. Each photo is described once, however many pairs it is in."""

    side: int  # the longer side of the reduced photo that it works on

    def describe(self, grey: np.ndarray, size: Size) -> Description:
        """`grey` is the reduced photo and `size` the original's."""

    def register(self, a: Description, b: Description) -> Registration | None:
        """None if the two do not show the same ground, as far as can be told."""
