"""Compare detectors on one split and budget."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmaerial.errors import InputError
from mmaerial.evaluation.plots import plot_curves, plot_speed_accuracy
from mmaerial.experiments.repeats import parse_folds, summarise
from mmaerial.experiments.report import Row, write_report
from mmaerial.experiments.trial import Trial, TrialFailed
from mmaerial.io.configs import load_config
from mmaerial.weights import DETECTOR_CONFIGS, SHIPPED, find_weights


class _Entry(NamedTuple):
    name: str
    config: str
    weights: str | None


def run_benchmark(
    entries: Sequence[str],
    folder: Path,
    protocol: str | None = None,
    minutes: float | None = None,
    options: dict[str, Any] | None = None,
    own_optimizer: bool = False,
) -> list[Row]:
    """Train, score and time each entry, and write benchmark.md, benchmark.csv and three plots.

    Args:
        entries: Each a config to train, CONFIG=WEIGHTS, or a shipped model's name.
        protocol: The config whose data, schedule and metric all use. The default is the first
            entry that is not one of another package's.
        minutes: Train each for this long, instead of for the protocol's number of steps.
        options: Dotted keys for every config. `fold` may be several of VEDAI's folds, or "all".
        own_optimizer: Each entry keeps its `optim_wrapper` and `custom_hooks`.

    Returns:
        One row an entry: `model`, the scores (with `NAME_sd` over several folds) and the costs;
        or, where it failed, `model` and `error`.
    """
    if minutes is not None and not minutes > 0:
        raise InputError(f"the minutes must be above 0, not {minutes}")
    parsed = _parse(entries)
    own = [e.config for e in parsed if "::" not in e.config.removeprefix("mmaerial::")]
    protocol = protocol or (own or [parsed[0].config])[0]
    # On a GPU all run in one precision, whatever their configs say.
    options = {"inference.half": False} | (options or {})
    folds = parse_folds(options.pop("fold", None))
    rows, curves = [], {}
    for entry in parsed:
        row: Row = {"model": entry.name}
        try:
            trials = [
                Trial(
                    folder,
                    f"{entry.name},fold={fold['fold']}" if fold else entry.name,
                    load_config(entry.config, options | fold, protocol, own_optimizer),
                    _weights(entry, fold.get("fold"), len(folds)),
                    None if entry.weights else minutes,
                )
                for fold in folds
            ]
            row |= _measure(trials)
            if (path := trials[0].folder / "curves.json").exists():
                curves[entry.name] = json.loads(path.read_bytes())
        except (TrialFailed, InputError, FileNotFoundError) as error:
            row["error"] = str(error)
        rows.append(row)
        write_report(folder / "benchmark", rows, f"On the test set of `{protocol}`.")
    plot_curves(curves, folder)
    plot_speed_accuracy(_speeds_and_scores(rows), folder)
    return rows


def _measure(trials: list[Trial]) -> Row:
    """Scores are over all folds, and costs those of the first."""
    runs = []
    for trial in trials:
        print(f"{trial.folder.name}...", flush=True)
        runs.append(trial.scores("test"))
    means, deviations = summarise(runs)
    row: Row = {"folds": len(trials)} if len(trials) > 1 else {}
    for name, mean in means.items():
        row |= {name: mean} | ({f"{name}_sd": deviations[name]} if name in deviations else {})
    return row | trials[0].run("time") | trials[0].run("train")


def _parse(entries: Sequence[str]) -> list[_Entry]:
    parsed = []
    for entry in entries:
        if entry in DETECTOR_CONFIGS:
            parsed.append(_Entry(entry, DETECTOR_CONFIGS[entry], entry))
        else:
            config, _, weights = entry.partition("=")
            name = Path(config.rpartition("::")[2]).name.removesuffix(".py")
            parsed.append(_Entry(name, config, weights or None))
    names = [entry.name for entry in parsed]
    return [
        entry._replace(name=f"{entry.name} #{number}") if names.count(entry.name) > 1 else entry
        for number, entry in enumerate(parsed, 1)
    ]


def _weights(entry: _Entry, fold: int | None, num_folds: int) -> Path | None:
    if entry.weights is None:
        return None
    if num_folds > 1 and entry.weights not in SHIPPED and "{fold}" not in entry.weights:
        raise InputError(
            f"{entry.weights}: one fold's training images are the others' test images; "
            "give each fold its weights, with {fold} in the path"
        )
    return find_weights(entry.weights.replace("{fold}", str(fold)))


def _speeds_and_scores(rows: list[Row]) -> dict[str, tuple[float, float]]:
    return {
        row["model"]: (row["latency_ms"], row[name])
        for row in rows
        for name in ("mAP", "AP", "AP50")  # The last one that a row has is kept.
        if name in row
    }
