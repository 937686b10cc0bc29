"""The default method: screen, add, delete and swap until the set of genes repeats."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raresieve.methods.joint import JointModel
from raresieve.methods.rivals import Contest, contests, explanations, handicap
from raresieve.null_model import Floats
from raresieve.study import MIN_DF

# The share of the error rate spent on chance findings. The rest is kept for the other way to be
# wrong: naming a gene that shares carriers with the true one.
CHANCE_SHARE = 0.7
MAX_ROUNDS = 50
# Candidates with this much evidence at any scan may be rivals.
_POOL_FROM = 1.7
# Between scans, candidates this far under the threshold are still followed.
_SLACK = 1.0
# Fixed, so that the steps cannot depend on the number of threads.
_REFRESH_BATCH = 4
# A swap needs a lead that rounding cannot produce.
_SWAP_LEAD = 1e-3


class Step(NamedTuple):
    round: int
    action: str
    candidate: int
    evidence: float


@dataclass(frozen=True)
class Outcome:
    #: Each candidate's evidence given the terms other than itself.
    conditional: Floats
    ties: dict[int, list[int]]
    explained_by: dict[int, int]
    steps: list[Step]
    rounds: int
    #: `stable`, `cycle`, `round limit` or `model full`.
    ending: str
    #: The evidence that one more gene would have needed.
    threshold: float


class Sieve:
    def __init__(self, model: JointModel, fdr: float, seed: int) -> None:
        self.model, self.fdr, self.seed = model, fdr, seed
        self.gene_count = model.candidates.genes.size
        self.steps: list[Step] = []
        self.round = 0
        self.least_df = max(MIN_DF - 1, model.df / 4)
        self.pool = np.zeros(len(model.candidates), dtype=bool)

    def run(self) -> Outcome:
        model = self.model
        if model.candidates.forced:
            for single in range(self.gene_count, len(model.candidates)):
                model.add(single)
        seen: list[frozenset[int]] = []
        while True:
            evidence, exact = model.scan(self.seed)
            # An exact value with little evidence marks a candidate that the model partly explains.
            self.pool |= exact | (evidence > _POOL_FROM)
            start = frozenset(model.terms)
            if start in seen or self.round == MAX_ROUNDS:
                ending, rivalries = "cycle" if start in seen else "round limit", self._contests()
                break
            seen.append(start)
            self.round += 1
            self._add(evidence)
            rivalries = self._settle()
            if frozenset(model.terms) == start:
                ending = "stable" if model.df > self.least_df else "model full"
                break
        return self._outcome(evidence, rivalries, ending)

    def needed(self, candidate: int) -> float:
        """The evidence to enter the model or to stay in it.

        For the k-th gene of J, p <= qk/J. For one of N single variants, p <= q/N.
        """
        if candidate >= self.gene_count:
            return math.log10((len(self.model.candidates) - self.gene_count) / self.fdr)
        return self._needed_for_gene(candidate not in self.model.terms)

    def _needed_for_gene(self, entering: bool) -> float:
        place = sum(term < self.gene_count for term in self.model.terms) + entering
        return math.log10(self.gene_count / (CHANCE_SHARE * self.fdr * place))

    def _add(self, scanned: Floats) -> None:
        """Adds the best candidate while one passes. Values are renewed only as they come on top."""
        model = self.model
        waiting = {c: float(scanned[c]) for c in self._pooled() if c not in model.terms}
        fresh = set(waiting)
        while model.df > self.least_df:
            needed = {True: self._needed_for_gene(entering=True)}
            if self.gene_count < len(model.candidates):
                needed[False] = self.needed(self.gene_count)
            queue = [
                candidate
                for candidate, evidence in waiting.items()
                if evidence
                >= needed[candidate < self.gene_count] - _SLACK * (candidate not in fresh)
            ]
            if not queue:
                return
            # Rounding lets equal candidates enter in genome order.
            queue.sort(key=lambda c: (-round(waiting[c] - handicap(model, c), 6), c))
            if queue[0] in fresh:
                self._record("add", queue[0], waiting.pop(queue[0]))
                model.add(queue[0])
                fresh = set()
            else:
                stale = [candidate for candidate in queue if candidate not in fresh][
                    :_REFRESH_BATCH
                ]
                waiting.update(zip(stale, model.evidence(stale), strict=True))
                fresh.update(stale)

    def _settle(self) -> list[Contest]:
        """Deletes and swaps until neither gives a new set. Returns the last contests."""
        model = self.model
        seen = set()
        while True:
            self._delete()
            rivalries = self._contests()
            seen.add(frozenset(model.terms))
            better = [
                contest
                for contest in rivalries
                if contest.lead < -_SWAP_LEAD
                and contest.evidence >= self._needed_instead(contest)
                and frozenset(model.terms) ^ {contest.term, contest.rival} not in seen
            ]
            if not better:
                return rivalries
            best = min(better, key=lambda contest: (round(contest.lead, 6), contest.rival))
            self._record("swap out", best.term, model.evidence([best.term])[0])
            self._record("swap in", best.rival, best.evidence)
            model.remove(best.term)
            model.add(best.rival)

    def _needed_instead(self, contest: Contest) -> float:
        both_genes = max(contest.term, contest.rival) < self.gene_count
        return self.needed(contest.term if both_genes else contest.rival)

    def _delete(self) -> None:
        while terms := self._free_terms():
            evidence = self.model.evidence(terms)
            margins = [e - self.needed(term) for term, e in zip(terms, evidence, strict=True)]
            weakest = int(np.argmin(np.round(margins, 6)))
            if margins[weakest] >= 0:
                return
            self._record("delete", terms[weakest], evidence[weakest])
            self.model.remove(terms[weakest])

    def _contests(self) -> list[Contest]:
        return contests(self.model, self._free_terms(), self._pooled(), self.needed)

    def _outcome(self, conditional: Floats, rivalries: list[Contest], ending: str) -> Outcome:
        model = self.model
        conditional[model.terms] = model.evidence(model.terms)
        threshold = self._needed_for_gene(entering=True)
        significant = np.flatnonzero(model.alone[: self.gene_count] >= threshold).tolist()
        explained_by = explanations(model, [c for c in significant if c not in model.terms])
        ties: dict[int, list[int]] = {}
        for contest in rivalries:
            if contest.tied:
                ties.setdefault(contest.term, []).append(contest.rival)
                explained_by[contest.rival] = contest.term
        return Outcome(conditional, ties, explained_by, self.steps, self.round, ending, threshold)

    def _pooled(self) -> list[int]:
        return list(np.flatnonzero(self.pool).tolist())

    def _free_terms(self) -> list[int]:
        forced = self.model.candidates.forced
        return [term for term in self.model.terms if term < self.gene_count or not forced]

    def _record(self, action: str, candidate: int, evidence: float) -> None:
        self.steps.append(Step(self.round, action, candidate, evidence))
