"""Adjust a block from several starts, where its tags are missing, ambiguous or at odds."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mmaerial.geo import pinhole as p
from mmaerial.geo.adjustment import Adjusted, adjust
from mmaerial.geo.block import Block
from mmaerial.geo.first_guess import first_guess

_TILTED, _DOWN = math.radians(-50), math.radians(-90)
_OTHER_ZOOM = math.log(3)
# A second solution whose cost is this near the best one's may be the true one.
_RIVAL_COST = 9


def best_adjustments(block: Block) -> list[Adjusted]:
    """The best, and then its rivals."""
    pitches, focals = block.tagged[:, p.PITCH], block.tagged[:, p.LOG_FOCAL]

    def starting_from(pitch: ArrayLike, log_focal: ArrayLike) -> Adjusted:
        assumed = block.tagged.copy()
        assumed[:, p.PITCH], assumed[:, p.LOG_FOCAL] = pitch, log_focal
        return adjust(block, first_guess(block, assumed))

    tried = [starting_from(pitches, focals)]
    if not block.ties:
        return tried
    if any(is_unknown := [photo.pitch is None for photo in block.photos]):
        tried.append(starting_from(np.where(is_unknown, _TILTED, pitches), focals))
    other_zooms = np.array([photo.focal_doubt for photo in block.photos])
    if np.abs(other_zooms).max() > _OTHER_ZOOM / 3:
        tried.append(starting_from(pitches, focals + other_zooms))
    others: list[tuple[ArrayLike, ArrayLike]] = [(_TILTED, focals), (_DOWN, focals)] * (
        not all(is_unknown)
    )
    others += [(pitches, focals + _OTHER_ZOOM), (pitches, focals - _OTHER_ZOOM)]
    for start in others:
        if min(tried, key=lambda adjusted: adjusted.cost).is_at_odds:
            tried.append(starting_from(*start))

    tried.sort(key=lambda adjusted: adjusted.cost)
    return [adjusted.refine() for adjusted in tried if adjusted.cost < tried[0].cost + _RIVAL_COST]
