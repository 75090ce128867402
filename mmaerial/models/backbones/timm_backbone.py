"""Any timm network as a backbone."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import timm
import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmaerial.errors import InputError
from mmaerial.models.precision import cpu_autocast
from mmaerial.registry import MODELS


class BaseTimmModule(BaseModule):
    """A timm network that is built bare, and gets its pretrained weights in `init_weights`."""

    net: Any
    pretrained: bool

    def init_weights(self) -> None:
        if self.init_cfg:
            super().init_weights()
        elif self.pretrained:
            self.net.load_state_dict(self._create(pretrained=True).state_dict())
        self._is_init = True

    @abstractmethod
    def _create(self, pretrained: bool) -> nn.Module: ...


@MODELS.register_module()
class TimmBackbone(BaseTimmModule):
    """The feature maps `out_indices` of a timm model, cut off after the last of them.

    ImageNet weights are fetched by `init_weights`, so loading a trained detector needs no network.

    Args:
        model_name: As timm names it, with the tag of its weights.
        pretrained: Start from those weights. A `Pretrained` `init_cfg` takes their place.
        frozen: Prefixes of the parameters, as timm names them, that are not trained.
        cpu_bfloat16: Train in bfloat16 on CPUs where that is faster. It pays for plain
            convolutions (VGG, ResNet), not for depthwise ones.
        channels_last: Hand the maps on in that memory layout. It is faster, but mmcv's RoI
            layers silently misread it.
    """

    def __init__(
        self,
        model_name: str,
        out_indices: Sequence[int],
        pretrained: bool = True,
        frozen: Sequence[str] = (),
        cpu_bfloat16: bool = False,
        channels_last: bool = False,
        init_cfg: dict | list | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.model_name, self.out_indices = model_name, tuple(out_indices)
        self.pretrained, self.cpu_bfloat16 = pretrained, cpu_bfloat16
        self.layout = torch.channels_last if channels_last else torch.contiguous_format
        self.net = self._create(pretrained=False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.out_channels: list[int] = self.net.feature_info.channels()
        for name, parameter in self.net.named_parameters():
            parameter.requires_grad = not name.startswith(tuple(frozen))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """From normalised (n, 3, h, w) images to a float32 (n, c, h / stride, w / stride) each."""
        images = images.contiguous(memory_format=torch.channels_last)
        with cpu_autocast(images, self.training and self.cpu_bfloat16):
            features = [feature.float() for feature in self.net(images)]
        return tuple(feature.contiguous(memory_format=self.layout) for feature in features)

    def _create(self, pretrained: bool) -> nn.Module:
        net = create_timm(
            self.model_name, pretrained, features_only=True, out_indices=self.out_indices
        )
        # timm drops the unused stages of most networks, but not of MobileNets and EfficientNets.
        if stages := getattr(net, "_stage_out_idx", None):
            net.blocks = net.blocks[: max(stages)]  # type: ignore[index]
        return net


def create_timm(name: str, pretrained: bool, **options: object) -> nn.Module:
    # timm warns about the classifier that it drops.
    logger = logging.getLogger("timm")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        return timm.create_model(name, pretrained=pretrained, **options)  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(f"the ImageNet weights {name} could not be fetched: {error}") from None
    finally:
        logger.setLevel(level)
