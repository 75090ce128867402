"""Hooks around a training run. They work under MMEngine's own runner too."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from mmengine.hooks import EMAHook, Hook
from mmengine.runner import Runner

from mmaerial.engine.wrappers import bare_model
from mmaerial.errors import InputError
from mmaerial.io.checkpoints import get_terms, read_checkpoint, write_weights
from mmaerial.io.configs import dicts_with
from mmaerial.io.files import replacing
from mmaerial.io.progress import progress_bar
from mmaerial.registry import HOOKS
from mmaerial.weights import SHIPPED, find_weights

WEIGHTS_NAME = "weights.safetensors"
_POINTS_A_CURVE = 200


@HOOKS.register_module()
class WeightsHook(Hook):
    """Ends a run with `weights.safetensors`, which also says how long it was trained.

    It and the checkpoints inherit the terms of the weights that the run started from.
    With an `EMAHook` it holds the averaged weights, which were also validated.
    A run whose loss is not a number stops, and leaves no such file.
    """

    _terms: str | None = None

    def before_run(self, runner: Runner) -> None:
        for step in dicts_with("checkpoint", runner.cfg.get("model")):
            name = str(step["checkpoint"])
            if (name in SHIPPED or name.endswith(".safetensors")) and find_weights(name).is_file():
                self.after_load_checkpoint(runner, read_checkpoint(find_weights(name)))

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self._terms = self._terms or get_terms(checkpoint.get("meta", {}))

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint["meta"]["terms"] = self._terms

    def before_train(self, runner: Runner) -> None:
        # Checkpoints carry the message hub over a resume.
        self._start = time.monotonic() - (runner.message_hub.get_info("training_seconds") or 0)

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any, outputs: dict
    ) -> None:
        runner.message_hub.update_info("training_seconds", time.monotonic() - self._start)
        # Not each step, since looking at a loss makes a GPU wait.
        due = self.every_n_train_iters(runner, 20) or self.is_last_train_iter(runner)
        if due and outputs["loss"].isnan():
            raise InputError(f"the loss is not a number at step {runner.iter}; try a lower rate")

    def before_val(self, runner: Runner) -> None:
        self._paused = time.monotonic()

    def after_val(self, runner: Runner) -> None:
        self._start = getattr(self, "_start", 0) + time.monotonic() - self._paused

    def after_train(self, runner: Runner) -> None:
        if runner.rank > 0:
            return
        averaged = [hook.ema_model.module for hook in runner.hooks if isinstance(hook, EMAHook)]
        model = averaged[0] if averaged else bare_model(runner)
        meta = {
            "dataset_meta": {"classes": list(runner.train_dataloader.dataset.metainfo["classes"])},
            "iter": runner.iter,
            "training_seconds": runner.message_hub.get_info("training_seconds"),
            "terms": self._terms,
        }
        write_weights(path := Path(runner.work_dir, WEIGHTS_NAME), model.state_dict(), meta)
        runner.logger.info(f"Weights are in {path}")


@HOOKS.register_module()
class InitialValidationHook(Hook):
    """Validates the weights of `load_from` before the first step, and compares them at the end.

    They also compete for the best checkpoint.
    """

    priority = "LOWEST"  # The other hooks must have run their `before_train`.

    def before_train(self, runner: Runner) -> None:
        if runner.cfg.get("load_from") and runner.iter == 0 and runner.val_loop is not None:
            metrics = runner.val_loop.run()
            runner.message_hub.update_info("initial_score", next(iter(metrics.items())))

    def after_train(self, runner: Runner) -> None:
        if initial := runner.message_hub.get_info("initial_score"):
            name, score = initial
            final = runner.message_hub.get_scalar(f"val/{name}").current()
            runner.logger.info(f"Validation {name}: {score:.1f} before training, {final:.1f} after")


@HOOKS.register_module()
class LossCurveHook(Hook):
    """Draws `loss.png` after each validation and at the end: every loss, and the first metric."""

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        if metrics:
            name, score = next(iter(metrics.items()))
            earlier = runner.message_hub.get_info("score_curve") or []
            runner.message_hub.update_info("score_curve", [*earlier, (name, runner.iter, score)])
            self.after_train(runner)

    def after_train(self, runner: Runner) -> None:
        if runner.rank > 0 or "train/loss" not in runner.message_hub.log_scalars:
            return
        figure = Figure(figsize=(10, 4), layout="constrained")
        losses, scores = figure.subplots(1, 2)
        for key, history in runner.message_hub.log_scalars.items():
            if key.startswith("train/") and "loss" in key:
                values = history.data[0]
                steps = np.arange(len(values)) + runner.iter - len(values) + 1
                points = np.array_split(np.c_[steps, values], min(len(values), _POINTS_A_CURVE))
                losses.plot(*np.transpose([p.mean(0) for p in points]), label=key[len("train/") :])
        losses.set(xlabel="Step", ylabel="Loss", ylim=(0, None))
        losses.legend()
        if validations := runner.message_hub.get_info("score_curve"):
            names, *curve = zip(*validations, strict=True)
            scores.plot(*curve, "o-")
            scores.set(xlabel="Step", ylabel=f"Validation {names[0]}")
        with replacing(Path(runner.work_dir, "loss.png")) as temporary:
            figure.savefig(temporary, dpi=100)


@HOOKS.register_module()
class ProgressBarHook(Hook):
    """A bar with the time left, for runs whose log is switched off."""

    def before_train(self, runner: Runner) -> None:
        self._bar = progress_bar(runner.rank == 0)
        self._task = self._bar.add_task("Training", total=runner.max_iters, completed=runner.iter)
        self._bar.start()

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self._bar.advance(self._task)

    def after_train(self, runner: Runner) -> None:
        self._bar.stop()
