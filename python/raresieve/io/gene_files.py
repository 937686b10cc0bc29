"""Files that define genes: SetID lists and UCSC transcript tables."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io.text import Rows, first, read_rows, usual_width
from raresieve.options import Region

# Intronic bases at each end of an intron.
_SPLICE_SITE = 2
_PERC_MIN_BASES = 500
_SET_HEADERS = {"gene", "genes", "set", "setid", "set_id", "gene_id", "group", "symbol"}


@dataclass(frozen=True)
class GeneSets:
    path: Path
    #: `gene` and `variant`.
    members: pl.DataFrame

    @property
    def example(self) -> str:
        return "the variant {variant} in the gene {gene}".format(**self.members.row(0, named=True))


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


def read_genes(path: Path, region: Region) -> GeneSets | GeneRegions:
    rows = read_rows(path)
    head = rows.head()
    width = usual_width(head)
    filled = usual_width([[field for field in row if field] for row in head])
    if filled == 2:
        return _read_sets(rows, head)
    for index, row in enumerate(head):
        for strand in (2, 3):
            if len(row) >= strand + 3 and row[strand] in ("+", "-"):
                return _read_transcripts(rows.skip(index), strand, width, region)
    raise InputError(
        f"{path}: not a known kind of gene file. Give a SetID list (two columns: gene, variant) "
        "or a UCSC table (refFlat, refGene or genePred)"
    )


def _read_sets(rows: Rows, head: list[list[str]]) -> GeneSets:
    def is_entry(row: list[str]) -> bool:
        header = row[0].casefold() in _SET_HEADERS or row[0].startswith("#")
        return len(row) >= 2 and all(row[:2]) and not any(row[2:]) and not header

    rows = rows.skip(next((index for index, row in enumerate(head) if is_entry(row)), 0))
    rows.require_width(2)
    members = pl.DataFrame({"gene": rows.column(0), "variant": rows.column(1)})
    members = members.select(pl.all().str.strip_chars())
    if (row := first((members["gene"] == "") | (members["variant"] == ""))) is not None:
        raise rows.fault(row, "has an empty cell; each line needs a gene and a variant")
    return GeneSets(rows.path, members)


def _read_transcripts(rows: Rows, strand: int, width: int, region: Region) -> GeneRegions:
    """All layouts have name, chrom, strand, txStart and txEnd in a row. Starts count from 0."""
    rows.require_width(width)
    stripped = pl.col("fields").list.eval(pl.element().str.strip_chars())
    rows = Rows(rows.path, rows.frame.with_columns(stripped))
    if width >= strand + 13:
        symbol = strand + 9  # name2 of the extended layout
    elif strand == 3 and not rows.column(0).str.contains(r"^\d+$").all():
        symbol = 0  # refFlat, where others have the bin
    else:
        symbol = strand - 2
    transcripts = pl.DataFrame(
        {
            "gene": rows.column(symbol),
            "chrom": rows.column(strand - 1),
            "start": rows.integers(strand + 1, "txStart") + 1,
            "end": rows.integers(strand + 2, "txEnd"),
        }
    )
    if (row := first(transcripts["gene"] == "")) is not None:
        raise rows.fault(row, "has no gene name")
    if region == "perc":
        return _perc_regions(rows.path, transcripts)
    intervals = transcripts
    if region == "coding" and width >= strand + 8:
        exons = _coding_exons(rows, strand, transcripts)
        # A table with no coding transcript at all has no coding information.
        if not exons.is_empty():
            intervals = exons
    genes = transcripts["gene"].unique().sort()
    non_coding = genes.filter(~genes.is_in(intervals["gene"].implode()))
    return GeneRegions(rows.path, intervals.unique(maintain_order=True), {"non-coding": non_coding})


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


def _coding_exons(rows: Rows, strand: int, transcripts: pl.DataFrame) -> pl.DataFrame:
    """The coding part of each exon, with the splice sites of the introns between such parts."""
    starts, ends = (
        rows.column(strand + offset)
        .str.strip_chars(",")
        .str.split(",")
        .cast(pl.List(pl.Int64), strict=False)
        for offset in (6, 7)
    )
    count = rows.integers(strand + 5, "exonCount")
    wrong = (starts.list.drop_nulls().list.len() != count) | (starts.list.len() != count)
    wrong |= (ends.list.drop_nulls().list.len() != count) | (ends.list.len() != count)
    if (row := first(wrong)) is not None:
        raise rows.fault(row, f"does not list the starts and ends of its {count[row]} exons")
    low, high, start, end = (pl.col(name) for name in ("low", "high", "start", "end"))
    return (
        transcripts.with_columns(
            low=rows.integers(strand + 3, "cdsStart"),
            high=rows.integers(strand + 4, "cdsEnd"),
            start=starts,
            end=ends,
        )
        .explode("start", "end")
        .filter(low < high, start < high, end > low)
        .select(
            "gene",
            "chrom",
            start=pl.when(start > low).then(start - _SPLICE_SITE).otherwise(low) + 1,
            end=pl.when(end < high).then(end + _SPLICE_SITE).otherwise(high),
        )
    )
