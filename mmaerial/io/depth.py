"""Normalize pixels of more than 8 bits, and flat color profiles, to the range of an 8-bit photo."""

import math
from typing import NamedTuple

import cv2
import numpy as np

MAX_SAMPLE_SIZE = 1024
_BIT_DEPTHS = (8, 10, 12, 14, 16)
# The fraction of values at either end that is ignored, as hot pixels and glints.
_OUTLIER_FRACTION = 1e-4
# Values that span less than this fraction of their bit depth are stretched.
_MIN_COLOR_SPAN, _MIN_GRAY_SPAN = 0.3, 0.9
# Ground from -40 to 70 degrees Celsius, in the hundredths of a kelvin that radiometric files store.
_CENTIKELVIN_RANGE, _MIN_CENTIKELVIN_SPAN = (23_315, 34_315), 2000
_MAX_LOG_GAIN, _LOG_SATURATION_GAIN = 3, 1.4


class ValueRange(NamedTuple):
    """The half-open range of stored values that maps to the 256 levels."""

    low: float
    high: float


def estimate_value_range(pixels: np.ndarray, nodata: float | None = None) -> ValueRange:
    """Choose the range of (h, w, 3) `pixels`: their bit depth, or the part of it that they fill.

    Sensors store 8 to 14 bits in 16, and radiometric images fill a few percent of their range.
    """
    step = math.ceil(max(pixels.shape[:2]) / MAX_SAMPLE_SIZE)
    sample = pixels[::step, ::step]
    is_gray = np.array_equal(sample[..., 0], sample[..., 1], equal_nan=True)
    values = sample[..., 0] if is_gray else sample
    is_integer = values.dtype.kind in "ui"
    limits = np.iinfo(values.dtype) if is_integer else np.finfo(values.dtype)
    # The type's limits, and zero in a single band, fill the collar around a mosaic.
    is_valid = (values < limits.max) & (values != nodata) & (values >= limits.min)
    data_values = values[is_valid & (values != 0) & (values != limits.min)]
    if not data_values.size:
        return ValueRange(0, 2**16)
    quantiles = [_OUTLIER_FRACTION, 0.02, 0.98, 1 - _OUTLIER_FRACTION]
    low, bulk_low, bulk_high, high = np.quantile(data_values, quantiles, method="nearest").tolist()
    # A fire, or the sky, must not take the levels that separate a person from the ground.
    margin = 2 * (bulk_high - bulk_low) or math.inf
    stretch_low, stretch_high = max(low, bulk_low - margin), min(high, bulk_high + margin)
    if is_integer and low >= 0 and high < 2**16:
        full_scale = next(2**bits for bits in _BIT_DEPTHS if high < 2**bits)
        min_span = _MIN_GRAY_SPAN if is_gray else _MIN_COLOR_SPAN
        if stretch_high - stretch_low >= min_span * full_scale or full_scale == 256:
            return ValueRange(0, full_scale)
    # Like a camera's own gain control, do not amplify the noise of a scene of even temperature.
    if is_gray and _CENTIKELVIN_RANGE[0] < bulk_low <= bulk_high < _CENTIKELVIN_RANGE[1]:
        padding = max(0, _MIN_CENTIKELVIN_SPAN - (stretch_high - stretch_low)) / 2
        stretch_low, stretch_high = stretch_low - padding, stretch_high + padding
    level_size = (stretch_high - stretch_low) / 255 or 1
    return ValueRange(stretch_low - level_size / 2, stretch_high + level_size / 2)


def convert_to_8_bit(pixels: np.ndarray, value_range: ValueRange) -> np.ndarray:
    low, high = value_range
    if pixels.dtype == np.uint16 and low == 0 and high in (2**bits for bits in _BIT_DEPTHS):
        return (pixels >> (int(high).bit_length() - 9)).clip(0, 255).astype(np.uint8)
    levels = (pixels.clip(*np.float32(value_range)) - np.float32(low)) * (256 / (high - low))
    return np.nan_to_num(levels, copy=False).clip(0, 255).astype(np.uint8)


def normalize_log_profile(pixels: np.ndarray) -> np.ndarray:
    """Restore the contrast and saturation of (h, w, 3) uint16 BGR `pixels`, and return 8 bits.

    The levels come from the image, since D-Log M and D-Cinelike have no published curve. The gain
    is limited, so that fog stays blank.
    """
    gray = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    low, high = np.quantile(gray[::4, ::4], [0.001, 0.999]) / 257
    gain = min(_MAX_LOG_GAIN, 235 / max(high - low, 1))
    # Levels that the limited gain leaves unused are split as they were, so night stays dark.
    black = (255 - gain * (high - low)) * low / max(255 - (high - low), 1)
    luma = np.tile([0.114, 0.587, 0.299], (3, 1))
    mixing = gain * (luma + _LOG_SATURATION_GAIN * (np.eye(3) - luma))
    matrix = np.column_stack([mixing, np.full(3, 257 * (black - gain * low))])
    return (cv2.transform(pixels, matrix) >> 8).astype(np.uint8)
