"""Schedules that follow the length of a run."""

from collections.abc import Sequence
from typing import Any

from mmengine.optim import MultiStepLR

from mmaerial.registry import PARAM_SCHEDULERS


@PARAM_SCHEDULERS.register_module()
class RelativeMultiStepLR(MultiStepLR):
    """A milestone below 1 is that share of the run, so a shortened run still ends at a low rate."""

    def __init__(
        self, optimizer: Any, milestones: Sequence[float], end: int, begin: int = 0, **kwargs: Any
    ) -> None:
        steps = [max(1, round(m * (end - begin))) if m < 1 else int(m) for m in milestones]
        super().__init__(optimizer, milestones=steps, begin=begin, end=end, **kwargs)
