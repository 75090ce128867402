"""Search over config keys."""

from itertools import product
from pathlib import Path
from typing import Any

import optuna
from mmengine.config import Config

from mmaerial.errors import InputError
from mmaerial.experiments.repeats import parse_folds, summarise
from mmaerial.experiments.report import Row, write_report
from mmaerial.experiments.space import Range, Space, describe, suggest
from mmaerial.experiments.sweep_plot import plot_sweep
from mmaerial.experiments.trial import Trial, TrialFailed
from mmaerial.io.configs import dicts_with, load_config

_USUAL_METRICS = ("AP50", "AP", "mAP", "accuracy")


class Sweep:
    """Trains each choice of settings, and writes sweep.md, sweep.csv and sweep.png.

    Rerunning replays the same choices, and finished trials are read back: that is the resume.

    Args:
        space: The values of each dotted key. `config` lists whole configs. `fold` is no choice:
            each choice is trained on every fold listed.
        options, protocol: As for `load_config`.
        seeds: How often each choice is trained on each fold.
        metric: The score to rank by.
        split: "val" or "test". The default is "val", unless there are only folds to average.
    """

    def __init__(
        self,
        config: str,
        space: Space,
        folder: Path,
        *,
        options: dict[str, Any] | None = None,
        protocol: str | None = None,
        seeds: int = 1,
        metric: str | None = None,
        minimise: bool = False,
        split: str | None = None,
    ) -> None:
        if seeds < 1:
            raise InputError(f"the number of seeds must be 1 or more, not {seeds}")
        self.config, self.folder, self.protocol = config, folder, protocol
        self.space, self.options = dict(space), dict(options or {})
        self.seeds, self.metric, self.minimise = seeds, metric, minimise
        self.folds = self._take_folds()
        self.split = split or ("val" if self.space else "test")
        self.rows: list[Row] = []
        self._refuse_unknown_keys()

    def grid(self) -> list[Row]:
        """Try every combination.

        Returns:
            One row a choice, best first: its values, the ranked score's `mean` and `sd`, the
            number of `runs`, and every score's mean. Rows with an `error` come last.
        """
        if any(isinstance(values, Range) for values in self.space.values()):
            raise InputError("a range needs --trials, for a search with Optuna")
        for values in product(*self.space.values()):
            self._try(dict(zip(self.space, values, strict=True)))
        return self._finish()

    def search(self, trials: int) -> list[Row]:
        """Try as many choices of Optuna's. Returns what `grid` does."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        direction: Any = "minimize" if self.minimise else "maximize"
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), direction=direction)
        for _ in range(trials):
            trial = study.ask()
            score = self._try(dict(suggest(trial, self.space)))
            study.tell(trial, score, optuna.trial.TrialState.FAIL if score is None else None)
        return self._finish()

    def _take_folds(self) -> list[dict[str, int]]:
        if single := [key for key in self.space if key.endswith(".fold")]:
            raise InputError(
                f"sweeping {single[0]} would test on training images; sweep the key `fold` instead"
            )
        folds = self.space.pop("fold", self.options.pop("fold", None))
        if isinstance(folds, Range):
            return parse_folds(range(int(folds.low), int(folds.high) + 1))
        return parse_folds(folds)

    def _refuse_unknown_keys(self) -> None:
        """A mistyped key would add itself to the config and sweep nothing."""
        for name in self.space.get("config", [self.config]):
            config = load_config(str(name), self.options, self.protocol)
            for key in self.space:
                if key != "config" and not _has_place(config, key):
                    raise InputError(
                        f"{name} has no {key}; set it once with --cfg-options if it is new"
                    )

    def _trial(self, choice: dict[str, Any], fold: dict[str, int], seed: int) -> Trial:
        options = self.options | fold | {"randomness.seed": seed} | choice
        config = load_config(str(options.pop("config", self.config)), options, self.protocol)
        if self.split == "val":
            _hold_out_validation(config)
        return Trial(self.folder, describe(choice | fold | {"seed": seed}), config)

    def _try(self, choice: dict[str, Any]) -> float | None:
        """Add a choice's row, and return its mean score; None if any of its runs failed."""
        row: Row = {k: v if isinstance(v, int | float) else str(v) for k, v in choice.items()}
        runs, failure = [], {}
        for fold, seed in product(self.folds, range(self.seeds)):
            trial = self._trial(choice, fold, seed)
            print(f"{trial.folder.name}...", flush=True)
            try:
                runs.append(trial.scores(self.split))
            except TrialFailed as error:
                failure = {"error": str(error)}
        if runs:
            means, deviations = summarise(runs)
            self.metric = name = self._metric_in(means)
            row |= {"mean": means[name], "sd": deviations.get(name), "runs": len(runs)} | means
        if row | failure not in self.rows:  # Optuna may come back to a choice.
            self.rows.append(row | failure)
        self._rank_and_write()
        return None if failure else row["mean"]

    def _rank_and_write(self) -> None:
        # A mean over fewer folds is not comparable, so it does not compete.
        sign = 1 if self.minimise else -1
        self.rows.sort(key=lambda row: ("error" in row, sign * row.get("mean", 0)))
        write_report(self.folder / "sweep", self.rows, f"{self._title()}, best first.")

    def _finish(self) -> list[Row]:
        plot_sweep(self.rows, list(self.space), self._title(), self.folder / "sweep.png")
        return self.rows

    def _title(self) -> str:
        return f"{self.metric or 'Scores'} on the {self.split} set"

    def _metric_in(self, scores: dict[str, float]) -> str:
        for wanted in [self.metric] if self.metric else _USUAL_METRICS:
            if wanted in scores:
                return wanted
            for name in scores:
                if name.rpartition("/")[2] == wanted.rpartition("/")[2]:
                    return name
        raise InputError(f"choose --metric from {list(scores)}")


def _hold_out_validation(config: Config) -> None:
    """A config may validate on images that it also trains on, which would rank overfitting."""
    if not config.get("val_dataloader"):
        raise InputError(
            f"{config.filename}: has no val_dataloader to rank on; add one, or use --split test"
        )
    # A validation set that names no images of its own is a part of the training set.
    if config.val_dataloader.dataset.keys() <= {"pipeline", "test_mode", "part"}:
        sources = list(dicts_with("pipeline", config.train_dataloader.dataset))
        if not any("fit" in (source.get("part"), source.get("split")) for source in sources):
            sources[0]["part"] = "fit"


def _has_place(config: Config, key: str) -> bool:
    node: Any = config
    try:
        for part in key.split("."):
            node = node[int(part) if isinstance(node, list | tuple) else part]
    except KeyError, IndexError, ValueError, TypeError:
        return False
    return True
