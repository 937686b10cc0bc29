"""regenie's leave-one-chromosome-out predictions."""

from pathlib import Path, PureWindowsPath

import polars as pl

from raresieve.errors import InputError
from raresieve.io.text import first, is_file, read_lines, split_whitespace


def read_prediction_list(path: Path) -> dict[str, Path]:
    """Each trait's file. One that has moved is looked for beside the list."""
    files = {}
    for number, line in _unquoted_lines(path).iter_rows():
        trait, *rest = line.strip().split(maxsplit=1)
        if trait in files:
            raise InputError(f"{path}: line {number} is a second one for the trait '{trait}'")
        named = Path("".join(rest))
        places = named, path.parent / named, path.parent / PureWindowsPath(named).name
        found = [file for file in places if rest and is_file(file)]
        if not found:
            shown = named.name[:100]
            raise InputError(
                f"{path}: line {number} needs a trait and its .loco file; '{shown}' is no file"
            )
        files[trait] = found[0]
    return files


def read_predictions(path: Path) -> tuple[pl.Series, dict[str, pl.Series]]:
    """The samples, as `FID_IID`; and their predictions for each chromosome, or null."""
    rows = split_whitespace(path, _unquoted_lines(path))
    header, *body = rows.frame["fields"]
    if header[0].upper() != "FID_IID" or not body:
        raise InputError(
            f"{path}: not a .loco file, which has FID_IID and then a line for each chromosome"
        )
    rows.require_width(len(header))
    predictions = {}
    for row, fields in enumerate(body, 1):
        if fields[0] in predictions:
            raise rows.fault(row, f"is a second one for chromosome {fields[0]}")
        values = fields[1 : len(header)].cast(pl.Float64, strict=False)
        stray = ~values.is_finite().fill_null(False) & (fields[1 : len(header)] != "NA")
        if (place := first(stray)) is not None:
            raise rows.fault(
                row, f"has the prediction '{fields[place + 1]}', which is not a number"
            )
        predictions[fields[0]] = values
    return header[1:], predictions


def _unquoted_lines(path: Path) -> pl.DataFrame:
    """Without comments, or the quotes that R puts around text."""
    lines = read_lines(path).with_columns(pl.col("text").str.replace_all('"', "", literal=True))
    lines = lines.filter(~pl.col("text").str.contains(r"^\s*#"))
    if lines.is_empty():
        raise InputError(f"{path}: the file has only comments")
    return lines
