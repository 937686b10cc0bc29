"""Names of chromosomes and variants, and finding variants by name."""

import re

import polars as pl

_ALIASES = {"23": "X", "24": "Y", "25": "X", "26": "MT", "M": "MT"}
_ALIASES |= dict.fromkeys(("XY", "PAR1", "PAR2"), "X")


def standard_chrom(chrom: pl.Series) -> pl.Series:
    """`chr1`, `01` and `1` become `1`; `chrX`, `23` and `PAR1` become `X`."""

    def standard(name: str) -> str:
        name = re.sub(r"(?i)^(chr)?0*(?=.)", "", name)
        upper = name.upper()
        return _ALIASES.get(upper, upper if upper in ("X", "Y", "MT") else name)

    names = {name: standard(name) for name in chrom.drop_nulls().unique()}
    changed = {old: new for old, new in names.items() if old != new}
    return chrom.replace(changed) if changed else chrom


def _key() -> pl.Expr:
    return pl.concat_str("chrom", "pos", "ref", "alt", separator=":")


def variant_names(variants: pl.DataFrame) -> pl.Series:
    """The ID, or `chrom:pos:ref:alt` where there is none."""
    return variants.select(pl.when(pl.col("id") == ".").then(_key()).otherwise("id")).to_series()


def match_variants(names: pl.Series, variants: pl.DataFrame) -> pl.DataFrame:
    """Pairs of `entry`, a place in `names`, and `variant`, a row of the variant table.

    A name matches by ID, which all ALTs of a site share, or else as `chrom:pos:ref:alt`.
    """
    entries = pl.DataFrame({"id": names}).with_row_index("entry")
    known = variants.with_row_index("variant")
    matched = entries.join(known.select("id", "variant").filter(pl.col("id") != "."), "id", "left")
    rest = matched.filter(pl.col("variant").is_null())
    matched = matched.drop_nulls().select("entry", "variant")
    if rest.is_empty():
        return matched
    pattern = r"^(?<chrom>[^:]+):(?<pos>\d+)[:_](?<ref>[^:_/]+)[:_/](?<alt>.+)$"
    parts = rest["id"].str.extract_groups(pattern).struct.unnest()
    parts = parts.with_columns(
        chrom=standard_chrom(parts["chrom"]),
        pos=parts["pos"].cast(pl.Int64, strict=False),
        entry=rest["entry"],
    )
    key = ["chrom", "pos", "ref", "alt"]
    return pl.concat(
        [matched, parts.join(known.select(*key, "variant"), key).select(matched.columns)]
    )


def repeated(variants: pl.DataFrame) -> pl.Series:
    """The row of each later copy of a variant, as overlapping files give."""
    columns = pl.struct("chrom", "pos", "id", "ref", "alt")
    # Few variants share a position, and only those need comparing.
    place = variants["chrom"].hash() ^ variants["pos"].hash()
    close = variants.with_row_index().filter(place.is_duplicated())
    return close.filter(~columns.is_first_distinct())["index"]
