"""What the metrics of detectors share."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from mmaerial.errors import InputError
from mmaerial.evaluation.curves import Curve
from mmaerial.evaluation.matching import HIT, Scene
from mmaerial.evaluation.plots import plot_curves
from mmaerial.io.files import write_file

_USUAL_IOU = 0.5


class SceneMetric(BaseMetric):
    """Collects a `Scene` for each image.

    Args:
        min_iou: The overlap that makes a hit; or one for each class by name, 0.5 for the others.
        horizontal: Replace all boxes by their upright bounds first.
        merge_classes: Score all classes as one.
        out_dir: Where curves and tables are saved.
    """

    def __init__(
        self,
        min_iou: float | Mapping[str, float] = _USUAL_IOU,
        horizontal: bool = False,
        merge_classes: bool = False,
        out_dir: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        values = min_iou.values() if isinstance(min_iou, Mapping) else [min_iou]
        if not all(0 < value <= 1 for value in values):
            raise InputError(f"min_iou must lie above 0 and up to 1, not {min_iou}")
        self.min_iou, self.horizontal, self.merge_classes = min_iou, horizontal, merge_classes
        self.out_dir = None if out_dir is None else Path(out_dir)

    @property
    def classes(self) -> tuple[str, ...]:
        return ("object",) if self.merge_classes else tuple(self.dataset_meta["classes"])

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results += map(self.scene_of, data_samples)

    def scene_of(self, sample: dict[str, Any]) -> Scene:
        return Scene.from_sample(sample, self.horizontal, self.merge_classes)

    def class_ious(self) -> float | np.ndarray:
        """`min_iou` as `Scene.match` takes it."""
        if not isinstance(self.min_iou, Mapping):
            return self.min_iou
        for name in self.min_iou.keys() - set(self.classes):
            raise InputError(f"min_iou: {name!r} is not among the classes {self.classes}")
        return np.array([self.min_iou.get(name, _USUAL_IOU) for name in self.classes])

    def judge(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """`Scene.match` by this metric's rule."""
        return scene.match(self.class_ious())

    def class_curves(self, scenes: list[Scene], verdicts: list[np.ndarray]) -> dict[str, Curve]:
        """One for each class that has labelled objects, or for the first where none has."""
        curves = {name: Curve(scenes, verdicts, label) for label, name in enumerate(self.classes)}
        first = self.classes[0]
        return {name: c for name, c in curves.items() if c.num_gts} or {first: curves[first]}

    def save_curves(self, scenes: list[Scene], curve: Curve) -> None:
        """Write curves.json, precision_recall.png and recall_iou.png, if there is an `out_dir`."""
        if self.out_dir is None:
            return
        ious = np.arange(1, 20) / 20
        hits = [sum((scene.match(iou)[0] == HIT).sum() for scene in scenes) for iou in ious]
        curves = {
            "precision_recall": [curve.recall.tolist(), curve.precision.tolist()],
            "recall_iou": [ious.tolist(), (np.array(hits) / max(curve.num_gts, 1)).tolist()],
        }
        write_file(self.out_dir / "curves.json", json.dumps(curves))
        plot_curves({"": curves}, self.out_dir)
