"""Find the circles that touch, without comparing all against all."""

from collections.abc import Iterator

import torch
from torch import Tensor

from mmaerial.ops.tracing import State, is_exporting, repeat_while, some

PAIRS_AT_ONCE = 1_000_000
_CIRCLES_A_BAND = 96


def ragged_arange(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For counts [2, 3]: owners [0, 0, 1, 1, 1] and positions [0, 1, 0, 1, 2]."""
    ends = counts.cumsum(0)
    if is_exporting():  # ONNX has no `repeat_interleave`.
        zeros = ends.new_zeros(counts.sum() + 1)  # type: ignore[call-overload]
        owners = zeros.scatter_add(0, ends, torch.ones_like(ends)).cumsum(0)[:-1]
    else:
        owners = torch.repeat_interleave(counts)
    return owners, torch.arange(owners.shape[0], device=counts.device) - (ends - counts)[owners]


def touching_circles(
    a: Tensor, a_radii: Tensor, b: Tensor, b_radii: Tensor, at_once: int = PAIRS_AT_ONCE
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield index pairs into centres `a` and `b`, in batches of about `at_once` at most."""
    if len(a) * len(b) <= at_once:
        yield _touching(a, a_radii, b, b_radii)
        return
    # Sort b into horizontal strips, and by x within each; a circle then reaches three runs of b.
    reach = (a_radii + b_radii.max()).double()
    strip_height = reach.max().clamp(min=1e-6)
    low, high = torch.cat([a[:, 0], b[:, 0]]).double().aminmax()
    strip_length = high - low + 4 * strip_height

    def keys(centres: Tensor) -> Tensor:
        return (centres[:, 1].double() / strip_height).floor() * strip_length + centres[:, 0]

    b_keys, order = keys(b).sort()
    middles = keys(a)[:, None] + strip_length * reach.new_tensor([-1, 0, 1])
    starts = torch.searchsorted(b_keys, middles - reach[:, None]).flatten()
    counts = torch.searchsorted(b_keys, middles + reach[:, None], right=True).flatten() - starts
    batch_sizes = (counts.cumsum(0) // at_once).unique_consecutive(return_counts=True)[1]
    for runs in torch.arange(len(counts), device=a.device).split(batch_sizes.tolist()):
        owners, positions = ragged_arange(counts[runs])
        i, j = runs[owners] // 3, order[starts[runs][owners] + positions]
        touch = (a[i] - b[j]).square().sum(1) <= (a_radii[i] + b_radii[j]) ** 2
        yield i[touch], j[touch]


def _touching(a: Tensor, a_radii: Tensor, b: Tensor, b_radii: Tensor) -> tuple[Tensor, Tensor]:
    dx, dy, reach = a[:, :1] - b[:, 0], a[:, 1:] - b[:, 1], a_radii[:, None] + b_radii
    i, j = (dx * dx + dy * dy <= reach * reach).nonzero().unbind(1)
    return i, j


def touching_by_bands(
    a: Tensor, a_radii: Tensor, b: Tensor, b_radii: Tensor
) -> tuple[Tensor, Tensor]:
    """`touching_circles` for ONNX, which has no binary search: a band of `a` at a time."""
    tops, bottoms = b[:, 1] - b_radii, b[:, 1] + b_radii

    def step(waiting: Tensor, firsts: Tensor, seconds: Tensor) -> State:
        band = waiting[:_CIRCLES_A_BAND]
        centres, radii = a[band], a_radii[band]
        top, bottom = some(centres[:, 1] - radii).min(), some(centres[:, 1] + radii).max()
        near = ((bottoms >= top) & (tops <= bottom)).nonzero()[:, 0]
        i, j = _touching(centres, radii, b[near], b_radii[near])
        return (
            waiting[_CIRCLES_A_BAND:],
            torch.cat([firsts, band[i]]),
            torch.cat([seconds, near[j]]),
        )

    order = a[:, 1].argsort(descending=True, stable=True)
    _, i, j = repeat_while(lambda *state: state[0].shape[0] > 0, step, order, order[:0], order[:0])
    return i, j
