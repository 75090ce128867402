"""MMRotate's rotated IoU loss, without its CUDA-only kernel."""

from mmdet.models.losses import weight_reduce_loss
from mmrotate.models.losses import RotatedIoULoss
from torch import Tensor

from mmaerial.ops.iou import compute_closed_form_iou
from mmaerial.registry import MODELS


@MODELS.register_module()
class ClosedFormRotatedIoULoss(RotatedIoULoss):
    """Takes `RotatedIoULoss`'s arguments and gives its values, on any device."""

    def forward(
        self,
        pred: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        avg_factor: float | None = None,
        reduction_override: str | None = None,
    ) -> Tensor:
        """From (n, 5) boxes, and (n,) or (n, 5) weights."""
        iou = compute_closed_form_iou(target, pred).clamp(min=self.eps)
        loss = {"linear": 1 - iou, "square": 1 - iou**2, "log": -iou.log()}[self.mode]
        if weight is not None and weight.ndim > 1:
            weight = weight.mean(-1)
        reduction = reduction_override or self.reduction
        return self.loss_weight * weight_reduce_loss(loss, weight, reduction, avg_factor)
