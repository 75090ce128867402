"""Test-time augmentation for any detector: the eight flips and right-angle rotations."""

import copy
import math
from collections.abc import Callable
from itertools import product

import torch
from mmdet.structures import SampleList
from mmdet.structures.bbox import get_box_tensor
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import rbox2hbox
from torch import Tensor

from mmaerial.ops import as_rotated, overlapping_pairs, rotated_nms, scale_boxes

_CLUSTER_IOU_THR = 0.3
# Whether a view is flipped horizontally, flipped vertically, and then transposed.
_VIEWS = list(product((False, True), repeat=3))


def predict_with_tta(
    predict: Callable[..., SampleList], inputs: Tensor, samples: SampleList, rescale: bool = True
) -> SampleList:
    """A detector's `predict` on each view of (n, c, h, w) `inputs`, with the results fused."""
    height, width = inputs.shape[2:]
    views: list[list[InstanceData]] = [[] for _ in samples]
    for flip_x, flip_y, transpose in _VIEWS:
        view = inputs.flip([3] * flip_x + [2] * flip_y)
        view = view.transpose(2, 3) if transpose else view
        # Padding moves with the image, so it counts as part of each view.
        keys = "img_shape", "ori_shape", "pad_shape", "batch_input_shape"
        metainfo = dict.fromkeys(keys, tuple(view.shape[2:])) | {"scale_factor": (1.0, 1.0)}
        view_samples = [copy.copy(sample) for sample in samples]
        for sample in view_samples:
            sample.set_metainfo(metainfo)
        for image_views, sample in zip(
            views, predict(view.contiguous(), view_samples), strict=True
        ):
            instances = sample.pred_instances
            is_horizontal = get_box_tensor(instances.bboxes).shape[1] == 4
            x, y, w, h, angle = as_rotated(instances.bboxes).float().unbind(1)
            x, y, angle = (y, x, math.pi / 2 - angle) if transpose else (x, y, angle)
            x, angle = (width - 1 - x, -angle) if flip_x else (x, angle)
            y, angle = (height - 1 - y, -angle) if flip_y else (y, angle)
            bboxes = torch.stack([x, y, w, h, angle], 1)
            image_views.append(
                InstanceData(
                    bboxes=bboxes, scores=instances.scores.float(), labels=instances.labels
                )
            )
    for sample, image_views in zip(samples, views, strict=True):
        fused = fuse_views(image_views)
        if rescale and "scale_factor" in sample:
            fused.bboxes = scale_boxes(fused.bboxes, [1 / factor for factor in sample.scale_factor])
        if is_horizontal:
            fused.bboxes = rbox2hbox(fused.bboxes)
        sample.pred_instances = fused
    return samples


def fuse_views(views: list[InstanceData]) -> InstanceData:
    """Weighted box fusion of the (k, 5) `bboxes`, `scores` and `labels` of each view.

    NMS selects one representative for each cluster, which takes at most one box of each view. Its
    box is their mean by score. Its score is the mean over all views, with 0 for a view without one.
    """
    joined = InstanceData.cat(views)
    kept = joined[rotated_nms(joined.bboxes, joined.scores, _CLUSTER_IOU_THR, joined.labels)]
    offsets, weights = torch.zeros_like(kept.bboxes), torch.zeros_like(kept.scores)
    for view in views:
        member, cluster, iou = overlapping_pairs(view.bboxes, kept.bboxes, _CLUSTER_IOU_THR)
        iou = iou * (view.labels[member] == kept.labels[cluster])
        is_best = iou > 0
        for owners, count in ((member, len(view)), (cluster, len(kept))):
            best = iou.new_zeros(count).scatter_reduce(0, owners, iou * is_best, "amax")
            is_best &= iou == best[owners]
        member, cluster = member[is_best], cluster[is_best]
        scores = view.scores[member]
        offset = _subtract_boxes(view.bboxes[member], kept.bboxes[cluster])
        offsets.index_add_(0, cluster, offset * scores[:, None])
        weights.index_add_(0, cluster, scores)
    kept.bboxes = kept.bboxes + offsets / weights[:, None].clamp(min=1e-12)
    kept.scores = weights / len(views)
    return kept[kept.scores.argsort(descending=True, stable=True)]


def _subtract_boxes(boxes: Tensor, references: Tensor) -> Tensor:
    """`boxes - references`, with each box written at the angle nearest to its reference's."""
    quarter_turns = ((boxes[:, 4:] - references[:, 4:]) / (math.pi / 2)).round()
    sides = torch.where(quarter_turns % 2 == 1, boxes[:, 2:4].flip(1), boxes[:, 2:4])
    angles = boxes[:, 4:] - quarter_turns * (math.pi / 2)
    return torch.cat([boxes[:, :2], sides, angles], 1) - references
