"""Genotypes, genes, traits and covariates, joined; and each trait's share of them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core, arrays, exclusions
from raresieve.covariates import Floats
from raresieve.errors import InputError, TraitError
from raresieve.exclusions import Reason, Reasons
from raresieve.genes import Genes, index_genes
from raresieve.genotypes import Genotypes, Paths, read_genotypes
from raresieve.io.gene_files import read_genes
from raresieve.io.shard import fingerprint
from raresieve.options import StrPath, StudyOptions, split_names
from raresieve.phenotypes import PhenotypeFiles, Phenotypes
from raresieve.runtime import Run, running
from raresieve.variants import repeated

# Fewer residual degrees of freedom leave nothing to select with.
MIN_DF = 10


@dataclass(frozen=True)
class Trait:
    """One trait on its own complete samples."""

    name: str
    analysed: NDArray[np.bool_]
    values: Floats
    covariates: Floats
    cohort: _core.Cohort
    mac: NDArray[np.uint32]
    maf: Floats
    missing: NDArray[np.uint32]
    #: Why each variant cannot be used at all.
    reasons: Reasons
    excluded: pl.DataFrame


@dataclass(frozen=True, repr=False)
class Study:
    genotypes: Genotypes
    genes: Genes
    phenotypes: Phenotypes
    options: StudyOptions
    inputs: list[dict[str, Any]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_files(
        cls,
        genotypes: Paths | Genotypes,
        *,
        genes: StrPath | None = None,
        pheno: StrPath,
        covar: StrPath | None = None,
        **options: Any,
    ) -> Self:
        """Joins the files by sample ID. The keywords are the fields of `StudyOptions`."""
        settings = StudyOptions(**options)
        with running(settings.threads) as run:
            with run.stage("read tables", "Reading traits, covariates and genes"):
                tables = PhenotypeFiles(Path(pheno), Path(covar) if covar else None, settings)
                definition = read_genes(Path(genes), settings.region) if genes else None
            if not isinstance(genotypes, Genotypes):
                genotypes = read_genotypes(genotypes, run)
            with run.stage("join", "Matching samples and genes"):
                phenotypes = tables.join(genotypes.roster)
                index = index_genes(definition, genotypes.sites) if definition else Genes.none()
        inputs = [fingerprint(Path(path)) for path in (genes, pheno, covar) if path]
        return cls(genotypes, index, phenotypes, settings, genotypes.sources + inputs, run.seconds)

    @classmethod
    def from_arrays(
        cls, X: Any, y: Any, *, groups: Any = None, covariates: Any = None, **options: Any
    ) -> Self:
        """`X` is samples x variants with 0, 1, 2 or NaN; `groups` names each variant's gene.

        `y` has one trait or a column for each. Rows are matched by position.
        """
        settings = StudyOptions(**options)
        arrays.require_same_index(X, y, covariates)
        with running(settings.threads) as run:
            genotypes = X if isinstance(X, Genotypes) else arrays.genotypes_from_array(X, run)
        samples, categorical = genotypes.samples.height, split_names(settings.categorical)
        phenotypes = arrays.phenotypes_from_arrays(y, covariates, samples, categorical)
        index = (
            Genes.none() if groups is None else arrays.genes_from_labels(groups, genotypes.sites)
        )
        return cls(genotypes, index, phenotypes, settings)

    def require_genes(self) -> None:
        if self.genes.table.is_empty():
            raise InputError("no genes were given; only the test `single` runs without --genes")

    def __repr__(self) -> str:
        return (
            f"Study({self.phenotypes.joined.sum():,} samples, {self.genotypes.variants.height:,} "
            f"variants, {self.genes.table.height:,} genes, traits: {', '.join(self.traits)})"
        )

    @property
    def traits(self) -> list[str]:
        return list(self.phenotypes.traits)

    @property
    def excluded(self) -> pl.DataFrame:
        """What joining left out. A result adds what each trait and method leave out."""
        partial = self.genotypes.partial_samples
        listed = (pl.col("kind") == "sample") & pl.col("id").is_in(partial)
        return pl.concat(
            [
                exclusions.rows("sample", partial, "not in every genotype file"),
                self.phenotypes.excluded.filter(~listed),
                self.genes.excluded,
            ]
        )

    @cached_property
    def _record_reasons(self) -> Reasons:
        sites = self.genotypes.sites
        reasons = np.zeros(sites.height, dtype=np.uint8)
        passed = sites["filter"].is_in(["PASS", "."]).to_numpy()
        reasons[~passed] = Reason.FILTER
        reasons[np.flatnonzero(passed)[repeated(sites.filter(passed))]] = Reason.REPEATED
        return reasons

    def trait(self, name: str, run: Run) -> Trait:
        values, covariates = self.phenotypes.traits[name], self.phenotypes.covariates
        no_trait = self.phenotypes.joined & np.isnan(values)
        no_covariate = ~np.isnan(values) & np.isnan(covariates.values).any(axis=1)
        analysed = ~np.isnan(values) & ~no_covariate
        values = values[analysed]
        _require_quantitative(values)
        design, dropped = covariates.independent(analysed)
        if values.size - design.shape[1] - 1 < MIN_DF:
            raise TraitError(f"{values.size} samples are too few for {design.shape[1]} covariates")

        cohort = _core.Cohort(run.core, self.genotypes.calls, analysed)
        mac, missing = cohort.counts()
        reasons = np.where(mac == 0, Reason.MONOMORPHIC, Reason.USED).astype(np.uint8)
        reasons[missing / values.size > self.options.max_missing] = Reason.MISSING
        reasons = np.where(self._record_reasons > 0, self._record_reasons, reasons)
        maf = mac / np.maximum(2.0 * (values.size - missing), 1)

        labels = self.genotypes.roster.labels()
        excluded = [
            exclusions.rows("sample", labels.filter(no_trait), "the trait is missing", name),
            exclusions.rows("sample", labels.filter(no_covariate), "a covariate is missing", name),
            *(exclusions.rows("covariate", [column], why, name) for column, why in dropped.items()),
        ]
        return Trait(
            name, analysed, values, design, cohort, mac, maf, missing, reasons, pl.concat(excluded)
        )


def _require_quantitative(values: Floats) -> None:
    levels, counts = np.unique(values, return_counts=True)
    if levels.size == 0:
        raise TraitError("no genotyped sample has both the trait and every covariate")
    if levels.size == 1:
        raise TraitError("the trait is constant")
    if levels.size == 2:
        raise TraitError(
            f"the trait is binary ({counts[1]:,} cases, {counts[0]:,} controls), "
            "and only quantitative traits can be analysed"
        )
