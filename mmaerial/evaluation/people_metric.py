"""The RFCCD paper's table."""

from collections.abc import Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmaerial.evaluation.curves import Curve
from mmaerial.evaluation.matching import Scene
from mmaerial.evaluation.scene_metric import SceneMetric
from mmaerial.io.tables import markdown_table
from mmaerial.registry import METRICS


def count_table(num_gts: int, hits: int, false_alarms: int) -> dict[str, float]:
    """The paper's columns: GT, TP, FP, FN, and in percent precision, recall, F1, F2, F5, F10."""
    misses = num_gts - hits
    row: dict[str, float] = {"GT": num_gts, "TP": hits, "FP": false_alarms, "FN": misses}
    row["precision"] = 100 * hits / max(hits + false_alarms, 1)
    row["recall"] = 100 * hits / max(num_gts, 1)
    for beta in (1, 2, 5, 10):
        weighted = (1 + beta**2) * hits
        row[f"F{beta}"] = 100 * weighted / max(weighted + beta**2 * misses + false_alarms, 1)
    return row


@METRICS.register_module()
class PeopleMetric(SceneMetric):
    """Counts of the detections that score at least `score`; AP over all of them.

    A detection is a hit when it overlaps a person by an IoU of `min_iou` and no better one has
    claimed that person. The bar is low because a searcher needs the place, not the outline.
    """

    default_prefix = "people"

    def __init__(self, score: float = 0.5, min_iou: float = 0.25, **kwargs: Any) -> None:
        kwargs["horizontal"] = True
        super().__init__(min_iou, **kwargs)
        self.score = score

    def compute_metrics(self, results: list[Scene]) -> dict[str, float]:
        """`AP`, the columns of `count_table`, `FP_per_photo` and `threshold`."""
        curve = Curve(results, [self.judge(scene)[0] for scene in results])
        row = count_table(curve.num_gts, *curve.counts_at(self.score))
        row |= {"AP": 100 * curve.area(), "FP_per_photo": row["FP"] / len(results)}
        row["threshold"] = self.score
        rule = f"score >= {self.score}, one-to-one at IoU >= {self.min_iou}"
        print_log(f"{len(results)} photos; {rule}\n{markdown_table([row])}", "current")
        self.save_curves(results, curve)
        return {"AP": row["AP"]} | row  # `save_best="auto"` goes by the first.


@METRICS.register_module()
class PatchMetric(BaseMetric):
    """The same columns for a patch classifier, and its accuracy."""

    default_prefix = "patches"

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results += [(sample["score"] >= 0.5, sample["label"] == 1) for sample in data_samples]

    def compute_metrics(self, results: list[tuple[bool, bool]]) -> dict[str, float]:
        hits, false_alarms = results.count((True, True)), results.count((True, False))
        row = count_table(sum(positive for _, positive in results), hits, false_alarms)
        return row | {"accuracy": 100 * (1 - (row["FP"] + row["FN"]) / len(results))}
