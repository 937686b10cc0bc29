"""Group SIS and ISIS, through `select`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from raresieve import arrays
from raresieve.errors import InputError
from raresieve.estimators.base import (
    Classifier,
    Data,
    Fitted,
    GeneModel,
    Regressor,
    as_dosages,
    from_dosages,
)
from raresieve.logistic import fit_logistic
from raresieve.methods.selection import select
from raresieve.options import Criterion, Penalty, Transform, Within
from raresieve.results import Result
from raresieve.runtime import log, running
from raresieve.study import Study
from raresieve.traits import MIN_DF
from raresieve.weights import Floats, Weights


@dataclass(repr=False, eq=False, kw_only=True)
class _Isis(GeneModel):
    method: Literal["sis", "isis1", "isis2", "sieve"] = "isis1"
    size: int | None = None
    per_gene: int = 5
    within: Within = "forward"
    size_correction: bool = False
    per_round: int = 5
    max_rounds: int | None = None
    penalty: Penalty | None = None
    criterion: Criterion = "perm"
    fdr: float = 0.05

    def _options(self) -> dict[str, Any]:
        """Those that the method uses. A grid over methods sets others too."""
        screening = ["size", "per_gene", "within", "size_correction"]
        deletion = ["per_round", "max_rounds", "penalty", *([] if self.size else ["criterion"])]
        used = {"sis": screening, "isis1": screening, "isis2": screening + deletion}
        used["sieve"] = ["fdr", "max_rounds"]
        if self.method not in used:
            raise InputError(f"method must be {' or '.join(used)}")
        return {name: getattr(self, name) for name in (*used[self.method], "method", "seed")}

    def _fit(self, data: Data) -> Fitted:
        dosages, *scaling = as_dosages(data.variants)
        coef, means, selected = np.zeros(len(data.names)), np.zeros(len(data.names)), []
        self.result_ = self._select(data._replace(variants=dosages))
        if self.result_:
            labels = dict(zip(map(str, data.genes), data.genes, strict=True))
            selected = [labels[name] for name in self.result_.selected]
            drivers = self.result_.variants.filter(pl.col("equal_to").is_null(), driver=1)
            signs = np.where(drivers["effect_allele"] == drivers["alt"], 1, -1)
            coef[drivers["pos"].to_numpy() - 1] = signs * drivers["beta"].fill_null(0).to_numpy()
        used = np.flatnonzero(coef)
        columns = arrays.take_columns(dosages, used)
        means[used] = arrays.column_means(columns)
        intercept, *others = _given(arrays.filled(columns, means[used]) @ coef[used], data)
        return from_dosages(Fitted(coef, means, np.array(others), intercept, selected), *scaling)

    def _select(self, data: Data) -> Result | None:
        options, (samples, covariates) = self._options(), data.covariates.shape
        if samples - covariates - 1 < MIN_DF:
            log.warning("%d samples leave no room for a gene, so none is selected", samples)
            return None
        with running(self.threads) as run:
            genotypes = arrays.genotypes_from_array(data.variants, run, data.names)
        study = Study.from_arrays(
            genotypes,
            data.trait,
            groups=pl.Series(list(map(str, data.genes))),
            covariates=data.covariates,
            family="auto" if data.binary else "gaussian",
            threads=self.threads,
        )
        return select(study, **options)


def _given(genetic: Floats, data: Data) -> Floats:
    """The intercept and the covariates' coefficients, with the variants' part held fixed."""
    centres, spreads = data.covariates.mean(axis=0), np.ptp(data.covariates, axis=0)
    spreads[spreads == 0] = np.inf
    scaled, target = (data.covariates - centres) / spreads, data.trait - genetic
    if data.binary:
        target, _ = fit_logistic(data.trait, Weights(np.ones(genetic.size)).basis(scaled), genetic)
    coef = np.linalg.lstsq(scaled, target - target.mean())[0] / spreads
    return np.append(target.mean() - centres @ coef, coef)


@dataclass(repr=False, eq=False, kw_only=True)
class GroupISIS(Regressor, _Isis):
    """Group SIS and ISIS (Niu, Hao and An 2011), or `sieve`, with the drivers' joint effects.

    `groups` has each column's gene, and `covariates` names the columns of X that are always in the
    model. The other parameters are the options of `raresieve.select`, whose `transform` is
    `trait_transform` here. A trait with two values is fitted as binary, unless `family` is
    `gaussian`. A fit has `coef_`, `intercept_`, the genes `selected_`, and the whole `result_`.
    """

    trait_transform: Transform = "rint"

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"transform": self.trait_transform}


class GroupISISClassifier(Classifier, _Isis):
    """`GroupISIS` for cases and controls, with `predict_proba`."""
