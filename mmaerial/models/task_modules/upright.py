"""Lets detectors of horizontal boxes train on data sets of rotated ones."""

from typing import Any

from mmdet.models import DetDataPreprocessor
from mmrotate.models.task_modules.coders import DeltaXYWHTRBBoxCoder
from torch import Tensor

from mmaerial.models.pixels import IMAGENET_MEAN, IMAGENET_STD, make_truth_upright
from mmaerial.registry import MODELS, TASK_UTILS


@MODELS.register_module()
class HorizontalBoxPreprocessor(DetDataPreprocessor):
    """Scales pixels for ImageNet weights and, in training only, replaces boxes by their bounds."""

    def __init__(self) -> None:
        super().__init__(mean=IMAGENET_MEAN, std=IMAGENET_STD, bgr_to_rgb=True, pad_size_divisor=32)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        if training:
            make_truth_upright(data["data_samples"])
        return super().forward(data, training)


@TASK_UTILS.register_module()
class UprightBoxCoder(DeltaXYWHTRBBoxCoder):
    """The five-value coder that never turns a box."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(angle_version="le90", edge_swap=True, proj_xy=True, **kwargs)

    def decode(self, bboxes: Any, pred_bboxes: Tensor, **kwargs: Any) -> Any:
        return super().decode(
            bboxes, pred_bboxes * pred_bboxes.new_tensor([1, 1, 1, 1, 0]), **kwargs
        )
