"""Repeated visits: a person's trait is their mean residual (Ayers and Cordell 2014)."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.covariates import Covariates
from raresieve.errors import InputError
from raresieve.io.tables import Table, name_key
from raresieve.samples import ABSENT
from raresieve.weights import Floats

Rows = NDArray[np.int64]
_NAMES = ("visit", "exam", "replicate", "rep", "wave", "instance", "timepoint")


def visit_column(table: Table) -> str | None:
    return next((name for name in table.columns if name_key(name) in _NAMES), None)


def covariate_rows(tables: list[Table], owners: list[Rows]) -> Rows:
    """For each row of the trait table, that of the covariates. `owners` gives their samples."""
    keys = [pl.DataFrame({"owner": own}) for own in owners]
    if keys[1].filter(pl.col("owner") != ABSENT).is_duplicated().any():
        names = [visit_column(table) for table in tables]
        if not all(names):
            raise InputError(
                f"{tables[1].path}: has several rows for a person, so both it and the trait table "
                "need a column named 'visit'; or put the covariates in the trait table"
            )
        for k, table in enumerate(tables):
            keys[k] = keys[k].with_columns(visit=table.cells(str(names[k])).str.to_lowercase())
    theirs = keys[1].with_row_index("row").filter(pl.col("owner") != ABSENT)
    if (twice := theirs.filter(pl.struct(keys[1].columns).is_duplicated())).height:
        raise tables[1].rows.fault(twice["row"][-1], "repeats a visit of the same person")
    paired = keys[0].join(theirs, keys[0].columns, "left", maintain_order="left")
    return paired["row"].cast(pl.Int64).fill_null(ABSENT).to_numpy()


def average(
    traits: dict[str, Floats], covariates: Covariates, owner: Rows, samples: int
) -> tuple[dict[str, Floats], Covariates]:
    """From visits to people. The covariates that never change within a person stay in the model."""

    def means(values: Floats) -> Floats:
        seen = ~np.isnan(values)
        counts = np.bincount(owner[seen], minlength=samples)
        sums = np.bincount(owner[seen], values[seen], samples)
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)

    own = np.array([means(column) for column in covariates.values.T]).reshape(-1, samples).T
    steady = np.isclose(own[owner], covariates.values, rtol=1e-12, atol=0) | np.isnan(
        covariates.values
    )
    fixed = steady.all(axis=0)
    values = np.where(fixed, own[owner], covariates.values)
    visits = Covariates(covariates.names, values)

    def adjusted(trait: Floats) -> Floats:
        complete = ~np.isnan(trait) & ~np.isnan(values).any(axis=1)
        if fixed.all() or not complete.any() or np.ptp(trait[complete]) == 0:
            return means(trait)
        basis = np.linalg.qr(visits.independent(complete)[0]).Q
        residual = np.full(trait.size, np.nan)
        residual[complete] = trait[complete] - basis @ (basis.T @ trait[complete])
        return means(residual)

    names = [name for name, stays in zip(covariates.names, fixed, strict=True) if stays]
    return {name: adjusted(y) for name, y in traits.items()}, Covariates(names, own[:, fixed])
