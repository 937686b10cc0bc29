"""GTF and GFF3."""

import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from raresieve.errors import InputError
from raresieve.io.gene_regions import GeneRegions, gene_regions
from raresieve.io.text import Rows
from raresieve.options import Region

_FEATURE = re.compile(r"([^\t]+\t){3}\d+\t\d+\t[^\t]+\t[-+.?]\t[.012]\t")
# A GTF's CDS leaves out the stop codon.
_CODING = ["cds", "stop_codon"]
_PARTS = [*_CODING, "exon"]
_SYMBOLS = ("gene_name", "gene", "Name", "gene_id", "ID")
# A gene, its transcript, and perhaps a product of that.
_DEPTH = 3


def is_gff(sample: list[str]) -> bool:
    return any(_FEATURE.match(line) for line in sample)


def read_gff(path: Path, lines: pl.DataFrame, region: Region) -> GeneRegions:
    text = pl.col("text")
    sequences = text.str.starts_with(">").cum_sum() > 0
    lines = lines.filter(~text.str.starts_with("#"), ~sequences)
    rows = Rows(path, lines.select("line", fields=text.str.split("\t")))
    rows.require_width(9, at_least=True)
    features = pl.DataFrame(
        {
            "chrom": rows.column(0),
            "kind": rows.column(2).str.to_lowercase(),
            "start": rows.integers(3, "start"),
            "end": rows.integers(4, "end"),
            "text": rows.column(8),
        }
    )
    is_gtf = features["text"].head(1000).str.contains(r"(^|;)\s*gene_id\s").any()
    features = (_gtf if is_gtf else _gff3)(features).drop_nulls("gene")
    is_part = pl.col("kind").is_in(_PARTS)
    # A gene's own line stands in where it has no parts.
    features = features.filter(is_part | ~is_part.any().over("gene"))
    if features.is_empty():
        raise InputError(f"{path}: has no gene, exon or CDS with a gene's name")

    key = "gene", "chrom", "transcript"
    transcripts = features.group_by(key, maintain_order=True).agg(pl.min("start"), pl.max("end"))
    exons = features.filter(pl.col("kind").is_in(_CODING)).with_columns(pl.col("start") - 1)
    exons = exons.with_columns(low=pl.min("start").over(key), high=pl.max("end").over(key))
    return gene_regions(path, transcripts.drop("transcript"), exons, region)


def _gtf(features: pl.DataFrame) -> pl.DataFrame:
    def value(key: str) -> pl.Expr:
        return pl.col("text").str.extract(rf'(?:^|;)\s*{key}\s+"?([^";]+)')

    return features.filter(pl.col("kind").is_in([*_PARTS, "gene"])).with_columns(
        gene=pl.coalesce(map(value, ("gene_name", "gene", "gene_id"))),
        transcript=value("transcript_id").fill_null(""),
    )


def _gff3(features: pl.DataFrame) -> pl.DataFrame:
    """A part belongs to the gene at the end of its line of parents, wherever that is listed."""

    def value(key: str) -> pl.Expr:
        return pl.col("text").str.extract(rf"(?:^|;)\s*{key}=([^;]+)")

    kind, symbol = pl.col("kind"), pl.coalesce(map(value, _SYMBOLS))
    parents = features.filter(~kind.is_in(_PARTS)).select(
        node=value("ID"), up=value("Parent").str.split(",").list.first(), name=symbol
    )
    parents = parents.drop_nulls("node").unique("node", keep="first")
    parts = features.filter(kind.is_in(_PARTS) | kind.str.ends_with("gene"))
    parts = parts.with_columns(gene=symbol, transcript=value("Parent").fill_null("").str.split(","))
    parts = parts.explode("transcript").with_columns(node="transcript")
    for _ in range(_DEPTH):
        parts = parts.join(parents, "node", "left", maintain_order="left")
        parts = parts.with_columns(gene=pl.coalesce("name", "gene"), node="up").drop("name", "up")
    escaped = parts["gene"].filter(parts["gene"].str.contains("%", literal=True)).unique()
    return parts.with_columns(pl.col("gene").replace({name: unquote(name) for name in escaped}))
