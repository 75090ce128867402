"""How the ground in a photo departs from its plane, as triangulated tie points show."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mmaerial.geo import pinhole as p

_LEAST_PARALLAX, _MOST_POINTS, _NEIGHBOURS = 0.03, 600, 8
# The deviation of ground that no tie point shows, as a share of its distance: at least this
# much, once it is a half diagonal from the nearest one.
_UNSEEN = 0.08


@dataclass
class Relief:
    points: np.ndarray  # (n, 2) on the sensor
    ratios: np.ndarray  # (n,) logarithms of how much nearer than the plane the ground is

    @classmethod
    def seen_by(
        cls, state: np.ndarray, others: list[tuple[np.ndarray, np.ndarray]], has_range: bool
    ) -> Relief:
        """`others` holds the state of each linked camera, and rows of our point and theirs."""
        rows = np.vstack([np.zeros((0, 3)), *(_triangulated(state, *other) for other in others)])
        rows = rows[:: len(rows) // _MOST_POINTS + 1].astype(np.float32)
        if has_range and len(rows) < _NEIGHBOURS:  # The plane passes through the laser's spot.
            rows = np.zeros((_NEIGHBOURS, 3), np.float32)
        return cls(rows[:, :2], rows[:, 2])

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ratios at (n, 2) sensor points, and their deviations."""
        if len(self.points) < _NEIGHBOURS:
            return np.zeros(len(points)), np.full(len(points), _UNSEEN)
        distances, nearest = KDTree(self.points).query(points, _NEIGHBOURS)
        around, gap = self.ratios[nearest], distances[:, _NEIGHBOURS // 4]
        ratios = np.median(around, 1)
        # Among trees the matches lie on the crowns, and a person on the ground far below.
        scatter = np.abs(around - ratios[:, None]).max(1) / 2
        unseen = np.hypot(_UNSEEN, 4 * self.ratios.std()) * np.minimum(gap, 1)
        return ratios, np.hypot(scatter, unseen)


def _triangulated(here: np.ndarray, there: np.ndarray, matches: np.ndarray) -> np.ndarray:
    rays, near, baselines = p.triangulate_matches(here, there, matches)
    plane = p.nearness(here, rays)
    parallax = plane * baselines / np.linalg.norm(rays, axis=1)
    usable = (parallax > _LEAST_PARALLAX) & (near > plane / 4) & (near < plane * 4)
    return np.column_stack([matches[usable, :2], np.log(near[usable] / plane[usable])])
