"""Joining samples by ID."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import InputError

ABSENT = -1


@dataclass(frozen=True)
class Roster:
    """The samples of one file: `fid`, which may be null, and `iid`."""

    source: str
    ids: pl.DataFrame
    #: What to do about a repeated ID.
    remedy: str = "keep one row for each person"

    @property
    def has_fid(self) -> bool:
        return not self.ids["fid"].has_nulls()

    @property
    def unique_iid(self) -> bool:
        return self.ids["iid"].n_unique() == self.ids.height

    @property
    def may_be_pasted(self) -> bool:
        """A BGEN has room for one ID, in which its writers join FID and IID."""
        return self.source.lower().endswith(".bgen") and not self.has_fid

    def labels(self) -> pl.Series:
        return self.joined("_") if self.has_fid and not self.unique_iid else self.ids["iid"]

    def joined(self, separator: str) -> pl.Series:
        return self.ids["fid"] + separator + self.ids["iid"]


def match_samples(wanted: Roster, other: Roster, *, required: bool = True) -> NDArray[np.int64]:
    """For each wanted sample, its row in the other file, or `ABSENT`."""
    use_fid = wanted.has_fid and other.has_fid and not (wanted.unique_iid and other.unique_iid)
    if pasted := _pasted(wanted, other):
        if wanted.may_be_pasted or other.may_be_pasted:
            wanted, other = pasted
        else:
            required = True
    ours, theirs = (_keys(roster, use_fid) for roster in (wanted, other))
    rows = ours.replace_strict(theirs, pl.int_range(len(theirs), eager=True), default=ABSENT)
    if required and (rows == ABSENT).all():
        raise InputError(_no_overlap(wanted, other))
    return rows.cast(pl.Int64).to_numpy()


def _pasted(a: Roster, b: Roster) -> tuple[Roster, Roster] | None:
    """The two with `FID_IID` for IDs, if one has FID and only that makes them meet."""
    if a.has_fid == b.has_fid or a.ids["iid"].is_in(b.ids["iid"].implode()).any():
        return None
    a, b = (
        replace(r, ids=r.ids.with_columns(iid=r.joined("_"))) if r.has_fid else r for r in (a, b)
    )
    return (a, b) if a.ids["iid"].is_in(b.ids["iid"].implode()).any() else None


def unmatched(roster: Roster, rows: NDArray[np.int64]) -> pl.Series:
    """Labels of the samples that are not among the matched rows."""
    left = np.ones(roster.ids.height, dtype=bool)
    left[rows[rows != ABSENT]] = False
    return roster.labels().filter(left)


def _keys(roster: Roster, use_fid: bool) -> pl.Series:
    keys = roster.joined(" ") if use_fid else roster.ids["iid"]
    if keys.n_unique() < len(keys):
        remedy = roster.remedy
        if roster.has_fid and not use_fid and roster.joined(" ").is_unique().all():
            remedy = "these people differ by FID, so the other files need an FID column too"
        repeated = keys.filter(keys.is_duplicated())[0]
        raise InputError(f"{roster.source}: the sample ID '{repeated}' is repeated; {remedy}")
    return keys


def _no_overlap(a: Roster, b: Roster) -> str:
    shown = [f"{r.source} has {', '.join(r.labels().head(3)) or 'no samples'}" for r in (a, b)]
    remedy = "Make the IDs agree, or name a table's ID column with --id-col"
    for one, other in ((a, b), (b, a)):
        pasted = one.joined("_") if one.has_fid else one.ids["iid"] + "_" + one.ids["iid"]
        if pasted.is_in(other.ids["iid"].implode()).any():
            remedy = f"The IDs of {other.source} follow the FID_IID pattern; use it in both files"
    return f"no sample ID is shared: {shown[0]}, and {shown[1]}. {remedy}"
