"""Threads, progress and timings of one piece of work.

Progress goes to the `raresieve` logger: a record with a `stage` attribute when a stage starts,
and debug records with a `fraction` attribute while the core works.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from raresieve import _core

log = logging.getLogger("raresieve")


def _report(fraction: float) -> None:
    log.debug("%.0f%%", 100 * fraction, extra={"fraction": fraction})


class Run:
    def __init__(self, threads: int | None) -> None:
        self.core = _core.Runtime(threads or 0, _report)
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, message: str) -> Iterator[None]:
        log.info("%s", message, extra={"stage": name})
        start = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start


@contextmanager
def running(threads: int | None) -> Iterator[Run]:
    # BLAS has little to do here, and with one thread its sums never change order.
    with threadpool_limits(1, user_api="blas"):
        yield Run(threads)
