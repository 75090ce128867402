"""Classify square patches with one or more networks whose features are joined."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseModel, BaseModule, ModuleList, kaiming_init
from torch import Tensor, nn
from torch.nn import functional

from mmaerial.io.sources import FILL
from mmaerial.models.features import MOST_FEATURES, folded
from mmaerial.models.pixels import ImageNetScaling
from mmaerial.ops import cut_patches
from mmaerial.registry import MODELS

_PIXELS_AT_ONCE = 2**20


@MODELS.register_module()
class ShallowNet(nn.Sequential):
    """The RFCCD paper's four convolutions. Its fully connected layer is `PatchBranch`'s."""

    out_channels = [64]

    def __init__(self) -> None:
        super().__init__(
            *(nn.Conv2d(3, 32, 3), nn.ReLU(), nn.MaxPool2d(3)),
            *(nn.Conv2d(32, 32, 3), nn.ReLU(), nn.MaxPool2d(3)),
            *(nn.Conv2d(32, 64, 3), nn.ReLU(), nn.Conv2d(64, 64, 3), nn.ReLU()),
        )
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                kaiming_init(layer, mode="fan_in")

    def forward(self, patches: Tensor) -> tuple[Tensor]:
        """One map of 64 channels: (n, 64, 4, 4) for scaled (n, 3, 81, 81) patches."""
        return (super().forward(patches),)


class PatchBranch(BaseModule):
    """The central `side` px of a patch, resized to `input_side`, to a vector of `features`.

    `grid` is the side to which the backbone's last map is averaged.
    """

    def __init__(
        self,
        side: int,
        backbone: dict,
        grid: int = 1,
        features: int = 256,
        input_side: int | None = None,
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.side, self.input_side, self.grid = side, input_side or side, grid
        self.scaling, self.backbone = ImageNetScaling(), MODELS.build(backbone)
        self.fc = nn.Linear(self.backbone.out_channels[-1] * grid**2, features)

    def forward(self, patches: Tensor) -> Tensor:
        """From (n, 3, s, s) BGR pixels, where s is at least `side`, to (n, features)."""
        start = patches.shape[-1] // 2 - self.side // 2
        pixels = patches[..., start : start + self.side, start : start + self.side].float()
        if self.input_side != self.side:
            pixels = functional.interpolate(pixels, self.input_side, mode="bilinear")
        features = self.backbone(self.scaling(pixels))[-1]
        # Adaptive pooling has no ONNX operator.
        step = int(features.shape[-1]) // self.grid
        cell = int(features.shape[-1]) - step * (self.grid - 1)
        return self.fc(functional.avg_pool2d(features, cell, step).flatten(1)).relu()


@MODELS.register_module()
class PatchClassifier(BaseModel):
    """Joins its branches' features, then a fully connected layer and a softmax over (no, yes).

    It is a part of RFCCD, the forest classifier, and a model that trains alone on patch folders.

    Args:
        patch, context: The arguments of a `PatchBranch` each, for a narrow and a wide view.
        hidden: The width of the layer that joins them.
    """

    def __init__(
        self,
        patch: dict,
        context: dict | None = None,
        hidden: int = 256,
        data_preprocessor: dict | None = None,
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        unpadded = {"type": "mmaerial.RawImagePreprocessor", "pad_size_divisor": 1}
        super().__init__(data_preprocessor or unpadded, init_cfg)
        self.branches: Any = ModuleList(PatchBranch(**cfg) for cfg in (patch, context) if cfg)
        joined = sum(branch.fc.out_features for branch in self.branches)
        self.side: int = max(branch.side for branch in self.branches)
        self.head = nn.Sequential(nn.Linear(joined, hidden), nn.ReLU(), nn.Linear(hidden, 2))
        self.num_features = min(joined, MOST_FEATURES)
        self.batch = max(1, _PIXELS_AT_ONCE // self.side**2)

    def cut(self, image: Tensor, boxes: Tensor) -> Tensor:
        """(k, 3, side, side) patches around (k, 4) horizontal boxes in a (3, h, w) image."""
        return cut_patches(image, (boxes[:, :2] + boxes[:, 2:]) / 2, self.side, FILL)

    def judge(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """From (n, 3, side, side) pixels to (n, 2) logits and (n, num_features) features."""
        features = torch.cat([branch(patches) for branch in self.branches], 1)
        return self.head(features), folded(features)

    def forward(
        self, inputs: Tensor, data_samples: Sequence[Any] = (), mode: str = "tensor"
    ) -> Any:
        """Classify (n, 3, side, side) BGR pixels from 0 to 255.

        Returns:
            By `mode`: (n, 2) logits, a dict with the `loss`, or each patch's `score` and true
            `label`.
        """
        logits, _ = self.judge(inputs)
        if mode == "loss":
            labels = torch.tensor([sample.label for sample in data_samples], device=logits.device)
            return {"loss": functional.cross_entropy(logits, labels)}
        if mode == "predict":
            scores = logits.softmax(1)[:, 1].tolist()
            return [
                {"score": s, "label": d.label} for s, d in zip(scores, data_samples, strict=True)
            ]
        return logits
