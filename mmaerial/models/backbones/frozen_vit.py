"""The first blocks of a pretrained vision transformer, which never train."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmaerial.models.backbones.timm_backbone import BaseTimmModule, create_timm
from mmaerial.models.precision import cpu_autocast
from mmaerial.registry import MODELS

# The steps of ONNX Runtime's 8-bit weights, which thus round nothing further.
_LEVELS = 64


@MODELS.register_module()
class FrozenViT(BaseTimmModule):
    """A timm ViT, cut off after the last of `out_indices`. Its matrices take one byte a weight.

    Args:
        side: The side of its input, a multiple of the ViT's patch size.
        out_indices: The blocks, counted from 0, whose tokens it returns.
        pretrained: Whether `init_weights` fetches timm's weights.
    """

    def __init__(
        self,
        model_name: str = "vit_small_patch14_dinov2.lvd142m",
        side: int = 84,
        out_indices: Sequence[int] = (6, 9),
        pretrained: bool = True,
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.model_name, self.side, self.pretrained = model_name, side, pretrained
        self.out_indices = tuple(out_indices)
        self.net = self._create(pretrained=False)
        self.out_channels = [self.net.embed_dim] * len(out_indices)
        self.grid: int = self.net.patch_embed.grid_size[0]

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """From normalised (n, 3, side, side) images to (n, tokens, c) for each chosen block.

        The class token is the first, and the last grid x grid are the patches, row by row.
        """
        tokens, outputs = self.net._pos_embed(self.net.patch_embed(images)), []
        with cpu_autocast(images, self.training):
            for index, block in enumerate(self.net.blocks):
                tokens = block(tokens)
                outputs += [tokens] if index in self.out_indices else []
        return tuple(functional.layer_norm(t.float(), self.out_channels[:1]) for t in outputs)

    def _create(self, pretrained: bool) -> Any:
        net: Any = create_timm(self.model_name, pretrained, img_size=self.side, weight_init="skip")
        net.blocks, net.norm, net.head = net.blocks[: max(self.out_indices) + 1], None, None
        del net.num_classes  # mmdet would take it for a head, and check it against the data.
        for parent in list(net.blocks.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, ByteLinear(child))
        return net.requires_grad_(False)


class ByteLinear(nn.Module):
    """A fixed linear layer whose rows are whole numbers times a scale."""

    weight: Tensor
    scale: Tensor

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        scale = weight.abs().amax(1).clamp(min=1e-12) / _LEVELS
        self.register_buffer("weight", (weight / scale[:, None]).round().to(torch.int8))
        self.register_buffer("scale", scale)
        self.bias = layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., in) to (..., out)."""
        return functional.linear(inputs, self.weight.float() * self.scale.unsqueeze(1), self.bias)
