"""Rotated boxes with their scores, as arrays, and which of them overlap."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import shapely

from mmaerial.structures.boxes import box_corners


@dataclass(frozen=True)
class Found:
    bboxes: np.ndarray  # (n, 5)
    scores: np.ndarray
    labels: np.ndarray
    features: np.ndarray  # (n, k) int8, each row on a scale of its own; k may be 0

    @classmethod
    def of(
        cls, bboxes: Any = (), scores: Any = (), labels: Any = None, features: Any = None
    ) -> Self:
        scores = np.array(scores, float)
        labels = np.zeros(len(scores), int) if labels is None else np.array(labels, int)
        features = np.zeros((len(scores), 0)) if features is None else np.asarray(features)
        largest = np.abs(features).max(1, keepdims=True, initial=1e-30)
        small = (features / largest * 127).round().astype(np.int8)
        return cls(np.array(bboxes, float).reshape(-1, 5), scores, labels, small)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = [vars(part).values() for part in parts if len(part)]
        return cls(*map(np.concatenate, zip(*columns, strict=True))) if columns else cls.of()

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def areas(self) -> np.ndarray:
        return self.bboxes[:, 2] * self.bboxes[:, 3]

    def best_first(self) -> Self:
        return self[np.argsort(-self.scores, kind="stable")]

    def scaled(self, factors: Sequence[float]) -> Self:
        """Follow a resize of the image by (x, y) `factors`, which differ by rounding at most."""
        shift, side = np.array([0.5, 0.5, 0, 0, 0]), np.mean(factors)
        return replace(self, bboxes=(self.bboxes + shift) * [*factors, side, side, 1] - shift)

    def to_json(self) -> dict[str, Any]:
        lists = {name: getattr(self, name).tolist() for name in ("bboxes", "scores", "labels")}
        return lists | {"features": base64.b64encode(self.features.tobytes()).decode()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        found = cls.of(stored["bboxes"], stored["scores"], stored["labels"])
        features = np.frombuffer(base64.b64decode(stored["features"]), np.int8)
        return replace(found, features=features.reshape(len(found), -1)) if len(found) else found


@dataclass(frozen=True)
class Overlaps:
    """The pairs of boxes from different views that share ground, each in both orders."""

    first: np.ndarray
    second: np.ndarray
    iou: np.ndarray
    cover: np.ndarray  # the share of the smaller box that lies in the other

    @classmethod
    def between_views(cls, found: Found, views: np.ndarray) -> Self:
        """`views` tells for each box the tile or the look that found it."""
        outlines, areas = shapely.polygons(box_corners(found.bboxes)), found.areas
        i, j = shapely.STRtree(outlines).query(outlines)
        wanted = (views[i] < views[j]) & (np.minimum(areas[i], areas[j]) > 0)
        i, j = i[wanted], j[wanted]
        shared = shapely.area(shapely.intersection(outlines[i], outlines[j]))
        iou, cover = (
            shared / (areas[i] + areas[j] - shared),
            shared / np.minimum(areas[i], areas[j]),
        )
        return cls(np.append(i, j), np.append(j, i), np.tile(iou, 2), np.tile(cover, 2))

    def survivors(self, rivals: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """A mask of the boxes that greedy suppression keeps, where the masked pairs compete."""
        rank = np.argsort(np.argsort(-scores, kind="stable"))
        rivals = rivals & (rank[self.first] < rank[self.second])
        better, worse = self.first[rivals], self.second[rivals]
        order, alive = np.argsort(rank[better]), np.ones(len(scores), bool)
        for winner, loser in zip(better[order].tolist(), worse[order].tolist(), strict=True):
            if alive[winner]:
                alive[loser] = False
        return alive
