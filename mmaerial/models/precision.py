"""bfloat16 for training on a CPU."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

_CPU_INFO = Path("/proc/cpuinfo")


def cpu_autocast(inputs: Tensor, wanted: bool) -> AbstractContextManager:
    """bfloat16, if `inputs` are on a CPU where it is faster. A GPU's autocast stays as it is."""
    if wanted and inputs.is_cpu and bfloat16_pays():
        return torch.autocast("cpu", torch.bfloat16)
    return nullcontext()


@cache
def bfloat16_pays() -> bool:
    """Intel's CPUs need AMX for that, which virtual machines may hide: without, it is slower."""
    if not torch.cpu._is_avx512_bf16_supported():
        return False
    is_amd = _CPU_INFO.exists() and "AuthenticAMD" in _CPU_INFO.read_text()
    return is_amd or torch.cpu._is_amx_tile_supported()
