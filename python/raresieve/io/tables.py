"""Trait and covariate tables: their header, their IDs and the meaning of their cells."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import InputError
from raresieve.io.text import Rows, first, read_rows, usual_width

# In order of preference, in lower case and without punctuation.
_ID_NAMES = ("iid", "individualid", "sampleid", "sample", "eid", "id", "subjectid", "personid")
# PLINK's pedigree columns are never data.
_PEDIGREE = ("fid", "sid", "pat", "mat")
_MISSING = ["", ".", "na", "nan", "n/a", "#n/a", "null"]
_PLINK_MISSING = -9


@dataclass(frozen=True)
class Table:
    rows: Rows
    #: `fid` (null if there is none) and `iid`.
    ids: pl.DataFrame
    #: Each data column's place in a row.
    columns: dict[str, int]

    @property
    def path(self) -> Path:
        return self.rows.path

    def find(self, name: str) -> str:
        """The column with this name, in any letter case if that is unambiguous."""
        alike = [column for column in self.columns if column.casefold() == name.casefold()]
        if name in self.columns or len(alike) == 1:
            return name if name in self.columns else alike[0]
        known = ", ".join(list(self.columns)[:20])
        raise InputError(f"{self.path}: no column '{name}'; it has {known}")

    def cells(self, name: str) -> pl.Series:
        """Text, with null for missing."""
        text = self.rows.column(self.columns[name]).str.strip_chars()
        return text.set(text.str.to_lowercase().is_in(_MISSING), None)

    def numbers(self, name: str, missing_code: str | float | None) -> NDArray[np.float64] | None:
        """NaN for missing; None if the column holds only text."""
        text = self.cells(name)
        if missing_code is not None:
            text = text.set(text == str(missing_code), None)
        values = self._with_points(name, text).cast(pl.Float64, strict=False)
        stray = text.is_not_null() & ~values.is_finite().fill_null(False)
        if (row := first(stray)) is not None:
            if not text.str.contains(r"^[-+]?[\d.,]+$").any() and values.is_null().all():
                return None
            raise self.rows.fault(
                row,
                f"has '{text[row]}' in the numeric column '{name}'. Correct it or write NA; "
                "name a covariate with --categorical if its values are labels",
            )
        numbers = values.to_numpy(writable=True)
        if missing_code is None:
            self._drop_plink_code(name, numbers)
        elif (code := pl.Series([str(missing_code)]).cast(pl.Float64, strict=False)[0]) is not None:
            numbers[numbers == code] = np.nan
        return numbers

    def _with_points(self, name: str, text: pl.Series) -> pl.Series:
        """Decimal commas as points, unless they could separate thousands."""
        text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
        commas = text.str.contains(r"^[-+]?\d*,\d+([eE][-+]?\d+)?$").fill_null(False)
        if (row := first(commas)) is None:
            return text
        thousands = text.filter(commas).str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$").all()
        if thousands or text.str.contains(r"\d\.\d").any():
            raise self.rows.fault(
                row,
                f"has '{text[row]}' in column '{name}': the comma could mark decimals or "
                "thousands. Write numbers with a decimal point and no grouping",
            )
        return text.str.replace(",", ".", literal=True)

    def _drop_plink_code(self, name: str, numbers: NDArray[np.float64]) -> None:
        coded = numbers == _PLINK_MISSING
        others = numbers[~coded & ~np.isnan(numbers)]
        if coded.any() and others.size and others.min() < 0:
            reach = 2 * others.std()
            if others.min() - reach <= _PLINK_MISSING <= others.max() + reach:
                raise self.rows.fault(
                    int(coded.argmax()),
                    f"has -9 in column '{name}', which could be a value or mean missing. "
                    "Say which: --missing-code -9, or --missing-code NA if it is a value",
                )
        numbers[coded] = np.nan


def read_table(path: Path, id_column: str | None = None) -> Table:
    rows = read_rows(path)
    head = rows.head()
    header_row, id_place = _find_header(rows, head, id_column)
    names = [name.lstrip("#").strip() for name in head[header_row]]
    while not names[-1]:
        names.pop()
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise rows.fault(header_row, f"names the column '{repeated[0]}' twice; rename one")
    body = rows.skip(header_row + 1)
    if not len(body):
        raise InputError(f"{path}: has a header and no rows")
    body.require_width(len(names))

    keys = [_key(name) for name in names]
    iid = body.column(id_place).str.strip_chars()
    if (row := first(iid == "")) is not None:
        raise body.fault(row, f"has no ID in column '{names[id_place]}'")
    fid = body.column(keys.index("fid")).str.strip_chars() if "fid" in keys else None
    plink = keys[id_place] == "iid"
    columns = {
        name: place
        for place, name in enumerate(names)
        # An unnamed column holds the row numbers that R and pandas write.
        if name and place != id_place and not (plink and keys[place] in _PEDIGREE)
    }
    return Table(body, sample_ids(iid, fid), columns)


def sample_ids(iid: pl.Series, fid: pl.Series | None = None) -> pl.DataFrame:
    frame = pl.DataFrame({"iid": iid.cast(pl.String)})
    return frame.select(fid=pl.lit(None, pl.String) if fid is None else fid, iid="iid")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find_header(rows: Rows, head: list[list[str]], id_column: str | None) -> tuple[int, int]:
    """The header's row, and the ID's place in it."""
    width = usual_width(head)
    if width < 2:
        raise InputError(f"{rows.path}: needs a column of IDs and at least one of values")
    # Titles are narrower than the table, or are padded with empty cells.
    wide = [i for i, row in enumerate(head) if sum(map(bool, row)) > 1 and len(row) >= width - 1]
    for name in ([_key(id_column)] if id_column else []) + list(_ID_NAMES):
        for index in reversed(wide):
            if name in (keys := [_key(field) for field in head[index]]):
                return index, keys.index(name)
    index = next((i for i in wide if len(head[i]) == width), 0)
    if (
        not pl.Series(head[index][1:], dtype=pl.String)
        .cast(pl.Float64, strict=False)
        .is_null()
        .all()
    ):
        raise rows.fault(index, "should be a header, such as 'IID LDL', but holds numbers")
    return index, 0
