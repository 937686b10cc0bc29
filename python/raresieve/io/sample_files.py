"""Lists of samples, and their sexes."""

from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io.sheets import read_rows
from raresieve.io.tables import ID_NAMES, name_key, read_table, sample_ids
from raresieve.io.text import first, usual_width

MALE, FEMALE = 1, 2
_SEXES = dict.fromkeys(("1", "m", "male"), MALE) | dict.fromkeys(("2", "f", "female"), FEMALE)
_UNKNOWN = ["0", "-9", "u", "unknown"]


def sex_codes(cells: pl.Series) -> pl.Series:
    """`MALE`, `FEMALE` or null."""
    words = cells.str.to_lowercase().str.strip_suffix(".0")
    return words.replace_strict(_SEXES, default=None, return_dtype=pl.Int8).alias("sex")


def read_sexes(path: Path, id_column: str | None) -> pl.DataFrame:
    """`fid`, `iid` and `sex`, once for each person."""
    table = read_table(path, id_column)
    only = next(iter(table.columns)) if len(table.columns) == 1 else None
    cells = table.cells(table.get("sex") or table.get("gender") or only or table.find("sex"))
    codes = sex_codes(cells)
    stray = codes.is_null() & ~cells.str.to_lowercase().is_in(_UNKNOWN).fill_null(True)
    if (row := first(stray)) is not None:
        raise table.rows.fault(row, f"has the sex '{cells[row]}'; write 1 or M, 2 or F, or NA")
    return table.ids.with_columns(codes).unique(maintain_order=True)


def read_oxford_samples(path: Path) -> pl.DataFrame:
    """`fid`, `iid` and `sex` of a BGEN's sample file."""
    rows = read_rows(path)
    head = rows.head()
    if len(head) < 2 or head[1][0] != "0":
        raise InputError(f"{path}: not a sample file: its second line must start with 0")
    names, body = [name.casefold() for name in head[0]], rows.skip(2)
    body.require_width(len(names))
    both = names[1:2] == ["id_2"]
    ids = sample_ids(body.column(int(both)), body.column(0) if both else None)
    return ids.with_columns(sex_codes(body.column(names.index("sex")))) if "sex" in names else ids


def read_sample_list(path: Path) -> pl.DataFrame:
    """`fid` and `iid`. Without a header, one column is IID, and more start with FID and IID."""
    rows = read_rows(path).stripped()
    head = rows.head()
    width = usual_width([[field for field in row if field] for row in head])
    places = {"fid": 0, "iid": 1} if width > 1 else {"iid": 0}
    for index, row in enumerate(head):
        keys = [{"id1": "fid", "id2": "iid"}.get(key, key) for key in map(name_key, row)]
        if found := next((name for name in ID_NAMES if name in keys), None):
            places = {"iid": keys.index(found)} | (
                {"fid": keys.index("fid")} if "fid" in keys else {}
            )
            rows = rows.skip(index + 1)
            break
    rows.require_width(max(places.values()) + 1, at_least=True)
    columns = {name: rows.column(place) for name, place in places.items()}
    return sample_ids(**columns).unique(maintain_order=True)
