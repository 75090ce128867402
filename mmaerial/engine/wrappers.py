"""The model inside a runner."""

from typing import Any

from mmengine.model import is_model_wrapper


def bare_model(runner: Any) -> Any:
    """Without the wrapper of distributed training."""
    return runner.model.module if is_model_wrapper(runner.model) else runner.model
