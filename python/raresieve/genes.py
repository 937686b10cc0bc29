"""Which variants belong to which gene."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import exclusions
from raresieve.errors import InputError
from raresieve.io.gene_regions import GeneRegions
from raresieve.io.gene_sets import GeneSets
from raresieve.masks import Masks
from raresieve.variants import match_variants, standard_chrom, unmatched_entries, variant_names

Indices = NDArray[np.int64]

#: Several times what the longest coding sequence has in a million people.
MAX_GENE_VARIANTS = 200_000
_CROWDED = 2000


@dataclass(frozen=True)
class Genes:
    #: `gene chrom start end`, in genome order.
    table: pl.DataFrame
    #: Memberships, sorted by gene and then by variant. Genes may overlap.
    gene: NDArray[np.uint32]
    variant: NDArray[np.uint32]
    excluded: pl.DataFrame
    #: `member` and `label`. A membership may have any number.
    labels: pl.DataFrame | None = None
    masks: Masks | None = None
    #: The gene file's weight for each membership, or NaN.
    weights: NDArray[np.float64] | None = None

    @classmethod
    def none(cls) -> "Genes":
        table, empty = pl.DataFrame(schema={"gene": pl.String}), np.empty(0, dtype=np.uint32)
        return cls(table, empty, empty, exclusions.rows("gene", [], ""))

    def crowded(self, variants: int) -> NDArray[np.bool_] | None:
        """Flags the variants of genes so large that shared missing calls would link them all."""
        large = np.bincount(self.gene) > _CROWDED
        if not large.any():
            return None
        flags = np.zeros(variants, dtype=bool)
        flags[self.variant[large[self.gene]]] = True
        return flags

    def members(self, entries: pl.DataFrame) -> pl.DataFrame:
        """The entries that are memberships, by `row` and any `gene`, with that `member`."""
        own = pl.DataFrame({"gene": self.table["gene"].gather(self.gene), "row": self.variant})
        key = ["gene", "row"] if "gene" in entries else ["row"]
        return own.with_row_index("member").join(entries, key, maintain_order="left")

    def labelled_by(self, entries: pl.DataFrame) -> "Genes":
        labels = self.members(entries).select("member", "label").drop_nulls()
        return replace(
            self, labels=labels.filter(pl.col("label") != "").unique(maintain_order=True)
        )


def placed(sets: GeneSets, sites: pl.DataFrame) -> pl.DataFrame:
    """The entries that name variants of the genotypes, with their `entry` and `row`."""
    if "row" in sets.members:
        return sets.members.with_row_index("entry")
    matches = match_variants(sets.members["variant"], sites).rename({"variant": "row"})
    return sets.members.drop("variant")[matches["entry"]].hstack(matches)


def index_genes(definition: GeneSets | GeneRegions, sites: pl.DataFrame) -> Genes:
    if isinstance(definition, GeneSets):
        genes = _from_sets(definition, sites)
        if not genes.variant.size and definition.members.width == 2:
            swapped = definition.members.select(gene="variant", variant="gene")
            genes = _from_sets(replace(definition, members=swapped), sites)
    else:
        genes = _from_regions(definition, sites)
    if not genes.variant.size:
        raise no_match(definition, sites)
    return genes


def no_match(definition: GeneSets | GeneRegions, sites: pl.DataFrame) -> InputError:
    ours = sites.head(1).with_columns(name=variant_names(sites.head(1))).to_dicts()
    have = "{name} at {chrom}:{pos}".format(**ours[0]) if ours else "no variants"
    return InputError(
        f"{definition.path}: no gene matches any variant. It has {definition.example}, and "
        f"the genotypes have {have}. Check that both use the same genome build and names"
    )


def gene_numbers(labels: pl.Series, names: pl.Series) -> pl.Series:
    """Each label's place among the distinct names."""
    return labels.cast(pl.Enum(names)).to_physical().cast(pl.UInt32)


def genes_from_pairs(
    names: pl.Series, pairs: pl.DataFrame, sites: pl.DataFrame, excluded: pl.DataFrame
) -> Genes:
    """From `gene` and `variant`, rows of `names` and `sites`. A gene spans its variants."""
    located = pairs.hstack(sites.select("chrom", "pos")[pairs["variant"]])
    spans = located.group_by("gene", "chrom").agg(
        start=pl.col("pos").min(), end=pl.col("pos").max()
    )
    table = pl.DataFrame({"name": names}).with_row_index("gene").join(spans, "gene", "left")
    return _in_genome_order(table, pairs, excluded)


def _from_sets(sets: GeneSets, sites: pl.DataFrame) -> Genes:
    listed, entries = sets.members["variant"], placed(sets, sites)
    names = sets.members["gene"].unique(maintain_order=True)
    lost = listed.gather(unmatched_entries(listed, entries)).unique(maintain_order=True)
    excluded = [
        exclusions.rows("variant", lost, "in the gene file but not in the genotypes"),
        *(exclusions.rows("gene", ids, reason) for reason, ids in sets.left_out),
    ]
    pairs = entries.select(gene=gene_numbers(entries["gene"], names), variant="row")
    genes = genes_from_pairs(names, pairs, sites, pl.concat(excluded))
    if "weight" in entries:
        own, weights = genes.members(entries), np.full(genes.variant.size, np.nan)
        weights[own["member"].to_numpy()] = own["weight"].to_numpy()
        genes = replace(genes, weights=weights)
    return genes.labelled_by(entries) if "label" in entries else genes


def _from_regions(regions: GeneRegions, sites: pl.DataFrame) -> Genes:
    intervals = regions.intervals.with_columns(chrom=standard_chrom(regions.intervals["chrom"]))
    everywhere = intervals["gene"].unique().sort()
    by_chrom = sites.with_row_index("variant").partition_by("chrom", as_dict=True)
    intervals = intervals.filter(pl.col("chrom").is_in([chrom for (chrom,) in by_chrom]))
    names = intervals["gene"].unique().sort()
    intervals = intervals.with_columns(name="gene", gene=gene_numbers(intervals["gene"], names))
    table = intervals.group_by("gene", "name", "chrom").agg(pl.min("start"), pl.max("end"))
    pairs = [pl.DataFrame(schema={"gene": pl.UInt32, "variant": pl.UInt32})]
    for chrom, part in intervals.partition_by("chrom", as_dict=True).items():
        pairs.append(_overlaps(part.sort("start"), by_chrom[chrom].sort("pos")))
    elsewhere = everywhere.filter(~everywhere.is_in(names.implode()))
    excluded = [
        *(exclusions.rows("gene", ids, reason) for reason, ids in regions.left_out.items()),
        exclusions.rows("gene", elsewhere, "no genotypes on its chromosome"),
    ]
    return _in_genome_order(table, pl.concat(pairs), pl.concat(excluded))


def _overlaps(intervals: pl.DataFrame, sites: pl.DataFrame) -> pl.DataFrame:
    """A variant's REF allele starts inside an interval, or reaches over an interval's start."""
    start, end, first = (s.to_numpy() for s in (intervals["start"], intervals["end"], sites["pos"]))
    last = first + sites["ref"].str.len_bytes().to_numpy() - 1
    holder, inside = _within(first, start, end)
    reacher, reached = _within(start, first + 1, last)
    return pl.DataFrame(
        {
            "gene": intervals["gene"].gather(np.concatenate([holder, reached])),
            "variant": sites["variant"].gather(np.concatenate([inside, reacher])),
        }
    )


def _within(points: Indices, low: Indices, high: Indices) -> tuple[Indices, Indices]:
    """Each range, and each of the sorted points from its low to its high end."""
    begin = np.searchsorted(points, low)
    counts = np.maximum(np.searchsorted(points, high, side="right") - begin, 0)
    ranges = np.repeat(np.arange(low.size), counts)
    return ranges, np.arange(ranges.size) + (begin - np.cumsum(counts) + counts)[ranges]


def _in_genome_order(table: pl.DataFrame, pairs: pl.DataFrame, excluded: pl.DataFrame) -> Genes:
    """A gene with rows for several chromosomes is placed on the first."""
    number = pl.col("chrom").cast(pl.Int64, strict=False)
    table = table.sort(number, "chrom", "start", "end", "name", nulls_last=True)
    table = table.unique("gene", keep="first", maintain_order=True)
    place = np.argsort(table["gene"].to_numpy())
    keys = np.sort(place[pairs["gene"].to_numpy()] << 32 | pairs["variant"].to_numpy())
    keys = keys[np.diff(keys, prepend=-1) > 0]
    if (sizes := np.bincount(keys >> 32)).max(initial=0) > MAX_GENE_VARIANTS:
        raise InputError(
            f"the gene '{table['name'][int(sizes.argmax())]}' has {sizes.max():,} variants, and "
            f"the limit is {MAX_GENE_VARIANTS:,}. Split it, or use its coding variants"
        )
    return Genes(
        table.select(pl.col("name").alias("gene"), "chrom", "start", "end"),
        (keys >> 32).astype(np.uint32),
        keys.astype(np.uint32),
        excluded,
    )
