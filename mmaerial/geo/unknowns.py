"""The unknowns of a block's adjustment, and the priors on them."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmaerial.geo import pinhole as p
from mmaerial.geo.least_squares import Factor
from mmaerial.geo.metadata import PhotoMetadata


class Doubt(NamedTuple):
    """Standard deviations of an error, of which a group of photos shares one part."""

    shared: float
    own: float


class Unknowns:
    """Each photo has its own pose and ground, and shares the entries of its lens.

    Attributes:
        values: Where each unknown starts.
        slots: (n, STATE): where each photo's state is among them.
        own_priors: On what belongs to one photo.
        shared_priors: On what several have in common.
    """

    def __init__(self, photos: Sequence[PhotoMetadata], states: np.ndarray) -> None:
        self.values: np.ndarray = np.zeros(0)
        self.own_priors: list[Factor] = []
        self.shared_priors: list[Factor] = []
        lenses = [photo.camera for photo in photos]
        keys: list[Sequence[Hashable]] = [range(len(photos))] * p.STATE
        keys[p.LOG_FOCAL] = keys[p.DISTORTION] = lenses
        keys[p.ROLL] = [photo.roll for photo in photos]
        self.slots = np.column_stack(list(map(self._add, keys, states.T, strict=True)))

    def expect(self, entry: int, means: ArrayLike, deviations: ArrayLike) -> None:
        slots, first = np.unique(self.slots[:, entry], return_index=True)
        mean, deviation = (
            np.broadcast_to(values, len(self.slots))[first, None] for values in (means, deviations)
        )
        priors = self.shared_priors if entry >= p.LOG_FOCAL else self.own_priors
        priors.append(Factor(slots[:, None], lambda value: (value - mean) / deviation))

    def expect_in_groups(
        self, entry: int, means: np.ndarray, doubts: Sequence[Doubt], groups: Sequence[Hashable]
    ) -> None:
        """Adds an unknown bias for the photos of each group that have the same `shared`."""
        shared, own = np.array(doubts).T[..., None]
        errors = self.values[self.slots[:, entry]] - means
        biases = self._add(list(zip(groups, shared[:, 0].tolist(), strict=True)), errors)
        slots, first = np.unique(biases, return_index=True)

        def own_errors(values: np.ndarray) -> np.ndarray:
            return (values[..., :1] - values[..., 1:] - means[:, None]) / own

        self.shared_priors.append(Factor(slots[:, None], lambda bias: bias / shared[first]))
        self.own_priors.append(Factor(np.column_stack([self.slots[:, entry], biases]), own_errors))

    def _add(self, keys: Sequence[Hashable], starts: np.ndarray) -> np.ndarray:
        """One unknown for each distinct key; returns the index of each key's."""
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        members, first = np.array([numbers[key] for key in keys]), len(self.values)
        self.values = np.append(self.values, np.bincount(members, starts) / np.bincount(members))
        return first + members
