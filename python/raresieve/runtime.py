"""Threads, memory, progress and timings of one piece of work, on this machine.

Progress goes to the `raresieve` logger: a record with a `stage` attribute when a stage starts,
and debug records with a `fraction` attribute while the core works.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from raresieve import _core

log = logging.getLogger("raresieve")
GIB = 1 << 30

Item = TypeVar("Item")
Value = TypeVar("Value")
#: The most bytes in memory, and a folder for the genotypes that do not fit.
Budget = tuple[int, Path]


def _report(fraction: float) -> None:
    log.debug("%.0f%%", 100 * fraction, extra={"fraction": fraction})


class Run:
    #: Where files go that other processes must read. None if there are no others.
    shared: Path | None = None

    def __init__(self, threads: int | None, budget: Budget | None = None) -> None:
        self.core, self.budget = _core.Runtime(threads or 0, _report, budget), budget
        self.seconds: dict[str, float] = {}
        self._latest: dict[str, tuple[object, Any]] = {}

    @contextmanager
    def stage(self, name: str, message: str) -> Iterator[None]:
        log.info("%s", message, extra={"stage": name})
        start = time.perf_counter()
        yield
        self.add_seconds({name: time.perf_counter() - start})

    def add_seconds(self, seconds: dict[str, float]) -> None:
        for name, own in seconds.items():
            self.seconds[name] = self.seconds.get(name, 0.0) + own

    def reuse(self, kind: str, key: object, make: Callable[[], Value]) -> Value:
        """Keeps the latest value of each kind, so that traits with the same key share it."""
        latest = self._latest.pop(kind, None)
        if not latest or latest[0] != key:
            del latest
            latest = key, make()
        self._latest[kind] = latest
        value: Value = latest[1]
        return value

    def by_range(self, work: Callable[[int, int, "Run"], Value], count: int) -> list[Value]:
        """Divides so many genes or variants among the workers, as ranges that start batches."""
        return [work(0, count, self)]

    def each(
        self, work: Callable[[Item, "Run"], Value], items: Sequence[Item], lanes: int = 1
    ) -> Iterable[tuple[int, Value]]:
        """Works on up to `lanes` items at once, and gives each place and value when it is ready."""
        lanes = min(lanes, self.core.threads)
        if lanes < 2:
            return enumerate(work(item, self) for item in items)
        return self._in_lanes(work, items, lanes)

    def in_order(self, work: Callable[[Item, "Run"], Value], items: Sequence[Item]) -> list[Value]:
        values = dict(self.each(work, items))
        return [values[place] for place in range(len(items))]

    def _in_lanes(
        self, work: Callable[[Item, "Run"], Value], items: Sequence[Item], lanes: int
    ) -> Iterator[tuple[int, Value]]:
        """Each lane has its share of the threads, so that one's Python leaves no others idle."""
        from concurrent.futures import ThreadPoolExecutor, as_completed

        runs = [Run((self.core.threads + k) // lanes, self.budget) for k in range(lanes)]
        idle: SimpleQueue[Run] = SimpleQueue()
        for run in runs:
            idle.put(run)

        def finish(place: int, item: Item) -> tuple[int, Value]:
            try:
                return place, work(item, run := idle.get())
            finally:
                idle.put(run)

        pool = ThreadPoolExecutor(lanes)
        try:
            for future in as_completed(pool.submit(finish, *own) for own in enumerate(items)):
                yield future.result()
        finally:
            for run in runs:
                run.core.cancel()
            pool.shutdown(cancel_futures=True)
        for run in runs:
            self.add_seconds(run.seconds)


@contextmanager
def running(threads: int | None, budget: Budget | None = None) -> Iterator[Run]:
    # BLAS has little to do here, and with one thread its sums never change order.
    with threadpool_limits(1, user_api="blas"):
        yield Run(threads, budget)
