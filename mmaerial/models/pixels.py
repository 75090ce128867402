"""Images stay 8-bit until a network needs them: a 48 MP photo is never copied whole as floats."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.structures import SampleList
from mmengine.model import BaseDataPreprocessor
from torch import Tensor, nn
from torch.nn import functional

from mmaerial.io.sources import FILL
from mmaerial.ops.tracing import is_exporting
from mmaerial.registry import MODELS

IMAGENET_MEAN, IMAGENET_STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


@MODELS.register_module()
class RawImagePreprocessor(BaseDataPreprocessor):
    """Move 8-bit BGR images to the device and stack them, padded at the right and bottom.

    With `upright_truth`, a model trains on the horizontal bounds of the labels.
    """

    def __init__(self, pad_size_divisor: int = 32, upright_truth: bool = False) -> None:
        super().__init__(non_blocking=True)
        self.pad_size_divisor, self.upright_truth = pad_size_divisor, upright_truth

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        """`inputs` goes from a list of (3, h, w) images to one (n, 3, H, W) tensor."""
        data = self.cast_data(data)
        if training and self.upright_truth:
            make_truth_upright(data["data_samples"])
        inputs = stack_padded(data["inputs"], self.pad_size_divisor)
        shape = tuple(inputs.shape[2:])
        for sample in data.get("data_samples") or ():
            sample.set_metainfo({"batch_input_shape": shape, "pad_shape": shape})
        return {**data, "inputs": inputs}


def make_truth_upright(samples: SampleList) -> None:
    for sample in samples:
        for instances in (sample.gt_instances, sample.ignored_instances):
            instances.bboxes = instances.bboxes.convert_to("hbox")


def stack_padded(images: Sequence[Tensor] | Tensor, divisor: int) -> Tensor:
    if is_exporting():
        (image,) = images
        below, right = ((divisor - side % divisor) % divisor for side in image.shape[1:])
        padded = functional.pad(
            image.permute(1, 2, 0)[None], (0, 0, 0, right, 0, below), value=FILL
        )
        return padded.permute(0, 3, 1, 2)
    height, width = (-(-max(i.shape[axis] for i in images) // divisor) * divisor for axis in (1, 2))
    if len(images) == 1 and images[0].shape[1:] == (height, width):
        return images[0][None]
    if isinstance(images, Tensor) and images.shape[2:] == (height, width):
        return images
    batch = images[0].new_full((len(images), height, width, 3), FILL).permute(0, 3, 1, 2)
    for slot, image in zip(batch, images, strict=True):
        slot[:, : image.shape[1], : image.shape[2]] = image
    return batch


class ImageNetScaling(nn.Module):
    """BGR in 0-255 to the RGB scale that ImageNet weights expect."""

    mean: Tensor
    inverse_std: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD])
        self.register_buffer("mean", mean.view(3, 1, 1), persistent=False)
        self.register_buffer("inverse_std", 1 / std.view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        """(n, 3, h, w) of any type to float32 of that shape. A fourth channel is dropped."""
        return (images[:, :3].flip(1).float() - self.mean) * self.inverse_std
