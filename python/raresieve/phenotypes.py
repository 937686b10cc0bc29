"""Traits and covariates from their tables, in the order of the genotypes' samples."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import exclusions, visits
from raresieve.covariates import MAX_COLUMNS, Covariates
from raresieve.errors import InputError
from raresieve.io.tables import Table, read_table
from raresieve.options import StudyOptions, split_names
from raresieve.samples import ABSENT, Roster, match_samples, unmatched
from raresieve.weights import Floats

_CASE_WORDS = (("case", "control"), ("affected", "unaffected"), ("yes", "no"), ("true", "false"))
_REPEATED = "keep one row for each person, or give --repeated mean if the rows are visits"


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
        self.repeated = options.repeated is not None
        # --covar-cols without --covar takes them from the trait table.
        self.terms, taken = _terms(self.tables[-1], options, every=len(self.tables) > 1)
        self.traits, self.text_columns = _traits(self.tables[0], options, taken)

    def join(self, genotyped: Roster, chosen: NDArray[np.bool_]) -> Phenotypes:
        """Samples that are not `chosen` take no part, and are not listed."""
        labels, joined = genotyped.labels(), chosen.copy()
        excluded = [exclusions.rows("trait", self.text_columns, "holds text, not numbers")]
        rows, owners, strangers = [], [], []
        for table, kind in zip(self.tables, ("trait", "covariate"), strict=False):
            people = table.ids.unique(maintain_order=True) if self.repeated else table.ids
            roster = Roster(str(table.path), people, _REPEATED)
            rows.append(match_samples(genotyped, roster))
            lacking = labels.filter(joined & (rows[-1] == ABSENT))
            excluded.append(exclusions.rows("sample", lacking, f"not in the {kind} table"))
            joined &= rows[-1] != ABSENT
            strangers.append(unmatched(roster, rows[-1]))
            owners += [_owners(table, people, rows[-1])] if self.repeated else []
        ungenotyped = pl.concat(strangers).unique(maintain_order=True)
        excluded.append(exclusions.rows("sample", ungenotyped, "not in the genotypes"))
        if not self.repeated:
            traits, covariates = self._gather([np.where(joined, own, ABSENT) for own in rows])
            return Phenotypes(traits, covariates, joined, pl.concat(excluded))

        used = np.flatnonzero((owners[0] != ABSENT) & joined[owners[0]])
        paired = visits.covariate_rows(self.tables, owners)[used] if owners[1:] else used
        traits, covariates = visits.average(
            *self._gather([used, paired]), owners[0][used], len(labels)
        )
        return Phenotypes(traits, covariates, joined, pl.concat(excluded))

    def _gather(self, rows: list[NDArray[np.int64]]) -> tuple[dict[str, Floats], Covariates]:
        """These rows of the trait table, and of the covariate table."""
        traits = {
            k: np.where(rows[0] != ABSENT, y[rows[0]], np.nan) for k, y in self.traits.items()
        }
        places = pl.Series(rows[-1]).set(pl.Series(rows[-1] == ABSENT), None)
        terms = ([factor.gather(places) for factor in term] for term in self.terms)
        return traits, Covariates.encode(len(places), terms, str(self.tables[-1].path))


def _owners(table: Table, people: pl.DataFrame, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each row's genotyped sample, from each sample's place among the table's distinct people."""
    owner = np.full(people.height, ABSENT)
    owner[rows[rows != ABSENT]] = np.flatnonzero(rows != ABSENT)
    known = people.with_columns(owner=pl.Series(owner))
    joined = table.ids.join(known, ["fid", "iid"], "left", nulls_equal=True, maintain_order="left")
    return joined["owner"].to_numpy()


def _default_columns(table: Table, options: StudyOptions) -> list[str]:
    visit = visits.visit_column(table) if options.repeated else None
    return [name for name in table.data if name != visit]


def _terms(
    table: Table, options: StudyOptions, *, every: bool
) -> tuple[list[list[pl.Series]], list[str]]:
    """The factors of each term, such as `age^2*sex`; and the columns that they use."""
    categorical = [table.find(name) for name in split_names(options.categorical)]
    given = split_names(options.covar_cols) or (_default_columns(table, options) if every else [])
    parsed = dict.fromkeys(_factors(table, term) for term in given + categorical)
    used = dict.fromkeys(name for term in parsed for name, _ in term)
    if len(used) > MAX_COLUMNS:
        raise InputError(
            f"{table.path}: has {len(used):,} covariates, and the limit is {MAX_COLUMNS:,}; "
            "choose some with --covar-cols"
        )
    columns = {name: _covariate(table, name, name in categorical, options) for name in used}

    def raised(name: str, power: int) -> pl.Series:
        if power > 1 and columns[name].dtype == pl.String:
            raise InputError(f"{table.path}: '{name}' holds labels, so it has no power")
        return columns[name] if power == 1 else (columns[name] ** power).alias(f"{name}^{power}")

    return [[raised(*factor) for factor in term] for term in parsed], list(used)


def _factors(table: Table, term: str) -> tuple[tuple[str, int], ...]:
    """A column whose name looks like a term is still that column."""
    if name := table.get(term):
        return ((name, 1),)
    parts = (
        re.fullmatch(r"(.*?)\s*(?:\^\s*([1-9]))?", part.strip())
        for part in term.replace("**", "^").split("*")
    )
    return tuple((table.find(part[1]), int(part[2] or 1)) for part in parts if part)


def _covariate(table: Table, name: str, categorical: bool, options: StudyOptions) -> pl.Series:
    # A missing code of 0 is PLINK's for case-control traits, and would empty an indicator.
    code = "NA" if str(options.missing_code) in ("0", "0.0") else options.missing_code
    numbers = None if categorical else table.numbers(name, code)
    if numbers is None:
        cells = table.cells(name)
        column = cells.set(cells == str(-9 if code is None else code), None)
    else:
        column = pl.Series(numbers, nan_to_null=True)
    if column.is_null().all():
        raise InputError(f"{table.path}: the covariate '{name}' has no values; leave it out")
    return column.alias(name)


def _traits(
    table: Table, options: StudyOptions, covariates: list[str]
) -> tuple[dict[str, Floats], list[str]]:
    """The numeric traits, and the text columns that were passed over."""
    asked = [table.find(name) for name in split_names(options.trait)]
    traits, text = {}, []
    for name in asked or [
        name for name in _default_columns(table, options) if name not in covariates
    ]:
        values = table.numbers(name, options.missing_code)
        if values is not None:
            traits[name] = values
        elif asked and (words := _case_control(table.cells(name))) is not None:
            traits[name] = words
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


def _case_control(cells: pl.Series) -> Floats | None:
    words = cells.str.to_lowercase()
    for case, control in _CASE_WORDS:
        if words.drop_nulls().is_in([case, control]).all():
            return (words == case).cast(pl.Float64).to_numpy()
    return None
