"""Tell thermal, gray and color imagery apart by its pixels."""

from enum import StrEnum

import cv2
import numpy as np

from mmaerial.io.sources import ImageSource, scaled_size
from mmaerial.structures.tiles import Tile

_SAMPLE_SIZE = 96
# Sizes of thermal sensors, and of their 2x output. Visible-light cameras do not use them.
_THERMAL_SIZES = {
    (160, 120),
    (256, 192),
    (320, 256),
    (336, 256),
    (384, 288),
    (640, 512),
    (1280, 1024),
}
# Chroma is the difference between a pixel's largest and smallest channel.
_MAX_GRAY_CHROMA, _MIN_GRAY_FRACTION = 3, 0.97  # The rest may be an on-screen display.
_MIN_VIVID_CHROMA, _MIN_VIVID_FRACTION = 60, 0.6
_HUE_BIN_DEGREES, _MAX_PALETTE_DEVIATION = 4, 12
# A palette reaches both values of a pair: (degrees of hue in use, median saturation of 255).
_MIN_HUE_RANGE_AND_SATURATION = ((80, 165), (40, 245))


class Spectrum(StrEnum):
    COLOR = "color"
    THERMAL = "thermal"
    GRAY = "gray"  # thermal or visible light: the pixels do not say


def classify_spectrum(source: ImageSource) -> Spectrum:
    """Thermal imagery has a false-color palette, or is gray at the size of a thermal sensor."""
    pixels = _sample_pixels(source)
    # Black and white are gray in any image, and fill the collar of a mosaic.
    pixels = pixels[(pixels.max(1) > 8) & (pixels.min(1) < 248)]
    if not len(pixels):
        return Spectrum.COLOR
    chroma = np.ptp(pixels, axis=1)
    if (chroma <= _MAX_GRAY_CHROMA).mean() >= _MIN_GRAY_FRACTION:
        size = max(source.width, source.height), min(source.width, source.height)
        return Spectrum.THERMAL if size in _THERMAL_SIZES else Spectrum.GRAY
    is_vivid = chroma >= _MIN_VIVID_CHROMA
    is_palette = is_vivid.mean() >= _MIN_VIVID_FRACTION and _follows_palette(pixels[is_vivid])
    return Spectrum.THERMAL if is_palette else Spectrum.COLOR


def _sample_pixels(source: ImageSource) -> np.ndarray:
    """(n, 3) pixels. They are not averaged, since that would mix a palette's colors."""
    width, height = min(source.width, 1280), min(source.height, 1280)
    lefts, tops = (
        np.unique(np.linspace(0, length - size, min(length // size, 4) + 2, dtype=int)[1:-1])
        for length, size in ((source.width, width), (source.height, height))
    )
    samples = []
    for tile in (Tile(int(left), int(top), width, height) for left in lefts for top in tops):
        pixels = source.read(tile, scaled_size(tile, source.detail))
        step = max(1, max(pixels.shape) * len(lefts) // _SAMPLE_SIZE)
        samples.append(pixels[::step, ::step].reshape(-1, 3))
    return np.concatenate(samples)


def _follows_palette(pixels: np.ndarray) -> bool:
    """A palette has many hues, each with one color. In a photo, light and shade vary each hue."""
    hues, saturations, _ = cv2.cvtColor(pixels[None], cv2.COLOR_BGR2HSV)[0].T
    hue_bins = hues // (_HUE_BIN_DEGREES // 2)  # OpenCV's unit is two degrees.
    common_bins = np.flatnonzero(np.bincount(hue_bins) >= 0.005 * len(pixels))
    measured = len(common_bins) * _HUE_BIN_DEGREES, np.median(saturations)
    if not np.greater_equal(measured, _MIN_HUE_RANGE_AND_SATURATION).all(1).any():
        return False
    groups = (pixels[hue_bins == index].astype(int) for index in common_bins)
    deviations = [np.median(np.abs(group - np.median(group, 0)).max(1)) for group in groups]
    return bool(np.median(deviations) <= _MAX_PALETTE_DEVIATION)
