"""Tables of results that say what their columns mean."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmaerial.evaluation.localization import SIZE_NAMES
from mmaerial.io.files import write_file
from mmaerial.io.tables import csv_table, markdown_table

Row = dict[str, Any]
_MEANINGS = {
    "AP50": "area under the precision-recall curve at IoU 0.5, averaged over classes, in percent",
    "AP75": "the same at IoU 0.75",
    "AP50:95": "the mean over IoU 0.5, 0.55 and so on to 0.95",
    **{f"AP50:95_{size}": f"AP50:95 of the {size} objects" for size in SIZE_NAMES},
    "angle_error": "the mean error of the true positives' angles, in degrees",
    "AP": "average precision by the metric's own rule for a hit, in percent",
    "threshold": "the score from which the row's precision, recall, F scores and counts are taken: "
    "OrientedMetric's is the one with the best F1 on these images, PeopleMetric's is set",
    "precision": "the share of the detections from `threshold` up that are hits, in percent",
    "recall": "the share of the labelled objects that those detections hit, in percent",
    "F1": "the harmonic mean of `precision` and `recall`",
    **{f"F{n}": f"as F1, with recall {n} times as important" for n in (2, 5, 10)},
    "max_recall": "the recall of all detections, whatever their score, in percent",
    "GT": "labelled objects",
    "TP": "hits",
    "FP": "false alarms",
    "FN": "missed objects",
    "FP_per_photo": "false alarms a photo",
    "accuracy": "the share of patches classified rightly, in percent",
    "detections": "the number of detections in a set without labels",
    "latency_ms": "the median time from a test image's file to its boxes",
    "memory_MB": "the most memory in use after an image; on a GPU, the peak of its tensors",
    "parameters_M": "millions of parameters",
    "runtime": "the backend and number format that were scored and timed",
    "training_min": "minutes of training, without validation",
    "steps": "training steps",
    "training_images_per_s": "training samples a second, with data loading",
    "inference_images_per_s": "decoded test images a second, in batches that fill the device",
    "folds": "the number of folds. Each score is its own mean over them ± the sample deviation",
    "mean": "the score that ranks the rows. It and the other scores are means over the runs",
    "sd": "the sample standard deviation of that score",
    "runs": "the runs that finished, of one for each fold and seed",
}


def write_report(stem: Path, rows: Sequence[Row], heading: str) -> None:
    """Write STEM.csv, and STEM.md with `heading` above the table and definitions below."""
    write_file(stem.with_suffix(".csv"), csv_table(rows))
    shown = with_deviations(rows)
    columns = dict.fromkeys(column for row in shown for column in row)
    notes = "".join(f"- `{name}`: {text}.\n" for name in columns if (text := _meaning(name)))
    write_file(stem.with_suffix(".md"), f"{heading}\n\n{markdown_table(shown)}\n{notes}")


def with_deviations(rows: Sequence[Row]) -> list[Row]:
    """The columns NAME and NAME_sd as one, for reading."""
    return [
        {
            name: f"{value:.2f} ± {row[f'{name}_sd']:.2f}" if f"{name}_sd" in row else value
            for name, value in row.items()
            if not (name.endswith("_sd") and name.removesuffix("_sd") in row)
        }
        for row in rows
    ]


def _meaning(column: str) -> str | None:
    column = column.rpartition("/")[2]
    score, _, name = column.partition("_")
    if name and score in ("AP", "AP50", "AP75"):
        return f"{score} of the class {name}"
    if column.startswith("recall@"):
        return f"the recall at {column.removeprefix('recall@')} false alarms an image, in percent"
    return _MEANINGS.get(column)
