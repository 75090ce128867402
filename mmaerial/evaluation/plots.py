"""Curves and tables as pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mmaerial.io.files import replacing

_AXES = {"precision_recall": ("Recall", "Precision"), "recall_iou": ("IoU", "Recall")}


def plot_curves(models: dict[str, dict[str, list[list[float]]]], folder: Path) -> None:
    """Write precision_recall.png and recall_iou.png with one line a model."""
    for kind, (x_label, y_label) in _AXES.items():
        figure = Figure(figsize=(6, 4.5), layout="constrained")
        axes = figure.subplots()
        for name, curves in models.items():
            axes.plot(*curves[kind], label=name)
        axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        if any(models):
            axes.legend()
        save_figure(figure, folder / f"{kind}.png")


def plot_speed_accuracy(models: dict[str, tuple[float, float]], folder: Path) -> None:
    """Write speed_accuracy.png from each model's (latency in ms, AP)."""
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, point in models.items():
        axes.plot(*point, "o", label=name)
    axes.set(xlabel="Latency (ms)", ylabel="AP", xlim=(0, None))
    axes.grid(alpha=0.3)
    if models:
        axes.legend()
    save_figure(figure, folder / "speed_accuracy.png")


def plot_confusion(matrix: np.ndarray, names: Sequence[str], title: str, path: Path) -> None:
    """Draw (c, c) counts, labelled classes in rows. A cell's shade is its share of the row."""
    side = 3 + 0.5 * len(names)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    shares = matrix / matrix.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(matrix).tolist():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(matrix[row, column]), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Detected as", ylabel="Labelled as", title=title)
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=120)
