"""Small conversions of box tensors."""

from collections.abc import Sequence

import torch
from mmdet.structures.bbox import BaseBoxes, get_box_tensor
from mmrotate.structures.bbox import hbox2rbox, qbox2rbox
from torch import Tensor


def as_rotated(boxes: Tensor | BaseBoxes) -> Tensor:
    """(n, 5) boxes from rotated ones, horizontal (x1, y1, x2, y2) ones or (n, 8) corners."""
    tensor = get_box_tensor(boxes)
    if tensor.shape[-1] == 8:
        return qbox2rbox(tensor) if len(tensor) else tensor[:, :5]
    return hbox2rbox(tensor) if tensor.shape[-1] == 4 else tensor


def scale_boxes(boxes: Tensor, factors: Sequence[float]) -> Tensor:
    """Follow a resize of the image by (x, y) `factors`, which differ by rounding at most."""
    factor = boxes.new_tensor(factors)
    if boxes.shape[-1] == 4:
        return (boxes + 0.5) * factor.repeat(2) - 0.5
    centres = (boxes[:, :2] + 0.5) * factor - 0.5
    return torch.cat([centres, boxes[:, 2:4] * factor.mean(), boxes[:, 4:]], 1)
