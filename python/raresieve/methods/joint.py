"""One trait's joint model, addressed by candidate. Evidence is minus log10 p."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.cohort import Sets, joined
from raresieve.methods.candidates import Candidates
from raresieve.methods.models import Models, Regression, by_part, least_df
from raresieve.null_model import NullModel
from raresieve.runtime import Run
from raresieve.traits import Trait
from raresieve.weights import Floats

# Terms that leave under this share of the variance shape the trait's distribution.
_LITTLE_LEFT = 2 / 3
# A weaker term may owe its evidence to an outlier, which its fit would keep from being ranked.
_SURE = 8.0


@dataclass(frozen=True, eq=False)
class _Screen(Sets):
    """The candidates in one part of a null model, with their masks as the values."""

    @cached_property
    def core(self) -> _core.Screen:
        return _core.Screen(self.variants, self.starts, np.asarray(self.values))


class _Screens(NamedTuple):
    by_part: dict[int, _Screen]
    #: Each candidate's part, and its number there.
    parts: NDArray[np.int_]
    numbers: NDArray[np.int_]

    @classmethod
    def of(cls, null: NullModel, candidates: Candidates) -> "_Screens":
        screens, (parts, numbers) = {}, np.zeros((2, len(candidates)), dtype=int)
        for part, places, entries, variants, starts in by_part(
            null, candidates.variants, candidates.starts
        ):
            masks = candidates.masks[entries] if candidates.masks.size else candidates.masks
            screens[part] = _Screen(variants, starts, masks)
            parts[places], numbers[places] = part, np.arange(places.size)
        return cls(screens, parts, numbers)


@dataclass(frozen=True)
class _Scan:
    """One pass over a screen, of which any worker can take a range."""

    regression: Regression
    part: int
    screen: _Screen
    terms: list[list[int]]
    skip: list[int]
    seed: int

    def __call__(self, first: int, end: int, run: Run) -> tuple[Floats, NDArray[np.bool_]]:
        models = Models(self.regression, run, joint=True)
        models.terms = self.terms
        with self.regression.lock:
            model = models[self.part]
            return self.screen.core.scan(run.core, model, (first, end), self.skip, self.seed)


class JointModel:
    def __init__(self, trait: Trait, null: NullModel, candidates: Candidates, run: Run) -> None:
        self.trait, self.candidates = trait, candidates
        self._run, self._runtime, self._least_df = run, run.core, least_df(null)
        self.regression = Regression(trait.cohort, null)
        self._models, self._empty = (
            Models(self.regression, run, joint=True),
            Models(self.regression, run),
        )
        # With equal weights, the samples settle the covariates too.
        plain = not (null.risks or null.weights.families) and np.array_equal(
            null.weights.diagonal, trait.analysed
        )
        key = candidates, None if plain else object()
        self._screens, self._parts, self._numbers = run.reuse(
            "screens", key, lambda: _Screens.of(null, candidates)
        )
        self.terms: list[int] = []
        self._known: dict[tuple[int, frozenset[int]], float] = {}
        #: Each candidate's evidence given the covariates only, and whether it is exact.
        self.alone, self.alone_is_exact = self._scan(0)
        if candidates.forced:
            for single in range(candidates.genes.size, len(candidates)):
                self.add(single)

    @property
    def is_full(self) -> bool:
        return self._models.df <= self._least_df

    @property
    def free_terms(self) -> list[int]:
        """Those that are not forced."""
        return [t for t in self.terms if self.candidates.is_gene(t) or not self.candidates.forced]

    def add(self, candidate: int) -> None:
        self._models.terms.append(self.candidates.members(candidate))
        self.terms.append(candidate)

    def remove(self, term: int) -> None:
        del self._models.terms[self.terms.index(term)]
        self.terms.remove(term)

    def scan(self, seed: int) -> tuple[Floats, NDArray[np.bool_]]:
        """The evidence of all candidates given the terms, and where it is exact."""
        return self._scan(seed) if self.terms else (self.alone.copy(), self.alone_is_exact.copy())

    def _scan(self, seed: int) -> tuple[Floats, NDArray[np.bool_]]:
        evidence, exact = np.zeros(len(self.candidates)), np.zeros(len(self.candidates), dtype=bool)
        for part, screen in self._screens.items():
            skip = [int(self._numbers[t]) for t in self.terms if self._parts[t] == part]
            scan = _Scan(self.regression, part, screen, self._models.terms, skip, seed)
            own = self._parts == part
            evidence[own], exact[own] = joined(self._run.by_range(scan, len(screen)))
        return evidence, exact

    def additive_fit(self) -> Floats | None:
        """The sure terms' fit in the trait's own units, if they explain much, and more there."""
        if (unexplained := self._models[0].unexplained) > _LITTLE_LEFT:
            return None
        raw = Models(self.regression, self._run, raw=True)
        raw.terms = self._models.terms
        if raw[0].unexplained > unexplained:
            return None
        sure = np.array(self.evidence(self.terms)) > _SURE
        raw.terms = list(compress(raw.terms, sure))
        return self.regression.null.raw_residual - raw[0].residual() if sure.any() else None

    def evidence(self, candidates: Sequence[int], without: int | None = None) -> list[float]:
        """Exact, given the terms other than `without`. A term is not conditioned on itself."""
        terms = frozenset(self.terms)
        left_out = [candidate if candidate in terms else without for candidate in candidates]
        keys = [(c, terms - {term}) for c, term in zip(candidates, left_out, strict=True)]
        new = {
            key: term for key, term in zip(keys, left_out, strict=True) if key not in self._known
        }
        asked = list(new)
        for screen, model, places, numbers in self._divided([candidate for candidate, _ in asked]):
            queries = [
                (number, self._place(new[asked[k]]))
                for k, number in zip(places, numbers, strict=True)
            ]
            answers = screen.exact(self._runtime, model, queries)
            self._known.update(zip((asked[k] for k in places), answers, strict=True))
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
        terms = [None, *range(len(self.terms))]
        rough = np.empty((len(terms), len(candidates)))
        for screen, model, places, numbers in self._divided(candidates):
            rough[:, places] = screen.rough(self._runtime, model, numbers, terms)
        return rough[0], rough[1:]

    def drivers(self, candidate: int) -> list[int]:
        """Given the terms other than itself."""
        place = self._place(candidate if candidate in self.terms else None)
        members = self.candidates.members(candidate)
        return self._models.of(members).drivers(self._runtime, members, place)

    def drivers_alone(self, candidate: int) -> list[int]:
        members = self.candidates.members(candidate)
        return self._empty.of(members).drivers(self._runtime, members, None)

    def equal_columns(self, variants: Sequence[int], among: Sequence[int]) -> dict[int, int]:
        """Each of `among` that has the same calls as any of `variants`, with the first such."""
        ours, others = (np.array(listed, dtype=np.uint32) for listed in (variants, among))
        alike = others[np.isin(self.trait.mac[others], self.trait.mac[ours])]
        hashes = self.trait.cohort.core.fingerprints(self._runtime, np.append(ours, alike)).tolist()
        first = dict(reversed(list(zip(hashes, variants, strict=False))))
        pairs = zip(alike.tolist(), hashes[len(variants) :], strict=True)
        return {variant: first[hashed] for variant, hashed in pairs if hashed in first}

    def _divided(
        self, candidates: Sequence[int]
    ) -> Iterator[tuple[_core.Screen, _core.Model, list[int], list[int]]]:
        """For each part: the places of its own among these candidates, and their numbers in it."""
        listed = np.array(candidates, dtype=int)
        for part in np.unique(self._parts[listed]).tolist():
            places = np.flatnonzero(self._parts[listed] == part)
            yield (
                self._screens[part].core,
                self._models[part],
                places.tolist(),
                self._numbers[listed[places]].tolist(),
            )

    def _place(self, term: int | None) -> int | None:
        return None if term is None else self.terms.index(term)
