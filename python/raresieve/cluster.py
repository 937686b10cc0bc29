"""A run on a Dask cluster whose machines share a file system.

Each trait is a task that searches, and that hands each pass over the genotypes to all workers,
every one of which takes the same stretch of the genome each time. A task needs nothing but the
shared folder, so Dask can run it again anywhere if its worker is lost.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from functools import partial
from itertools import islice, pairwise
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed, get_worker, worker_client
from threadpoolctl import threadpool_limits

from raresieve import _core, sharing
from raresieve.errors import InputError
from raresieve.runtime import Budget, Item, Run, Value, log

_Settings = tuple[Path, int | None, Budget | None]
#: On a worker: the threads and the reusable values that a run's tasks share.
_runs: dict[_Settings, "ClusterRun"] = {}
#: Gives the logger its level back after the last of them. A worker may be in the user's process.
_afterwards = ExitStack()


class ClusterRun(Run):
    shared: Path

    def __init__(self, client: Client | None, settings: _Settings, threads: int | None) -> None:
        super().__init__(threads, settings[2])
        self._client, self._settings, self.shared = client, settings, settings[0]

    def by_range(self, work: Callable[[int, int, Run], Value], count: int) -> list[Value]:
        with self._connected() as client:
            workers = sorted(client.nthreads()) or [None]
            batches = -(-count // _core.BATCH)
            ends = {batches * k // len(workers) * _core.BATCH for k in range(1, len(workers))}
            ranges = pairwise([0, *sorted(ends - {0}), count])
            futures = [
                self._submit(
                    client, partial(work, *own), workers=worker, allow_other_workers=bool(worker)
                )
                for own, worker in zip(ranges, workers, strict=False)
            ]
            return list(map(self._result, futures))

    def each(
        self, work: Callable[[Item, Run], Value], items: Sequence[Item], lanes: int = 1
    ) -> Iterator[tuple[int, Value]]:
        """Each worker has one item at a time."""
        with self._connected() as client:
            waiting, finished = enumerate(items), as_completed(loop=client.loop)
            started: dict[Any, int] = {}
            try:
                while True:
                    room = max(len(client.nthreads()), 1) - len(started)
                    for place, item in islice(waiting, max(room, 0)):
                        finished.add(future := self._submit(client, partial(work, item)))
                        started[future] = place
                    if not started:
                        return
                    future = next(finished)
                    yield started.pop(future), self._result(future)
            finally:
                client.cancel(list(started))

    @contextmanager
    def _connected(self) -> Iterator[Client]:
        """A task gives up its place on the worker while it waits for others."""
        with ExitStack() as stack:
            yield self._client or stack.enter_context(worker_client())

    def _submit(self, client: Client, work: Callable[[Run], object], **where: Any) -> Any:
        packed = sharing.pack(work, self.shared)
        return client.submit(_execute, packed, self._settings, pure=False, **where)

    def _result(self, future: Any) -> Any:
        try:
            value, messages, seconds = future.result()
        except KilledWorker:
            raise InputError(
                "a task lost its worker again and again; give the workers more memory"
            ) from None
        for level, message in messages:
            log.log(level, "%s", message)
        self.add_seconds(seconds)
        return value


@contextmanager
def connecting(
    scheduler: Any, folder: Path, threads: int | None, budget: Budget | None
) -> Iterator[Run]:
    """`scheduler` is an address or a `Client`, and `folder` is new."""
    with ExitStack() as stack:
        try:
            given = isinstance(scheduler, Client)
            client = (
                scheduler if given else stack.enter_context(Client(scheduler, set_as_default=False))
            )
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {scheduler}: cannot be reached ({error})") from None
        if not client.nthreads():
            log.info("Waiting for a worker")
            client.wait_for_workers(1)
        for worker, fault in client.run(_fault, folder, _core.__version__).items():
            if fault:
                raise InputError(f"the worker {worker} {fault}")
        try:
            yield ClusterRun(client, (folder, threads, budget), threads)
        finally:
            with suppress(OSError):
                client.run(_finish, folder, on_error="ignore")


def _fault(folder: Path, version: str) -> str | None:
    if version != _core.__version__:
        return f"has raresieve {_core.__version__}, and this is {version}"
    if not folder.is_dir():
        return f"cannot see {folder.parent}; give --scratch a folder that all workers share"
    return None


def _finish(folder: Path) -> None:
    for settings in [settings for settings in _runs if settings[0] == folder]:
        _runs.pop(settings).core.cancel()
    sharing.forget(folder)
    if not _runs:
        _afterwards.close()


def _execute(packed: bytes, settings: _Settings) -> tuple[object, list[tuple[int, str]], object]:
    """The value, the messages for the user, and the timings."""
    if settings not in _runs:
        threadpool_limits(1, user_api="blas")
        threads = settings[1] or get_worker().state.nthreads
        _runs.setdefault(settings, ClusterRun(None, settings, threads))
    run, thread = copy(_runs[settings]), threading.get_ident()
    run.seconds, handler = {}, BufferingHandler(10_000)
    handler.addFilter(lambda record: record.thread == thread and not hasattr(record, "stage"))
    handler.setLevel(logging.INFO)
    if not log.isEnabledFor(logging.INFO):
        _afterwards.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        value = sharing.unpack(packed, run.shared)(run)
    finally:
        log.removeHandler(handler)
    return value, [(own.levelno, own.getMessage()) for own in handler.buffer], run.seconds
