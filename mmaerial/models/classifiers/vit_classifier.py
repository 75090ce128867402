"""Judge a box by features that were learnt from far more pictures than we have."""

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmaerial.models.exposure import brighten
from mmaerial.models.features import MOST_FEATURES, folded
from mmaerial.models.pixels import ImageNetScaling
from mmaerial.ops.patches import crop_squares
from mmaerial.registry import MODELS

# So few stay in the cache, and in 8 bits they disturb each other's ranges less.
_CROPS_AT_ONCE_ON_CPU = 8
_CROPS_AT_ONCE_ON_GPU = 128


@MODELS.register_module()
class ViTClassifier(BaseModule):
    """RFCCD's classifier on a frozen ViT. Only two fully connected layers train.

    The tokens on the box stand in for the paper's patch branch, and the class token, which sums up
    the whole crop, for its context branch.

    Args:
        backbone: A config of `FrozenViT`.
        span: A crop's side, in longer sides of its box. People of all sizes thus look alike.
        min_size: Shorter boxes are cropped as if they were this many pixels long.
        brightness: Darker crops are brightened to this level, as `brighten` describes.
        hidden: The width of the first layer.
        dropout: The share of the features that each training step hides.
    """

    # Its tokens' ranges vary too much from crop to crop for 8-bit scales that are fixed in advance.
    dynamic_ranges = True

    def __init__(
        self,
        backbone: dict,
        span: float = 1.7,
        min_size: float = 14,
        brightness: float = 160,
        hidden: int = 128,
        dropout: float = 0.2,
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.span, self.min_size, self.brightness = span, min_size, brightness
        self.scaling, self.backbone = ImageNetScaling(), MODELS.build(backbone)
        self.side: int = self.backbone.side
        features = 2 * sum(self.backbone.out_channels)
        self.head = nn.Sequential(
            _Standardise(features, affine=False, momentum=None),
            *(nn.Dropout(dropout), nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, 2)),
        )
        self.num_features = min(features, MOST_FEATURES)

    @property
    def batch(self) -> int:
        """How many crops to judge at a time."""
        return _CROPS_AT_ONCE_ON_CPU if self.scaling.mean.is_cpu else _CROPS_AT_ONCE_ON_GPU

    def cut(self, image: Tensor, boxes: Tensor) -> Tensor:
        """(k, 3, side, side) crops around (k, 4) horizontal boxes in a (3, h, w) image. k > 0."""
        low, high = boxes[:, :2], boxes[:, 2:]
        sides = self.span * (high - low).amax(1).clamp(min=self.min_size)
        return brighten(crop_squares(image, (low + high) / 2, sides, self.side), self.brightness)

    def forward(self, crops: Tensor) -> Tensor:
        """From (n, 3, side, side) BGR pixels from 0 to 255 to (n, 2) logits of (no, yes)."""
        return self.judge(crops)[0]

    def judge(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """`forward`'s logits, and (n, num_features) of the frozen features that they come from."""
        grid = self.backbone.grid
        rim = round(grid * (1 - 1 / self.span) / 2)
        features = []
        for tokens in self.backbone(self.scaling(crops)):
            patches = tokens[:, -(grid**2) :].reshape(-1, grid, grid, tokens.shape[2])
            features += [tokens[:, 0], patches[:, rim : grid - rim, rim : grid - rim].mean((1, 2))]
        standard = self.head[0](torch.cat(features, 1))
        return self.head[1:](standard), folded(standard)


class _Standardise(nn.BatchNorm1d):
    """By the statistics of all steps so far: one step has too few crops, and of one kind."""

    running_mean: Tensor
    running_var: Tensor

    def forward(self, features: Tensor) -> Tensor:
        if self.training and len(features) > 1:
            super().forward(features)
        return (features - self.running_mean) * (self.running_var + self.eps).rsqrt()
