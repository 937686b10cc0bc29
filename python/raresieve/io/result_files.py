"""Reading back the files of a result folder."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from raresieve.errors import InputError

FORMAT_VERSION = 1
_INTEGERS = (
    "start end pos n n_variants mac carriers selected rank driver case_carriers control_carriers "
    "group_carriers noncarriers"
)
_REALS = (
    "maf beta se penalized_beta log10p log10p_cond log10p_gc odds_ratio or_low or_high "
    "group_mean group_se noncarrier_mean"
)
# Any other column is text, whatever it looks like.
_TYPES = dict.fromkeys(_INTEGERS.split(), pl.Int64) | dict.fromkeys(_REALS.split(), pl.Float64)
# The columns that every version has written. Before the bar are names that are never missing.
_COLUMNS = {
    "genes": "trait gene | chrom start end n_variants mac carriers selected rank log10p "
    "log10p_cond explained_by tied_with",
    "variants": "trait variant | gene chrom pos ref alt effect_allele maf mac beta se driver",
    "tests": "trait gene mask test | n_variants mac beta se log10p log10p_gc p_method",
    "single": "trait variant | chrom pos ref alt effect_allele maf mac n beta se log10p log10p_gc",
    "excluded": "kind id reason | trait",
}
_ESCAPED = r"^'([=+\-@].)"
_REMEDY = "restore it, or run the analysis again"


def read_run(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(f"{folder}: has no run.json; give a folder that select or assoc wrote")
    try:
        run = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged ({error}); {_REMEDY}") from None
    if not isinstance(run, dict) or not {"version", "options", "traits"} <= run.keys():
        raise InputError(f"{path}: not the record of a run of raresieve")
    if (version := run.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"{path}: has format {version}, which needs a later raresieve")
    return run


def read_table(folder: Path, name: str, traits: Collection[str]) -> pl.DataFrame:
    """Undoes `write_tsv`."""
    path = folder / f"{name}.tsv"
    if not path.is_file():
        raise InputError(f"{path}: no such file; {_REMEDY}")
    names, others = (part.split() for part in _COLUMNS[name].split("|"))
    try:
        with path.open("rb") as file:
            header = file.readline().decode().rstrip("\r\n").split("\t")
        if lacking := [column for column in names + others if column not in header]:
            raise InputError(f"{path}: has no column '{lacking[0]}'; {_REMEDY}")
        schema = {column: _TYPES.get(column, pl.String) for column in header}
        table = pl.read_csv(path, separator="\t", schema=schema, null_values="NA", glob=False)
    except (pl.exceptions.PolarsError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: damaged ({str(error).splitlines()[0]}); {_REMEDY}") from None
    escaped = [
        own.name for own in table.select(pl.col(pl.String)) if own.str.starts_with("'").any()
    ]
    # A trait's own apostrophe is known from the record of the run.
    exact = pl.col("trait").is_in(list(traits))
    return table.with_columns(
        pl.when(exact if column == "trait" else False)
        .then(column)
        .otherwise(pl.col(column).str.replace(_ESCAPED, "$1"))
        for column in escaped
    ).with_columns(pl.col(names).fill_null("NA"))


def require_rows(folder: Path, name: str, *, whole: bool) -> None:
    if not whole:
        raise InputError(f"{folder / name}.tsv: its rows do not agree with run.json; {_REMEDY}")
