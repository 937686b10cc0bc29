"""regenie's leave-one-chromosome-out predictions."""

from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io.text import first, read_lines, split_whitespace


def read_prediction_list(path: Path) -> dict[str, Path]:
    """Each trait's file. One that has moved is looked for beside the list."""
    files = {}
    for number, line in read_lines(path).iter_rows():
        trait, *rest = line.strip().split(maxsplit=1)
        named = Path("".join(rest))
        found = [
            file
            for file in (named, path.parent / named, path.parent / named.name)
            if rest and file.is_file()
        ]
        if not found:
            shown = named.name[:100]
            raise InputError(
                f"{path}: line {number} needs a trait and its .loco file; '{shown}' is no file"
            )
        files[trait] = found[0]
    return files


def read_predictions(path: Path) -> tuple[pl.Series, dict[str, pl.Series]]:
    """The samples, as `FID_IID`; and their predictions for each chromosome, or null."""
    rows = split_whitespace(path, read_lines(path))
    header, *body = rows.frame["fields"]
    if header[0].upper() != "FID_IID" or not body:
        raise InputError(
            f"{path}: not a .loco file, which has FID_IID and then a line for each chromosome"
        )
    rows.require_width(len(header))
    predictions = {}
    for row, fields in enumerate(body, 1):
        values = fields[1 : len(header)].cast(pl.Float64, strict=False)
        stray = ~values.is_finite().fill_null(False) & (fields[1 : len(header)] != "NA")
        if (place := first(stray)) is not None:
            raise rows.fault(
                row, f"has the prediction '{fields[place + 1]}', which is not a number"
            )
        predictions[fields[0]] = values
    return header[1:], predictions
