"""The genotypes of some samples, and the counts that follow from them alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.genotypes import Genotypes
from raresieve.runtime import Run
from raresieve.sharing import Shared
from raresieve.weights import Floats


class Counts(NamedTuple):
    """For each variant."""

    mac: NDArray[np.uint32]
    maf: Floats
    #: The samples with a call.
    called: NDArray[np.uint32]
    #: The imputation r2.
    info: NDArray[np.float32]
    #: For the ALT of `Genotypes.sites`.
    minor_is_alt: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Cohort(Shared):
    genotypes: Genotypes
    analysed: NDArray[np.bool_]
    #: See `Genes.crowded`.
    crowded: NDArray[np.bool_] | None = None

    @cached_property
    def core(self) -> _core.Cohort:
        return _core.Cohort(self.genotypes.calls, self.analysed, self.crowded)

    def counts(self, run: Run) -> Counts:
        parts = run.by_range(self._count, self.genotypes.calls.shape[1])
        counts, swapped = Counts(*joined(parts)), self.genotypes.swapped
        return (
            counts
            if swapped is None
            else counts._replace(minor_is_alt=counts.minor_is_alt ^ swapped)
        )

    def carriers(
        self, sets: "Sets", among: NDArray[np.bool_], run: Run
    ) -> Sequence[NDArray[np.uint32]]:
        """For each set, the samples with a minor allele, and how many of them are `among` some."""
        return joined(run.by_range(partial(self._carriers, sets, among), len(sets)))

    def _count(self, first: int, end: int, run: Run) -> Sequence[NDArray[Any]]:
        return self.core.counts(run.core, first, end)

    def _carriers(
        self, sets: "Sets", among: NDArray[np.bool_], first: int, end: int, run: Run
    ) -> Sequence[NDArray[Any]]:
        return self.core.carriers(run.core, sets.variants, sets.starts[first : end + 1], among)


@dataclass(frozen=True, eq=False)
class Sets(Shared):
    """Set k has `variants[starts[k]:starts[k + 1]]`."""

    variants: NDArray[np.uint32]
    starts: NDArray[np.uintp]
    #: A value for each of `variants`, if the work needs one.
    values: NDArray[Any] | None = None

    def __len__(self) -> int:
        return self.starts.size - 1


def joined(parts: Sequence[Sequence[NDArray[Any]]]) -> Sequence[NDArray[Any]]:
    """Whole columns, from those of each range."""
    return (
        parts[0] if len(parts) == 1 else [np.concatenate(own) for own in zip(*parts, strict=True)]
    )
