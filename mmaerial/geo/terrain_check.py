"""Check an elevation model against the images before it is used."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmaerial.geo import pinhole as p
from mmaerial.geo.adjustment import Adjusted
from mmaerial.geo.block import Block
from mmaerial.geo.restarts import best_adjustments

_METRES_PER_FOOT = 0.3048
# The cost that a correct model may add to the adjustment: for its datum, and for each image.
_MAX_DATUM_COST, _MAX_COST_PER_IMAGE = 10, 8
# The geoid lies up to this far from the ellipsoid.
_MAX_DATUM_OFFSET_M = 100
_MIN_COST_GAIN_OF_FEET = 15


class CheckedSolution(NamedTuple):
    """`block` holds the elevation model that was used, and `note` says if it was changed."""

    block: Block
    adjustments: list[Adjusted]
    note: str | None = None

    @property
    def cost(self) -> float:
        return self.adjustments[0].cost


def adjust_with_checked_terrain(block: Block) -> CheckedSolution:
    """Adjust with the model as given, converted from feet, or not at all, as the images allow."""
    solution = _adjust_block(block)
    if block.terrain is None:
        return solution
    without_terrain = _adjust_block(
        replace(block, terrain=None), "the elevation model contradicts the images and was not used"
    )
    max_cost = without_terrain.cost + _MAX_DATUM_COST + _MAX_COST_PER_IMAGE * len(block.photos)
    if solution.cost > max_cost or _compute_datum_offset(solution) > _MAX_DATUM_OFFSET_M:
        converted = replace(block.terrain, elevations=block.terrain.elevations * _METRES_PER_FOOT)
        in_feet = _adjust_block(
            replace(block, terrain=converted), "the elevation model was read as feet"
        )
        if in_feet.cost < solution.cost - _MIN_COST_GAIN_OF_FEET:
            solution = in_feet
    return without_terrain if solution.cost > max_cost else solution


def _adjust_block(block: Block, note: str | None = None) -> CheckedSolution:
    return CheckedSolution(block, best_adjustments(block), note)


def _compute_datum_offset(solution: CheckedSolution) -> float:
    """Return the median distance in metres between solved and recorded altitudes, or else 0."""
    solved = zip(solution.adjustments[0].states[:, p.UP], solution.block.photos, strict=True)
    offsets = [abs(up - photo.altitude_m) for up, photo in solved if photo.altitude_m is not None]
    return float(np.median(offsets or [0]))
