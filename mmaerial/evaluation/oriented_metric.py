"""Scores for oriented detections."""

import logging
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from mmengine.logging import print_log

from mmaerial.evaluation.confusion import confusion_matrix
from mmaerial.evaluation.curves import Curve
from mmaerial.evaluation.localization import compute_angle_errors, compute_coco_aps
from mmaerial.evaluation.matching import Scene
from mmaerial.evaluation.plots import plot_confusion
from mmaerial.evaluation.scene_metric import SceneMetric
from mmaerial.evaluation.submission import write_submission
from mmaerial.io.files import write_file
from mmaerial.io.tables import csv_table, markdown_table, write_tables
from mmaerial.registry import METRICS


@METRICS.register_module()
class OrientedMetric(SceneMetric):
    """Average precision by rotated IoU, with a table of the classes and a confusion matrix.

    Args:
        submission: Write DOTA's Task 1 files into `out_dir`. A set without labels always does.
        size_thresholds: The square roots of the areas, in pixels, that separate small, medium and
            large objects.
        kwargs: Those of `SceneMetric`.
    """

    default_prefix = "oriented"

    def __init__(
        self,
        submission: bool = False,
        size_thresholds: tuple[float, float] = (32, 96),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.submission, self.size_thresholds = submission, size_thresholds

    def compute_metrics(self, results: list[Scene]) -> dict[str, float]:
        """
        Returns:
            In percent: `AP50`, `AP75` and, if `min_iou` is not 0.5, `AP` at that IoU: areas under
            the curve, averaged over classes, with `AP50_CLASS` and so on if there are several.
            `precision`, `recall` and `F1` of the detections that score `threshold` or more, which
            is where F1 is best; `max_recall` of all detections. These pool the classes, and use
            `min_iou`. Then `compute_coco_aps`, and the mean `angle_error` in degrees from
            `threshold` up. For a set without labels, only the number of `detections`.
        """
        if self.out_dir is not None:
            labelled = any(len(scene.gt_labels) for scene in results)
            if self.submission or not labelled:
                archive = write_submission(results, self.classes, self.out_dir)
                print_log(f"The detections are in {archive}, in DOTA's format", "current")
            if not labelled:
                print_log("The set has no labelled objects, so nothing is scored", "current")
                return {"detections": sum(len(scene.scores) for scene in results)}
        self._warn_of_unknown_classes(results)

        ious = {"AP50": 0.5, "AP75": 0.75, "AP": self.class_ious()}
        if self.min_iou == 0.5:
            del ious["AP"]
        verdicts = {key: [scene.match(iou)[0] for scene in results] for key, iou in ious.items()}
        curves = {key: self.class_curves(results, judged) for key, judged in verdicts.items()}
        main = "AP" if "AP" in ious else "AP50"
        pooled = Curve(results, verdicts[main])
        threshold = pooled.best_threshold()

        by_class = {
            name: {key: 100 * curves[key][name].area() for key in ious} | _rates(curve, threshold)
            for name, curve in curves[main].items()
        }
        overall = {key: fmean(row[key] for row in by_class.values()) for key in ious}
        overall |= _rates(pooled, threshold)
        rows = [{"class": n, "objects": c.num_gts} | by_class[n] for n, c in curves[main].items()]
        metrics = (
            overall | {"threshold": threshold} | compute_coco_aps(results, self.size_thresholds)
        )
        errors = np.concatenate([compute_angle_errors(scene, threshold) for scene in results])
        if len(errors) and not self.horizontal:
            metrics["angle_error"] = float(errors.mean())
        if len(rows) > 1:
            rows.append({"class": "all", "objects": pooled.num_gts} | overall)
            metrics |= {f"{key}_{name}": by_class[name][key] for key in ious for name in by_class}
            print_log(f"At scores from {threshold:.3f}:\n{markdown_table(rows)}", "current")
        if self.out_dir is not None:
            write_tables(self.out_dir / "classes", [row | {"threshold": threshold} for row in rows])
            self.save_curves(results, pooled)
            self._save_confusion(results, threshold, self.out_dir)
        return metrics

    def _warn_of_unknown_classes(self, scenes: list[Scene]) -> None:
        if any((scene.labels >= len(self.classes)).any() for scene in scenes):
            print_log(
                f"The model has more classes than the data's {self.classes}; "
                "to score them as one, set merge_classes=True on the metric",
                "current",
                logging.WARNING,
            )

    def _save_confusion(self, scenes: list[Scene], threshold: float, folder: Path) -> None:
        matrix = confusion_matrix(scenes, len(self.classes), threshold, self.class_ious())
        names = [*self.classes, "background"]
        rows = [
            {"labelled \\ detected": name, **dict(zip(names, counts, strict=True))}
            for name, counts in zip(names, matrix.tolist(), strict=True)
        ]
        write_file(folder / "confusion_matrix.csv", csv_table(rows))
        title = f"Scores from {threshold:.3f}"
        plot_confusion(matrix, names, title, folder / "confusion_matrix.png")


def _rates(curve: Curve, threshold: float) -> dict[str, float]:
    return curve.rates_at(threshold) | {"max_recall": 100 * curve.recall_within(np.inf)}
