"""Take up a run under the config as it is now."""

import warnings
from collections.abc import Sequence
from typing import Any

from mmengine.logging import print_log
from torch import nn

# An optimiser's options show which moments it keeps.
_MOMENT_OPTIONS = {"momentum", "betas", "alpha"}


def restore_optimizer(optim_wrapper: Any, model: nn.Module, checkpoint: dict[str, Any]) -> None:
    """Its moments, found by each parameter's name. Rates stay those of the config."""
    names = {parameter: name for name, parameter in model.named_parameters()}
    trained = [names[p] for group in optim_wrapper.optimizer.param_groups for p in group["params"]]
    # The optimiser numbered them in the order of that time, which the weights have kept.
    place = {name: index for index, name in enumerate(checkpoint["state_dict"])}
    saved_as = {name: index for index, name in enumerate(sorted(trained, key=place.__getitem__))}
    saved, fresh = checkpoint["optimizer"], optim_wrapper.state_dict()
    state = {
        index: saved["state"][saved_as[name]]
        for index, name in enumerate(trained)
        if saved_as[name] in saved["state"]
    }
    kinds = [_MOMENT_OPTIONS & side["param_groups"][0].keys() for side in (saved, fresh)]
    if kinds[0] != kinds[1]:
        print_log(
            "The checkpoint's optimiser was of another kind, so this one starts afresh", "current"
        )
        state = {}
    scaler = {key: saved[key] for key in saved.keys() & fresh.keys() & {"loss_scaler"}}
    optim_wrapper.load_state_dict(fresh | scaler | {"state": state})


def replay_schedulers(schedulers: Sequence[Any], iters: int, epochs: int) -> None:
    """Step new schedulers to where the run stands. Saved ones would keep the old `max_iters`."""
    epoch_length = iters // epochs if epochs else None
    with warnings.catch_warnings(action="ignore"):  # They expect the optimiser to step as well.
        for done in range(1, iters + 1):
            for scheduler in schedulers:
                if not scheduler.by_epoch or (epoch_length and done % epoch_length == 0):
                    scheduler.step()
