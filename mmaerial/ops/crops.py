"""Rotated crops of images. Regions and results are as in `mmaerial.ops.moroi`."""

import torch
from torch import Tensor
from torch.nn import functional

from mmaerial.ops.dispatch import use_batched_ops
from mmaerial.ops.tracing import shape_of


def rotated_crops(images: Tensor, rois: Tensor, size: tuple[int, int]) -> Tensor:
    """Bilinear crops of (n, c, h, w) float images, with zeros outside."""
    _, channels, height, width = images.shape
    x, y = _places(rois, size)
    grid = torch.stack([(x + 0.5) * (2 / width) - 1, (y + 0.5) * (2 / height) - 1], -1)
    if use_batched_ops(images):
        # The batch is one volume, whose depth is the image index.
        depth = (rois[:, 0, None, None, None] + 0.5) * (2 / len(images)) - 1
        grid = torch.cat([grid, depth.expand(-1, *size, 1)], -1)
        volume = images.transpose(0, 1)[None]
        return functional.grid_sample(volume, grid[None], align_corners=False)[0].transpose(0, 1)
    crops = grid.new_empty(len(rois), *size, channels).permute(0, 3, 1, 2)
    for index in rois[:, 0].unique().long().tolist():
        mine = rois[:, 0] == index
        image = images[index : index + 1]
        sampled = functional.grid_sample(image, grid[mine].flatten(0, 1)[None], align_corners=False)
        crops[mine] = sampled.view(channels, -1, *size).transpose(0, 1)
    return crops


def gathered_crops(image: Tensor, rois: Tensor, size: tuple[int, int], fill: int) -> Tensor:
    """The same of one (1, c, h, w) image of bytes, with `fill` outside.

    In ONNX Runtime this is several times faster, as the image is never copied as floats.
    """
    framed = functional.pad(image.permute(0, 2, 3, 1), (0, 0, 1, 2, 1, 2), value=fill)
    _, height, width, _ = shape_of(framed)
    x, y = (place.flatten() + 1 for place in _places(rois, size))
    x, y = x.clamp(x.new_zeros(()), width.float() - 2), y.clamp(y.new_zeros(()), height.float() - 2)
    left, top = x.floor(), y.floor()
    across, down, channels = x - left, y - top, int(image.shape[1])
    steps = torch.stack([0 * width, 0 * width + 1, width, width + 1]).int()[:, None]
    corners = framed.reshape(-1, channels)[(top.int() * width.int() + left.int() + steps).flatten()]
    # One channel after the other, so that each sum runs over long stretches of memory.
    upper, lower = corners.T.float().view(channels, 2, 2, -1).unbind(1)
    before, after = (upper + (lower - upper) * down).unbind(1)
    return (before + (after - before) * across).view(channels, -1, *size).transpose(0, 1)


def _places(rois: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """The (r, H, W) x and y in the image of each pixel of the crops."""
    v, u = ((torch.arange(side, device=rois.device) + 0.5) / side - 0.5 for side in size)
    x, y, w, h, angle = rois[:, 1:, None, None].float().unbind(1)
    along, across, cos, sin = u * w, v[:, None] * h, angle.cos(), angle.sin()
    return x + along * cos - across * sin, y + along * sin + across * cos
