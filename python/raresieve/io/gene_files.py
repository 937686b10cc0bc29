"""Telling the kinds of gene file apart, by what they hold."""

import re
from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io import gene_sets, ucsc
from raresieve.io.gene_regions import GeneRegions
from raresieve.io.gene_sets import GeneSets
from raresieve.io.gff import is_gff, read_gff
from raresieve.io.sheets import is_text, read_rows
from raresieve.io.text import (
    SAMPLE_LINES,
    Rows,
    read_lines,
    split_fields,
    split_whitespace,
    usual_width,
)
from raresieve.options import Region

_CHROMOSOME = re.compile(r"(?i)(chr.+|[12]?\d|0\d|XY?|Y|MT?|NC_\d+\.\d+)")
# In a set list the commas could pass for separators.
_SET_LIST = re.compile(r"[^\s,;]+\s+\w+\s+\d+\s+[^\s\"]+\s*")


def read_genes(path: Path, region: Region) -> GeneSets | GeneRegions:
    if not is_text(path):
        return _read(read_rows(path), region)
    lines = read_lines(path)
    kept = lines.filter(~pl.col("text").str.contains(r"^(#[#!]|# |track\s|browser\s)"))
    sample = kept["text"].head(SAMPLE_LINES).to_list()
    if is_gff(sample):
        return read_gff(path, kept, region)
    by_spaces = 2 * sum(bool(_SET_LIST.fullmatch(line)) for line in sample) >= len(sample)
    return _read(
        (split_whitespace if by_spaces else split_fields)(path, kept if sample else lines), region
    )


def _read(rows: Rows, region: Region) -> GeneSets | GeneRegions:
    head = rows.head()
    width, filled = usual_width(head), usual_width([[f for f in row if f] for row in head])
    for index, row in enumerate(head):
        body = rows.skip(index)
        if len(row) > 2 and row[1].lower() in gene_sets.SAIGE_LINES and row[2]:
            return gene_sets.read_saige(body)
        for strand in (2, 3):
            if len(row) >= strand + 3 and row[strand] in ("+", "-"):
                return ucsc.read_transcripts(body, strand, width, region)
        if len(row) > 2 and (row[1].isdigit() or row[2].isdigit()):
            if _is_bed(rows.path, head[index:]):
                return ucsc.read_bed(body, filled, region)
            if len(row) > 3 and _CHROMOSOME.fullmatch(row[1]) and row[3]:
                body.integers(2, "position")
                return gene_sets.read_lists(body, 3)
    if (header := gene_sets.header_places(head)) and "gene" in header[1]:
        return gene_sets.read_columns(rows.skip(header[0] + 1), header[1])
    entries = [row for row in head if any(row[1:])]
    if _is_old_saige(entries):
        return gene_sets.read_lists(rows.skip(head.index(entries[0])), 1)
    if filled == 2:
        return gene_sets.read_pairs(rows, head)
    raise InputError(
        f"{rows.path}: not a known kind of gene file. Give a SetID list (two columns: gene, "
        "variant), a regenie set list, a SAIGE group file, a UCSC table, GTF, GFF3, BED or an "
        "annotated VCF. A regenie annotation file goes to --annotations"
    )


def _is_bed(path: Path, head: list[list[str]]) -> bool:
    """A set list has numbers in the same two columns, but does not start with a chromosome."""
    if ".bed" in path.name.lower():
        return True
    fitting = [
        len(row) > 2 and _CHROMOSOME.fullmatch(row[0]) and row[1].isdigit() and row[2].isdigit()
        for row in head
        if len(row) != 4 or "," not in row[3]
    ]
    return 2 * sum(map(bool, fitting)) > len(head)


def _is_old_saige(entries: list[list[str]]) -> bool:
    """Each gene once, and then its variants, which are not numbers."""
    several = any(any(row[2:]) for row in entries)
    numbers = any(re.fullmatch(r"[-+\d.,eE]+", field) for row in entries for field in row[1:3])
    return several and not numbers and len({row[0] for row in entries}) == len(entries)
