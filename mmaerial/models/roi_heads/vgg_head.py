"""Box heads whose fc6 and fc7 start from ImageNet, as in Fast R-CNN."""

from collections.abc import Iterable
from typing import Any

from mmdet.models import Shared2FCBBoxHead
from torch import Tensor, nn

from mmaerial.models.backbones.timm_backbone import create_timm
from mmaerial.models.precision import cpu_autocast
from mmaerial.registry import MODELS


@MODELS.register_module()
class VGGBBoxHead(Shared2FCBBoxHead):
    """mmdet's head of horizontal boxes. `pretrained` and `cpu_bfloat16` are as for `ODNHead`."""

    def __init__(
        self, pretrained: str | None = None, cpu_bfloat16: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.pretrained = None if kwargs.get("init_cfg") else pretrained
        self.cpu_bfloat16 = cpu_bfloat16

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            load_vgg_fcs(self.shared_fcs, self.pretrained)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        """From (r, c, h, w) to logits (r, num_classes + 1) and, `with_reg`, the deltas."""
        with cpu_autocast(x, self.training and self.cpu_bfloat16):
            logits, deltas = super().forward(x)
        return logits.to(x.dtype), deltas.to(x.dtype) if self.with_reg else None


def load_vgg_fcs(fcs: Iterable[nn.Module], model_name: str) -> None:
    """timm keeps these layers as convolutions."""
    layers = create_timm(model_name, True).get_submodule("pre_logits").state_dict()
    for index, fc in enumerate(fcs, 1):
        weight, bias = layers[f"fc{index}.weight"], layers[f"fc{index}.bias"]
        fc.load_state_dict({"weight": weight.flatten(1), "bias": bias})
