"""Rank finds by their likeness to what reviewers accepted and rejected.

It is kernel logistic regression on the classifier's features, with the model's own log-odds as the
offset. So a find that is like nothing judged keeps its place among the others, and a verdict moves
its look-alikes most when it surprises the model.
"""

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mmaerial.review.finds import Find

# The kernel's height and narrowness, chosen by simulated reviews of VisDrone's validation photos,
# Unicamp-UAV and HERIDAL's park. Half or twice the height does almost as well.
_VARIANCE, _SHARPNESS = 16, 3
# Of each verdict. The time grows with their cube, and more of them add little.
_MOST_EXAMPLES = 400
_STEPS = 100


def get_features(finds: Sequence[Find]) -> dict[str, str]:
    """Return the classifier's features by box key. Imported detections have none."""
    features = {s.key: s.detection.features for find in finds for s in find.sightings}
    return {key: text for key, text in features.items() if text}


class Learner:
    def __init__(self, finds: Sequence[Find], features: Mapping[str, str]) -> None:
        self.finds = finds
        scores = np.clip([find.best.score for find in finds], 1e-3, 1 - 1e-3)
        self._log_odds = np.log(scores / (1 - scores))
        # Two models' features cannot be compared, so each learns for itself.
        by_model: dict[tuple, dict[int, np.ndarray]] = defaultdict(dict)
        for index, find in enumerate(finds):
            if text := features.get(find.sightings[0].key):
                vector = np.frombuffer(base64.b64decode(text), np.int8)
                by_model[find.sightings[0].image.model, len(vector)][index] = vector
        self._groups = []
        for vectors in by_model.values():
            directions = _unit(np.array(list(vectors.values()), np.float32))
            self._groups.append((np.array(list(vectors)), _unit(directions - directions.mean(0))))

    @property
    def can_learn(self) -> bool:
        return bool(self._groups)

    def order(self) -> list[int | str] | None:
        """Every find's number, the likeliest first; None while there is nothing to learn from."""
        verdicts = np.array(["open" if find.disputed else find.verdict for find in self.finds])
        log_odds, has_learned = self._log_odds.copy(), False
        for members, vectors in self._groups:
            accepted, rejected = (
                _spread(np.flatnonzero(verdicts[members] == verdict))
                for verdict in ("accepted", "rejected")
            )
            if len(examples := np.concatenate([accepted, rejected])):
                kernel = _VARIANCE * np.exp(_SHARPNESS * (vectors @ vectors[examples].T - 1)) + 1
                targets = np.arange(len(examples)) < len(accepted)
                weights = _fit(kernel[examples], log_odds[members[examples]], targets)
                log_odds[members] += kernel @ weights.astype(np.float32)
                has_learned = True
        ranking = np.argsort(-log_odds, kind="stable")
        return [self.finds[index].id for index in ranking] if has_learned else None


def _fit(kernel: np.ndarray, offsets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Newton's method with the curvature held at its greatest, 1/4, which cannot overshoot."""
    kernel = kernel.astype(float)
    inverse, weights = np.linalg.inv(kernel / 4 + np.eye(len(kernel))), np.zeros(len(kernel))
    for _ in range(_STEPS):
        shifts = kernel @ weights
        weights = inverse @ (shifts / 4 + targets - 1 / (1 + np.exp(-offsets - shifts)))
    return weights


def _spread(indices: np.ndarray) -> np.ndarray:
    """No more than can be learned from quickly, taken evenly from all scores."""
    count = min(len(indices), _MOST_EXAMPLES)
    return indices[np.linspace(0, len(indices) - 1, count).round().astype(int)]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
