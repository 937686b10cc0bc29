"""Sex, and the sites at which a sample has one copy."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core
from raresieve.errors import InputError
from raresieve.io.sample_files import FEMALE, MALE
from raresieve.runtime import Run, log
from raresieve.variants import is_par_code, standard_chrom

Flags = NDArray[np.bool_]

# The pseudoautosomal regions of X, where GRCh37 and GRCh38 agree or only one has sequence.
_PARS = ((10_001, 2_699_520), (155_701_383, 156_030_895))
_ONLY_IN_38, _ONLY_IN_37 = (2_699_521, 2_781_479), (154_931_044, 155_260_560)
_END_OF_37 = 155_270_560
# So many heterozygous calls of males, if they outnumber the homozygous, are not calling errors.
_TOO_MANY = 100


class Ploidy(IntEnum):
    """In the core's order."""

    DIPLOID = 0
    X = 1
    Y = 2
    HAPLOID = 3


class Chromosomes(NamedTuple):
    """A flag for each variant."""

    #: Unless the file names it as pseudoautosomal.
    x: Flags
    y: Flags
    mt: Flags
    positions: NDArray[np.int64]
    #: The files give the pseudoautosomal regions a name of their own.
    split: bool

    @classmethod
    def of(cls, variants: pl.DataFrame) -> "Chromosomes | None":
        """None if there are only autosomes."""
        names = variants["chrom"].unique()
        if not standard_chrom(names).is_in(["X", "Y", "MT"]).any():
            return None
        chrom, named = standard_chrom(variants["chrom"]), is_par_code(variants["chrom"]).to_numpy()
        x, y, mt = ((chrom == name).to_numpy() for name in ("X", "Y", "MT"))
        return cls(x & ~named, y, mt, variants["pos"].to_numpy(), bool(named.any()))

    def within(self, *zones: tuple[int, int]) -> Flags:
        inside = [(low <= self.positions) & (self.positions <= high) for low, high in zones]
        return np.asarray(self.x & np.any(inside, axis=0) & (not self.split))

    @property
    def surely_haploid(self) -> Flags:
        return self.x & ~self.within(*_PARS, _ONLY_IN_38, _ONLY_IN_37)


def sex_from_calls(haploid: list[int], variants: pl.DataFrame) -> pl.Series | None:
    """Males are haploid at much of X. A few such calls may be faults."""
    if not haploid or not (chromosomes := Chromosomes.of(variants)):
        return None
    male = 4 * np.array(haploid) >= (chromosomes.surely_haploid.sum() or chromosomes.x.sum() or 1)
    return pl.Series("sex", np.where(male, MALE, FEMALE), pl.Int8) if male.any() else None


def males(samples: pl.DataFrame) -> Flags:
    if "sex" not in samples:
        return np.zeros(samples.height, dtype=bool)
    return (samples["sex"] == MALE).fill_null(False).to_numpy()


def ploidies(
    chromosomes: Chromosomes, calls: _core.Calls, male: Flags, written: Flags | None, run: Run
) -> NDArray[np.uint8]:
    """`written` marks the variants at which the file itself has haploid males."""
    haploid = chromosomes.x & ~chromosomes.within(*_PARS)
    is_38 = chromosomes.positions[chromosomes.x].max(initial=0) > _END_OF_37
    for zone in (_ONLY_IN_38, _ONLY_IN_37):
        # Unless the positions tell the build, the males do: in a PAR they are often heterozygous.
        inside = chromosomes.within(zone)
        mixed, pure, _ = _male_calls(calls, male, inside, run)
        if zone == _ONLY_IN_38 if is_38 else mixed > pure:
            haploid &= ~inside
    if written is not None:
        haploid |= chromosomes.x & written
    ploidy = np.zeros(haploid.size, dtype=np.uint8)
    ploidy[haploid] = Ploidy.X if male.any() else Ploidy.DIPLOID
    ploidy[chromosomes.y] = Ploidy.Y if male.any() else Ploidy.HAPLOID
    ploidy[chromosomes.mt] = Ploidy.HAPLOID
    return ploidy


def conform(
    calls: _core.Calls, male: Flags, ploidy: NDArray[np.uint8], run: Run, *, unscaled: bool
) -> _core.Calls:
    """With 0 or 2 for males on X and Y, and no call for others on Y."""
    mixed, pure, doubles = _male_calls(calls, male, np.isin(ploidy, [Ploidy.X, Ploidy.Y]), run)
    double = unscaled and mixed > 0 and doubles == 0
    if double:
        log.info("Dosages of males on X run from 0 to 1, and are doubled")
    elif mixed >= _TOO_MANY and mixed > pure:
        raise InputError(
            f"the sexes do not fit the genotypes: on X and Y, males are heterozygous in {mixed:,} "
            f"calls and homozygous for the rarer allele in {pure:,}. Give the right ones with "
            "--sex (1 is male), or --sex none to count everyone as diploid"
        )
    elif mixed and not calls.has_dosages:
        log.warning("%s heterozygous calls of males on X or Y count as missing", f"{mixed:,}")
    return calls.with_sexes(male, ploidy).conform(run.core, double)


def _male_calls(calls: _core.Calls, male: Flags, chosen: Flags, run: Run) -> tuple[int, int, int]:
    """How often males are heterozygous, homozygous for the rarer allele, and homozygous for ALT."""
    found = calls.male_calls(run.core, male, np.flatnonzero(chosen).astype(np.uint32))
    none, one, two = np.array(found, dtype=int).reshape(-1, 3).T
    return int(one.sum()), int(np.minimum(none, two).sum()), int(two.sum())
