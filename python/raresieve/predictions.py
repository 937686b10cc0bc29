"""LOCO predictions, in the order of the genotyped samples."""

from pathlib import Path

import numpy as np
import polars as pl

from raresieve.errors import InputError, TraitError
from raresieve.io.loco import read_predictions
from raresieve.samples import ABSENT, Roster
from raresieve.variants import standard_chrom
from raresieve.weights import Floats


def trait_predictions(files: dict[str, Path], trait: str, genotyped: Roster) -> dict[str, Floats]:
    """For each chromosome, with NaN for a sample that has none."""
    alike = [name for name in files if name.casefold() == trait.casefold()]
    if not alike:
        raise TraitError(f"--loco has no predictions for it, only for {', '.join(list(files)[:5])}")
    path = files[trait if trait in files else alike[0]]
    names, predictions = read_predictions(path)
    iid = genotyped.ids["iid"]
    # Genotypes with no FID may have been given one for regenie.
    ways = [(genotyped.joined("_"), names), (iid, names), (iid + "_" + iid, names)]
    ways.append((iid, names.str.splitn("_", 2).struct.unnest().to_series(1)))
    usable = [
        (ours, theirs)
        for ours, theirs in ways
        if theirs.is_unique().all() and ours.is_unique().all()
    ]
    found = [
        ours.replace_strict(theirs, pl.int_range(len(theirs), eager=True), default=ABSENT)
        for ours, theirs in usable
    ]
    rows = max(found, key=lambda own: (own != ABSENT).sum(), default=None)
    if rows is None or (rows == ABSENT).all():
        shown = (", ".join(own.head(3)) for own in (names, genotyped.labels()))
        raise InputError(
            "no sample ID is shared: {} has {}, and the genotypes have {}".format(path, *shown)
        )
    rows = rows.set(rows == ABSENT, None)
    chromosomes = standard_chrom(pl.Series(list(predictions)))
    return {
        chrom: np.asarray(own.gather(rows))
        for chrom, own in zip(chromosomes, predictions.values(), strict=True)
    }
