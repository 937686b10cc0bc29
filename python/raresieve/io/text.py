"""Delimited text: the one place where files become lines and lines become fields."""

import csv
from collections import Counter
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import polars as pl

from raresieve.errors import InputError

WHITESPACE = " "
# In order of preference, where several would fit.
SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
_UNIT = "\x1f"
SAMPLE_LINES = 200
#: A set of a million long names.
MAX_LINE = 1 << 26


@dataclass(frozen=True)
class Rows:
    path: Path
    #: `line`, the number in the file, and `fields`, a list of strings.
    frame: pl.DataFrame

    def __len__(self) -> int:
        return self.frame.height

    def skip(self, count: int) -> "Rows":
        return Rows(self.path, self.frame.slice(count))

    def head(self) -> list[list[str]]:
        """The first rows, where a title and a header would be."""
        rows = self.frame["fields"].head(SAMPLE_LINES).to_list()
        return [[field.strip() for field in row] for row in rows]

    def column(self, index: int) -> pl.Series:
        return self.frame["fields"].list.get(index)

    def stripped(self) -> "Rows":
        fields = pl.col("fields").list.eval(pl.element().str.strip_chars())
        return Rows(self.path, self.frame.with_columns(fields))

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}: line {self.frame['line'][row]} {cause}")

    def require_width(self, width: int, *, at_least: bool = False) -> None:
        """Further fields are allowed if they are empty."""
        counts = self.frame["fields"].list.len()
        wrong = counts < width
        if not at_least and (counts > width).any():
            wrong |= self.frame["fields"].list.slice(width).list.join("").str.strip_chars() != ""
        if (row := first(wrong)) is not None:
            raise self.fault(
                row,
                f"has {counts[row]} fields where {width} are expected. "
                "Is the file cut short, or a separator missing or inside a value?",
            )

    def integers(self, index: int, name: str) -> pl.Series:
        text = self.column(index)
        values = text.cast(pl.Int64, strict=False)
        if (row := first(values.is_null())) is not None:
            raise self.fault(row, f"has the {name} '{text[row]}', which is not a whole number")
        return values


def first(mask: pl.Series) -> int | None:
    return int(mask.arg_true()[0]) if mask.any() else None


def is_file(given: object) -> bool:
    """Of an option that takes a file or something else, which may be too long for a path."""
    return (
        isinstance(given, str | PathLike) and len(Path(given).name) < 255 and Path(given).is_file()
    )


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")


def read_lines(path: Path) -> pl.DataFrame:
    """`line` and `text` of the lines that hold anything, from plain, gzip or zstd UTF-8."""
    require_file(path)
    try:
        lines = pl.read_csv(
            path.resolve(),
            has_header=False,
            separator=_UNIT,
            quote_char=None,
            schema={"text": pl.String},
            glob=False,
            raise_if_empty=False,
        )
    except OSError as error:
        raise InputError(f"{path}: cannot be read, or is truncated ({error})") from None
    except pl.exceptions.PolarsError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV or TSV in UTF-8") from None
    if lines.height == 1:  # Spreadsheets on a Mac can end lines with a bare CR.
        lines = lines.select(pl.col("text").str.split("\r")).explode("text")
    if (row := first(lines["text"].str.len_bytes() > MAX_LINE)) is not None:
        raise InputError(f"{path}: line {row + 1} is over 64 MiB long, which is the limit")
    lines = lines.with_row_index("line", offset=1).filter(pl.col("text").str.contains(r'[^\s,;"]'))
    if lines.is_empty():
        raise InputError(f"{path}: the file is empty")
    return lines


def split_whitespace(path: Path, lines: pl.DataFrame) -> Rows:
    """Any run of tabs and spaces separates, as in PLINK's files."""
    text = lines["text"]
    if text.str.contains_any([" ", "\t\t"]).any() or text.str.starts_with("\t").any():
        text = text.str.strip_chars().str.replace_all(r"[ \t]+", "\t")
    return Rows(path, lines.select("line", fields=text.str.split("\t")))


def read_names(path: Path) -> pl.Series:
    """Every word of a list, apart from comments."""
    lines = read_lines(path)["text"]
    words = lines.filter(~lines.str.starts_with("#")).str.extract_all(r'[^\s,"]+').explode()
    names = words.drop_nulls().str.strip_chars(";")
    return names.filter(names != "")


def split_fields(path: Path, lines: pl.DataFrame) -> Rows:
    """A file as people save it: with any usual separator, and with or without quotes."""
    text = lines["text"]
    sample = text.head(SAMPLE_LINES).to_list()
    try:
        separator = max(SEPARATORS, key=lambda separator: _regular_lines(sample, separator))
        if text.str.contains('"', literal=True).any():
            text = pl.Series([_UNIT.join(_split(line, separator)) for line in text])
            separator = _UNIT
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error})") from None
    if separator == WHITESPACE:
        return split_whitespace(path, lines)
    return Rows(path, lines.select("line", fields=text.str.split(separator)))


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of fields. Later rows win a tie, since titles come first."""
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:  # The csv module refuses long fields.
        return line.split(None if separator == WHITESPACE else separator)
    if separator == WHITESPACE:
        line = line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _regular_lines(sample: list[str], separator: str) -> int:
    rows = [_split(line, separator) for line in sample]
    width = usual_width(rows)
    return sum(len(row) == width for row in rows) if width > 1 else 0
