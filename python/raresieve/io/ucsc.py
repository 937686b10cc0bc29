"""UCSC's transcript tables and BED. Their starts count from 0."""

import polars as pl

from raresieve.io.gene_regions import GeneRegions, gene_regions
from raresieve.io.text import Rows, first
from raresieve.options import Region

_BED_WITH_EXONS = 12


def read_transcripts(rows: Rows, strand: int, width: int, region: Region) -> GeneRegions:
    """All layouts have name, chrom, strand, txStart and txEnd in a row."""
    rows.require_width(width)
    rows = rows.stripped()
    if width >= strand + 13:
        symbol = strand + 9  # name2 of the extended layout
    elif strand == 3 and not rows.column(0).str.contains(r"^\d+$").all():
        symbol = 0  # refFlat, where others have the bin
    else:
        symbol = strand - 2
    bounds = rows.integers(strand + 1, "txStart"), rows.integers(strand + 2, "txEnd")
    transcripts = _spans(rows, rows.column(symbol), rows.column(strand - 1), *bounds)
    exons = None
    if region == "coding" and width >= strand + 8:
        starts, ends = _exon_lists(rows, strand + 5)
        low, high = rows.integers(strand + 3, "cdsStart"), rows.integers(strand + 4, "cdsEnd")
        exons = transcripts.with_columns(low=low, high=high, start=starts, end=ends)
        exons = exons.explode("start", "end")
    return gene_regions(rows.path, transcripts, exons, region)


def read_bed(rows: Rows, width: int, region: Region) -> GeneRegions:
    """A line is a transcript if it lists exons, and otherwise a part of its gene."""
    rows.require_width(width)
    rows = rows.stripped()
    chrom, start, end = rows.column(0), rows.integers(1, "start"), rows.integers(2, "end")
    place = chrom + ":" + (start + 1).cast(pl.String) + "-" + end.cast(pl.String)
    names = place.zip_with(rows.column(3) == ".", rows.column(3)) if width > 3 else place
    transcripts, exons = _spans(rows, names, chrom, start, end), None
    if width >= _BED_WITH_EXONS:
        sizes, offsets = _exon_lists(rows, 9)
        low, high = rows.integers(6, "thickStart"), rows.integers(7, "thickEnd")
        exons = transcripts.with_columns(
            low=low, high=high, start=offsets + start, end=offsets + sizes + start
        ).explode("start", "end")
    elif region != "coding":
        parts = transcripts.group_by("gene", "chrom", maintain_order=True)
        transcripts = parts.agg(pl.min("start"), pl.max("end"))
    return gene_regions(rows.path, transcripts, exons, region)


def _spans(
    rows: Rows, gene: pl.Series, chrom: pl.Series, start: pl.Series, end: pl.Series
) -> pl.DataFrame:
    if (row := first(gene == "")) is not None:
        raise rows.fault(row, "has no gene name")
    if (row := first(end < start)) is not None:
        raise rows.fault(row, "has an end before its start")
    return pl.DataFrame({"gene": gene, "chrom": chrom, "start": start + 1, "end": end})


def _exon_lists(rows: Rows, place: int) -> list[pl.Series]:
    """The two lists of numbers that follow the count of exons."""
    count = rows.integers(place, "number of exons")
    texts = (rows.column(place + offset).str.strip_chars(",") for offset in (1, 2))
    lists = [text.str.split(",").cast(pl.List(pl.Int64), strict=False) for text in texts]
    for own in lists:
        wrong = (own.list.drop_nulls().list.len() != count) | (own.list.len() != count)
        if (row := first(wrong)) is not None:
            raise rows.fault(row, f"does not list the starts and ends of its {count[row]} exons")
    return lists
