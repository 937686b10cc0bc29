"""Genes as stretches of the genome, from their transcripts and exons."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.options import Region

# Intronic bases at each end of an intron.
_SPLICE_SITE = 2
_PERC_MIN_BASES = 500


@dataclass(frozen=True)
class GeneRegions:
    path: Path
    #: `gene`, `chrom`, and `start` and `end`, which count from 1 and are both inside.
    intervals: pl.DataFrame
    #: The genes that have no region, by the reason.
    left_out: dict[str, pl.Series]

    @property
    def example(self) -> str:
        return "{gene} at {chrom}:{start}-{end}".format(**self.intervals.row(0, named=True))


def gene_regions(
    path: Path, transcripts: pl.DataFrame, exons: pl.DataFrame | None, region: Region
) -> GeneRegions:
    """`transcripts` is like `GeneRegions.intervals`.

    `exons` has `gene chrom start end`, and `low high` of the transcript's coding part. Its starts
    count from 0.
    """
    if region == "perc":
        return _perc_regions(path, transcripts)
    coding = None if exons is None or region == "span" else _coding_parts(exons)
    # A file with no coding transcript at all has no coding information.
    intervals = transcripts if coding is None or coding.is_empty() else coding
    genes = transcripts["gene"].unique().sort()
    non_coding = genes.filter(~genes.is_in(intervals["gene"].implode()))
    return GeneRegions(path, intervals.unique(maintain_order=True), {"non-coding": non_coding})


def _coding_parts(exons: pl.DataFrame) -> pl.DataFrame:
    """The coding part of each exon, with the splice sites of the introns between such parts."""
    low, high, start, end = (pl.col(name) for name in ("low", "high", "start", "end"))
    return exons.filter(low < high, start < high, end > low).select(
        "gene",
        "chrom",
        start=pl.when(start > low).then(start - _SPLICE_SITE).otherwise(low) + 1,
        end=pl.when(end < high).then(end + _SPLICE_SITE).otherwise(high),
    )


def _perc_regions(path: Path, transcripts: pl.DataFrame) -> GeneRegions:
    """The spans of symbols with one locus and enough bases, merged where they overlap."""
    # A copy on an alternate contig, such as chr6_cox_hap2, is not a second locus.
    alternate = pl.col("chrom").str.contains("_")
    primary = transcripts.filter(~alternate | alternate.all().over("gene"))
    loci = _merge_overlaps(primary, "gene", "chrom")
    several = pl.col("gene").is_duplicated()
    short = ~several & (pl.col("end") - pl.col("start") + 1 < _PERC_MIN_BASES)
    left_out = {
        "has several loci": loci.filter(several)["gene"].unique().sort(),
        f"under {_PERC_MIN_BASES} bases long": loci.filter(short)["gene"].sort(),
    }
    regions = _merge_overlaps(loci.filter(~several, ~short), "chrom")
    if regions.is_empty():
        raise InputError(f"{path}: no gene has one locus of {_PERC_MIN_BASES} bases or more")
    return GeneRegions(path, regions, left_out)


def _merge_overlaps(spans: pl.DataFrame, *within: str) -> pl.DataFrame:
    """A merged span has the names of its parts, from left to right, as `A:B`."""
    apart = (pl.col("start") > pl.col("end").cum_max().shift().over(within)).fill_null(True)
    runs = spans.sort(*within, "start", "end", "gene").with_columns(run=apart.cum_sum())
    names = pl.col("gene").unique(maintain_order=True).str.join(":")
    merged = runs.group_by("run", maintain_order=True)
    return merged.agg(names, pl.first("chrom"), pl.min("start"), pl.max("end")).drop("run")
