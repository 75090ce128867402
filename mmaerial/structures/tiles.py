"""Cut an image into overlapping tiles."""

import math
from typing import NamedTuple

from mmaerial.errors import InputError

_NETWORK_STRIDE = 32


class Tile(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows, then columns."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


def plan_tiles(width: int, height: int, size: int, overlap: int) -> list[Tile]:
    """Equal tiles of at most `size` px that cover the image and share at least `overlap` px."""
    if not 0 <= overlap < size:
        raise InputError(f"the overlap ({overlap}) must be from 0 to under the tile size ({size})")
    lefts, tile_width = _spread(width, size, overlap)
    tops, tile_height = _spread(height, size, overlap)
    return [Tile(left, top, tile_width, tile_height) for top in tops for left in lefts]


def _spread(length: int, size: int, overlap: int) -> tuple[list[int], int]:
    if length <= size:
        return [0], length
    count = math.ceil((length - overlap) / (size - overlap))
    # Shrink the tiles to what is needed: an image just over one tile must not cost four.
    needed = (length + (count - 1) * overlap) / count
    side = min(size, math.ceil(needed / _NETWORK_STRIDE) * _NETWORK_STRIDE)
    return [index * (length - side) // (count - 1) for index in range(count)], side
