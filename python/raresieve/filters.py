"""The user's lists of samples and variants to keep or leave out."""

from os import PathLike
from pathlib import Path
from typing import TypeGuard

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import exclusions
from raresieve.errors import InputError
from raresieve.exclusions import Reason, Reasons
from raresieve.io.sample_files import read_sample_list
from raresieve.io.tables import sample_ids
from raresieve.io.text import is_file, read_names
from raresieve.options import Listing, StudyOptions
from raresieve.runtime import log
from raresieve.samples import ABSENT, Roster, match_samples
from raresieve.variants import match_variants, repeated, variant_names


def listed_names(listing: Listing, option: str) -> tuple[str, pl.Series]:
    """Where the names come from, and the names."""
    if isinstance(listing, str | PathLike):
        return str(listing), read_names(Path(listing))
    return option, pl.Series(list(map(str, listing)), dtype=pl.String)


def choose_samples(
    genotyped: Roster, options: StudyOptions
) -> tuple[NDArray[np.bool_], pl.DataFrame]:
    """The samples that `--keep` and `--remove` leave, and the others."""

    def named(listing: Listing, option: str) -> NDArray[np.bool_]:
        if isinstance(listing, str | PathLike):
            roster = Roster(str(listing), read_sample_list(Path(listing)))
        else:
            roster = Roster(option, sample_ids(listed_names(listing, option)[1].unique()))
        found = match_samples(genotyped, roster, required=option == "keep") != ABSENT
        if not found.any():
            log.warning("%s: names no genotyped sample, so none is removed", roster.source)
        return np.asarray(found)

    kept, removed = (
        np.ones(genotyped.ids.height, dtype=bool),
        np.zeros(genotyped.ids.height, dtype=bool),
    )
    if options.keep is not None:
        kept = named(options.keep, "keep")
    if _lists_any(options.remove):
        removed = kept & named(options.remove, "remove")
    if not (kept & ~removed).any():
        raise InputError("no sample is left after --keep and --remove")
    labels = genotyped.labels()
    reasons = {"not in --keep": ~kept, "in --remove": removed}
    listed = [exclusions.rows("sample", labels.filter(own), why) for why, own in reasons.items()]
    return kept & ~removed, pl.concat(listed)


def record_reasons(
    sites: pl.DataFrame, ploidy: NDArray[np.uint8], options: StudyOptions
) -> Reasons:
    """Why each variant is of no use to any trait."""

    def named(listing: Listing, option: str) -> NDArray[np.bool_]:
        source, names = listed_names(listing, option)
        found = np.zeros(sites.height, dtype=bool)
        found[match_variants(names, sites)["variant"].to_numpy()] = True
        if not found.any():
            shown = (", ".join(own.head(2)) for own in (names, variant_names(sites.head(2))))
            cause = "{}: names no variant. It has {}, and the genotypes have {}".format(
                source, *shown
            )
            if option == "extract":
                raise InputError(cause)
            log.warning("%s", cause)
        return found

    reasons = np.zeros(sites.height, dtype=np.uint8)
    passed = sites["filter"].is_in(["PASS", "."]).to_numpy()
    reasons[~passed] = Reason.FILTER
    if _lists_any(options.exclude):
        reasons[named(options.exclude, "exclude")] = Reason.EXCLUDED
    if options.extract is not None:
        reasons[~named(options.extract, "extract")] = Reason.NOT_EXTRACTED
    reasons[np.flatnonzero(passed)[repeated(sites.filter(passed), ploidy[passed])]] = (
        Reason.REPEATED
    )
    return reasons


def _lists_any(listing: Listing | None) -> TypeGuard[Listing]:
    """A list of what to leave out may well be an empty file."""
    blank = is_file(listing) and not Path(str(listing)).read_bytes().strip()
    return listing is not None and not blank
