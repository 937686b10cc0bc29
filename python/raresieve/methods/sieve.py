"""The default method: screen, add, delete and swap until the set of genes repeats."""

import numpy as np

from raresieve.methods.joint import JointModel
from raresieve.methods.outcome import POOL_FROM, Outcome, Search, Step, Thresholds, conclude
from raresieve.methods.rivals import Contest, contests, handicap
from raresieve.options import SelectOptions
from raresieve.weights import Floats

DEFAULT_ROUNDS = 50
# Between scans, candidates this far under the threshold are still followed.
_SLACK = 1.0
# Fixed, so that the steps cannot depend on the number of threads.
_REFRESH_BATCH = 2
# A swap needs a lead that rounding cannot produce.
_SWAP_LEAD = 1e-3


class Sieve:
    def __init__(self, model: JointModel, options: SelectOptions) -> None:
        self.model, self.seed = model, options.seed
        self.max_rounds = options.max_rounds or DEFAULT_ROUNDS
        self.thresholds = Thresholds(model, options.fdr)
        self.needed = self.thresholds.needed
        self.gene_count = model.candidates.genes.size
        self.steps: list[Step] = []
        self.round = 0
        self.pool = np.zeros(len(model.candidates), dtype=bool)

    def run(self) -> Outcome:
        model = self.model
        seen: list[frozenset[int]] = []
        while True:
            evidence, exact = model.scan(self.seed)
            # An exact value with little evidence marks a candidate that the model partly explains.
            self.pool |= exact | (evidence > POOL_FROM)
            start = frozenset(model.terms)
            if start in seen or self.round == self.max_rounds:
                ending, rivalries = "cycle" if start in seen else "round limit", self._contests()
                break
            seen.append(start)
            self.round += 1
            self._add(evidence)
            rivalries = self._settle()
            if frozenset(model.terms) == start:
                ending = "model full" if model.is_full else "stable"
                break
        terms = model.free_terms
        strength = dict(zip(terms, model.evidence(terms), strict=True))
        terms.sort(key=lambda term: (-round(strength[term], 6), term))
        search = Search(terms, self.steps, self.round, ending, ending in ("stable", "cycle"))
        return conclude(model, search, evidence, rivalries, self.thresholds)

    def _add(self, scanned: Floats) -> None:
        """Adds the best candidate while one passes. Values are renewed only as they come on top."""
        model = self.model
        waiting = {c: float(scanned[c]) for c in self._pooled() if c not in model.terms}
        fresh = set(waiting)
        while not model.is_full:
            genes = [evidence for c, evidence in waiting.items() if c < self.gene_count]
            needed = {True: self.thresholds.for_best_of(genes)}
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
        """The weakest first. Only the doubtful are tested after each, and then all once more."""
        everyone = terms = self.model.free_terms
        while terms:
            evidence = self.model.evidence(terms)
            margins = [e - self.needed(term) for term, e in zip(terms, evidence, strict=True)]
            weakest = int(np.argmin(np.round(margins, 6)))
            if margins[weakest] >= 0:
                terms = everyone if terms != everyone else []
                continue
            self._record("delete", terms[weakest], evidence[weakest])
            self.model.remove(terms[weakest])
            everyone = self.model.free_terms
            doubtful = {
                term for term, margin in zip(terms, margins, strict=True) if margin < _SLACK
            }
            terms = [term for term in everyone if term in doubtful] or everyone

    def _contests(self) -> list[Contest]:
        return contests(self.model, self.model.free_terms, self._pooled(), self.needed)

    def _pooled(self) -> list[int]:
        return list(np.flatnonzero(self.pool).tolist())

    def _record(self, action: str, candidate: int, evidence: float) -> None:
        self.steps.append(Step(self.round, action, candidate, evidence))
