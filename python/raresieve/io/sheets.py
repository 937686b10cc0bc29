"""Rows from any kind of table file: delimited text, a workbook or Parquet."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io.text import Rows, read_lines, require_file, split_fields

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in _WORKBOOKS + _PARQUET


def read_rows(path: Path) -> Rows:
    if is_text(path):
        return split_fields(path, read_lines(path))
    if path.suffix.lower() in _WORKBOOKS:
        return _read_workbook(path)
    table = read_parquet(path)
    if table is None or not table.names:
        raise InputError(f"{path}: has no columns")
    columns = pl.DataFrame([table.column(k).alias(str(k)) for k in range(len(table.names))])
    fields = pl.concat(
        [pl.Series([table.names]), columns.select(pl.concat_list(pl.all())).to_series()]
    )
    return Rows(path, fields.to_frame("fields").with_row_index("line"))


@dataclass(frozen=True)
class ParquetRows(Rows):
    """Columns are read as they are asked for, since a biobank's table has thousands."""

    names: list[str]

    def column(self, index: int) -> pl.Series:
        name = self.names[index]
        try:
            column = pl.read_parquet(self.path.resolve(), columns=[name], glob=False).to_series()
            if column.dtype == pl.Boolean:
                column = column.cast(pl.Int8)
            text = column.cast(pl.String).fill_null("")
        except (OSError, pl.exceptions.PolarsError):
            raise InputError(f"{self.path}: the column '{name}' is not numbers or text") from None
        # pandas turns whole numbers into floats when any is missing.
        return text.str.strip_suffix(".0") if column.dtype.is_float() else text

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}: row {row + 1} {cause}")


def read_parquet(path: Path) -> ParquetRows | None:
    """None if the file is of another kind."""
    if path.suffix.lower() not in _PARQUET:
        return None
    require_file(path)
    try:
        table = pl.scan_parquet(path.resolve(), glob=False)
        names, count = table.collect_schema().names(), table.select(pl.len()).collect().item()
    except (OSError, pl.exceptions.PolarsError):
        raise InputError(f"{path}: not a Parquet file, or truncated") from None
    return ParquetRows(path, pl.int_range(count, eager=True).to_frame("line"), names)


def _read_workbook(path: Path) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        """A workbook holds every number as a float, IDs too."""
        whole = isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer())
        return f"{cell:.0f}" if whole else str(cell)

    require_file(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
    except (CalamineError, OSError) as error:
        raise InputError(f"{path}: cannot be read as a workbook ({error})") from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if len(sheets) != 1:
        names = ", ".join(f"'{sheet.name}'" for sheet in sheets)
        cause = f"has several sheets ({names}); save the right one as a file of its own"
        raise InputError(f"{path}: {cause if sheets else 'the file is empty'}")
    fields = pl.Series([list(map(text, row)) for row in sheets[0].to_python()])
    rows = fields.to_frame("fields").with_row_index("line", offset=1 + (sheets[0].start or [0])[0])
    return Rows(path, rows.filter(fields.list.join("").str.strip_chars() != ""))
