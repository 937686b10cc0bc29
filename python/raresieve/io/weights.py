"""The user's weights: a variant and a number on each line."""

from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io.tables import Table, sample_ids
from raresieve.io.text import first, read_rows


def read_weights(path: Path) -> tuple[pl.Series, pl.Series]:
    """The names and their weights. Rows above the first with a number are a title or a header."""
    rows = read_rows(path)
    numeric = (
        k for k, row in enumerate(rows.head()) if row[1:] and row[1].lstrip("+-.")[:1].isdigit()
    )
    if (start := next(numeric, None)) is None:
        raise InputError(f"{path}: needs two columns: a variant and its weight")
    rows = rows.skip(start)
    rows.require_width(2)
    names = rows.column(0).str.strip_chars()
    weights = pl.Series(Table(rows, sample_ids(names), {"weight": 1}).numbers("weight", "NA"))
    if (row := first(~(weights >= 0) | weights.is_nan())) is not None:
        raise rows.fault(row, "has a weight that is negative or missing")
    entries = pl.DataFrame({"name": names, "weight": weights})
    if (row := first(names.is_duplicated() & ~entries.is_duplicated())) is not None:
        raise rows.fault(row, f"is one of several that give '{names[row]}' different weights")
    return names, weights
