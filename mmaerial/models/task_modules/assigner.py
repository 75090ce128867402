"""The paper's labelling of anchors and proposals by IoU and angle."""

import math

import torch
from mmdet.models.task_modules import AssignResult, BaseAssigner
from mmengine.structures import InstanceData
from torch import Tensor

from mmaerial.ops import as_rotated, overlapping_pairs
from mmaerial.ops.iou import batched_iou
from mmaerial.ops.neighbours import touching_circles
from mmaerial.registry import TASK_UTILS

_TIE = 1e-5
_NUM_EXACT_IOUS = 512
NEGATIVE, IGNORED = 0, -1


@TASK_UTILS.register_module()
class OrientedAssigner(BaseAssigner):
    """Label each prior by the labelled box that it overlaps most.

    Positive: IoU above `pos_iou` and an angle within `max_angle` degrees. Negative: IoU below
    `neg_iou`, or above `pos_iou` at a larger angle. With `match_best`, each box also takes its
    best priors within the angle. IoUs below `neg_iou` are not computed and are reported as 0.
    Priors on or in an ignored region are ignored, unless they are positive.

    Set `priors_per_place` in the priors' metainfo when runs of them share a centre.
    """

    def __init__(
        self,
        pos_iou: float = 0.7,
        neg_iou: float = 0.3,
        max_angle: float = 15,
        match_best: bool = True,
    ) -> None:
        self.pos_iou, self.neg_iou, self.match_best = pos_iou, neg_iou, match_best
        self.max_angle = math.radians(max_angle) + _TIE

    def assign(
        self,
        pred_instances: InstanceData,
        gt_instances: InstanceData,
        gt_instances_ignore: InstanceData | None = None,
        **kwargs: object,
    ) -> AssignResult:
        """For (n, 5) `priors`, `gt_inds` (n,) is 0 if negative, -1 if ignored, else index + 1."""
        priors, gt_bboxes = as_rotated(pred_instances.priors), as_rotated(gt_instances.bboxes)
        per_place = pred_instances.get("priors_per_place")
        places = priors.view(-1, per_place, 5) if per_place else priors
        assigned = priors.new_zeros(len(priors), dtype=torch.long)
        if gt_instances_ignore is not None and len(gt_instances_ignore):
            regions = as_rotated(gt_instances_ignore.bboxes)
            assigned[overlapping_pairs(places, regions, self.neg_iou)[0]] = IGNORED
            assigned[_lying_in(places, regions)] = IGNORED

        prior, gt, iou = overlapping_pairs(places, gt_bboxes, self.neg_iou)
        aligned = _angle_gap(priors[prior], gt_bboxes[gt]) <= self.max_angle
        overlaps = priors.new_zeros(len(priors))
        top = _best_pair_of_each(prior, iou)
        overlaps[prior[top]] = iou[top]
        verdict = torch.where(aligned[top], gt[top] + 1, NEGATIVE)
        assigned[prior[top]] = torch.where(iou[top] > self.pos_iou, verdict, IGNORED)

        if self.match_best:
            best_prior, its_gt = self._best_priors(
                places, gt_bboxes, prior[aligned], gt[aligned], iou[aligned]
            )
            assigned[best_prior] = its_gt + 1
            prior = torch.cat([prior, best_prior])

        positive = prior[assigned[prior] > 0]
        labels = torch.full_like(assigned, -1)
        labels[positive] = gt_instances.labels[assigned[positive] - 1]
        return AssignResult(len(gt_bboxes), assigned, overlaps, labels)

    def assign_batch(self, priors: Tensor, gt_bboxes: Tensor, regions: Tensor) -> Tensor:
        """`assign`'s `gt_inds` (n, m) for a batch, in calls of fixed shape.

        Args:
            priors: (n, m, 5), or (1, m, 5) if the images share them.
            gt_bboxes: (n, k, 5) with k > 0, padded with zeros.
            regions: (n, r, 5) ignored regions, padded with zeros.
        """
        iou = batched_iou(torch.cat([gt_bboxes, regions], 1), priors, _NUM_EXACT_IOUS)
        iou, region_iou = iou.split([gt_bboxes.shape[1], regions.shape[1]], 1)
        is_aligned = _angle_gap(priors[:, None], gt_bboxes[:, :, None]) <= self.max_angle
        overlaps, matched = iou.max(1)
        is_ignored = overlaps >= max(self.neg_iou, _TIE)
        if regions.shape[1]:
            is_in_region = _is_inside(priors[:, None], regions[:, :, None])
            is_ignored |= (is_in_region | (region_iou >= max(self.neg_iou, _TIE))).any(1)
        if_positive = (matched + 1) * is_aligned.gather(1, matched[:, None])[:, 0]
        assigned = torch.where(overlaps > self.pos_iou, if_positive, is_ignored * IGNORED)
        if not self.match_best:
            return assigned
        iou = iou * is_aligned
        claim, claimant = (iou * (iou >= iou.amax(2, True) * (1 - _TIE))).max(1)
        return torch.where(claim > 0, claimant + 1, assigned)

    def _best_priors(
        self, places: Tensor, gt_bboxes: Tensor, prior: Tensor, gt: Tensor, iou: Tensor
    ) -> tuple[Tensor, Tensor]:
        """From the aligned pairs above `neg_iou`, searching below it for boxes that have none."""
        best = iou.new_zeros(len(gt_bboxes)).scatter_reduce(0, gt, iou, "amax")
        unmatched = (best == 0).nonzero()[:, 0]
        for floor in (self.neg_iou / 3, 0.0):
            if len(unmatched) == 0:
                break
            i, j, weak = overlapping_pairs(places, gt_bboxes[unmatched], floor)
            aligned = (
                _angle_gap(places.reshape(-1, 5)[i], gt_bboxes[unmatched[j]]) <= self.max_angle
            )
            prior, gt = torch.cat([prior, i[aligned]]), torch.cat([gt, unmatched[j[aligned]]])
            iou = torch.cat([iou, weak[aligned]])
            best = best.scatter_reduce(0, gt, iou, "amax")
            unmatched = (best == 0).nonzero()[:, 0]
        tied = iou >= best[gt] * (1 - _TIE)
        claim = _best_pair_of_each(prior[tied], iou[tied])
        return prior[tied][claim], gt[tied][claim]


def _lying_in(places: Tensor, regions: Tensor) -> Tensor:
    """Indices of the priors whose centre is in a larger region, which their IoU does not show."""
    places = places if places.ndim == 3 else places[:, None]
    centres, radii = places[:, 0, :2], regions[:, 2:4].norm(dim=1) / 2
    found = [places.new_zeros(0, dtype=torch.long)]
    for i, j in touching_circles(centres, torch.zeros_like(centres[:, 0]), regions[:, :2], radii):
        pair, shape = _is_inside(places[i], regions[j, None]).nonzero().unbind(1)
        found.append(i[pair] * places.shape[1] + shape)
    return torch.cat(found)


def _is_inside(priors: Tensor, regions: Tensor) -> Tensor:
    """Whether a prior's centre is in a region that is larger than it. The shapes broadcast."""
    x, y, w, h, angle = regions.unbind(-1)
    dx, dy, cos, sin = priors[..., 0] - x, priors[..., 1] - y, angle.cos(), angle.sin()
    is_within = ((dx * cos + dy * sin).abs() <= w / 2) & ((dy * cos - dx * sin).abs() <= h / 2)
    return is_within & (priors[..., 2] * priors[..., 3] < w * h)


def _best_pair_of_each(owners: Tensor, iou: Tensor) -> Tensor:
    order = iou.argsort(descending=True, stable=True)
    order = order[owners[order].argsort(stable=True)]
    counts = owners[order].unique_consecutive(return_counts=True)[1]
    return order[counts.cumsum(0) - counts]


def _angle_gap(a: Tensor, b: Tensor) -> Tensor:
    """Between the long sides. Either side of a square counts as long."""
    (*_, a_w, a_h, a_angle), (*_, b_w, b_h, b_angle) = a.unbind(-1), b.unbind(-1)
    turn = a_angle.add(a_w < a_h, alpha=math.pi / 2) - b_angle.add(b_w < b_h, alpha=math.pi / 2)
    period = torch.where((a_w == a_h) | (b_w == b_h), math.pi / 2, math.pi)
    return ((turn + period / 2) % period - period / 2).abs()
