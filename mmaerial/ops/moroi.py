"""Fixed-size features from rotated regions.

Regions are (r, 6): the index of the image in the batch, then a box. Results are (r, c, H, W),
with W running along the box's side w.
"""

from typing import Any

import torch
from mmcv.ops import roi_align_rotated
from torch import Tensor
from torch.nn import functional

from mmaerial.ops.dispatch import get_constant, use_batched_ops
from mmaerial.ops.neighbours import ragged_arange
from mmaerial.ops.tracing import is_exporting, shape_of

# Up to this lattice size, the batched implementation pads each cell's probes to one count.
_MAX_PADDED_LATTICE = 6


def moroi_pool(features: Tensor, rois: Tensor, size: tuple[int, int], stride: int) -> Tensor:
    """The paper's max pooling in rotated cells.

    Each cell is probed on an even lattice with steps of at most one feature pixel. A probe reads
    the pixel that it lands in, or zero outside the map.
    """
    _, channels, height, width = features.shape
    rows, columns = size
    boxes = rois[:, 1:5].float() / stride
    # A wild proposal must not ask for more probes than the map has pixels.
    lattice = (boxes[:, 2:] / get_constant(boxes, (columns, rows))).ceil().long()
    lattice = lattice.clamp(min=1).minimum(shape_of(features)[2:].max() // min(size) + 1)
    probes_per_cell = (lattice[:, :1] * lattice[:, 1:]).expand(-1, rows * columns).flatten()
    max_lattice = max(height, width) // min(size) + 1 if use_batched_ops(features) else torch.inf
    if max_lattice <= _MAX_PADDED_LATTICE:
        # A cell's slots cycle through all its probes. Repeats do not change the maximum.
        padded_count = int(max_lattice) ** 2
        slot = torch.arange(len(probes_per_cell) * padded_count, device=rois.device)
        cell = slot // padded_count
        probe = slot % probes_per_cell[cell]
        probes_per_cell = torch.full_like(probes_per_cell, padded_count)
    else:
        cell, probe = ragged_arange(probes_per_cell)

    roi = cell // (rows * columns)
    (x, y, w, h), (across, down) = boxes[roi].unbind(1), lattice[roi].unbind(1)
    u = ((cell % columns + (probe % across + 0.5) / across) / columns - 0.5) * w
    v = ((cell // columns % rows + (probe // across + 0.5) / down) / rows - 0.5) * h
    cos, sin = rois[:, 5].cos()[roi], rois[:, 5].sin()[roi]
    px, py = (x + u * cos - v * sin).floor().long(), (y + u * sin + v * cos).floor().long()

    pixels = functional.pad(features.permute(0, 2, 3, 1).reshape(-1, channels), (0, 0, 0, 1))
    inside = (px >= 0) & (px < width) & (py >= 0) & (py < height)
    index = torch.where(
        inside, (rois[roi, 0].long() * height + py) * width + px, pixels.shape[0] - 1
    )
    if is_exporting():
        probed = pixels[index]
        lowest = pixels.new_full((probes_per_cell.shape[0], channels), -torch.inf)
        pooled = lowest.scatter_reduce(0, cell[:, None].expand_as(probed), probed, "amax")
    else:
        pooled = _RaggedMax.apply(
            pixels.float(), index, probes_per_cell.cumsum(0) - probes_per_cell
        )
    return pooled.view(rois.shape[0], rows, columns, channels).permute(0, 3, 1, 2)


class _RaggedMax(torch.autograd.Function):
    """embedding_bag's maximum, with one scatter for a backward pass: its own loops per channel."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, index: Tensor, starts: Tensor) -> Tensor:
        maxima, _, _, winners = torch.embedding_bag(table, index, starts, mode=2)
        ctx.save_for_backward(table, winners)
        return maxima

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        table, winners = ctx.saved_tensors
        return torch.zeros_like(table).scatter_add_(0, winners, grad), None, None


def rotated_roi_align(features: Tensor, rois: Tensor, size: tuple[int, int], stride: int) -> Tensor:
    """mmcv's bilinear average pooling, in our angle convention."""
    if len(rois) == 0:
        return features.new_zeros(0, features.shape[1], *size)
    return roi_align_rotated(features.float().contiguous(), rois, size, 1 / stride, 2, True, True)
