"""Selection by a penalized fit: of all candidates at once, or of a pool of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from raresieve.methods.candidates import Candidates
from raresieve.methods.outcome import Search, Step
from raresieve.null_model import NullModel
from raresieve.options import SelectOptions, parse_ratio
from raresieve.paths.choice import TOLERANCE, Choice, Walk, permutation_lambda
from raresieve.paths.problems import (
    Indices,
    Penalty,
    Problem,
    Starts,
    genotype_problem,
    mendel_problem,
    perc_problem,
)
from raresieve.paths.solver import Solver
from raresieve.runtime import Run, log
from raresieve.traits import Trait

# Under these a gene's variants are all in or all out, so they pick no drivers.
_WHOLE_GENES = ("group-lasso", "group-mcp", "group-scad")


@dataclass(frozen=True)
class Kept:
    """The candidates of a chosen fit, those with the largest part in it first."""

    coefficients: dict[int, dict[int, float]]
    choice: Choice


@dataclass(frozen=True)
class Penalized:
    trait: Trait
    #: With a residual of variance 1, so that the trait's units change no selection.
    null: NullModel
    candidates: Candidates
    options: SelectOptions
    #: The analysed samples by ID, so that random draws do not depend on their order in the files.
    order: NDArray[np.intp]
    run: Run

    def search(self) -> Search:
        kept = self.fit()
        steps = [Step(1, "add", candidate) for candidate in kept.coefficients]
        return self.report([kept], steps, kept.choice.ending)

    def fit(self, pool: Sequence[int] | None = None) -> Kept:
        """A pool is of genes, in increasing order."""
        options, genes = self.options, self.candidates.genes.size
        problem = self._problem(*self.candidates.subset(pool))
        walk = Walk(problem, self.null, genes, self.run)
        screened = self.candidates.subset(None)[0].size if pool else problem.scales.size
        threshold = (lambda: self._pool_threshold) if pool else None
        choice = walk.choose(options, self.order, screened, threshold)

        columns, variants, values = problem.by_variant(choice.fit.columns, choice.fit.coefficients)
        places = problem.genes_of(columns)
        parts = np.bincount(places, values**2 * self.trait.mac[variants]).round(4)
        ranked = sorted(set(places.tolist()), key=lambda place: (-parts[place], place))
        own: dict[int, dict[int, float]] = {place: {} for place in ranked}
        for place, variant, value in zip(places.tolist(), variants.tolist(), values, strict=True):
            own[place][variant] = float(value)
        return Kept({pool[place] if pool else place: own[place] for place in ranked}, choice)

    def report(
        self, rounds: list[Kept], steps: list[Step], ending: str, *, converged: bool = True
    ) -> Search:
        """The last fit is the result."""
        name, last = self.trait.name, rounds[-1]
        if last.choice.at_end:
            cause = last.choice.ending
            log.warning("trait '%s': the choice is the last fit of the path (%s)", name, cause)
        if failed := sum(not row["converged"] for kept in rounds for row in kept.choice.path):
            log.warning("trait '%s': %d fits did not converge, and were passed over", name, failed)
        picks = self.options.chosen_penalty not in _WHOLE_GENES
        return Search(
            list(last.coefficients),
            steps,
            len(rounds),
            ending,
            converged and not failed,
            {term: list(own) for term, own in last.coefficients.items() if picks},
            {(t, v): value for t, own in last.coefficients.items() for v, value in own.items()},
            [
                {"lambda": c.fit.lambda_, "ending": c.ending, "at_end": c.at_end, "fits": c.path}
                for c in (kept.choice for kept in rounds)
            ],
        )

    def _problem(self, variants: Indices, starts: Starts) -> Problem:
        options, columns = self.options, (self.trait.cohort.core, variants, starts)
        if options.method == "perc":
            ratio = parse_ratio(options.ratio)
            return perc_problem(*columns, self.trait.maf, options.tau, ratio, self.run)
        if options.chosen_penalty == "sparse-group-lasso":
            return mendel_problem(*columns, self.trait.maf, self.run)
        return genotype_problem(*columns, Penalty(options.chosen_penalty, options.alpha), self.run)

    @cached_property
    def _pool_threshold(self) -> float:
        """A pool was screened from all genes, so its threshold is theirs."""
        problem = self._problem(*self.candidates.subset(None))
        solver = Solver(problem, self.null, self.run, TOLERANCE)
        return permutation_lambda(solver, self.null, self.order, self.options.seed)
