"""Pixels that are read in windows, wherever they are kept."""

import math
from typing import Protocol

import cv2
import numpy as np

from mmaerial.structures.tiles import Tile

# The grey that lies outside a picture, in training and inference alike.
FILL = 114
MAX_DECODED_PIXELS = 500_000_000


class ImageSource(Protocol):
    width: int
    height: int
    detail: float  # the largest scale at which it holds real pixels

    def read(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        """The pixels of `tile`, resized to `size` (width, height)."""

    def has_data(self, tile: Tile) -> bool: ...

    def read_mask(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        """Like `read`, but (h, w) booleans that are False where the file declares no data."""


class ArraySource:
    """An image in memory. `pixels` may be a reduced copy of an image of the given full size."""

    width: int
    height: int

    def __init__(self, pixels: np.ndarray, full_size: tuple[int, int] | None = None) -> None:
        self.pixels = pixels
        self.width, self.height = full_size or (pixels.shape[1], pixels.shape[0])
        self.detail = pixels.shape[1] / self.width

    def read(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        rows, columns = (
            slice(int(part.start * self.detail), math.ceil(part.stop * self.detail))
            for part in tile.slices
        )
        return resize(self.pixels[rows, columns], size)

    def has_data(self, tile: Tile) -> bool:
        return True

    def read_mask(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        return np.ones(size[::-1], bool)


class SquaredSource:
    """A view with square pixels, of a map whose own cover `aspect` times more across than down."""

    def __init__(self, source: ImageSource, aspect: float) -> None:
        self.source, self.detail = source, source.detail
        self.width = max(1, round(source.width * aspect**0.5))
        self.height = max(1, round(source.height / aspect**0.5))
        self._factors = np.array([source.width / self.width, source.height / self.height])

    def read(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        return self.source.read(self._window(tile), size)

    def has_data(self, tile: Tile) -> bool:
        return self.source.has_data(self._window(tile))

    def read_mask(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        return self.source.read_mask(self._window(tile), size)

    def to_source(self, points: np.ndarray) -> np.ndarray:
        """From (..., 2) points of the view to the map's own pixels."""
        return (points + 0.5) * self._factors - 0.5

    def _window(self, tile: Tile) -> Tile:
        end = (np.add(tile[:2], tile[2:]) * self._factors).round().clip(min=1)
        start = np.minimum((self._factors * tile[:2]).round(), end - 1)
        return Tile(*map(int, (*start, *(end - start))))


def read_whole(source: ImageSource, scale: float = 1.0) -> np.ndarray:
    whole = Tile(0, 0, source.width, source.height)
    return source.read(whole, scaled_size(whole, scale))


def scaled_size(tile: Tile, scale: float) -> tuple[int, int]:
    return max(1, round(tile.width * scale)), max(1, round(tile.height * scale))


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if pixels.shape[1::-1] == size:
        return pixels
    shrinks = size[0] < pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turn stored pixels as viewers do for an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)


def check_decodable(width: int, height: int) -> None:
    if width * height > MAX_DECODED_PIXELS:
        raise ValueError(
            f"{width}x{height} is over the limit of {MAX_DECODED_PIXELS:,} pixels in memory; "
            "larger images are read in windows if saved as tiled TIFF"
        )
