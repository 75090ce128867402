"""RoI extractors: fixed-size features from rotated regions."""

from collections.abc import Sequence
from typing import Any

import torch
from mmrotate.models.roi_heads import RotatedSingleRoIExtractor
from torch import Tensor, nn
from torch.nn.modules.utils import _pair

from mmaerial.io.sources import FILL
from mmaerial.ops import moroi_pool, rotated_crops, rotated_roi_align
from mmaerial.ops.crops import gathered_crops
from mmaerial.ops.dispatch import get_constant
from mmaerial.ops.tracing import is_exporting
from mmaerial.registry import MODELS


@MODELS.register_module()
class MOROIExtractor(RotatedSingleRoIExtractor):
    """Max pooling in rotated cells. Of several maps, each region takes the one for its size.

    Args:
        featmap_strides: Of the maps that are pooled, which are the first ones given.
        output_size: Rows and columns of cells. Columns run along a box's side w.
        margin: Pixels by which regions grow on each side.
        finest_scale: Regions up to twice this size take the first map, as in mmdet.
        out_channels, roi_layer: Accepted from MMRotate's configs, whose `roi_layer.out_size`
            then takes the place of `output_size`.
    """

    pool = staticmethod(moroi_pool)

    def __init__(
        self,
        featmap_strides: Sequence[int],
        output_size: int | tuple[int, int] = 7,
        margin: float = 0,
        finest_scale: float = 56,
        out_channels: int | None = None,
        roi_layer: dict | None = None,
        init_cfg: Any = None,
    ) -> None:
        super().__init__(roi_layer, out_channels, featmap_strides, finest_scale, init_cfg)
        self.output_size = _pair((roi_layer or {}).get("out_size", output_size))
        self.margin = margin

    def build_roi_layers(self, layer_cfg: Any, featmap_strides: Sequence[int]) -> nn.ModuleList:
        """None: pooling is a function."""
        return nn.ModuleList()

    def forward(
        self, feats: Sequence[Tensor], rois: Tensor, roi_scale_factor: Any = None
    ) -> Tensor:
        """From (n, c, h, w) maps and (r, 6) rows of image index and box to (r, c, *output_size)."""
        rois = self.roi_rescale(rois.float(), roi_scale_factor)
        # Pooling counts from the image's corner, boxes from the centre of its first pixel.
        windows = rois + get_constant(rois, (0, 0.5, 0.5, 2 * self.margin, 2 * self.margin, 0))
        if self.num_inputs == 1:
            return self.pool(feats[0], windows, self.output_size, self.featmap_strides[0])
        levels = self.map_roi_levels(rois, self.num_inputs)
        pooled = [
            self.pool(feats[level], windows[levels == level], self.output_size, stride)
            for level, stride in enumerate(self.featmap_strides)
        ]
        return torch.cat(pooled)[levels.argsort(stable=True).argsort()]


@MODELS.register_module()
class RoIAlignRotatedExtractor(MOROIExtractor):
    """Bilinear average pooling in place of the maximum."""

    pool = staticmethod(rotated_roi_align)


@MODELS.register_module()
class RotatedCropExtractor(nn.Module):
    """Upright crops of the image itself, for `CropODN`.

    Args:
        output_size: Rows and columns of a crop. Columns run along a box's side w.
        context: A crop covers this many times the box's w and h.
    """

    num_inputs = 1

    def __init__(
        self, output_size: tuple[int, int] = (48, 64), context: tuple[float, float] = (1.8, 3.2)
    ) -> None:
        super().__init__()
        self.output_size, self.context = _pair(output_size), context

    def prepare(self, images: Tensor) -> Tensor:
        """Done once for all crops. Sampling pads with zeros, which thus become the usual grey."""
        return images if is_exporting() else images.to(torch.float32, copy=True).sub_(FILL)

    def forward(self, feats: Sequence[Tensor], rois: Tensor) -> Tensor:
        """From one prepared (n, 3, h, w) batch and (r, 6) regions to (r, 3, *output_size) BGR."""
        windows = rois * get_constant(rois, (1, 1, 1, *self.context, 1))
        if feats[0].dtype == torch.uint8:
            return gathered_crops(feats[0], windows, self.output_size, FILL)
        return rotated_crops(feats[0], windows, self.output_size).add_(FILL)
