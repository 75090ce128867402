"""Greedy non-maximum suppression, on the sparse graph of overlaps or on their dense matrix."""

import torch
from mmcv.ops import batched_nms
from torch import Tensor
from torchvision.ops import nms

from mmaerial.ops.dispatch import use_batched_ops
from mmaerial.ops.iou import batched_iou, candidate_pairs, fits_batched_iou, paired_iou
from mmaerial.ops.tracing import State, cleared, is_exporting, repeat_while

# Up to this many pairs, scoring them all at once is cheaper than scoring them as needed.
_FEW_PAIRS = 600
_NUM_EXACT_IOUS = 64
_ITERATIONS_PER_CHECK = 8
_BEYOND_A_TILE = 2.0**14


def rotated_nms(
    boxes: Tensor, scores: Tensor, iou_threshold: float, labels: Tensor | None = None
) -> Tensor:
    """Indices of the surviving (n, 5) boxes, best first. Different labels never compete."""
    order = scores.argsort(descending=True, stable=True)
    boxes = boxes[order].float()
    if use_batched_ops(boxes) and fits_batched_iou(len(boxes) ** 2, is_shared=False):
        is_valid = torch.ones_like(order[None], dtype=torch.bool)
        groups = None if labels is None else labels[order][None]
        return order[batched_rotated_nms(boxes[None], is_valid, iou_threshold, groups)[0]]
    better, worse = candidate_pairs(boxes, boxes, iou_threshold)
    rivals = better < worse
    if labels is not None:
        rivals = rivals & (labels[order][better] == labels[order][worse])
    return order[_in_rounds(boxes, better[rivals], worse[rivals], iou_threshold)]


def batched_rotated_nms(
    boxes: Tensor, is_valid: Tensor, iou_threshold: float, labels: Tensor | None = None
) -> Tensor:
    """The (n, k) mask of surviving boxes, from (n, k, 5) boxes that are sorted best first.

    It iterates to the fixed point at which a box survives exactly if no better survivor overlaps
    it, which is the greedy result (Cluster-NMS). mmcv's `nms_rotated` would finish on the host.
    """
    suppresses = (batched_iou(boxes, boxes, _NUM_EXACT_IOUS) > iou_threshold).triu(1)
    if labels is not None:
        suppresses &= labels[:, :, None] == labels[:, None]
    keep = is_valid
    while True:
        for _ in range(_ITERATIONS_PER_CHECK):
            previous, keep = keep, is_valid > (suppresses & keep[..., None]).any(1)
        if torch.equal(previous, keep):
            return keep


def upright_nms(boxes: Tensor, scores: Tensor, labels: Tensor, cfg: dict) -> Tensor:
    """The same for (n, 4) boxes of positive coordinates, by the config of mmcv's NMS."""
    if is_exporting():
        return nms(boxes + labels[:, None] * _BEYOND_A_TILE, scores, cfg["iou_threshold"])
    return batched_nms(boxes, scores, labels, cfg)[1] if len(boxes) else labels


def _in_rounds(boxes: Tensor, better: Tensor, worse: Tensor, iou_threshold: float) -> Tensor:
    """Which of the sorted boxes survive, given the pairs that may overlap."""

    def overlap(first: Tensor, second: Tensor) -> Tensor:
        return (paired_iou(boxes[first], boxes[second]) > iou_threshold).nonzero()[:, 0]

    def settle(alive: Tensor, better: Tensor, worse: Tensor, scored: bool = True) -> State:
        # A box with no better rival left survives, so its pairs can be settled now.
        settled = cleared(torch.ones_like(alive), worse)[better]
        losers = worse[settled]
        if not scored:
            losers = losers[overlap(better[settled], losers)]
        alive = cleared(alive, losers)
        still_open = (~settled & alive[better] & alive[worse]).nonzero()[:, 0]
        return alive, better[still_open], worse[still_open]

    alive = torch.ones_like(boxes[:, 0], dtype=torch.bool)
    while not is_exporting() and len(better) > _FEW_PAIRS:
        alive, better, worse = settle(alive, better, worse, scored=False)
    real = overlap(better, worse)
    return repeat_while(lambda *s: s[1].shape[0] > 0, settle, alive, better[real], worse[real])[0]
