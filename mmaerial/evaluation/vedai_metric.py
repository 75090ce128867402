"""VEDAI's own protocol."""

import numpy as np

from mmaerial.evaluation.matching import Scene
from mmaerial.evaluation.scene_metric import SceneMetric
from mmaerial.registry import METRICS


@METRICS.register_module()
class VEDAIMetric(SceneMetric):
    """A detection is right when its centre lies in the object's ellipse. Repeats do not count."""

    default_prefix = "vedai"

    def judge(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        return scene.match_centres()

    def compute_metrics(self, results: list[Scene]) -> dict[str, float]:
        """11-point `AP` and `recall@N` at N false alarms an image: class means, in percent.

        Several classes also get an `AP_CLASS` each.
        """
        curves = self.class_curves(results, [self.judge(scene)[0] for scene in results])
        metrics = {"AP": [curve.eleven_points() for curve in curves.values()]}
        for rate in (0.001, 0.01, 0.1, 1):
            metrics[f"recall@{rate}"] = [
                curve.recall_within(rate * len(results)) for curve in curves.values()
            ]
        if len(curves) > 1:
            metrics |= {f"AP_{name}": [ap] for name, ap in zip(curves, metrics["AP"], strict=True)}
        return {name: 100 * float(np.mean(values)) for name, values in metrics.items()}
