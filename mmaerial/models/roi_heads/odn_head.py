"""The fully connected end of the object detection network."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import Any

from mmdet.models import BBoxHead
from mmdet.models.losses import accuracy
from torch import Tensor, nn
from torch.nn.modules.utils import _pair

from mmaerial.models.features import MOST_FEATURES, folded
from mmaerial.models.precision import cpu_autocast
from mmaerial.models.roi_heads.vgg_head import load_vgg_fcs
from mmaerial.registry import MODELS


@MODELS.register_module()
class ODNHead(BBoxHead):
    """fc6 and fc7, then a score layer and one rotated box for all classes.

    Other arguments, such as `num_classes`, `bbox_coder` and the losses, are `BBoxHead`'s.

    Args:
        in_channels, roi_feat_size: The shape of a region's features.
        fc_channels: The width of each hidden layer.
        dropout: The rate after each of them.
        pretrained: A timm VGG whose fc6 and fc7 start them, unless there is an `init_cfg`.
        cpu_bfloat16: Train them in bfloat16 on CPUs where that is faster.
    """

    def __init__(
        self,
        in_channels: int,
        roi_feat_size: int | tuple[int, int] = 7,
        fc_channels: Sequence[int] = (4096, 4096),
        dropout: float = 0.5,
        pretrained: str | None = None,
        cpu_bfloat16: bool = False,
        **kwargs: Any,
    ) -> None:
        widths = [in_channels * prod(_pair(roi_feat_size)), *fc_channels]
        linear = {"type": "mmdet.Linear"}
        fixed = {"reg_class_agnostic": True, "predict_box_type": "rbox"}
        fixed |= {"cls_predictor_cfg": linear, "reg_predictor_cfg": linear}  # type: ignore[dict-item]
        super().__init__(in_channels=widths[-1], roi_feat_size=1, **kwargs | fixed)
        self.pretrained = None if kwargs.get("init_cfg") else pretrained
        self.fcs = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.num_features = min(widths[-1], MOST_FEATURES)
        self.dropout = nn.Dropout(dropout)
        self.cpu_bfloat16 = cpu_bfloat16

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            load_vgg_fcs(self.fcs, self.pretrained)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """From (r, c, h, w) to logits (r, num_classes + 1), background last, and deltas (r, 5)."""
        return self.judge(x)[:2]

    def loss(
        self,
        cls_score: Tensor,
        bbox_pred: Tensor,
        rois: Tensor,
        labels: Tensor,
        label_weights: Tensor,
        bbox_targets: Tensor,
        bbox_weights: Tensor,
        reduction_override: str | None = None,
    ) -> dict[str, Tensor]:
        """`BBoxHead.loss` with weights in place of masks, so without host synchronisation."""
        class_targets, box_targets = (labels, label_weights), (bbox_targets, bbox_weights)
        if self.reg_decoded_bbox or self.custom_activation:
            return super().loss(
                cls_score, bbox_pred, rois, *class_targets, *box_targets, reduction_override
            )
        options = {
            "avg_factor": (label_weights > 0).sum().clamp(1),
            "reduction_override": reduction_override,
        }
        return {
            "loss_cls": self.loss_cls(cls_score, *class_targets, **options),
            "acc": accuracy(cls_score, labels),
            "loss_bbox": self.loss_bbox(
                bbox_pred * bbox_weights, bbox_targets * bbox_weights, **options
            ),
        }

    def judge(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`forward`'s results, and (r, num_features) of the last hidden layer."""
        hidden = x.flatten(1)
        with cpu_autocast(x, self.training and self.cpu_bfloat16):
            for fc in self.fcs:
                hidden = self.dropout(fc(hidden).relu())
        hidden = hidden.to(x.dtype)
        return self.fc_cls(hidden), self.fc_reg(hidden), folded(hidden)
