"""Repeats of one experiment over folds and seeds, and their mean and deviation."""

import statistics
from collections.abc import Sequence
from typing import Any

from mmaerial.errors import InputError

VEDAI_FOLDS = range(1, 11)


def parse_folds(value: Any) -> list[dict[str, int]]:
    """Config options for one fold, several, or "all". Without any, `[{}]`: the config's split."""
    if value is None:
        return [{}]
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if values == ["all"]:
        values = list(VEDAI_FOLDS)
    if not values or not {str(fold) for fold in values} <= set(map(str, VEDAI_FOLDS)):
        raise InputError(f"the folds are 1 to 10, or all, not {value}")
    return [{"fold": fold} for fold in dict.fromkeys(map(int, values))]


def summarise(runs: Sequence[dict[str, float]]) -> tuple[dict[str, float], dict[str, float]]:
    """Each score's mean and, if several runs have it, its sample standard deviation.

    A fold without objects of some class has no score for that class.
    """
    names = dict.fromkeys(name for run in runs for name in run)
    values = {name: [run[name] for run in runs if name in run] for name in names}
    return (
        {name: statistics.fmean(scores) for name, scores in values.items()},
        {name: statistics.stdev(scores) for name, scores in values.items() if len(scores) > 1},
    )
