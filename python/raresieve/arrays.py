"""The parts of a study, and new samples, from NumPy, scipy.sparse, pandas or polars objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core, exclusions
from raresieve.covariates import Covariates
from raresieve.errors import InputError
from raresieve.genes import Genes, gene_numbers, genes_from_pairs
from raresieve.genotypes import Genotypes
from raresieve.io.shard import with_counts
from raresieve.io.tables import sample_ids
from raresieve.phenotypes import Phenotypes
from raresieve.runtime import Run
from raresieve.weights import Floats

#: What stands in the tables for an array's variants, which have no place or alleles.
ARRAY_SITE = {"chrom": "0", "ref": "REF", "alt": "ALT"}
_NOTHING = exclusions.rows("sample", [], "")
# The core holds one copy as this level, and a missing call as the largest.
_ONE, _NO_LEVEL = 1 << 14, 0xFFFF
# So many columns of genotypes are dense at a time.
_CHUNK = 32


def numeric_matrix(matrix: Any) -> Any:
    """As a NumPy array, or as sparse columns with sorted, distinct rows."""
    if hasattr(matrix, "tocsc"):
        from scipy import sparse

        matrix = sparse.csc_array(matrix)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    else:
        matrix = np.asarray(matrix)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError("X must have two dimensions, samples x variants, and not be empty")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"X must be numeric, with NaN for a missing call, but is {matrix.dtype}")
    return matrix


def calls_if_any(matrix: Any, run: Run, *, dosages: bool = False) -> _core.Calls | None:
    """None unless a `numeric_matrix` holds only 0, 1, 2 and NaN, or also `dosages` between."""
    values = stored(matrix)
    with np.errstate(invalid="ignore"):
        levels = values.astype(np.uint16)
    others = (levels != values) | (levels > 2)
    levels *= _ONE
    if others.any():
        rest = values[others].astype(float)
        if not (np.isnan(rest) | (dosages & (rest >= 0) & (rest <= 2))).all():
            return None
        levels[others] = np.nan_to_num(np.round(rest * _ONE), nan=_NO_LEVEL)
    if isinstance(matrix, np.ndarray):
        return _core.Calls.from_dense(run.core, levels)
    return _core.Calls.from_sparse(run.core, *_pattern(matrix), levels)


def real_predictors(matrix: Any, order: NDArray[np.uint32]) -> _core.Predictors:
    """The columns of a `numeric_matrix`, in this order."""
    if not np.isfinite(stored(matrix)).all():
        raise InputError("X holds NaN or infinity; only genotypes (0, 1, 2) may be missing")
    if isinstance(matrix, np.ndarray):
        return _core.Predictors.from_dense(np.asarray(matrix, dtype=float), order.astype(np.uintp))
    matrix = matrix[:, order]
    return _core.Predictors.from_sparse(*_pattern(matrix), np.asarray(matrix.data, dtype=float))


def group_columns(groups: Any, count: int) -> tuple[NDArray[np.uint32], NDArray[np.uintp]]:
    """The columns by group, and where each group starts. A column with no label stands alone."""
    numbers = np.arange(count)
    if groups is not None:
        labels = gene_labels(groups, count).to_frame().with_row_index()
        index = pl.col("index")
        first = pl.when(pl.col("gene").is_null()).then(index).otherwise(index.min().over("gene"))
        numbers = labels.select(first).to_series().to_numpy().astype(int)
    order = np.argsort(numbers, kind="stable")
    starts = np.flatnonzero(np.diff(numbers[order], prepend=-1, append=-1))
    return order.astype(np.uint32), starts.astype(np.uintp)


def complete_regression(y: Any, covariates: Any, samples: int) -> tuple[Floats, Covariates]:
    """One response and its covariates, with nothing missing."""
    phenotypes = phenotypes_from_arrays(y, covariates, np.ones(samples, dtype=bool), [])
    response, *others = phenotypes.traits.values()
    if others:
        raise InputError("y must be one column")
    if np.isnan(response).any() or np.isnan(phenotypes.covariates.values).any():
        raise InputError("y or the covariates have missing values; leave those samples out")
    if np.ptp(response) == 0:
        raise InputError("y is constant")
    return response, phenotypes.covariates


def genotypes_from_array(matrix: Any, run: Run, names: Sequence[str] | None = None) -> Genotypes:
    """Column j is at position j + 1 of `ARRAY_SITE`, and is named j unless it has a name."""
    if (calls := calls_if_any(numeric_matrix(matrix), run, dosages=True)) is None:
        raise InputError("X holds other values, but genotypes must be from 0 to 2, or NaN")
    samples, count = calls.shape
    ids = pl.Series("id", names or column_names(matrix) or np.arange(count)).cast(pl.String)
    sites = ids.to_frame().with_columns(
        pos=pl.int_range(count) + 1,
        filter=pl.lit("."),
        **{name: pl.lit(text) for name, text in ARRAY_SITE.items()},
    )
    return Genotypes(
        calls, sample_ids(pl.int_range(samples, eager=True)), with_counts(sites, calls, run)
    )


def genes_from_labels(groups: Any, sites: pl.DataFrame) -> Genes:
    """A label for each variant; None or NaN puts it in no gene."""
    labels = gene_labels(groups, sites.height).cast(pl.String)
    names = labels.drop_nulls().unique(maintain_order=True)
    pairs = gene_numbers(labels, names).to_frame().with_row_index("variant").drop_nulls()
    return genes_from_pairs(names, pairs, sites, _NOTHING)


def phenotypes_from_arrays(
    y: Any, covariates: Any, chosen: NDArray[np.bool_], categorical: list[str]
) -> Phenotypes:
    samples = chosen.size
    traits = _columns(y, "y", samples)
    if text := [trait.name for trait in traits if trait.dtype == pl.String]:
        raise InputError(f"y: the trait '{text[0]}' holds text, not numbers")
    columns = [] if covariates is None else _columns(covariates, "covariates", samples)
    if unknown := sorted(set(categorical) - {column.name for column in columns}):
        raise InputError(f"covariates: no column '{unknown[0]}'")
    columns = [c.cast(pl.String) if c.name in categorical else c for c in columns]
    return Phenotypes(
        {trait.name: np.where(chosen, trait.cast(pl.Float64), np.nan) for trait in traits},
        Covariates.encode(samples, zip(columns), "covariates"),
        chosen,
        _NOTHING,
    )


def require_same_index(*objects: Any) -> None:
    """Rows are matched by position, which would silently scramble differently ordered frames."""
    indexes = [item.index for item in objects if hasattr(getattr(item, "index", None), "equals")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("X, y and covariates have different indexes; put their rows in one order")


def stored(matrix: Any) -> NDArray[Any]:
    """All the values of a dense matrix, or those that a sparse one holds."""
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.data)


def column_names(matrix: Any) -> list[str] | None:
    return [str(name) for name in matrix.columns] if hasattr(matrix, "columns") else None


def shape_of(matrix: Any) -> tuple[int, int]:
    shape = matrix.calls.shape if isinstance(matrix, Genotypes) else np.shape(matrix)
    if len(shape) != 2:
        raise InputError("X must have two dimensions, samples x variants")
    return shape[0], shape[1]


def take_columns(matrix: Any, columns: NDArray[np.integer]) -> Any:
    """A copy in floats, which is sparse if they are. Of `Genotypes`, the copies of ALT as read."""
    from scipy import sparse

    if not columns.size:
        return np.zeros((shape_of(matrix)[0], 0))
    if isinstance(matrix, Genotypes):
        chunks = np.array_split(columns, 1 + columns.size // _CHUNK)
        return sparse.hstack([sparse.csc_array(matrix.to_numpy(c)) for c in chunks], format="csc")
    if sparse.issparse(matrix):
        matrix = matrix if matrix.format == "csr" else matrix.tocsc()
    elif not isinstance(matrix, pl.DataFrame):
        matrix = matrix.iloc if hasattr(matrix, "iloc") else np.asarray(matrix)
    taken = matrix[:, columns]
    if hasattr(taken, "isna") and all(kind.kind in "biuf" for kind in taken.dtypes):
        taken = taken.to_numpy(float, na_value=np.nan)
    return numeric_matrix(taken).astype(float)


def per_value(matrix: Any, by_column: Floats) -> Floats:
    """Each `stored` value's own column's number, or a row that broadcasts to that."""
    dense = isinstance(matrix, np.ndarray)
    return by_column if dense else np.repeat(by_column, np.diff(matrix.indptr))


def with_values(matrix: Any, values: NDArray[Any]) -> Any:
    """A `numeric_matrix` with others in place of its `stored` values."""
    if isinstance(matrix, np.ndarray):
        return values
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def filled(matrix: Any, means: Floats) -> Any:
    """A `numeric_matrix` with its column's mean for each NaN."""
    if not (gaps := np.isnan(values := stored(matrix))).any():
        return matrix
    return with_values(matrix, np.where(gaps, per_value(matrix, means), values))


def missing_counts(matrix: Any) -> NDArray[np.int64]:
    return np.asarray(with_values(matrix, np.isnan(stored(matrix))).sum(axis=0), dtype=np.int64)


def column_means(matrix: Any) -> Floats:
    """Of the values of a `numeric_matrix` that are not NaN, or 0 if there are none."""
    if not np.isnan(sums := matrix.sum(axis=0, dtype=float)).any():
        return np.asarray(sums / matrix.shape[0])
    sums = filled(matrix, np.zeros(matrix.shape[1])).sum(axis=0, dtype=float)
    return np.asarray(sums / np.maximum(matrix.shape[0] - missing_counts(matrix), 1))


def text_levels(covariates: Any, samples: int) -> dict[str, list[str]]:
    """Of each covariate that is text, as `Covariates` tells them apart."""
    columns = [] if covariates is None else _columns(covariates, "covariates", samples)
    texts = (column for column in columns if column.dtype == pl.String)
    return {text.name: text.str.to_lowercase().unique().sort().to_list() for text in texts}


def encoded_as(
    covariates: Any, names: list[str], levels: dict[str, list[str]], samples: int
) -> Floats:
    """New samples' covariates in the named columns of a fit, which had these `text_levels`."""
    known: dict[str, pl.Series] = {}
    for column in [] if covariates is None else _columns(covariates, "covariates", samples):
        if column.name in levels:
            own, text = levels[column.name], column.cast(pl.String).str.to_lowercase()
            if unseen := text.filter(~text.is_in(own)).head(1).to_list():
                raise InputError(f"covariates: '{column.name}' was never '{unseen[0]}' in the fit")
            known |= {f"{column.name}={level}": text == level for level in own}
        elif column.dtype != pl.String or column.is_null().all():
            known[column.name] = column
    if lacking := [name for name in names if name not in known]:
        raise InputError(f"covariates: the fit has '{lacking[0]}'; give the same columns as then")
    values = np.array([known[name].cast(pl.Float64).to_numpy() for name in names])
    if np.isnan(values).any():
        raise InputError("the covariates have missing values; leave those samples out")
    return values.reshape(-1, samples).T


def _pattern(sparse: Any) -> tuple[int, NDArray[np.uintp], NDArray[np.uint32]]:
    return sparse.shape[0], sparse.indptr.astype(np.uintp), sparse.indices.astype(np.uint32)


def gene_labels(groups: Any, count: int) -> pl.Series:
    labels = _column("gene", groups)
    if len(labels) != count:
        raise InputError(f"groups has {len(labels)} labels, but X has {count} variants")
    return labels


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
