"""Genotypes from any number of files, on the samples that all of them have."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core, sexes
from raresieve.errors import InputError
from raresieve.io.bgen import read_bgen
from raresieve.io.plink import find_calls, read_plink
from raresieve.io.sample_files import read_sexes
from raresieve.io.shard import Shard, with_counts
from raresieve.io.text import require_file
from raresieve.io.vcf import read_vcf
from raresieve.options import ReadOptions, StrPath
from raresieve.runtime import Run, log, running
from raresieve.samples import ABSENT, Roster, match_samples, unmatched
from raresieve.store import MANIFEST, read_store
from raresieve.variants import standard_chrom

Paths = StrPath | Sequence[StrPath]
_INDEXES = (".tbi", ".csi", ".bgi")


@dataclass(frozen=True, repr=False)
class Genotypes:
    calls: _core.Calls
    #: `fid`, `iid` and `sex` (1 for male, 2 for female, or null), in the order of the first file.
    samples: pl.DataFrame
    #: A row for each ALT, unfiltered and as the files have it: `chrom pos id ref alt filter
    #: alt_count called_alleles`, and `consequences` if a VCF has them.
    variants: pl.DataFrame
    sources: list[dict[str, Any]] = field(default_factory=list)
    #: Samples that some files have and others lack.
    partial_samples: list[str] = field(default_factory=list)
    #: The variants of BGEN files that list REF last, if there are any.
    swapped: NDArray[np.bool_] | None = None
    #: For each variant, how many calls the files write as haploid.
    haploid_calls: NDArray[np.int64] | None = None
    #: Dosages of males on X may run from 0 to 1.
    unscaled: bool = False

    def __repr__(self) -> str:
        return f"Genotypes({self.samples.height:,} samples, {self.variants.height:,} variants)"

    @cached_property
    def sites(self) -> pl.DataFrame:
        """`variants` with standard chromosome names and alleles, for matching and results."""
        sites = self.variants.with_columns(chrom=standard_chrom(self.variants["chrom"]))
        if self.swapped is None:
            return sites
        other: dict[str, str | pl.Expr] = {
            "ref": "alt",
            "alt": "ref",
            "alt_count": pl.col("called_alleles") - pl.col("alt_count"),
        }
        swap = pl.when(pl.Series(self.swapped))
        return sites.with_columns(
            **{name: swap.then(x).otherwise(name) for name, x in other.items()}
        )

    @property
    def roster(self) -> Roster:
        return Roster(self.sources[0]["path"] if self.sources else "the genotypes", self.samples)

    def to_numpy(self, variants: Iterable[int]) -> NDArray[np.float64]:
        """ALT copies as samples x variants, with NaN for a missing call."""
        rows = range(self.variants.height)
        copies = np.array([self.calls.alt_copies(rows[variant]) for variant in variants])
        return copies.reshape(-1, self.samples.height).T

    def minor_is_alt(self, cohort: _core.Cohort, variants: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """For the ALT of `sites`."""
        as_read = cohort.minor_is_alt(variants)
        return as_read if self.swapped is None else as_read ^ self.swapped[variants]

    def by_sex(
        self, sex_file: StrPath | None, id_column: str | None, run: Run
    ) -> tuple["Genotypes", NDArray[np.uint8]]:
        """With calls that fit each sample's ploidy; and each variant's `Ploidy`."""
        samples, written = self.samples, self.haploid_calls
        if sex_file == "none" or "sex" not in samples:
            samples = samples.with_columns(sex=pl.lit(None, pl.Int8))
        if sex_file and sex_file != "none":
            given = read_sexes(Path(sex_file), id_column)
            rows = pl.Series(match_samples(self.roster, Roster(str(sex_file), given)))
            sex = given["sex"].gather(rows.set(rows == ABSENT, None))
            samples = samples.with_columns(sex=sex.fill_null(samples["sex"]))
        if not (chromosomes := sexes.Chromosomes.of(self.variants)):
            return self, np.zeros(self.variants.height, dtype=np.uint8)
        needed = (chromosomes.surely_haploid | chromosomes.y).any()
        if needed and sex_file != "none" and samples["sex"].is_null().all():
            log.warning(
                "X or Y needs each sample's sex, and no file has it: a male's allele on X will "
                "count twice in MAC and MAF. Give the sexes with --sex"
            )
        male = sexes.males(samples)
        most = None if written is None else 2 * written >= max(male.sum(), 1)
        ploidy = sexes.ploidies(chromosomes, self.calls, male, most, run)
        calls = sexes.conform(self.calls, male, ploidy, run, unscaled=self.unscaled)
        return replace(self, calls=calls, samples=samples), ploidy


def open_genotypes(paths: Paths, **options: Any) -> Genotypes:
    """Reads VCF, BCF and BGEN files, PLINK file sets or prefixes, and stores, in any mix.

    The keywords are the fields of `ReadOptions`.
    """
    settings = ReadOptions(**options)
    with running(settings.threads) as run:
        return read_genotypes(paths, settings, run)


def read_genotypes(paths: Paths, options: ReadOptions, run: Run) -> Genotypes:
    return join_shards(list(read_shards(paths, options, run)), options, run)


def join_shards(shards: list[Shard], options: ReadOptions, run: Run) -> Genotypes:
    rosters = [Roster(shard.name, shard.samples.select("fid", "iid")) for shard in shards]
    everyone = np.arange(shards[0].samples.height)
    rows = np.array(
        [
            everyone if r.ids.equals(rosters[0].ids) else match_samples(rosters[0], r)
            for r in rosters
        ]
    )
    rows = rows[:, (rows != ABSENT).all(axis=0)]
    parts = [
        shard.calls
        if np.array_equal(order, np.arange(shard.samples.height))
        else shard.calls.take_samples(run.core, order.astype(np.uint32))
        for shard, order in zip(shards, rows, strict=True)
    ]
    partial = pl.concat(map(unmatched, rosters, rows)).unique(maintain_order=True)
    known = [
        s.samples["sex"].gather(order)
        for s, order in zip(shards, rows, strict=True)
        if "sex" in s.samples
    ]
    swapped = np.repeat(
        [_lists_ref_last(s, options) for s in shards], [s.calls.shape[1] for s in shards]
    )
    variants = pl.concat([s.variants for s in shards], how="diagonal_relaxed", rechunk=True)
    return Genotypes(
        parts[0] if len(parts) == 1 else _core.Calls.concatenate(run.core, parts),
        rosters[0].ids[rows[0]].with_columns(sex=pl.coalesce(*known, pl.lit(None, pl.Int8))),
        variants,
        [source for shard in shards for source in shard.sources],
        partial.to_list(),
        swapped if swapped.any() else None,
        np.concatenate([_haploid_calls(s, run) for s in shards])
        if sexes.Chromosomes.of(variants)
        else None,
        any(shard.unscaled for shard in shards),
    )


def _haploid_calls(shard: Shard, run: Run) -> NDArray[np.int64]:
    """The file's own counts of alleles fall short of two for each call by so much."""
    if shard.name.endswith((".bed", ".pgen")):
        return np.zeros(shard.variants.height, dtype=np.int64)
    return np.asarray(
        shard.calls.allele_counts(run.core)[1] - shard.variants["called_alleles"].to_numpy()
    )


def _lists_ref_last(shard: Shard, options: ReadOptions) -> bool:
    """BGEN does not say which allele is REF, but in any real file REF is mostly the major one."""
    if not shard.name.lower().endswith(".bgen") or options.bgen_ref != "auto":
        return shard.name.lower().endswith(".bgen") and options.bgen_ref == "last"
    excess = 2 * shard.variants["alt_count"] - shard.variants["called_alleles"]
    if last := (excess > 0).sum() > (excess < 0).sum():
        log.info("%s seems to list REF last; --bgen-ref can say otherwise", shard.name)
    return last


def read_shards(paths: Paths, options: ReadOptions, run: Run) -> Iterator[Shard]:
    given = [paths] if isinstance(paths, str | PathLike) else paths
    # A pattern such as `cohort.*` names one PLINK file set three times.
    inputs = {path.resolve(): path for path in map(_locate, map(Path, given))}
    if not inputs:
        raise InputError("no genotypes were given")
    for path in inputs.values():
        with run.stage("read genotypes", f"Reading {path}"):
            shards = read_store(path, run) if path.is_dir() else [_read_file(path, options, run)]
        while shards:
            yield shards.pop(0)


def _read_file(path: Path, options: ReadOptions, run: Run) -> Shard:
    if path.suffix in (".bed", ".pgen"):
        return _counted_by_sex(read_plink(path, run), run)
    if path.suffix.lower() == ".bgen":
        shard, haploid = read_bgen(path, Path(options.sample) if options.sample else None, run)
    else:
        shard, haploid = read_vcf(path, options.preferred_field, run)
    if (sex := sexes.sex_from_calls(haploid, shard.variants)) is None:
        return shard
    listed = shard.samples.get_column("sex", default=sex)
    return replace(shard, samples=shard.samples.with_columns(sex=listed.fill_null(sex)))


def _counted_by_sex(shard: Shard, run: Run) -> Shard:
    """PLINK's files leave ploidy to the sexes beside them."""
    if not (chromosomes := sexes.Chromosomes.of(shard.variants)):
        return shard
    male = sexes.males(shard.samples)
    calls = shard.calls.with_sexes(male, sexes.ploidies(chromosomes, shard.calls, male, None, run))
    return replace(shard, variants=with_counts(shard.variants, calls, run))


def _locate(path: Path) -> Path:
    """The store or calls file that an argument means. All are checked before any is read."""
    if (path / MANIFEST).is_file():
        return path
    if path.suffix in _INDEXES:
        path = path.with_suffix("")
    elif path.suffix == ".sample":
        path = path.with_suffix(".bgen")
    path = find_calls(path) or path
    if path.is_dir():
        raise InputError(f"{path}: a folder, but not a store: it has no {MANIFEST}")
    require_file(path)
    return path
