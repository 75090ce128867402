"""Precision and recall at every score threshold."""

import numpy as np

from mmaerial.evaluation.matching import FALSE_ALARM, HIT, IGNORED, Scene


class Curve:
    """Hits and false alarms at each distinct score, from the highest down.

    Args:
        verdicts: For each scene, what `Scene.match` gave.
        label: Only this class. None pools all.

    Attributes:
        thresholds, hits, false_alarms, precision, recall: (t,) each; the rates run from 0 to 1.
        num_gts: The number of labelled objects.
    """

    def __init__(
        self, scenes: list[Scene], verdicts: list[np.ndarray], label: int | None = None
    ) -> None:
        verdict = np.concatenate(verdicts)
        scores = np.concatenate([scene.scores for scene in scenes])
        labels = np.concatenate([scene.labels for scene in scenes])
        gt_labels = np.concatenate([scene.gt_labels for scene in scenes])
        counted = (verdict != IGNORED) & (label is None or labels == label)
        order = np.argsort(-scores[counted], kind="stable")
        scores, verdict = scores[counted][order], verdict[counted][order]
        # No threshold separates equal scores, so their order must not matter.
        last = np.diff(scores, append=-np.inf) != 0
        self.thresholds = scores[last]
        self.hits = np.cumsum(verdict == HIT)[last]
        self.false_alarms = np.cumsum(verdict == FALSE_ALARM)[last]
        self.num_gts = len(gt_labels) if label is None else int((gt_labels == label).sum())
        self.recall = self.hits / max(self.num_gts, 1)
        self.precision = self.hits / (self.hits + self.false_alarms)

    def area(self) -> float:
        """Under the curve of the best precision at or beyond each recall."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(np.diff(self.recall, prepend=0) @ envelope)

    def eleven_points(self) -> float:
        """VOC 2007's AP: the mean of the best precision beyond recalls 0, 0.1 and so on to 1."""
        levels = np.arange(11) / 10
        return float(np.mean([self.precision[self.recall >= r].max(initial=0) for r in levels]))

    def counts_at(self, threshold: float) -> tuple[int, int]:
        """Hits and false alarms."""
        above = self.thresholds >= threshold
        return int(self.hits[above].max(initial=0)), int(self.false_alarms[above].max(initial=0))

    def recall_within(self, false_alarms: float) -> float:
        """The best recall with no more than this many false alarms in all."""
        return float(self.recall[self.false_alarms <= false_alarms].max(initial=0))

    def rates_at(self, threshold: float) -> dict[str, float]:
        """`precision`, `recall` and `F1` in percent, of the detections that score this or more."""
        hits, false_alarms = self.counts_at(threshold)
        return {
            "precision": 100 * hits / max(hits + false_alarms, 1),
            "recall": 100 * hits / max(self.num_gts, 1),
            "F1": 200 * hits / max(hits + false_alarms + self.num_gts, 1),
        }

    def best_threshold(self) -> float:
        """The one with the highest F1; 0 where nothing was detected."""
        f1 = self.hits / (self.hits + self.false_alarms + self.num_gts)
        return float(self.thresholds[f1.argmax()]) if len(f1) else 0.0
