"""Genotypes, genes, traits and covariates, joined; and each trait's share of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import arrays, exclusions, filters
from raresieve.ancestry import principal_components
from raresieve.annotation import AnnotationFiles
from raresieve.cohort import Cohort
from raresieve.errors import InputError, TraitError
from raresieve.exclusions import Reason, Reasons
from raresieve.genes import Genes
from raresieve.genotypes import Genotypes, Paths, read_genotypes
from raresieve.io.loco import read_prediction_list
from raresieve.io.shard import fingerprint
from raresieve.io.text import is_file
from raresieve.kinship import Kinship
from raresieve.options import StrPath, StudyOptions, split_names
from raresieve.phenotypes import PhenotypeFiles, Phenotypes
from raresieve.predictions import trait_predictions
from raresieve.resources import working
from raresieve.runtime import Run, log
from raresieve.samples import Roster
from raresieve.sexes import Ploidy, males
from raresieve.sharing import Shared
from raresieve.traits import MIN_DF, Trait, is_binary, require_overlap

_FILE_OPTIONS = ("annotations", "masks", "sex", "keep", "remove", "extract", "exclude", "loco")


@dataclass(frozen=True, repr=False)
class Study(Shared):
    genotypes: Genotypes
    genes: Genes
    phenotypes: Phenotypes
    options: StudyOptions
    #: For each variant: its `Ploidy`, and why no trait can use it.
    ploidy: NDArray[np.uint8]
    reasons: Reasons
    kinship: Kinship | None
    #: The file of LOCO predictions for each trait.
    loco: dict[str, Path] | None
    inputs: list[dict[str, Any]]
    seconds: dict[str, float]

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
        with working(settings) as run:
            with run.stage("read tables", "Reading traits, covariates and genes"):
                tables = PhenotypeFiles(Path(pheno), Path(covar) if covar else None, settings)
                annotation = AnnotationFiles(Path(genes) if genes else None, settings)
            if not isinstance(genotypes, Genotypes):
                genotypes = read_genotypes(genotypes, settings, run)
            with run.stage("join", "Matching samples and genes"):
                index = annotation.index(genotypes, run)
            return cls._join(genotypes, index, tables.join, settings, [genes, pheno, covar], run)

    @classmethod
    def from_arrays(
        cls, X: Any, y: Any, *, groups: Any = None, covariates: Any = None, **options: Any
    ) -> Self:
        """`X` is samples x variants, from 0 to 2 or NaN; `groups` names each variant's gene.

        `y` has one trait or a column for each. Rows are matched by position.
        """
        settings = StudyOptions(**options)
        settings.refuse_unused("repeated", used=False, user="tables, whose rows have IDs")
        arrays.require_same_index(X, y, covariates)

        def join(_: Roster, chosen: NDArray[np.bool_]) -> Phenotypes:
            return arrays.phenotypes_from_arrays(
                y, covariates, chosen, split_names(settings.categorical)
            )

        with working(settings) as run:
            genotypes = X if isinstance(X, Genotypes) else arrays.genotypes_from_array(X, run)
            given = None if groups is None else arrays.genes_from_labels(groups, genotypes.sites)
            index = AnnotationFiles(None, settings).index(genotypes, run, given)
            return cls._join(genotypes, index, join, settings, [], run)

    @classmethod
    def _join(
        cls,
        genotypes: Genotypes,
        genes: Genes,
        join: Callable[[Roster, NDArray[np.bool_]], Phenotypes],
        options: StudyOptions,
        files: list[Any],
        run: Run,
    ) -> Self:
        with run.stage("join", "Applying the filters"):
            chosen, unwanted = filters.choose_samples(genotypes.roster, options)
            kinship = (
                None if options.kinship is None else Kinship.of(options.kinship, genotypes.roster)
            )
            if kinship and (lacking := chosen & kinship.lacking).any():
                log.warning(
                    "%s lacks %s samples, which are left out", kinship.source, f"{lacking.sum():,}"
                )
                labels, chosen = genotypes.roster.labels().filter(lacking), chosen & ~lacking
                unwanted = pl.concat(
                    [unwanted, exclusions.rows("sample", labels, "not in the kinship")]
                )
            loco = read_prediction_list(Path(options.loco)) if options.loco else None
            phenotypes = join(genotypes.roster, chosen)
            phenotypes = replace(phenotypes, excluded=pl.concat([unwanted, phenotypes.excluded]))
            genotypes, ploidy = genotypes.by_sex(options.sex, options.id_col, run)
            reasons = filters.record_reasons(genotypes.sites, ploidy, options)
        if options.min_info and not genotypes.calls.has_dosages:
            log.warning("--min-info leaves out nothing: the genotypes are all hard calls")
        if options.pcs:
            with run.stage("components", "Finding principal components"):
                # Lists of variants choose what is tested, not what tells ancestry.
                usable = ~np.isin(reasons, [Reason.FILTER, Reason.REPEATED, Reason.EXCLUDED])
                usable &= (ploidy == Ploidy.DIPLOID) & (genotypes.sites["chrom"] != "X").to_numpy()
                found = principal_components(genotypes, phenotypes.joined, usable, options, run)
            phenotypes = replace(phenotypes, covariates=phenotypes.covariates.beside(found))
        files = files + [getattr(options, name) for name in _FILE_OPTIONS]
        files += kinship.paths if kinship else (loco or {}).values()
        inputs = genotypes.sources + [fingerprint(Path(file)) for file in files if is_file(file)]
        return cls(
            genotypes,
            genes,
            phenotypes,
            options,
            ploidy,
            reasons,
            kinship,
            loco and {name: path.absolute() for name, path in loco.items()},
            inputs,
            run.seconds,
        )

    def require_genes(self) -> None:
        if self.genes.table.is_empty():
            raise InputError(
                "no genes were given. Only the test `single` runs without --genes, --annotations "
                "or a VCF with CSQ or ANN"
            )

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

    def trait(self, name: str, run: Run) -> Trait:
        values, covariates = self.phenotypes.traits[name], self.phenotypes.covariates
        roster = self.genotypes.roster
        predictions = trait_predictions(self.loco, name, roster) if self.loco else {}
        gaps = {
            "the trait is missing": np.isnan(values),
            "a covariate is missing": np.isnan(covariates.values).any(axis=1),
            "has no LOCO prediction": np.isnan([*predictions.values(), values]).any(axis=0),
        }
        analysed, excluded = self.phenotypes.joined.copy(), []
        for reason, gap in gaps.items():
            excluded.append(
                exclusions.rows("sample", roster.labels().filter(analysed & gap), reason, name)
            )
            analysed &= ~gap
        values, cases = values[analysed], None
        binary = is_binary(values) and self.options.family == "auto"
        design, dropped = covariates.independent(analysed)
        excluded += [
            exclusions.rows("covariate", [column], why, name) for column, why in dropped.items()
        ]
        if values.size - design.shape[1] - 1 < MIN_DF:
            raise TraitError(f"{values.size} samples are too few for {design.shape[1]} covariates")
        if binary:
            cases = analysed & (self.phenotypes.traits[name] == values.max())
            message = "%s: %s cases (value %g) and %s controls"
            log.info(
                message, name, f"{cases.sum():,}", values.max(), f"{values.size - cases.sum():,}"
            )
            values = cases[analysed].astype(float)
            require_overlap(values, design, [own for own in covariates.names if own not in dropped])

        key = id(self.genotypes), id(self.genes), analysed.tobytes()
        cohort = run.reuse(
            "cohort",
            key,
            lambda: Cohort(self.genotypes, analysed, self.genes.crowded(self.reasons.size)),
        )
        mac, maf, called, info, minor_is_alt = run.reuse(
            "counts", cohort, lambda: cohort.counts(run)
        )
        reasons = (mac == 0) * np.uint8(Reason.MONOMORPHIC)
        if self.options.min_info:
            reasons[info < self.options.min_info] = Reason.LOW_INFO
        if called.min(initial=values.size) < values.size:
            if cases is not None:
                in_cases = Cohort(self.genotypes, cases).counts(run).called
                for own, group in ((in_cases, cases), (called - in_cases, analysed & ~cases)):
                    reasons[self._too_incomplete(own, group)] = Reason.MISSING_IN_GROUP
            reasons[self._too_incomplete(called, analysed)] = Reason.MISSING
        reasons = np.where(self.reasons > 0, self.reasons, reasons)
        predictions = {chrom: own[analysed] for chrom, own in predictions.items()}
        return Trait(
            name,
            analysed,
            values,
            cases,
            design,
            predictions,
            cohort,
            mac,
            maf,
            called,
            minor_is_alt,
            reasons,
            pl.concat(excluded),
        )

    def _too_incomplete(
        self, called: NDArray[np.uint32], samples: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Only males can have a call on Y."""
        counts = samples.sum(), np.sum(samples & males(self.genotypes.samples))
        possible = np.where(self.ploidy == Ploidy.Y, counts[1], counts[0])
        return np.asarray((possible - called) / np.maximum(possible, 1) > self.options.max_missing)
