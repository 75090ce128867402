"""A sweep's scores against each key that it varied."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mmaerial.evaluation.plots import save_figure
from mmaerial.experiments.report import Row

_PANELS_A_ROW = 3


def plot_sweep(rows: Sequence[Row], keys: Sequence[str], metric: str, path: Path) -> None:
    """One panel a key, with each choice's `mean` and `sd`. The first row, the best, is red."""
    rows = [row for row in rows if "error" not in row]
    if not rows or not keys:
        return
    columns, lines = min(len(keys), _PANELS_A_ROW), -(-len(keys) // _PANELS_A_ROW)
    figure = Figure(figsize=(5 * columns, 4 * lines), layout="constrained")
    for number, key in enumerate(keys, 1):
        axes = figure.add_subplot(lines, columns, number)
        values = [row[key] for row in rows]
        if not all(type(value) in (int, float) for value in values):
            values = list(map(str, values))
            axes.tick_params(axis="x", labelrotation=30)
        elif max(values) > 20 * min(values) > 0:
            axes.set_xscale("log")
        means = [row["mean"] for row in rows]
        axes.errorbar(values, means, [row["sd"] or 0 for row in rows], fmt="o", capsize=3)
        axes.plot(values[:1], means[:1], "ro", zorder=3)
        axes.set(xlabel=key, ylabel=metric)
        axes.grid(alpha=0.3)
    save_figure(figure, path)
