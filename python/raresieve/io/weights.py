"""The user's weights: a variant and a number on each line."""

from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io.sheets import read_rows
from raresieve.io.tables import Table, sample_ids
from raresieve.io.text import first


def read_weights(path: Path) -> tuple[pl.Series, pl.Series]:
    """The names and their weights. A title and a header may come first."""
    rows = read_rows(path)
    head = rows.head()
    start = next((k for k, row in enumerate(head) if len(row) > 1 and all(row[:2])), len(head))
    if start < len(head) and not head[start][1].lstrip("+-.")[:1].isdigit():
        start += 1
    rows = rows.skip(start)
    if start >= len(head):
        raise InputError(f"{path}: needs two columns: a variant and its weight")
    rows.require_width(2)
    names = rows.column(0).str.strip_chars()
    numbers = Table(rows, sample_ids(names), {"weight": 1}).numbers("weight", "NA")
    if numbers is None:
        raise rows.fault(0, "should have a variant and then its weight, a number")
    weights = pl.Series(numbers)
    if (row := first(~(weights >= 0) | weights.is_nan())) is not None:
        raise rows.fault(row, "has a weight that is negative or missing")
    entries = pl.DataFrame({"name": names, "weight": weights})
    if (row := first(names.is_duplicated() & ~entries.is_duplicated())) is not None:
        raise rows.fault(row, f"is one of several that give '{names[row]}' different weights")
    return names, weights
