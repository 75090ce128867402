"""Pictures of hits, false alarms and misses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.structures import DetDataSample
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmaerial.evaluation.matching import FALSE_ALARM, HIT
from mmaerial.evaluation.scene_metric import SceneMetric
from mmaerial.io.drawing import draw_polygons, write_image
from mmaerial.io.images import read_image
from mmaerial.registry import HOOKS
from mmaerial.structures.boxes import box_corners

RED, BLUE, YELLOW = (0, 0, 255), (255, 96, 0), (0, 255, 255)


@HOOKS.register_module()
class VerdictPictureHook(Hook):
    """Draws each test image as the MORPN paper does: hits red, false alarms blue, misses yellow."""

    def __init__(self, out_dir: str) -> None:
        self.out_dir = Path(out_dir)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any, outputs: Sequence[DetDataSample]
    ) -> None:
        metric = runner.test_evaluator.metrics[0]
        metric = metric if isinstance(metric, SceneMetric) else SceneMetric(prefix="verdicts")
        threshold = runner.cfg.get("inference", {}).get("score", 0.3)
        for sample in outputs:
            scene = metric.scene_of(sample.to_dict())
            verdicts, hit = metric.judge(scene)
            shown = scene.scores >= threshold
            missed = np.setdiff1d(np.arange(len(scene.gt_bboxes)), hit[shown])
            image = read_image(sample.img_path)
            draw_polygons(image, box_corners(scene.gt_bboxes[missed]), YELLOW)
            for verdict, colour in ((HIT, RED), (FALSE_ALARM, BLUE)):
                chosen = shown & (verdicts == verdict)
                captions = [f"{score:.2f}" for score in scene.scores[chosen]]
                draw_polygons(image, box_corners(scene.bboxes[chosen]), colour, captions)
            write_image(self.out_dir / f"{sample.img_id}_{Path(sample.img_path).stem}.jpg", image)
