"""Traits and covariates from their tables, in the order of the genotypes' samples."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import exclusions
from raresieve.covariates import Covariates, Floats
from raresieve.errors import InputError
from raresieve.io.tables import Table, read_table
from raresieve.options import StudyOptions, split_names
from raresieve.samples import ABSENT, Roster, match_samples, unmatched


@dataclass(frozen=True)
class Phenotypes:
    #: NaN for missing.
    traits: dict[str, Floats]
    covariates: Covariates
    #: The genotyped samples that are in every table.
    joined: NDArray[np.bool_]
    excluded: pl.DataFrame


class PhenotypeFiles:
    """Parsed before the genotypes are read, so that a fault in them shows at once."""

    def __init__(self, pheno: Path, covar: Path | None, options: StudyOptions) -> None:
        self.tables = [read_table(pheno, options.id_col)]
        shared = covar is not None and covar.exists() and covar.samefile(pheno)
        if shared and not options.covar_cols:
            raise InputError(
                f"{covar}: also holds the traits, so --covar-cols must name the covariates"
            )
        if covar is not None and not shared:
            self.tables.append(read_table(covar, options.id_col))
        # --covar-cols without --covar takes them from the trait table.
        self.covariates = _covariates(self.tables[-1], options, every=len(self.tables) > 1)
        taken = [column.name for column in self.covariates]
        self.traits, self.text_columns = _traits(self.tables[0], options, taken)

    def join(self, genotyped: Roster) -> Phenotypes:
        labels = genotyped.labels()
        joined = np.ones(len(labels), dtype=bool)
        excluded = [exclusions.rows("trait", self.text_columns, "holds text, not numbers")]
        rows, strangers = [], []
        for table, kind in zip(self.tables, ("trait", "covariate"), strict=False):
            roster = Roster(str(table.path), table.ids)
            rows.append(match_samples(genotyped, roster))
            lacking = labels.filter(joined & (rows[-1] == ABSENT))
            excluded.append(exclusions.rows("sample", lacking, f"not in the {kind} table"))
            joined &= rows[-1] != ABSENT
            strangers.append(unmatched(roster, rows[-1]))
        ungenotyped = pl.concat(strangers).unique(maintain_order=True)
        excluded.append(exclusions.rows("sample", ungenotyped, "not in the genotypes"))

        traits = {name: np.where(joined, y[rows[0]], np.nan) for name, y in self.traits.items()}
        places = pl.Series(rows[-1]).set(pl.Series(~joined), None)
        columns = [column.gather(places) for column in self.covariates]
        covariates = Covariates.encode(len(labels), columns, str(self.tables[-1].path))
        return Phenotypes(traits, covariates, joined, pl.concat(excluded))


def _covariates(table: Table, options: StudyOptions, *, every: bool) -> list[pl.Series]:
    names = [table.find(name) for name in split_names(options.covar_cols)]
    names = names or (list(table.columns) if every else [])
    categorical = [table.find(name) for name in split_names(options.categorical)]
    # A missing code of 0 is PLINK's for case-control traits, and would empty an indicator.
    code = "NA" if str(options.missing_code) in ("0", "0.0") else options.missing_code
    columns = []
    for name in dict.fromkeys(names + categorical):
        numbers = None if name in categorical else table.numbers(name, code)
        if numbers is None:
            cells = table.cells(name)
            column = cells.set(cells == str(-9 if code is None else code), None)
        else:
            column = pl.Series(numbers, nan_to_null=True)
        if column.is_null().all():
            raise InputError(f"{table.path}: the covariate '{name}' has no values; leave it out")
        columns.append(column.alias(name))
    return columns


def _traits(
    table: Table, options: StudyOptions, covariates: list[str]
) -> tuple[dict[str, Floats], list[str]]:
    """The numeric traits, and the text columns that were passed over."""
    asked = [table.find(name) for name in split_names(options.trait)]
    traits, text = {}, []
    for name in asked or [name for name in table.columns if name not in covariates]:
        values = table.numbers(name, options.missing_code)
        if values is not None:
            traits[name] = values
        elif asked:
            example = table.cells(name).drop_nulls()[0]
            raise InputError(f"{table.path}: the trait '{name}' holds text, such as '{example}'")
        else:
            text.append(name)
    if not traits:
        raise InputError(f"{table.path}: no column of numbers is left to be a trait")
    for name, values in traits.items():
        if options.missing_code is None and np.array_equal(
            np.unique(values[~np.isnan(values)]), [0, 1, 2]
        ):
            raise InputError(
                f"{table.path}: the trait '{name}' has the values 0, 1 and 2. Give "
                "--missing-code 0 if 0 means missing, or --missing-code NA if it is a value"
            )
    return traits, text
