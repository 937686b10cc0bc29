"""Trait and covariate tables: their header, their IDs and the meaning of their cells."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import InputError
from raresieve.io.sheets import read_parquet, read_rows
from raresieve.io.text import Rows, first, usual_width

# In order of preference, in lower case and without punctuation.
ID_NAMES = ("iid", "individualid", "sampleid", "sample", "eid", "id", "subjectid", "personid")
# PLINK's pedigree columns are never data.
_PEDIGREE = ("fid", "sid", "pat", "mat")
_FAM = ["FID", "IID", "PAT", "MAT", "SEX"]
_MISSING = ["", ".", "na", "nan", "n/a", "#n/a", "null"]
_PLINK_MISSING = -9


@dataclass(frozen=True)
class Table:
    rows: Rows
    #: `fid` (null if there is none) and `iid`.
    ids: pl.DataFrame
    #: Each data column's place in a row.
    columns: dict[str, int]
    #: Columns that are data only when they are named.
    optional: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        return self.rows.path

    @property
    def data(self) -> list[str]:
        return [name for name in self.columns if name not in self.optional]

    def get(self, name: str) -> str | None:
        """The column with this name, in any letter case if that is unambiguous."""
        alike = [column for column in self.columns if column.casefold() == name.casefold()]
        return name if name in self.columns else alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        if found := self.get(name):
            return found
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
    names, id_place, body = _header_and_body(path, id_column)
    if not len(body):
        raise InputError(f"{path}: has a header and no rows")
    keys = [name_key(name) for name in names]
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
    by_program = path.suffix.lower() in (".fam", ".psam", ".sample")
    optional = (name for name in columns if by_program and name.lower() in ("sex", "missing"))
    return Table(body, sample_ids(iid, fid), columns, tuple(optional))


def _header_and_body(path: Path, id_column: str | None) -> tuple[list[str], int, Rows]:
    """Also gives the ID's place in a row."""
    if (parquet := read_parquet(path)) is not None:
        names = [name.lstrip("#").strip() for name in parquet.names]
        return names, _find_header(parquet, [names], id_column)[1], parquet
    rows = read_rows(path)
    head = rows.head()
    if path.suffix.lower() == ".fam" and "iid" not in map(name_key, head[0]):
        rows.require_width(width := max(usual_width(head), len(_FAM)))
        return _FAM + [f"PHENO{k + 1}" for k in range(width - len(_FAM))], 1, rows
    if head[0][0].upper() == "ID_1" and head[1:2] and head[1][0] == "0":
        # An Oxford sample file, whose second line gives each column's type.
        both = [name.upper() for name in head[0][:2]] == ["ID_1", "ID_2"]
        ids = ["FID", "IID"] if both else ["IID"]
        rows.require_width(len(head[0]))
        return ids + head[0][len(ids) :], int(both), rows.skip(2)
    header_row, id_place = _find_header(rows, head, id_column)
    names = [name.lstrip("#").strip() for name in head[header_row]]
    while not names[-1]:
        names.pop()
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise rows.fault(header_row, f"names the column '{repeated[0]}' twice; rename one")
    body = rows.skip(header_row + 1)
    body.require_width(len(names))
    return names, id_place, body


def sample_ids(iid: pl.Series, fid: pl.Series | None = None) -> pl.DataFrame:
    frame = pl.DataFrame({"iid": iid.cast(pl.String)})
    return frame.select(fid=pl.lit(None, pl.String) if fid is None else fid, iid="iid")


def name_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find_header(rows: Rows, head: list[list[str]], id_column: str | None) -> tuple[int, int]:
    """The header's row, and the ID's place in it."""
    width = usual_width(head)
    if width < 2:
        raise InputError(f"{rows.path}: needs a column of IDs and at least one of values")
    # Titles are narrower than the table, or are padded with empty cells.
    wide = [i for i, row in enumerate(head) if sum(map(bool, row)) > 1 and len(row) >= width - 1]
    for name in ([name_key(id_column)] if id_column else []) + list(ID_NAMES):
        for index in reversed(wide):
            if name in (keys := [name_key(field) for field in head[index]]):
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
