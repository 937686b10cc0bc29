"""One trait's joint model, addressed by candidate. Evidence is minus log10 p."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.methods.candidates import Candidates
from raresieve.null_model import Floats, NullModel
from raresieve.runtime import Run
from raresieve.study import MIN_DF, Trait


def empty_model(trait: Trait, null: NullModel, residual: Floats) -> _core.Model:
    return _core.Model(trait.cohort, null.weights, null.basis, residual)


def least_df(empty: _core.Model) -> float:
    """A model takes no more terms once it has only so many degrees of freedom left."""
    return max(MIN_DF - 1, empty.df / 4)


class JointModel:
    def __init__(self, trait: Trait, null: NullModel, candidates: Candidates, run: Run) -> None:
        self.trait, self.candidates = trait, candidates
        self._runtime = run.core
        self._model = empty_model(trait, null, null.residual)
        self._screen, (alone, exact) = _core.Screen.start(
            run.core, self._model, candidates.variants, candidates.starts, candidates.masks
        )
        #: Each candidate's evidence given the covariates only, and whether it is exact.
        self.alone: Floats = alone
        self.alone_is_exact: NDArray[np.bool_] = exact
        self.terms: list[int] = []
        self._known: dict[tuple[int, frozenset[int]], float] = {}
        self._null, self._least_df = null, least_df(self._model)
        if candidates.forced:
            for single in range(candidates.genes.size, len(candidates)):
                self.add(single)

    @property
    def is_full(self) -> bool:
        return self._model.df <= self._least_df

    @property
    def free_terms(self) -> list[int]:
        """Those that are not forced."""
        return [t for t in self.terms if self.candidates.is_gene(t) or not self.candidates.forced]

    def add(self, candidate: int) -> None:
        self._model.add(self._runtime, self.candidates.members(candidate))
        self.terms.append(candidate)

    def remove(self, term: int) -> None:
        self._model.remove(self._runtime, self.terms.index(term))
        self.terms.remove(term)

    def scan(self, seed: int) -> tuple[Floats, NDArray[np.bool_]]:
        """The evidence of all candidates given the terms, and where it is exact."""
        if not self.terms:
            return self.alone.copy(), self.alone_is_exact.copy()
        return self._screen.scan(self._runtime, self._model, self.terms, seed)

    def evidence(self, candidates: Sequence[int], without: int | None = None) -> list[float]:
        """Exact, given the terms other than `without`. A term is not conditioned on itself."""
        terms = frozenset(self.terms)
        left_out = [candidate if candidate in terms else without for candidate in candidates]
        keys = [(c, terms - {term}) for c, term in zip(candidates, left_out, strict=True)]
        new = {
            key: term for key, term in zip(keys, left_out, strict=True) if key not in self._known
        }
        queries = [(candidate, self._place(term)) for (candidate, _), term in new.items()]
        answers = self._screen.exact(self._runtime, self._model, queries)
        self._known.update(zip(new, answers, strict=True))
        return [self._known[key] for key in keys]

    def evidence_beside(self, term: int, other: int) -> float:
        """A term's evidence, were another candidate in the model too."""
        key = (term, frozenset([*self.terms, other]) - {term})
        if key not in self._known:
            self.add(other)
            self.evidence([term])
            self.remove(other)
        return self._known[key]

    def restored(self, candidates: Sequence[int]) -> tuple[Floats, Floats]:
        """Rough evidence given all terms; and, in a row for each term, given all but that one."""
        places = [None, *range(len(self.terms))]
        rough = np.array(self._screen.rough(self._runtime, self._model, candidates, places))
        return rough[0], rough[1:]

    def drivers(self, candidate: int) -> list[int]:
        """Given the terms other than itself."""
        place = self._place(candidate if candidate in self.terms else None)
        return self._model.drivers(self._runtime, self.candidates.members(candidate), place)

    def drivers_alone(self, candidate: int) -> list[int]:
        return self._empty.drivers(self._runtime, self.candidates.members(candidate), None)

    def equal_columns(self, variants: Sequence[int], among: Sequence[int]) -> dict[int, int]:
        """Each of `among` that has the same calls as any of `variants`, with the first such."""
        ours, others = (np.array(listed, dtype=np.uint32) for listed in (variants, among))
        alike = others[np.isin(self.trait.mac[others], self.trait.mac[ours])]
        hashes = self.trait.cohort.fingerprints(self._runtime, np.append(ours, alike)).tolist()
        first = dict(reversed(list(zip(hashes, variants, strict=False))))
        pairs = zip(alike.tolist(), hashes[len(variants) :], strict=True)
        return {variant: first[hashed] for variant, hashed in pairs if hashed in first}

    @cached_property
    def _empty(self) -> _core.Model:
        return empty_model(self.trait, self._null, self._null.residual)

    def _place(self, term: int | None) -> int | None:
        return None if term is None else self.terms.index(term)
