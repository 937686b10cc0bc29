"""Names of chromosomes and variants, and finding variants by name."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

_KEY = ["chrom", "pos", "ref", "alt"]
_PAR_CODES = ("25", "XY", "PAR1", "PAR2")
_ALIASES = {"23": "X", "24": "Y", "26": "MT", "M": "MT", **dict.fromkeys(_PAR_CODES, "X")}
_ALIASES["NC_012920.1"] = "MT"


def standard_chrom(chrom: pl.Series) -> pl.Series:
    """`chr1`, `01` and `NC_000001.11` become `1`; `chrX`, `23` and `PAR1` become `X`."""

    def standard(name: str) -> str:
        name = re.sub(r"(?i)^(chr)?0*(?=.)", "", re.sub(r"^NC_0000(\d\d)\.\d+$", r"\1", name))
        upper = name.upper()
        return _ALIASES.get(upper, upper if upper in ("X", "Y", "MT") else name)

    names = {name: standard(name) for name in chrom.drop_nulls().unique()}
    changed = {old: new for old, new in names.items() if old != new}
    return chrom.replace(changed) if changed else chrom


def is_par_code(chrom: pl.Series) -> pl.Series:
    return chrom.str.to_uppercase().str.strip_prefix("CHR").is_in(_PAR_CODES)


def variant_names(variants: pl.DataFrame) -> pl.Series:
    """The ID, or `chrom:pos:ref:alt` where there is none."""
    key = pl.concat_str(_KEY, separator=":")
    return variants.select(pl.when(pl.col("id") == ".").then(key).otherwise("id")).to_series()


def match_variants(names: pl.Series, variants: pl.DataFrame) -> pl.DataFrame:
    """Pairs of `entry`, a place in `names`, and `variant`, a row of the variant table.

    A name matches by ID, which all ALTs of a site share, or else as `chrom:pos:ref:alt`. Where it
    is both, it means only the ALT that it spells.
    """
    # Joining hashes and then comparing the text takes half the time of joining the text.
    ids = variants["id"]
    known = ids.hash().to_frame("hash").with_row_index("variant").filter(ids != ".")
    by_id = names.hash().to_frame("hash").with_row_index("entry").join(known, "hash").drop("hash")
    by_id = by_id.filter(names.gather(by_id["entry"]) == ids.gather(by_id["variant"]))
    rest = np.flatnonzero(np.bincount(by_id["entry"].to_numpy(), minlength=len(names)) != 1)
    if not rest.size:
        return by_id
    pattern = r"^(?<chrom>[^:]+):(?<pos>\d+)[:_](?<ref>[^:_/]+)[:_/](?<alt>.+)$"
    parts = names.gather(rest).str.extract_groups(pattern).struct.unnest()
    parts = parts.with_columns(
        chrom=standard_chrom(parts["chrom"]),
        pos=parts["pos"].cast(pl.Int64, strict=False),
        entry=pl.Series(rest, dtype=pl.UInt32),
    )
    keys = variants.select(_KEY).with_row_index("variant")
    by_key = parts.join(keys, _KEY).select(by_id.columns)
    # PLINK's codes 1 and 2 spell no allele, so such a name means the only variant at its position.
    coded = parts.filter((pl.col("ref") + pl.col("alt")).is_in(["12", "21"])).join(
        by_key, "entry", "anti"
    )
    by_place = coded.join(keys, ["chrom", "pos"]).filter(pl.col("entry").is_unique())
    by_key = pl.concat([by_key, by_place.select(by_id.columns)])
    return pl.concat([by_id.join(by_key, "entry", "anti"), by_key])


def unmatched_entries(names: pl.Series, matches: pl.DataFrame) -> NDArray[np.intp]:
    return np.flatnonzero(np.bincount(matches["entry"].to_numpy(), minlength=len(names)) == 0)


def repeated(variants: pl.DataFrame, ploidy: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """The row of each later copy of a variant, as overlapping files give."""
    # Few variants share a position, and only those need comparing.
    place = variants["chrom"].hash().to_numpy() + variants["pos"].to_numpy().astype(np.uint64)
    ordered = np.sort(place)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    close = variants.with_row_index().with_columns(ploidy=pl.Series(ploidy))
    close = close.filter(pl.Series(place).is_in(pl.Series(shared).implode()))
    return close.filter(~pl.struct("id", "ploidy", *_KEY).is_first_distinct())["index"].to_numpy()
