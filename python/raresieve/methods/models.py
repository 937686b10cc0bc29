"""A trait's regression in the core: one, or with LOCO predictions one for each chromosome."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.cohort import Cohort
from raresieve.null_model import NullModel
from raresieve.runtime import Run
from raresieve.sharing import Shared
from raresieve.traits import MIN_DF

#: For each part, a model and its terms.
_Made = dict[int, tuple[_core.Model, list[list[int]]]]


@dataclass(frozen=True, eq=False)
class Regression(Shared):
    """All that a worker needs of one trait."""

    cohort: Cohort
    null: NullModel

    def empty(self, part: int = 0, *, raw: bool = False) -> _core.Model:
        """With `raw`, for the trait in its own units."""
        if (part, raw) not in self._empty:
            null = self.null.part(part)
            residual = null.raw_residual if raw else null.residual
            self._empty[part, raw] = _core.Model(
                self.cohort.core, null.weights.core, null.basis, residual, null.chances
            )
        return self._empty[part, raw].empty()

    @cached_property
    def _empty(self) -> dict[tuple[int, bool], _core.Model]:
        return {}

    @cached_property
    def lock(self) -> threading.Lock:
        return threading.Lock()

    @cached_property
    def joint(self) -> _Made:
        """The models of the search, which each process keeps from one pass to the next."""
        return {}


def least_df(null: NullModel) -> float:
    """A model takes no more terms once it has only so many degrees of freedom left."""
    return max(MIN_DF - 1, (null.samples - null.basis.shape[1]) / 4)


class Part(NamedTuple):
    """The sets of variants that are judged in one part of a null model."""

    number: int
    #: Their places among all the sets, and a flag for each entry of all the sets.
    places: NDArray[np.intp]
    entries: NDArray[np.bool_]
    variants: NDArray[np.uint32]
    starts: NDArray[np.uintp]


def by_part(
    null: NullModel, variants: NDArray[np.uint32], starts: NDArray[np.uintp]
) -> Iterator[Part]:
    """A set goes with its first variant."""
    sizes = np.diff(starts).astype(int)
    numbers = np.zeros(sizes.size, dtype=int)
    numbers[sizes > 0] = null.parts_of(variants[starts[:-1][sizes > 0]])
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        own = numbers == number
        entries, bounds = np.repeat(own, sizes), np.cumulative_sum(sizes[own], include_initial=True)
        yield Part(number, np.flatnonzero(own), entries, variants[entries], bounds.astype(np.uintp))


class Models:
    """All have the same terms, which each takes in when it is next used."""

    def __init__(
        self,
        regression: Regression,
        run: Run,
        *,
        raw: bool = False,
        whole: bool = False,
        joint: bool = False,
    ) -> None:
        """With `whole`, a term always enters with all its variants."""
        self._regression, self._runtime, self._raw, self._whole = regression, run.core, raw, whole
        self.terms: list[list[int]] = []
        self._made: _Made = regression.joint if joint else {}

    def __getitem__(self, part: int) -> _core.Model:
        if part not in self._made:
            self._made[part] = self._regression.empty(part, raw=self._raw), []
        model, inside = self._made[part]
        if inside != self.terms[: len(inside)]:
            shared = next(
                (k for k, (a, b) in enumerate(zip(inside, self.terms, strict=False)) if a != b),
                len(self.terms),
            )
            model.truncate(shared)
            del inside[shared:]
        for variants in self.terms[len(inside) :]:
            (model.add_whole if self._whole else model.add)(self._runtime, variants)
            inside.append(variants)
        return model

    def of(self, variants: Iterable[int]) -> _core.Model:
        first = np.array([next(iter(variants))], dtype=np.uint32)
        return self[int(self._regression.null.parts_of(first)[0])]

    @property
    def df(self) -> float:
        return self[next(iter(self._made), 0)].df
