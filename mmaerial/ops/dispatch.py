"""The choice between the two implementations of assignment, proposals, NMS and pooling.

The sparse one prunes pairs of boxes by distance. It does the least arithmetic, which suits a CPU,
but its tensors have data-dependent shapes, and each of those blocks a GPU. The batched one pads
all images to one shape and compares all pairs.
"""

import os
from functools import cache

import torch
from torch import Tensor

from mmaerial.ops.tracing import is_exporting

# A dense IoU matrix of this size takes 0.5 GB. Beyond it, the sparse implementation is used.
MAX_DENSE_PAIRS = 2**27


def use_batched_ops(tensor: Tensor) -> bool:
    """True on CUDA. The environment variable MMAERIAL_BATCHED_OPS, 0 or 1, overrides that."""
    default = "1" if tensor.is_cuda else "0"
    return os.getenv("MMAERIAL_BATCHED_OPS", default) == "1" and not is_exporting()


def get_constant(like: Tensor, values: float | tuple) -> Tensor:
    """`like.new_tensor(values)`, cached on a GPU, where each upload waits for all queued work."""
    if like.is_cuda:
        return _upload_constant(values, like.dtype, like.device)
    return like.new_tensor(values)


@cache
@torch.inference_mode(False)  # Training may use the same cached tensor.
def _upload_constant(values: float | tuple, dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=dtype, device=device)
