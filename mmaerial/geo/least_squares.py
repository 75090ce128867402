"""Robust least squares over many small groups of unknowns, with the covariance of the result.

SciPy's solver has one loss for all residuals and gives no covariance for a sparse problem.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_STEP, _MOST_ITERATIONS, _SETTLED = 1e-5, 60, 2e-3
_DEGREES_OF_FREEDOM = 8


@dataclass
class Factor:
    """n groups of k unknowns, each with m residuals in standard deviations.

    Errors follow Student's t, so a residual far off counts for little.

    Attributes:
        unknowns: (n, k) indices.
        residuals: From (..., n, k) values to (..., n, m).
    """

    unknowns: np.ndarray
    residuals: Callable[[np.ndarray], np.ndarray]

    def costs(self, values: np.ndarray) -> np.ndarray:
        """(n, m), which for small residuals are their squares."""
        squares = self.residuals(values[self.unknowns]) ** 2
        return _DEGREES_OF_FREEDOM * np.log1p(squares / _DEGREES_OF_FREEDOM)


class Solution(NamedTuple):
    values: np.ndarray
    covariance: np.ndarray
    cost: float


def solve(factors: Sequence[Factor], values: np.ndarray) -> Solution:
    """Levenberg-Marquardt from `values`. Every unknown needs a factor that pins it down."""

    def cost_of(values: np.ndarray) -> float:
        return sum(float(factor.costs(values).sum()) for factor in factors)

    cost, damping = cost_of(values), 1e-3
    for _ in range(_MOST_ITERATIONS):
        information, gradient = _linearised(factors, values)
        before = cost
        while damping < 1e4:
            damped = information + np.diag(damping * information.diagonal() + 1e-9)
            tried = values - cho_solve(cho_factor(damped, check_finite=False), gradient)
            if (tried_cost := cost_of(tried)) < cost:
                values, cost, damping = tried, tried_cost, max(damping / 30, 1e-10)
                break
            damping *= 10
        if before - cost < _SETTLED * len(values) and not 1e-5 < damping < 1e4:
            break
    return Solution(values, np.linalg.inv(information + 1e-9 * np.eye(len(values))), cost)


def _linearised(factors: Sequence[Factor], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(values)
    information, gradient = np.zeros(count**2), np.zeros(count)
    for factor in factors:
        unknowns, width = factor.unknowns, factor.unknowns.shape[1]
        steps = _STEP * np.eye(width + 1, width, -1)[:, None]
        residuals, *stepped = factor.residuals(values[unknowns] + steps)
        jacobians = (np.stack(stepped, 1) - residuals[:, None]) / _STEP
        weighted = jacobians / (1 + residuals**2 / _DEGREES_OF_FREEDOM)[:, None]
        cells = unknowns[:, :, None] * count + unknowns[:, None]
        blocks = weighted @ jacobians.swapaxes(1, 2)
        information += np.bincount(cells.ravel(), blocks.ravel(), count**2)
        gradient += np.bincount(unknowns.ravel(), (weighted @ residuals[..., None]).ravel(), count)
    return information.reshape(count, count), gradient
