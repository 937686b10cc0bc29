"""Progress on standard error, and short tables on standard output."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_LOG_INTERVAL = 10.0


class _Lines(logging.Handler):
    """A line for each stage, and now and then one for a long stage."""

    def __init__(self) -> None:
        super().__init__()
        self.start = self.last = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if record.levelno > logging.DEBUG or now - self.last > _LOG_INTERVAL:
            self.last = now
            print(f"[{now - self.start:6.1f}s] {_text(record)}", file=sys.stderr, flush=True)


class _Bar(logging.Handler):
    def __init__(self, progress: "Progress") -> None:
        super().__init__()
        self.progress, self.task = progress, progress.add_task("", total=1.0)

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "fraction"):
            self.progress.update(self.task, completed=min(record.fraction, 0.99))
        elif hasattr(record, "stage"):
            self.progress.update(self.task, description=_text(record), completed=0)
        else:
            self.progress.console.print(_text(record), markup=False, highlight=False)


def _text(record: logging.LogRecord) -> str:
    return _printable(
        ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
    )


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


@contextmanager
def showing_progress() -> Iterator[None]:
    log = logging.getLogger("raresieve")
    with ExitStack() as stack:
        handler: logging.Handler = _Lines()
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            text = progress.TextColumn("{task.description}", markup=False)
            columns = progress.BarColumn(20), progress.TimeElapsedColumn(), text
            bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            handler = _Bar(stack.enter_context(bar))
        log.addHandler(handler)
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.DEBUG)
        stack.callback(log.removeHandler, handler)
        yield


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def text(cell: object) -> str:
        return "-" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell)

    lines = [[_printable(text(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
