"""The D of RFCCD."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmaerial.ops.neighbours import ragged_arange
from mmaerial.ops.patches import pixels_at
from mmaerial.ops.tracing import shape_of
from mmaerial.registry import MODELS


@MODELS.register_module()
class DeviationFilter(nn.Module):
    """Rejects flat regions, whatever their colour.

    Args:
        minimum: The least deviation of a box's raw 0-255 values, each from its own channel's mean.
            The default rejects only blank regions. The paper's 15 also rejects people in shade.
    """

    def __init__(self, minimum: float = 1) -> None:
        super().__init__()
        self.minimum = minimum

    def forward(self, photo: Tensor, boxes: Tensor) -> Tensor:
        """A (k,) mask of the (k, 4) horizontal `boxes` in the (3, h, w) photo to keep."""
        _, height, width = shape_of(photo)
        left, top, right, bottom = boxes.round().clamp(min=0).long().unbind(1)
        left, right = left.minimum(width - 1), right.minimum(width - 1)
        widths = right - left + 1
        areas = widths * (bottom.minimum(height - 1) - top.minimum(height - 1) + 1)
        box, pixel = ragged_arange(areas)
        across = widths[box]
        values = pixels_at(photo, left[box] + pixel % across, top[box] + pixel // across)
        values = values.T[:3].long()
        # Running sums of whole numbers are exact.
        sums = functional.pad(torch.cat([values, values * values]).cumsum(1), (1, 0))
        ends = areas.cumsum(0)
        moments = (sums[:, ends] - sums[:, ends - areas]).double() / areas
        return (moments[3:] - moments[:3] ** 2).sum(0) >= 3 * self.minimum**2
