"""The paper's oriented anchors."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import torch
from mmdet.models.task_modules import AnchorGenerator
from mmrotate.structures.bbox import RotatedBoxes
from torch import Tensor

from mmaerial.registry import TASK_UTILS

Shapes = tuple[tuple[float, float, float], ...]


@TASK_UTILS.register_module()
class OrientedAnchorGenerator(AnchorGenerator):
    """Every combination of scale, ratio and angle at the centre of each cell of each feature map.

    Args:
        strides: Of the feature maps, in pixels.
        scales: Square roots of the areas, in pixels: one list for all maps, or one list a map.
        ratios: Side w over side h.
        angles: In degrees.
        use_box_type: Return `RotatedBoxes`, which MMRotate's own dense heads expect.
    """

    def __init__(
        self,
        strides: Sequence[int] = (8, 16),
        scales: Sequence[Any] = (8, 16, 32, 64),
        ratios: Sequence[float] = (1, 2, 0.5),
        angles: Sequence[float] = (0, 30, 60, 90, 120, 150),
        use_box_type: bool = False,
    ) -> None:
        by_level = scales if isinstance(scales[0], Sequence) else [scales] * len(strides)
        if len(by_level) != len(strides) or len(set(map(len, by_level))) != 1:
            raise ValueError(f"scales {scales} must give equally many to each of {strides}")
        self.shapes = tuple(
            tuple(_le90(*shape) for shape in product(level, ratios, angles)) for level in by_level
        )
        super().__init__(strides, ratios, by_level[0], use_box_type=use_box_type)

    def gen_base_anchors(self) -> list[Tensor]:
        """For each map, the (num_base_priors, 5) boxes of its first cell."""
        return [
            _grid((stride,), (shapes,), ((1, 1),), torch.device("cpu"))[0]
            for stride, shapes in zip(self.strides, self.shapes, strict=True)
        ]

    def single_level_grid_priors(
        self,
        featmap_size: tuple[int, int],
        level_idx: int,
        dtype: torch.dtype = torch.float32,
        device: Any = "cuda",
    ) -> Tensor | RotatedBoxes:
        """(height * width * num_base_priors, 5) boxes in image pixels, row after row."""
        level = (self.strides[level_idx],), (self.shapes[level_idx],), (tuple(featmap_size),)
        priors = _grid(*level, torch.device(device)).reshape(-1, 5).to(dtype, copy=True)
        return RotatedBoxes(priors, clone=False) if self.use_box_type else priors

    def priors_by_place(self, featmap_sizes: Sequence[Any], device: torch.device) -> Tensor:
        """`grid_priors` as one (places, num_base_priors, 5) tensor. It is cached: do not edit."""
        sizes = tuple((int(height), int(width)) for height, width in featmap_sizes)
        return _grid(tuple(self.strides), self.shapes, sizes, device)

    def priors_at(self, indices: Tensor, featmap_sizes: Sequence[Any]) -> Tensor:
        """The (n, 5) priors with these `indices` into `priors_by_place`, without making all."""
        count = len(self.shapes[0])
        place, priors = indices // count, torch.zeros(1, 5, device=indices.device)
        for (across, down), shapes, (height, width) in zip(
            self.strides, self.shapes, featmap_sizes, strict=True
        ):
            x, y = (place % width + 0.5) * across - 0.5, (place // width + 0.5) * down - 0.5
            here = torch.cat([torch.stack([x, y], 1), x.new_tensor(shapes)[indices % count]], 1)
            priors = torch.where(place[:, None] >= 0, here, priors)
            place = place - height * width
        return priors


def _le90(scale: float, ratio: float, degrees: float) -> tuple[float, float, float]:
    if ratio < 1:
        ratio, degrees = 1 / ratio, degrees + 90
    return scale * ratio**0.5, scale / ratio**0.5, math.radians((degrees + 90) % 180 - 90)


@lru_cache(maxsize=8)
@torch.inference_mode(False)  # Training may meet the same cached grid.
def _grid(strides: tuple, shapes: tuple[Shapes, ...], sizes: tuple, device: torch.device) -> Tensor:
    levels = []
    for stride, level_shapes, (height, width) in zip(strides, shapes, sizes, strict=True):
        cells = np.indices((height, width))[::-1].reshape(2, -1).T
        priors = np.empty((len(cells), len(level_shapes), 5), np.float32)
        priors[..., :2] = (cells[:, None] + 0.5) * stride - 0.5
        priors[..., 2:] = level_shapes
        levels.append(priors)
    return torch.from_numpy(np.concatenate(levels)).to(device)
