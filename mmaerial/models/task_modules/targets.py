"""What the MORPN and the ODN should predict for their priors: the paper trains both alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmdet.models.task_modules import AssignResult, PseudoSampler, RandomSampler
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import RotatedBoxes
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mmaerial.models.task_modules.assigner import IGNORED, NEGATIVE, OrientedAssigner
from mmaerial.ops import as_rotated
from mmaerial.ops.dispatch import use_batched_ops
from mmaerial.ops.iou import fits_batched_iou

# Upright bounds that are at least this oblong lie along their object.
_ALIGNED_RATIO = 1.7


class Targets(NamedTuple):
    """The s samples of a batch. Only the first p can be positive, and have box targets."""

    indices: Tensor  # (s,) into the priors of all images, concatenated
    is_positive: Tensor  # (s,)
    label_weights: Tensor  # (s,), 0 for padding
    labels: Tensor  # (p,), meaningful where positive
    bbox_targets: Tensor  # (p, 5)
    bbox_weights: Tensor  # (p, 5), 0 unless positive


class _Samples(NamedTuple):
    indices: Tensor  # (s,)
    gt_inds: Tensor  # (s,) NEGATIVE, IGNORED, or 1 + the index into all images' labelled boxes
    priors: Tensor  # (p, 5)


def get_targets(
    batch_priors: Sequence[Tensor],
    batch_gt_instances: Sequence[InstanceData],
    batch_ignored: Sequence[InstanceData | None],
    batch_img_metas: Sequence[dict],
    assigner: Any,
    sampler: Any,
    coder: Any,
    allowed_border: float = -1,
    pos_weight: float = -1,
) -> Targets:
    """Assign, sample and encode. Each image's priors are (n, 5), or (places, k, 5) for anchors.

    Where an image's metainfo has `upright_labels`, its boxes are only the upright bounds of the
    objects. Those that are nearly square then teach where an object is, but not its outline.
    `SamplingSettings` describes `allowed_border` and `pos_weight`.
    """
    gt_bboxes = [as_rotated(gt.bboxes) for gt in batch_gt_instances]
    ignored = [
        boxes[:0] if regions is None else as_rotated(regions.bboxes)
        for boxes, regions in zip(gt_bboxes, batch_ignored, strict=True)
    ]
    if allowed_border >= 0:
        batch_priors = [
            _zero_outside_priors(priors, meta["img_shape"], allowed_border)
            for priors, meta in zip(batch_priors, batch_img_metas, strict=True)
        ]
    is_batched = _can_batch(batch_priors, gt_bboxes, ignored, assigner, sampler)
    select_samples = _select_batched if is_batched else _select_sparse
    samples = select_samples(batch_priors, gt_bboxes, ignored, assigner, sampler)

    # Row 0 of each table is a placeholder for the samples that are not positive.
    matched = samples.gt_inds[: len(samples.priors)].clamp(min=0)
    all_gt = functional.pad(torch.cat(gt_bboxes), (0, 0, 1, 0), value=1)[matched]
    labels = functional.pad(torch.cat([gt.labels for gt in batch_gt_instances]), (1, 0))[matched]
    is_positive = samples.gt_inds > 0
    has_target = is_positive[: len(matched), None]
    deltas = coder.encode(*(RotatedBoxes(boxes, clone=False) for boxes in (samples.priors, all_gt)))
    bbox_weights = has_target.expand(-1, 5).float()
    if any(meta.get("upright_labels") for meta in batch_img_metas):
        is_vague = list(map(_has_unknown_outline, gt_bboxes, batch_img_metas, strict=True))
        bbox_weights[:, 2:] *= ~functional.pad(torch.cat(is_vague), (1, 0))[matched, None]
    label_weights = (samples.gt_inds != IGNORED).float()
    if pos_weight > 0:
        label_weights = torch.where(is_positive, pos_weight, label_weights)
    bbox_targets = torch.where(has_target, deltas, 0)
    return Targets(samples.indices, is_positive, label_weights, labels, bbox_targets, bbox_weights)


def _zero_outside_priors(priors: Tensor, img_shape: tuple[int, int], border: float) -> Tensor:
    """Priors without area are ignored."""
    is_inside = RotatedBoxes(priors, clone=False).is_inside(img_shape[:2], True, border)
    return torch.cat([priors[..., :2], priors[..., 2:] * is_inside[..., None]], -1)


def _has_unknown_outline(gt_bboxes: Tensor, img_meta: dict) -> Tensor:
    short, long = gt_bboxes[:, 2:4].aminmax(dim=1)
    return (long < _ALIGNED_RATIO * short) & bool(img_meta.get("upright_labels"))


def _is_shared(priors: Sequence[Tensor]) -> bool:
    return all(image_priors is priors[0] for image_priors in priors)


def _can_batch(
    priors: Sequence[Tensor],
    gt_bboxes: list[Tensor],
    ignored: list[Tensor],
    assigner: Any,
    sampler: Any,
) -> bool:
    is_random = type(sampler) is RandomSampler and sampler.neg_pos_ub < 0
    num_rows = len(priors) * (max(map(len, gt_bboxes)) + max(map(len, ignored)))
    num_priors = max(image_priors.numel() // 5 for image_priors in priors)
    return (
        use_batched_ops(priors[0])
        and num_priors > 0
        and type(assigner) is OrientedAssigner
        and (is_random or isinstance(sampler, PseudoSampler))
        and fits_batched_iou(num_rows * num_priors, _is_shared(priors))
    )


def _select_batched(
    batch_priors: Sequence[Tensor],
    gt_bboxes: list[Tensor],
    ignored: list[Tensor],
    assigner: OrientedAssigner,
    sampler: Any,
) -> _Samples:
    """Equally many samples from each image. Those that it cannot fill are IGNORED."""
    flattened = [priors.view(-1, 5) for priors in batch_priors]
    priors = flattened[0][None] if _is_shared(batch_priors) else pad_sequence(flattened, True)
    has_objects = any(map(len, gt_bboxes))
    padded_gt = (
        pad_sequence(gt_bboxes, True) if has_objects else priors.new_zeros(len(gt_bboxes), 1, 5)
    )
    gt_inds = assigner.assign_batch(priors, padded_gt, pad_sequence(ignored, True))
    gt_inds = torch.where(priors[..., 2] > 0, gt_inds, IGNORED)
    priors = priors.expand(len(gt_inds), -1, -1)
    if isinstance(sampler, PseudoSampler):
        indices = torch.arange(gt_inds.shape[1], device=gt_inds.device)
    else:
        indices, gt_inds = _sample_batched(sampler, gt_inds)
        priors = priors.gather(1, indices[..., None].expand(-1, -1, 5))
    counts = torch.tensor([list(map(len, flattened)), list(map(len, gt_bboxes))])
    offsets = (counts.cumsum(1) - counts).to(gt_inds.device, non_blocking=True)
    prior_offsets, gt_offsets = offsets[..., None]
    # The index of a padded prior would lie in the next image, or beyond the last.
    indices = (indices + prior_offsets).clamp(max=sum(map(len, flattened)) - 1)
    gt_inds = torch.where(gt_inds > 0, gt_inds + gt_offsets, gt_inds)
    return _Samples(indices.flatten(), gt_inds.flatten(), priors.flatten(0, 1))


def _sample_batched(sampler: RandomSampler, gt_inds: Tensor) -> tuple[Tensor, Tensor]:
    """`RandomSampler` for (n, m) `gt_inds`: (n, num) indices, and their `gt_inds`."""
    num_samples = min(sampler.num, gt_inds.shape[1])
    max_positives = min(int(sampler.num * sampler.pos_fraction), num_samples)
    keys = torch.rand(gt_inds.shape, device=gt_inds.device)
    positive_keys, positives = torch.where(gt_inds > 0, keys + 1, -1).topk(max_positives)
    priority = torch.where(gt_inds == NEGATIVE, keys, -1)
    priority, indices = priority.scatter_reduce(1, positives, positive_keys, "amax").topk(
        num_samples
    )
    return indices, torch.where(priority >= 0, gt_inds.gather(1, indices), IGNORED)


def _select_sparse(
    batch_priors: Sequence[Tensor],
    gt_bboxes: list[Tensor],
    ignored: list[Tensor],
    assigner: Any,
    sampler: Any,
) -> _Samples:
    """The positive samples, then the negative ones."""
    assign = _assign_side_by_side if isinstance(assigner, OrientedAssigner) else _assign_each
    gt_inds = assign(assigner, batch_priors, gt_bboxes, ignored)
    priors = torch.cat(list(batch_priors)).view(-1, 5)
    gt_inds[priors[:, 2] == 0] = IGNORED
    if isinstance(sampler, PseudoSampler):
        pos_inds, neg_inds = (gt_inds > 0).nonzero()[:, 0], (gt_inds == 0).nonzero()[:, 0]
    else:
        counts = [image.numel() // 5 for image in batch_priors]
        pos_inds, neg_inds = _sample(sampler, gt_inds, priors, counts, torch.cat(gt_bboxes))
    indices = torch.cat([pos_inds, neg_inds])
    return _Samples(indices, gt_inds[indices], priors[pos_inds])


def _assign(assigner: Any, priors: Tensor, gt_bboxes: Tensor, ignored: Tensor) -> Tensor:
    candidates = InstanceData(
        priors=RotatedBoxes(priors.reshape(-1, 5), clone=False),
        metainfo={"priors_per_place": priors.shape[1]} if priors.ndim == 3 else None,
    )
    regions = InstanceData(bboxes=RotatedBoxes(ignored))
    return assigner.assign(candidates, _unlabelled(gt_bboxes), regions).gt_inds


def _assign_each(
    assigner: Any, priors: Sequence[Tensor], gt_bboxes: list[Tensor], ignored: list[Tensor]
) -> Tensor:
    results, before = [], 0
    for image in zip(priors, gt_bboxes, ignored, strict=True):
        gt_inds = _assign(assigner, *image)
        results.append(torch.where(gt_inds > 0, gt_inds + before, gt_inds))
        before += len(image[1])
    return torch.cat(results)


def _assign_side_by_side(
    assigner: Any, priors: Sequence[Tensor], gt_bboxes: list[Tensor], ignored: list[Tensor]
) -> Tensor:
    """One call for the batch, laid out as one wide image: the assigner pays for what touches."""
    kinds = [torch.cat(list(boxes)) for boxes in (priors, gt_bboxes, ignored)]
    reach = max((float(boxes[..., :4].abs().max()) for boxes in kinds if len(boxes)), default=0)
    for joined, images in zip(kinds, (priors, gt_bboxes, ignored), strict=True):
        for index, boxes in enumerate(joined.split([len(image) for image in images])):
            boxes[..., 0] += index * round(4 * reach + 1)
    return _assign(assigner, *kinds)


def _sample(
    sampler: Any, gt_inds: Tensor, priors: Tensor, counts: list[int], gt_bboxes: Tensor
) -> tuple[Tensor, Tensor]:
    pos_inds, neg_inds, start = [], [], 0
    gt_instances = _unlabelled(gt_bboxes)
    for assigned, boxes in zip(gt_inds.split(counts), priors.split(counts), strict=True):
        result = AssignResult(len(gt_bboxes), assigned, None, torch.zeros_like(assigned))
        candidates = InstanceData(priors=RotatedBoxes(boxes, clone=False))
        sampled = sampler.sample(result, candidates, gt_instances)
        pos_inds.append(sampled.pos_inds + start)
        neg_inds.append(sampled.neg_inds + start)
        start += len(boxes)
    return torch.cat(pos_inds), torch.cat(neg_inds)


def _unlabelled(boxes: Tensor) -> InstanceData:
    return InstanceData(bboxes=RotatedBoxes(boxes), labels=boxes.new_zeros(len(boxes)).long())
