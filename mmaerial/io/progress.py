"""Work through items on a few threads, with a progress bar."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Condition, Event

import cv2
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

# True in the threads of `in_parallel`, which should each leave cores to the others.
shares_cores = ContextVar("shares_cores", default=False)


def usable_cores() -> int:
    """Those that this process may use, or OMP_NUM_THREADS as for torch and numpy."""
    given = os.getenv("OMP_NUM_THREADS", "")
    return max(1, int(given) if given.isdecimal() else cv2.getNumberOfCPUs())


class Allowance:
    """An amount that threads share, such as memory. One that needs more than all runs alone."""

    def __init__(self, total: int) -> None:
        self._total, self._free, self._changed = total, total, Condition()

    @contextmanager
    def using(self, amount: int) -> Iterator[None]:
        amount = min(amount, self._total)
        with self._changed:
            self._changed.wait_for(lambda: amount <= self._free)
            self._free -= amount
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._changed.notify_all()


def progress_bar(show: bool) -> Progress:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=Console(stderr=True), disable=not show, refresh_per_second=2)


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int = 2,
    stop: Event | None = None,
) -> Iterator[Result]:
    """Results in order. Unlike `Executor.map` it runs only a little ahead, so memory stays flat.

    `stop` is set on an error or Ctrl-C, for long work to notice.
    """
    if workers == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(workers, initializer=shares_cores.set, initargs=(True,))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BaseException:
        (stop or Event()).set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
