"""Clothes have colours that the land around them lacks; its rocks and shadows all look alike."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmaerial.ops.patches import pixels_at
from mmaerial.registry import MODELS

_LEVELS, _TINTS = 10, 45  # bins of lightness, and of each of two log ratios of the channels
_TINT_STEP = 0.025
_DARK = 40  # Added before ratios are taken, since black has no tint but noise.
_PHOTO_STEP, _RAREST_SAMPLES = 4, 10
_GRID = np.linspace(0.08, 0.92, 12)  # places along each side of a box
# A person in grey loses no more for a still commoner grey.
_LEAST_SHARE, _MOST_SHARE = 1e-5, 3e-3
_OWN_SAMPLES = 2  # In a small picture, the person alone makes a colour common.


@MODELS.register_module()
class ColourRarity(nn.Module):
    """Raises the scores of boxes that hold colours which are rare in their photo, lowers the rest.

    It learns nothing but the photo at hand, so it also helps on terrain unlike any in training.

    Args:
        weight: What a tenfold rarer colour adds to a score's logit.
        neutral: The share of the photo at which a colour changes nothing.
    """

    def __init__(self, weight: float = 0.8, neutral: float = 1e-4) -> None:
        super().__init__()
        self.weight, self.neutral = weight, neutral

    def forward(self, photo: Tensor, boxes: Tensor, scores: Tensor) -> Tensor:
        """New (k,) scores for (k, 4) horizontal `boxes` in a (3, h, w) BGR photo from 0 to 255."""
        odds = scores * (self.weight * self.rarities(photo, boxes)).exp()
        return odds / (odds + (1 - scores))

    def rarities(self, photo: Tensor, boxes: Tensor) -> Tensor:
        """(k,) powers of ten by which each box's rarest colours are rarer than `neutral`."""
        bins = _bins(photo.permute(1, 2, 0)[::_PHOTO_STEP, ::_PHOTO_STEP]).flatten()
        ones = torch.ones_like(bins, dtype=torch.float32)
        counts = ones.new_zeros(_LEVELS * _TINTS**2).scatter_add(0, bins, ones)
        # A tint counts with its eight neighbours, so the edges of bins matter less.
        nearby = 9 * functional.avg_pool2d(counts.view(1, _LEVELS, _TINTS, _TINTS), 3, 1, 1)
        shares = (nearby.flatten() - _OWN_SAMPLES).clamp(min=0) / counts.sum() + _LEAST_SHARE
        rarities = (self.neutral / shares.clamp(max=_MOST_SHARE)).log10()
        return rarities[_bins(_samples(photo, boxes))].topk(_RAREST_SAMPLES, 1).values.mean(1)


def _bins(pixels: Tensor) -> Tensor:
    """From (..., c) BGR values to (...) indices."""
    blue, green, red = (pixels[..., channel].float() for channel in range(3))
    bins = (((blue + green + red) / 768).sqrt() * _LEVELS).floor()
    blue, green, red = ((channel + _DARK).log() for channel in (blue, green, red))
    for tint in (red - green, blue - (red + green) / 2):
        bins = bins * _TINTS + (tint / _TINT_STEP + _TINTS / 2).floor().clamp(0, _TINTS - 1)
    return bins.long()


def _samples(photo: Tensor, boxes: Tensor) -> Tensor:
    """(k, n, c) pixels on a grid inside each box."""
    across, down = (boxes.new_tensor(a.ravel().tolist()) for a in np.meshgrid(_GRID, _GRID))
    left, top, right, bottom = (boxes[:, side : side + 1] for side in range(4))
    x, y = left + across * (right - left), top + down * (bottom - top)
    return pixels_at(photo, x.long(), y.long())
