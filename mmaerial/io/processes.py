"""The processes that torchrun starts."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import Any


def rank_and_count() -> tuple[int, int]:
    return int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))


def is_first_process() -> bool:
    return rank_and_count()[0] == 0


def from_first_process(work: Callable[[], Any]) -> Any:
    """Only the first process does the work, and all get its result. They must have joined."""
    result = [work() if is_first_process() else None]
    if rank_and_count()[1] > 1:
        from torch import distributed

        distributed.broadcast_object_list(result)
    return result[0]


def wait_for_all() -> None:
    """Until every process has come this far. They must have joined."""
    from torch import distributed

    distributed.barrier()


def joined_processes() -> AbstractContextManager:
    """A process that runs alone joins nothing, and so needs no torch."""
    return cpu_process_group() if rank_and_count()[1] > 1 else nullcontext()


@contextmanager
def cpu_process_group() -> Iterator[None]:
    """Join the other processes, unless the caller has. Nothing may hold the group afterwards.

    Its threads stop only when it is freed, and one that still runs as Python exits aborts the
    process.
    """
    from torch import distributed

    if distributed.is_initialized():
        yield
        return
    # Its default arguments would hold the group for ever if it were imported later.
    import torch.distributed.nn  # noqa: F401

    distributed.init_process_group("gloo", timeout=timedelta(days=1))
    try:
        yield
    finally:
        gc.collect()  # runners and wrapped models lie in reference cycles
        distributed.destroy_process_group()
