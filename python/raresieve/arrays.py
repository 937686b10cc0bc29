"""The parts of a study from NumPy, scipy.sparse, pandas or polars objects."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core, exclusions
from raresieve.covariates import Covariates
from raresieve.errors import InputError
from raresieve.genes import Genes, gene_numbers, genes_from_pairs
from raresieve.genotypes import MISSING_CODE, Genotypes
from raresieve.io.shard import with_counts
from raresieve.io.tables import sample_ids
from raresieve.phenotypes import Phenotypes
from raresieve.runtime import Run

_NOTHING = exclusions.rows("sample", [], "")


def genotypes_from_array(matrix: Any, run: Run) -> Genotypes:
    if hasattr(matrix, "tocsc"):
        sparse = matrix.tocsc(copy=True)
        sparse.sum_duplicates()
        starts, rows = sparse.indptr.astype(np.uintp), sparse.indices.astype(np.uint32)
        calls = _core.Calls.from_sparse(
            run.core, sparse.shape[0], starts, rows, _codes(sparse.data)
        )
    else:
        dense = np.asarray(matrix)
        if dense.ndim != 2:
            raise InputError("X must have two dimensions: samples x variants")
        calls = _core.Calls.from_dense(run.core, _codes(dense))
    samples, count = calls.shape
    names = [str(name) for name in getattr(matrix, "columns", range(count))]
    sites = pl.DataFrame({"id": pl.Series(names, dtype=pl.String)}).with_columns(
        chrom=pl.lit("0"),
        pos=pl.int_range(count) + 1,
        ref=pl.lit("REF"),
        alt=pl.lit("ALT"),
        filter=pl.lit("."),
    )
    return Genotypes(
        calls, sample_ids(pl.int_range(samples, eager=True)), with_counts(sites, calls)
    )


def genes_from_labels(groups: Any, sites: pl.DataFrame) -> Genes:
    """A label for each variant; None or NaN puts it in no gene."""
    labels = _column("gene", groups).cast(pl.String)
    if len(labels) != sites.height:
        raise InputError(f"groups has {len(labels)} labels, but X has {sites.height} variants")
    names = labels.drop_nulls().unique(maintain_order=True)
    pairs = gene_numbers(labels, names).to_frame().with_row_index("variant").drop_nulls()
    return genes_from_pairs(names, pairs, sites, _NOTHING)


def phenotypes_from_arrays(
    y: Any, covariates: Any, samples: int, categorical: list[str]
) -> Phenotypes:
    traits = _columns(y, "y", samples)
    if text := [trait.name for trait in traits if trait.dtype == pl.String]:
        raise InputError(f"y: the trait '{text[0]}' holds text, not numbers")
    columns = [] if covariates is None else _columns(covariates, "covariates", samples)
    if unknown := sorted(set(categorical) - {column.name for column in columns}):
        raise InputError(f"covariates: no column '{unknown[0]}'")
    columns = [c.cast(pl.String) if c.name in categorical else c for c in columns]
    return Phenotypes(
        {trait.name: trait.cast(pl.Float64).to_numpy() for trait in traits},
        Covariates.encode(samples, columns, "covariates"),
        np.ones(samples, dtype=bool),
        _NOTHING,
    )


def require_same_index(*objects: Any) -> None:
    """Rows are matched by position, which would silently scramble differently ordered frames."""
    indexes = [item.index for item in objects if hasattr(getattr(item, "index", None), "equals")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("X, y and covariates have different indexes; put their rows in one order")


def _codes(values: NDArray[Any]) -> NDArray[np.uint8]:
    if values.dtype.kind not in "biuf":
        raise InputError(f"X must be numeric, with NaN for a missing call, but is {values.dtype}")
    with np.errstate(invalid="ignore"):
        codes = values.astype(np.uint8)
    wrong = (codes != values) | (codes > 2)
    others = values[wrong]
    if (others := others[~np.isnan(others)]).size:
        raise InputError(f"X holds {others[0]}, but genotypes must be 0, 1, 2 or NaN")
    codes[wrong] = MISSING_CODE
    return codes


def _columns(data: Any, name: str, samples: int) -> list[pl.Series]:
    if hasattr(data, "columns"):
        columns = [_column(str(column), data[column]) for column in data.columns]
    elif np.ndim(data) == 1:
        columns = [_column(str(getattr(data, "name", None) or name), data)]
    elif np.ndim(data) == 2:
        columns = [_column(f"{name}{k + 1}", column) for k, column in enumerate(np.transpose(data))]
    else:
        raise InputError(f"{name} must have one or two dimensions")
    for column in columns:
        if len(column) != samples:
            raise InputError(f"{name} has {len(column)} rows, but X has {samples} samples")
        if column.dtype.is_float() and column.is_infinite().any():
            raise InputError(f"{name}: '{column.name}' holds an infinite value")
    return columns


def _column(name: str, values: Any) -> pl.Series:
    """Numbers or text, with null for missing."""
    if isinstance(values, pl.Series):
        column = values.alias(name)
    elif isinstance(values, np.ndarray) and values.dtype != object:
        column = pl.Series(name, values)
    else:
        if hasattr(values, "isna"):
            values = [None if gap else x for x, gap in zip(values, values.isna(), strict=True)]
        column = pl.Series(name, [None if item != item else item for item in values], strict=False)
    if column.dtype.is_float():
        return column.fill_nan(None)
    return (
        column
        if column.dtype.is_numeric() or column.dtype == pl.Boolean
        else column.cast(pl.String)
    )
