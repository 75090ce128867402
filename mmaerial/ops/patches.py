"""Upright square patches."""

import torch
from torch import Tensor
from torch.nn import functional

from mmaerial.ops.tracing import in_batches, shape_of


def pixels_at(image: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The (..., c) pixels of a (c, h, w) image at whole-numbered places. Its border repeats."""
    _, height, width = shape_of(image)
    x, y = x.clamp(min=0).minimum(width - 1), y.clamp(min=0).minimum(height - 1)
    return image.permute(1, 2, 0)[y, x]


def cut_patches(image: Tensor, centres: Tensor, side: int, fill: int) -> Tensor:
    """(n, c, side, side) patches of a (c, h, w) image around (n, 2) `centres` as x, y.

    What lies outside the image is `fill`.
    """
    _, height, width = shape_of(image)
    steps = torch.arange(side, device=image.device) - side // 2
    x, y = centres.round().clamp(min=0).long().unbind(1)
    x, y = x.minimum(width - 1)[:, None, None] + steps, y.minimum(height - 1)[:, None, None]
    y = y + steps[:, None]
    inside = ((x >= 0) & (x < width)) & ((y >= 0) & (y < height))
    patches = torch.where(inside[..., None], pixels_at(image, x, y), image.new_tensor(fill))
    return patches.permute(0, 3, 1, 2)


def crop_squares(image: Tensor, centres: Tensor, sides: Tensor, size: int) -> Tensor:
    """Squares of (n,) `sides` around (n, 2) `centres` of a (c, h, w) image, as (n, c, size, size).

    Beyond the image its border is repeated. The type stays.
    """

    def crop(square: Tensor) -> Tensor:
        left, top, side = square[0].unbind()
        steps = torch.arange(side, device=image.device)  # type: ignore[call-overload]
        pixels = pixels_at(image, left + steps, top + steps[:, None]).permute(2, 0, 1)[None]
        resized = functional.interpolate(pixels.float(), size, mode="bicubic", antialias=True)
        return resized.clamp(0, 255).round().to(image.dtype)

    sides = sides.round()[:, None]
    squares = torch.cat([(centres - sides / 2).round(), sides.clamp(min=1)], 1).long()
    return in_batches(crop, squares, 1, image.new_zeros(0, len(image), size, size))
