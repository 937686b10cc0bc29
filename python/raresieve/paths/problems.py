"""The columns of a penalized regression, in genes, with the penalty on them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.runtime import Run
from raresieve.weights import Floats

Indices = NDArray[np.uint32]
Starts = NDArray[np.uintp]
#: Each gene's weight on its norm, and each column's weights on its size and on its square.
Terms = tuple[Floats, Floats]


@dataclass(frozen=True)
class Penalty:
    name: str
    #: The lasso's share in the elastic net and the sparse group lasso.
    alpha: float = 0.5
    orthonormalize: bool = True
    #: Weights on columns that are not standardised. They take the place of all the above.
    terms: Terms | None = None

    def describe(self, scaled: _core.Scaled, starts: Starts) -> str | float | Terms:
        """As the core takes it."""
        if self.terms:
            return self.terms
        if self.name in ("lasso", "elastic-net", "ridge"):
            return {"lasso": 1.0, "ridge": 0.0}.get(self.name, self.alpha)
        if self.name != "sparse-group-lasso" and self.orthonormalize:
            return self.name
        alpha = self.alpha if self.name == "sparse-group-lasso" else 0.0
        varying = scaled.varying()
        sizes = np.maximum(np.diff(np.cumulative_sum(varying, include_initial=True)[starts]), 1)
        return (1 - alpha) * np.sqrt(sizes), np.tile([alpha, 0.0], (varying.size, 1))


@dataclass(frozen=True)
class Problem:
    predictors: _core.Predictors
    #: Gene g has the columns from `starts[g]` up to `starts[g + 1]`.
    starts: Starts
    penalty: Penalty
    #: Column c is `scales[c]` times the sum of `variants[bounds[c]:bounds[c + 1]]`.
    variants: Indices
    bounds: Starts
    scales: Floats

    @classmethod
    def plain(
        cls, predictors: _core.Predictors, variants: Indices, starts: Starts, penalty: Penalty
    ) -> "Problem":
        """With a column for each variant."""
        bounds = np.arange(variants.size + 1, dtype=np.uintp)
        return cls(predictors, starts, penalty, variants, bounds, np.ones(variants.size))

    def genes_of(self, columns: Indices) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, columns.astype(np.uintp), side="right") - 1

    def by_variant(self, columns: Indices, coefficients: Floats) -> tuple[Indices, Indices, Floats]:
        """For each variant of the columns: its column, itself, and its coefficient."""
        if self.scales.size == self.variants.size:
            return columns, self.variants[columns], coefficients * self.scales[columns]
        first, end = self.bounds[columns].astype(int), self.bounds[columns + 1].astype(int)
        counts = end - first
        places = np.arange(counts.sum()) + np.repeat(end - np.cumsum(counts), counts)
        values = coefficients * self.scales[columns]
        return np.repeat(columns, counts), self.variants[places], np.repeat(values, counts)


def genotype_problem(
    cohort: _core.Cohort, variants: Indices, starts: Starts, penalty: Penalty, run: Run
) -> Problem:
    """A column for each variant, which counts its minor allele."""
    bounds, none = np.arange(variants.size + 1, dtype=np.uintp), np.zeros(variants.size, dtype=bool)
    predictors, *_ = _core.Predictors.from_genotypes(run.core, cohort, variants, bounds, none)
    return Problem.plain(predictors, variants, starts, penalty)


def perc_problem(
    cohort: _core.Cohort,
    variants: Indices,
    starts: Starts,
    maf: Floats,
    tau: float,
    ratio: tuple[float, ...],
    run: Run,
) -> Problem:
    """PeRC: each gene's variants with a MAF under `tau` become one column, after its others.

    `maf` is for all variants. The weights are divided by the samples, so that lambda is kappa.
    """
    gene = np.repeat(np.arange(starts.size - 1), np.diff(starts).astype(int))
    order = np.argsort(2 * gene + (maf[variants] < tau), kind="stable")
    variants = variants[order]
    rare = maf[variants] < tau
    first = np.flatnonzero(~rare | (np.diff(2 * gene + rare, prepend=-1) > 0))
    bounds, collapsed = np.append(first, variants.size).astype(np.uintp), rare[first]
    predictors, per_allele, frequencies = _core.Predictors.from_genotypes(
        run.core, cohort, variants, bounds, collapsed
    )
    scales, own = np.ones(first.size), maf[variants[first]]
    weights = 2 * np.sqrt(own * (1 - own))
    scales[collapsed], weights[collapsed] = per_allele, np.sqrt(frequencies * (1 - frequencies))
    sizes = np.bincount(gene, ~rare & (maf[variants] > 0), starts.size - 1) + 1
    group, lasso, ridge = np.array(ratio) / cohort.size
    terms = group * np.sqrt(sizes / sizes.max()), np.outer(weights, [lasso, ridge])
    starts = np.searchsorted(gene[first], np.arange(starts.size)).astype(np.uintp)
    return Problem(predictors, starts, Penalty("perc", terms=terms), variants, bounds, scales)


def mendel_problem(
    cohort: _core.Cohort, variants: Indices, starts: Starts, maf: Floats, run: Run
) -> Problem:
    """The sparse group lasso of the PeRC paper: no collapsing, ridge or gene weights."""
    problem = perc_problem(cohort, variants, starts, maf, 0.0, (1.0, 1.0, 0.0), run)
    assert problem.penalty.terms
    genes, columns = problem.penalty.terms
    terms = np.full_like(genes, genes.max()), columns
    return replace(problem, penalty=Penalty("sparse-group-lasso", terms=terms))
