"""A camera's likeliest state, and the others that the evidence allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import exprel

from mmaerial.geo import pinhole as p

# A radius spans this many deviations: 97% of errors along a line, and 99% of round ones.
DEVIATIONS = 2.2
# The errors whose effect grows fastest come first, so that each is whole in one state.
_FIRST = [p.PITCH, p.BANK, p.SLOPE_EAST, p.SLOPE_NORTH, p.LOG_HEIGHT, p.LOG_FOCAL]
_ORDER = [*_FIRST, *(entry for entry in range(p.STATE) if entry not in _FIRST)]


@dataclass
class Belief:
    """Trying states, and not differentiating, keeps a radius true for rays near the horizon."""

    states: np.ndarray  # the likeliest, each independent error one way, the other way, and rivals

    @classmethod
    def of(cls, state: np.ndarray, covariance: np.ndarray, rivals: Sequence[np.ndarray]) -> Self:
        ordered, errors = covariance[np.ix_(_ORDER, _ORDER)], np.zeros((p.STATE, p.STATE))
        ordered += np.diag(1e-6 * ordered.diagonal() + 1e-12)
        errors[:, _ORDER] = DEVIATIONS * np.linalg.cholesky(ordered).T
        both_ways = np.vstack([errors, -errors])
        # So a plane that tips about a known point, such as a laser's, stays on it.
        both_ways[:, p.SLOPE] *= exprel(both_ways[:, p.LOG_HEIGHT, None])
        return cls(np.vstack([state, state + both_ways, *rivals]))

    def radius(self, moves: np.ndarray) -> np.ndarray:
        """(...) from (states, ...) distances by which each state moves something."""
        one_way, other_way, rivals = np.split(moves[1:], [p.STATE, 2 * p.STATE])
        worse = np.maximum(one_way, other_way)
        return np.linalg.norm(worse, axis=0) + rivals.max(0, initial=0)
