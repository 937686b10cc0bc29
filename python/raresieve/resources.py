"""Starts a run where its options say, and estimates the memory that it will need."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from raresieve.errors import InputError
from raresieve.options import Resources
from raresieve.runtime import GIB, Run, running

#: The rest of a budget is for the calls.
_USABLE = 0.7
#: Without a budget, further traits are started while they need under this much together.
_SIDE_BY_SIDE = 4 * GIB


class Scratch:
    """A private folder, which goes when this object does."""

    def __init__(self, parent: Path) -> None:
        try:
            self.path = Path(tempfile.mkdtemp(prefix=".raresieve-", dir=parent))
        except OSError as error:
            raise InputError(
                f"{parent}: cannot be written ({error}); choose another --scratch"
            ) from None
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def __reduce__(self) -> tuple[type[Path], tuple[Path]]:
        """Another process must not remove it."""
        return Path, (self.path,)


@contextmanager
def working(options: Resources) -> Iterator[Run]:
    folder = Path(options.scratch or ".").absolute()
    budget = (int(options.memory * GIB), folder) if options.memory else None
    with running(options.threads, budget) as run:
        if options.scheduler is None:
            yield run
            return
        try:
            from raresieve.cluster import connecting
        except ModuleNotFoundError:
            raise InputError("--scheduler needs Dask: pip install 'raresieve[cluster]'") from None
        scratch = Scratch(folder)
        try:
            with connecting(options.scheduler, scratch.path, options.threads, budget) as run:
                yield run
        finally:
            scratch.remove()


# The estimates leave out the calls, and are fitted to measured peaks.
def study_bytes(variants: int) -> float:
    return 0.2 * GIB + 330 * variants


def trait_bytes(samples: int, variants: int, covariates: int, *, heavy: bool) -> float:
    """For each trait in progress. A `heavy` method keeps every gene's summary."""
    return (120 + heavy * (250 + 8 * covariates)) * variants + 70 * samples * (covariates + 10)


def kinship_bytes(entries: int) -> float:
    """For each trait in progress."""
    return 64 * entries


def result_bytes(samples: int, variants: int, rows: int) -> float:
    """For each trait of the run."""
    return 16 * samples + 2 * variants + 200 * rows


def traits_at_once(run: Run, fixed: float, each: float) -> int:
    """Refuses a job that has no room for one."""
    if not run.budget:
        return max(1, int(_SIDE_BY_SIDE // each))
    require_room(run, fixed + each)
    return int((_USABLE * run.budget[0] - fixed) // each)


def require_room(run: Run, needed: float) -> None:
    if run.budget and needed > _USABLE * run.budget[0]:
        raise InputError(
            f"this job needs about {needed / _USABLE / GIB + 0.05:.1f} GiB, and --memory is "
            f"{run.budget[0] / GIB:.3g}. Raise it, or take fewer variants or traits at a time"
        )
