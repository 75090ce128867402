"""Match square priors to objects by place and length, whatever their shape."""

import torch
from mmdet.models.task_modules import BboxOverlaps2D
from mmdet.structures.bbox import get_box_tensor
from torch import Tensor

from mmaerial.registry import TASK_UTILS

_SIDE = 0.85  # of the longer side: about the geometric mean of a typical person's two


@TASK_UTILS.register_module()
class SquareOverlaps(BboxOverlaps2D):
    """An assigner's `iou_calculator` that takes each labelled box for a square about its centre.

    By plain IoU, a thin person fits many priors equally badly, and gets one of them by chance.
    """

    def __call__(
        self, gt_bboxes: Tensor, priors: Tensor, mode: str = "iou", is_aligned: bool = False
    ) -> Tensor:
        """The (k, n) overlaps of (k, 4) and (n, 4) boxes. Mode "iof" is left as it is."""
        if mode == "iou":
            low, high = get_box_tensor(gt_bboxes).chunk(2, 1)
            centres, half = (low + high) / 2, (high - low).amax(1, keepdim=True) * _SIDE / 2
            gt_bboxes = torch.cat([centres - half, centres + half], 1)
        return super().__call__(gt_bboxes, priors, mode, is_aligned)
