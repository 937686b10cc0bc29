"""What a method chose, and how that stands up when all its terms are in one model."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from raresieve.methods.joint import JointModel
from raresieve.methods.rivals import Contest, contests, explanations
from raresieve.weights import Floats

# The share of the error rate spent on chance findings. The rest is kept for the other way to be
# wrong: naming a gene that shares carriers with the true one.
CHANCE_SHARE = 0.7
#: Candidates with this much evidence at any scan may be rivals.
POOL_FROM = 1.7
#: Of a larger selection, only the first terms are conditioned on.
MAX_TERMS = 500


class Step(NamedTuple):
    round: int
    action: str
    candidate: int
    evidence: float | None = None
    #: RSS/df with the gene, over that of the null model.
    score: float | None = None


@dataclass(frozen=True)
class Search:
    #: In the method's own order of merit, if it has one.
    selected: list[int]
    steps: list[Step]
    rounds: int
    ending: str
    converged: bool = True
    #: For each term, the variants that the method itself picked.
    drivers: dict[int, list[int]] = field(default_factory=dict)
    #: The penalized coefficient of each (term, variant).
    coefficients: dict[tuple[int, int], float] = field(default_factory=dict)
    #: For `run.json`.
    paths: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    search: Search
    #: Each candidate's evidence given the terms other than itself.
    conditional: Floats
    ties: dict[int, list[int]]
    explained_by: dict[int, int]
    #: For each selected or forced term.
    drivers: dict[int, list[int]]
    #: The evidence that one more gene would need to pass the false discovery rate.
    threshold: float


@dataclass(frozen=True)
class Thresholds:
    """For the k-th gene of J, p <= qk/J. For one of N single variants, p <= q/N."""

    model: JointModel
    fdr: float

    def needed(self, candidate: int) -> float:
        """The evidence to enter the model or to stay in it."""
        candidates = self.model.candidates
        if candidates.is_gene(candidate):
            return self.for_gene(entering=int(candidate not in self.model.terms))
        return math.log10((len(candidates) - candidates.genes.size) / self.fdr)

    def for_gene(self, *, entering: int) -> float:
        """In a model with so many more genes."""
        genes = self.model.candidates.genes.size
        place = self._inside() + entering
        return math.log10(genes / (CHANCE_SHARE * self.fdr * place))

    def for_best_of(self, evidence: list[float]) -> float:
        """For the most of these genes that could enter together: a step up, as in BH."""
        ranked = -np.sort(-np.array(evidence))
        first = self._inside() + 1
        relief = np.log10((first + np.arange(ranked.size)) / first)
        passing = np.flatnonzero(ranked >= self.for_gene(entering=1) - relief)
        return self.for_gene(entering=int(passing.max(initial=0)) + 1)

    def _inside(self) -> int:
        return sum(map(self.model.candidates.is_gene, self.model.terms))


def assess(model: JointModel, search: Search, fdr: float, seed: int) -> Outcome:
    """Puts a selection that was made elsewhere into the model, as far as there is room."""
    for candidate in search.selected[:MAX_TERMS]:
        if not model.is_full:
            model.add(candidate)
    conditional, exact = model.scan(seed)
    pool = exact | (np.maximum(model.alone, conditional) > POOL_FROM)
    pool[search.selected] = False
    thresholds = Thresholds(model, fdr)
    rivalries = contests(model, model.free_terms, np.flatnonzero(pool).tolist(), thresholds.needed)
    return conclude(model, search, conditional, rivalries, thresholds)


def conclude(
    model: JointModel,
    search: Search,
    conditional: Floats,
    rivalries: list[Contest],
    thresholds: Thresholds,
) -> Outcome:
    """From a scan and the contests of the model as it stands."""
    conditional[model.terms] = model.evidence(model.terms)
    threshold = thresholds.for_gene(entering=1)
    significant = np.flatnonzero(model.alone[: model.candidates.genes.size] >= threshold).tolist()
    terms = sorted({*model.terms, *search.selected})
    explained_by = explanations(model, sorted(set(significant) - set(terms)))
    ties: dict[int, list[int]] = {}
    for contest in rivalries:
        if contest.tied:
            ties.setdefault(contest.term, []).append(contest.rival)
            explained_by[contest.rival] = contest.term

    # Selected genes with the same lead driver hide each other's, so those are sought alone.
    weak = [term for term in search.selected if conditional[term] < model.alone[term] / 2]
    alone = {term: model.drivers_alone(term) for term in weak}
    twins = _twins(model, alone)
    for term, others in twins.items():
        ties.setdefault(term, []).extend(others)
    known = {term: alone[term] for term in twins} | search.drivers
    drivers = {t: known.get(t) or model.drivers(t) or model.drivers_alone(t) for t in terms}
    return Outcome(search, conditional, ties, explained_by, drivers, threshold)


def _twins(model: JointModel, drivers: dict[int, list[int]]) -> dict[int, list[int]]:
    """For each of these terms, the others that have a column equal to its first driver."""
    leads = {term: own[0] for term, own in drivers.items() if own}
    members = {term: model.candidates.members(term) for term in leads}
    first = model.equal_columns(list(leads.values()), [v for own in members.values() for v in own])
    holders = defaultdict(set)
    for term, own in members.items():
        for variant in first.keys() & own:
            holders[first[variant]].add(term)
    shared = {term: holders[first[lead]] - {term} for term, lead in leads.items()}
    return {term: sorted(others) for term, others in shared.items() if others}
