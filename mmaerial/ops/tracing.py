"""Loops that survive the export to ONNX, which records one run of the torch code.

A recording keeps no Python control flow and no Python numbers. Code on the way from pixels to
boxes therefore uses these loops, and tensors in place of `len`, `int` and `min`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import torch
from torch import Tensor

DOMAIN = "mmaerial"
ALL_ROWS = 2**30
State = tuple[Tensor, ...]
_loop_numbers = count()


def is_exporting() -> bool:
    return torch.jit.is_tracing()


@contextmanager
def unrecorded() -> Iterator[None]:
    recording = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch._C._set_tracing_state(recording)  # type: ignore[attr-defined]


def shape_of(tensor: Tensor) -> Tensor:
    """Its shape as a tensor on the CPU."""
    return torch._shape_as_tensor(tensor)


def repeat_while(
    condition: Callable[..., Any], step: Callable[..., State], *state: Tensor
) -> State:
    """Replace `state` by `step(*state)` while `condition(*state)` holds. Lengths may change."""

    def run(*state: Tensor) -> State:
        while condition(*state):
            state = step(*state)
        return state

    if not is_exporting():
        return run(*state)
    number = next(_loop_numbers)
    after = step(*_Mark.apply("LoopStart", number, lambda: state, condition(*state), *state))
    return _Mark.apply("LoopEnd", number, lambda: run(*state), condition(*after), *after)


def in_batches(work: Callable[[Tensor], Tensor], rows: Tensor, size: int, empty: Tensor) -> Tensor:
    """`work` on at most `size` rows at a time, and never on none. It gives a result for each row.

    `empty` is the result for no rows.
    """
    if not is_exporting():
        return torch.cat([work(part) for part in rows.split(size)]) if len(rows) else empty

    def step(done: Tensor) -> State:
        return (torch.cat([done, work(some(rows[done.shape[0] : done.shape[0] + size]))]),)

    return repeat_while(lambda done: done.shape[0] < rows.shape[0], step, empty)[0]


def some(rows: Tensor) -> Tensor:
    """For rows that a loop's step always has. It is recorded even if the example skips the loop."""
    return _Some.apply(rows)


def with_rows(table: Tensor, rows: Tensor, values: Tensor) -> Tensor:
    """A copy of an (n, k) `table` that has the (m, k) `values` in the (m,) `rows`."""
    return table.scatter(0, rows[:, None].expand_as(values), values)


def cleared(mask: Tensor, indices: Tensor) -> Tensor:
    """A copy of an (n,) `mask` that is false at `indices`."""
    return mask.scatter(0, indices, torch.zeros_like(indices, dtype=torch.bool))


class _Mark(torch.autograd.Function):
    """An end of a loop in the recorded graph. `inference.graphs` makes a `Loop` of each pair."""

    @staticmethod
    def forward(
        ctx: Any, name: str, number: int, values: Any, goes_on: Tensor, *state: Tensor
    ) -> State:
        with unrecorded():
            return tuple(tensor.clone() for tensor in values())

    @staticmethod
    def symbolic(graph: Any, name: str, number: int, values: Any, goes_on: Any, *state: Any) -> Any:
        results = graph.op(
            f"{DOMAIN}::{name}", goes_on, *state, number_i=number, outputs=len(state)
        )
        for result, value in zip(results if len(state) > 1 else [results], state, strict=True):
            result.setType(value.type().with_sizes([None] * value.type().dim()))
        return results


class _Some(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> Tensor:
        with unrecorded():
            return rows.clone() if len(rows) else rows.new_zeros(1, *rows.shape[1:])

    @staticmethod
    def symbolic(graph: Any, rows: Any) -> Any:
        return rows
