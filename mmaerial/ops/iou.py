"""Rotated IoU: mmcv's kernel, run only on pairs that can matter and corrected where it fails."""

import torch
from mmcv.ops import box_iou_rotated
from torch import Tensor

from mmaerial.ops.dispatch import MAX_DENSE_PAIRS, get_constant
from mmaerial.ops.neighbours import PAIRS_AT_ONCE, touching_by_bands, touching_circles
from mmaerial.ops.tracing import is_exporting

# mmcv's convex hull breaks when a corner lies this near (in box sizes) to the line of an edge.
_ON_THE_LINE = 1e-3
# Covers float32 rounding in the bounds, so that pruning never changes a result.
_BOUND_SLACK = 1e-3
# Added to a box, this moves its corners off the edges of boxes that are aligned with it.
_PERTURBATION = (1.3e-3, -0.7e-3, 0, 0, 2.9e-4)
# mmcv's kernel takes unshared boxes as explicit pairs, which need this many times the memory.
_EXPLICIT_PAIR_COST = 8


def paired_iou(a: Tensor, b: Tensor, over_smaller: bool = False) -> Tensor:
    """IoU of a[i] with b[i]; with `over_smaller`, the share of the smaller box that is covered."""
    if is_exporting():
        shared = _clamped_area(a, b)
    elif len(a) == 0:
        return a.new_zeros(0, dtype=torch.float32)
    else:
        a, b = a.double(), b.double()
        shared = _intersection(a, b)
    return _divide_by_union(shared, a, b, over_smaller)


def batched_iou(a: Tensor, b: Tensor, num_exact: int) -> Tensor:
    """IoU (n, k, m) of (n, k, 5) boxes with (n, m, 5) boxes, or with (1, m, 5) shared ones.

    mmcv's kernel scores all pairs, with `a` perturbed so that no edges are collinear. That is
    accurate to about 1e-3, so the `num_exact` largest values of each row are computed again in
    closed form. Boxes without area, such as padding, overlap nothing.
    """
    shape = (*a.shape[:2], b.shape[1], 5)
    if b.shape[1] <= num_exact:
        return compute_closed_form_iou(a[:, :, None], b[:, None].expand(shape))
    perturbed = a + get_constant(a, _PERTURBATION)
    if len(b) == 1:
        iou = _run_iou_kernel(perturbed.flatten(0, 1), b[0], False)
    else:
        pairs = (
            boxes.expand(shape).reshape(-1, 5) for boxes in (perturbed[:, :, None], b[:, None])
        )
        iou = _run_iou_kernel(*pairs, True)
    iou = iou.view(shape[:3])
    largest = iou.topk(num_exact, sorted=False).indices
    nearest = b[:, None].expand(shape).gather(2, largest[..., None].expand(-1, -1, -1, 5))
    return iou.scatter_(2, largest, compute_closed_form_iou(a[:, :, None], nearest))


@torch.library.custom_op("mmaerial::box_iou_rotated", mutates_args=())
def _run_iou_kernel(a: Tensor, b: Tensor, aligned: bool) -> Tensor:
    """mmcv's kernel as one operator, as it is on CUDA. On a CPU it dispatches for each pair."""
    return box_iou_rotated(a, b, aligned=aligned)


def fits_batched_iou(num_pairs: int, is_shared: bool) -> bool:
    """Whether `batched_iou` stays within its memory limit. `is_shared` is whether `len(b) == 1`."""
    return num_pairs * (1 if is_shared else _EXPLICIT_PAIR_COST) <= MAX_DENSE_PAIRS


def compute_closed_form_iou(a: Tensor, b: Tensor) -> Tensor:
    """Differentiable IoU (...) of (..., 5) boxes `b` with boxes `a` that broadcast to them."""
    first, second = (boxes.double().expand_as(b).reshape(-1, 5) for boxes in (a, b))
    return _divide_by_union(_clamped_area(first, second), first, second).view(b.shape[:-1])


def _divide_by_union(shared: Tensor, a: Tensor, b: Tensor, over_smaller: bool = False) -> Tensor:
    area_a, area_b = a[:, 2] * a[:, 3], b[:, 2] * b[:, 3]
    smaller = torch.minimum(area_a, area_b)
    shared = torch.minimum(shared.clamp(min=0), smaller)
    whole = smaller if over_smaller else area_a + area_b - shared
    return torch.where(smaller > 0, shared / whole, 0).float()


def overlapping_pairs(
    a: Tensor, b: Tensor, min_iou: float = 0.0, over_smaller: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """Indices into `a` and `b`, and IoU, of each pair that overlaps by at least `min_iou`.

    `a` is (n, 5), or (places, k, 5) for anchors of which k share each centre; its indices then
    count through the flattened boxes.
    """
    i, j = candidate_pairs(a, b, 0.0 if over_smaller else min_iou)
    iou = paired_iou(a.reshape(-1, 5)[i], b[j], over_smaller)
    wanted = (iou >= min_iou) & (iou > 0)
    return i[wanted], j[wanted], iou[wanted]


def candidate_pairs(a: Tensor, b: Tensor, min_iou: float) -> tuple[Tensor, Tensor]:
    """A cheap superset of `overlapping_pairs`."""
    if is_exporting():  # There, pruning further costs as much as the IoU that it spares.
        return touching_by_bands(a[:, :2], _radii(a), b[:, :2], _radii(b))
    places = a if a.ndim == 3 else a[:, None]
    per_place = places.shape[1]
    none = a.new_zeros(0, dtype=torch.long)
    firsts, seconds = [none], [none]
    if len(a) == 0:
        return none, none
    # A GPU has the memory to take them in one go.
    at_once = PAIRS_AT_ONCE * (64 if a.is_cuda else 1) // per_place
    radii = _radii(places).amax(1)
    for place, j in touching_circles(places[:, 0, :2], radii, b[:, :2], _radii(b), at_once):
        near, others = places[place], b[j, None]
        # IoU is at most the ratio of the areas, which rules out most anchor sizes at once.
        ratio = near[..., 2] * near[..., 3] / (others[..., 2] * others[..., 3])
        floor = min_iou * (1 - _BOUND_SLACK)
        pair, shape = ((ratio >= floor) & (ratio * floor <= 1)).nonzero().unbind(1)
        possible = _iou_bound(near[pair, shape], b[j[pair]]) > floor
        firsts.append((place[pair] * per_place + shape)[possible])
        seconds.append(j[pair[possible]])
    return torch.cat(firsts), torch.cat(seconds)


def _radii(boxes: Tensor) -> Tensor:
    return (boxes[..., 2].square() + boxes[..., 3].square()).sqrt() / 2


def _iou_bound(a: Tensor, b: Tensor) -> Tensor:
    """An upper bound: b against the rectangle around a that is parallel to b."""
    x, y, w, h, turn = seen_from(b, a).unbind(1)
    cos, sin = turn.cos().abs(), turn.sin().abs()
    shared = _span(x, w * cos + h * sin, b[:, 2]) * _span(y, w * sin + h * cos, b[:, 3])
    shared = torch.minimum(shared, w * h)
    return shared / (w * h + b[:, 2] * b[:, 3] - shared)


def _span(offset: Tensor, first: Tensor, second: Tensor) -> Tensor:
    overlap = ((first + second) / 2 - offset.abs()).clamp(min=0)
    return torch.minimum(overlap, torch.minimum(first, second))


def seen_from(frame: Tensor, boxes: Tensor) -> Tensor:
    """`boxes` in coordinates where each `frame` box is upright at the origin."""
    cos, sin = frame[:, 4].cos(), frame[:, 4].sin()
    dx, dy = boxes[:, 0] - frame[:, 0], boxes[:, 1] - frame[:, 1]
    x, y = dx * cos + dy * sin, dy * cos - dx * sin
    return torch.stack([x, y, boxes[:, 2], boxes[:, 3], boxes[:, 4] - frame[:, 4]], 1)


def _corners(boxes: Tensor) -> Tensor:
    x, y, w, h, angle = boxes[..., None].unbind(1)
    along = w * boxes.new_tensor([-0.5, 0.5, 0.5, -0.5])
    across = h * boxes.new_tensor([-0.5, -0.5, 0.5, 0.5])
    cos, sin = angle.cos(), angle.sin()
    return torch.stack([x + along * cos - across * sin, y + along * sin + across * cos], -1)


def _intersection(a: Tensor, b: Tensor) -> Tensor:
    # mmcv computes in float32 with fixed tolerances: hand it pairs at the origin, at one size.
    size = torch.maximum(a[:, 2:4].amax(1), b[:, 2:4].amax(1)).clamp(min=1e-30)[:, None]
    scale = torch.cat([(64 / size).expand(-1, 4), torch.ones_like(size)], 1)
    upright, moved = seen_from(a, a) * scale, seen_from(a, b) * scale
    covered = box_iou_rotated(upright.float(), moved.float(), mode="iof", aligned=True)
    shared = covered * a[:, 2] * a[:, 3]

    corners, half = _corners(seen_from(a, b)), a[:, None, 2:4] / 2
    gaps = torch.minimum(
        (corners.abs() - half).abs().amin((1, 2)),
        (_corners(seen_from(b, a)).abs() - b[:, None, 2:4] / 2).abs().amin((1, 2)),
    )
    thinnest = torch.minimum(a[:, 2:4].amin(1), b[:, 2:4].amin(1))
    unsafe = (torch.minimum(gaps, thinnest / 10) < _ON_THE_LINE * size[:, 0]).nonzero()[:, 0]
    if len(unsafe):
        shared[unsafe] = _clamped_area(a[unsafe], b[unsafe])
    return shared


def _clamped_area(a: Tensor, b: Tensor) -> Tensor:
    """The area that a[i] shares with b[i].

    Clamping b's outline onto a leaves exactly that area inside it. No step asks on which side of
    a line a point lies, so edges on one line are no special case.
    """
    x, y, w, h, turn = seen_from(a, b).unbind(1)
    half_w, half_h, cos, sin = a[:, 2] / 2, a[:, 3] / 2, turn.cos(), turn.sin()
    along = w * get_constant(a, (-0.5, 0.5, 0.5, -0.5, -0.5))[:, None]
    across = h * get_constant(a, (-0.5, -0.5, 0.5, 0.5, -0.5))[:, None]
    x, y = x + along * cos - across * sin, y + along * sin + across * cos
    x, y, dx, dy = x[:-1], y[:-1], x[1:] - x[:-1], y[1:] - y[:-1]
    # Each edge counts while it is within a's width, and slopes only while within its height.
    start, end = (t.clamp(0, 1) for t in _within(x, dx, half_w))
    enter, leave = (t.maximum(start).minimum(end) for t in _within(y, dy, half_h))
    first, last = ((y + t * dy).maximum(-half_h).minimum(half_h) for t in (enter, leave))
    middle = (enter + leave) / 2
    return (dx * (first * (middle - start) + last * (end - middle))).sum(0).abs()


def _within(start: Tensor, step: Tensor, limit: Tensor) -> tuple[Tensor, Tensor]:
    """From and until which t `start + t * step` lies between -limit and limit."""
    step = step + (step == 0) * get_constant(step, 1e-20)
    low, high = (-limit - start) / step, (limit - start) / step
    return low.minimum(high), low.maximum(high)
