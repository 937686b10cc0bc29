"""Scores of new samples, from the drivers in a result's table of variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from raresieve import arrays
from raresieve.errors import InputError
from raresieve.genotypes import Genotypes, open_genotypes
from raresieve.io.tables import sample_ids
from raresieve.options import StrPath
from raresieve.runtime import log, running
from raresieve.variants import match_variants, standard_chrom
from raresieve.weights import Floats

_SITE = ["chrom", "pos", "ref", "alt"]
_TEXTS = ["trait", "variant", "chrom", "ref", "alt", "effect_allele", "equal_to"]
_OTHER_STRAND = ["AT", "TA", "CG", "GC"]
#: For a row of the drivers: its column in the new genotypes, and how it was found or why not.
_MATCH = {"row": pl.UInt32, "column": pl.Int64, "status": pl.String}
_USABLE = ["matched", "swapped"]
_REPORT = ["trait", "variant", *_SITE, "effect_allele", "beta", "maf"]


@dataclass(frozen=True, repr=False)
class Scores:
    """A score is the sum of `beta` times the copies of `effect_allele` less twice its `maf`."""

    #: `fid` and `iid`.
    samples: pl.DataFrame
    traits: list[str]
    #: Samples x traits: in the trait's own units, or log odds.
    values: Floats
    #: A row for each trait and effect: `trait variant chrom pos ref alt effect_allele beta maf
    #: status stand_in frequency missing`.
    variants: pl.DataFrame

    def __repr__(self) -> str:
        used = f"{self.variants['status'].is_in(_USABLE).sum()} of {self.variants.height} drivers"
        return f"Scores({self.samples.height:,} samples, {used}, traits: {', '.join(self.traits)})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    @property
    def table(self) -> pl.DataFrame:
        """`iid`, after `fid` if the files have it, and a column for each trait."""
        ids = self.samples.drop("fid") if self.samples["fid"].has_nulls() else self.samples
        return ids.hstack(list(map(pl.Series, self.traits, self.values.T)))


def predict(
    variants: pl.DataFrame,
    genotypes: Any,
    *,
    traits: Sequence[str] | None = None,
    layout: Genotypes | pl.DataFrame | None = None,
    width: int | None = None,
    sex: StrPath | None = None,
    **options: Any,
) -> Scores:
    """`genotypes` are files, a store, `Genotypes`, or samples x variants with copies of ALT.

    An array's columns are the variants of `layout`, or else are found by their names, or else are
    the `width` columns of the array that was fitted. The other keywords are for reading files.
    """
    drivers = _drivers(variants)
    traits = list(traits or variants["trait"].cast(pl.String).unique(maintain_order=True))
    drivers = drivers.filter(pl.col("trait").is_in(traits)).with_row_index("row")
    if _are_paths(genotypes):
        genotypes = open_genotypes(genotypes, **options)
    if isinstance(genotypes, Genotypes):
        if drivers["chrom"].is_in(["X", "Y", "MT"]).any():
            with running(options.get("threads")) as run:
                genotypes, _ = genotypes.by_sex(sex, None, run)
        samples, layout = genotypes.samples.select("fid", "iid"), genotypes
    else:
        size, _ = arrays.shape_of(genotypes)
        index = genotypes.index if hasattr(genotypes, "iloc") else range(size)
        samples = sample_ids(pl.Series(list(map(str, index)), dtype=pl.String))

    drivers = drivers.join(
        _matches(drivers, genotypes, layout, width), "row", "left", maintain_order="left"
    )
    drivers, copies = _with_calls(drivers, genotypes, layout)
    effects = _one_for_each_effect(drivers)
    used = effects.filter(pl.col("status").is_in(_USABLE))
    _report(effects, used, traits)

    # With the mean for a missing call, and in place of an absent variant, neither adds anything.
    place, beta = used["place"].to_numpy(), used["beta"].to_numpy()
    counted, maf = used["counted"].to_numpy(), used["own_maf"].to_numpy()
    copies, means = copies[:, place], np.where(counted, 2 * maf, 2 - 2 * maf)
    weights = np.where(counted, beta, -beta)[:, None] * (
        used["trait"].to_numpy()[:, None] == np.array(traits, dtype=object)
    )
    values = arrays.filled(copies, means) @ weights - means @ weights
    report = effects.select(*_REPORT, "status", "stand_in", "frequency", "missing")
    return Scores(samples, traits, values, report)


def _are_paths(genotypes: Any) -> bool:
    listed = genotypes if isinstance(genotypes, list | tuple) else [genotypes]
    return all(isinstance(item, str | PathLike) for item in listed)


def _drivers(variants: pl.DataFrame) -> pl.DataFrame:
    """Each once for a trait, though it may be in several genes."""
    if lacking := sorted({*_REPORT, "driver", "equal_to"} - set(variants.columns)):
        raise InputError(f"the table of variants has no column '{lacking[0]}'")
    drivers = variants.filter(pl.col("driver") == 1).select(*_REPORT, "equal_to")
    drivers = drivers.with_columns(
        pl.col(_TEXTS).cast(pl.String),
        pl.col("pos").cast(pl.Int64),
        pl.col("beta", "maf").cast(pl.Float64),
    )
    drivers = drivers.with_columns(chrom=standard_chrom(drivers["chrom"]))
    return drivers.unique(["trait", "variant", *_SITE], keep="first", maintain_order=True)


def _matches(drivers: pl.DataFrame, genotypes: Any, layout: Any, width: int | None) -> pl.DataFrame:
    count = arrays.shape_of(genotypes)[1]
    if layout is not None:
        sites = layout.sites if isinstance(layout, Genotypes) else layout
        if not set(_SITE) <= set(sites.columns) or sites.height != count:
            raise InputError(f"layout must have {' '.join(_SITE)} for each of {count:,} columns")
        return _by_site(drivers, sites)
    from_array = drivers.filter(**arrays.ARRAY_SITE).height == drivers.height
    numbered = from_array and (drivers["variant"] == (drivers["pos"] - 1).cast(pl.String)).all()
    if not numbered and (names := arrays.column_names(genotypes)):
        return _by_name(drivers, names)
    if not from_array:
        raise InputError(
            "the result is from files, and an array does not say which column is which variant; "
            "give layout=study.genotypes, or a data frame with the variants' names"
        )
    if count != (width or count) or (drivers["pos"] > count).any():
        raise InputError(f"X has {count:,} columns, and the array that was fitted had others")
    return drivers.select("row", column=pl.col("pos") - 1, status=pl.lit("matched"))


def _by_name(drivers: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    sites = drivers.select(*_SITE, id="variant").unique(maintain_order=True)
    pairs = match_variants(pl.Series(names), sites)
    # The ALTs of a site may share an ID, which then tells none of them.
    pairs = pairs.filter(pl.col("entry").is_unique() & pl.col("variant").is_unique())
    found = sites[pairs["variant"]].rename({"id": "variant"}).with_columns(column=pairs["entry"])
    matches = drivers.join(found, [*_SITE, "variant"])
    return matches.select("row", "column", status=pl.lit("matched")).cast(pl.Schema(_MATCH))


def _by_site(drivers: pl.DataFrame, sites: pl.DataFrame) -> pl.DataFrame:
    """Of the records at a driver's position: the first as it was written, or else swapped."""
    near = sites.with_row_index("column").filter(pl.col("pos").is_in(drivers["pos"].implode()))
    near = near.select(
        "column",
        standard_chrom(near["chrom"].cast(pl.String)),
        pl.col("pos").cast(pl.Int64),
        new_ref="ref",
        new_alt="alt",
        passed=near.get_column("filter", default=pl.Series(["."])).is_in(["PASS", "."]),
    )
    best: dict[int, tuple[int, int, str]] = {}
    for pair in drivers.join(near, ["chrom", "pos"]).iter_rows(named=True):
        ours, theirs = (_trimmed(pair[f"{p}ref"], pair[f"{p}alt"]) for p in ("", "new_"))
        merit, status = {ours: (0, "matched"), ours[::-1]: (1, "swapped")}.get(
            theirs, (3, "other alleles")
        )
        if status in _USABLE and not pair["passed"]:
            merit, status = 2, "FILTER is not PASS"
        own = merit, pair["column"], status
        best[pair["row"]] = min(own, best.get(pair["row"], own))
    rows = [(row, column, status) for row, (_, column, status) in best.items()]
    return pl.DataFrame(rows, _MATCH, orient="row")


def _trimmed(ref: str, alt: str) -> tuple[str, str]:
    """Without the ending that a longer allele at the site makes both of them carry."""
    ref, alt = ref.upper(), alt.upper()
    while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    return ref, alt


def _with_calls(drivers: pl.DataFrame, genotypes: Any, layout: Any) -> tuple[pl.DataFrame, Any]:
    """Adds each driver's `place` among the copies, and whether those count its effect allele."""
    status = pl.col("status")
    drivers = drivers.with_columns(
        status.fill_null("absent"), column=pl.when(status.is_in(_USABLE)).then("column")
    )
    columns = drivers["column"].drop_nulls().unique().sort().to_numpy()
    copies = arrays.take_columns(genotypes, columns)
    if ((values := arrays.stored(copies)) < 0).any() or (values > 2).any():
        raise InputError("X holds other values, but genotypes must be from 0 to 2, or NaN")
    # Calls are as read, and a BGEN may list REF last.
    swapped = layout.swapped if isinstance(layout, Genotypes) else None
    read = pl.DataFrame(
        {
            "column": columns,
            "turned": np.zeros(columns.size, dtype=bool) if swapped is None else swapped[columns],
            "share": arrays.column_means(copies) / 2,
            "missing": arrays.missing_counts(copies),
        }
    ).with_row_index("place")
    drivers = drivers.join(read, "column", "left", maintain_order="left").with_columns(
        counted=(pl.col("effect_allele") == pl.col("alt"))
        ^ (status == "swapped")
        ^ pl.col("turned")
    )
    called = pl.col("missing") < copies.shape[0]
    frequency = pl.when("counted").then("share").otherwise(1 - pl.col("share"))
    # Swapped, an insertion reads as a deletion, and A/T as the other strand. Only the frequency
    # tells whether it is still the same allele.
    ref, alt = pl.col("ref"), pl.col("alt")
    doubtful = (ref.str.len_chars() != alt.str.len_chars()) | (ref + alt).is_in(_OTHER_STRAND)
    checked = (
        pl.when(pl.col("beta").is_null())
        .then(pl.lit("no estimate"))
        .when(~called)
        .then(pl.lit("no calls"))
        .when((status == "swapped") & doubtful & (frequency - pl.col("maf") > 0.5))
        .then(pl.lit("other alleles"))
        .otherwise(status)
    )
    return drivers.with_columns(status=checked, frequency=pl.when(called).then(frequency)), copies


def _one_for_each_effect(drivers: pl.DataFrame) -> pl.DataFrame:
    """Drivers that had the same calls share an effect. If the first is unusable, another serves."""
    own = "status", "place", "counted", "frequency", "missing"
    leads = drivers.filter(pl.col("equal_to").is_null())
    twins = drivers.filter(pl.col("status").is_in(_USABLE)).select(
        "trait", *own, variant="equal_to", stand_in="variant", own_maf="maf", shared="beta"
    )
    lacking = leads.filter(~pl.col("status").is_in(_USABLE)).drop(own)
    replaced = (
        lacking.join(twins, ["trait", "variant"], maintain_order="left_right")
        # The ALTs of a site may share a name.
        .filter(pl.col("beta").is_close(pl.col("shared"), rel_tol=1e-6))
        .unique("row", keep="first")
    )
    kept = leads.join(replaced, "row", "anti").with_columns(own_maf="maf")
    return pl.concat([kept, replaced], how="diagonal").sort("row")


def _report(effects: pl.DataFrame, used: pl.DataFrame, traits: list[str]) -> None:
    if used.is_empty() and not effects.is_empty():
        name, status = effects.select("variant", "status").row(0)
        raise InputError(
            f"none of the {effects.height} drivers can be used in these genotypes ('{name}': "
            f"{status}); are they of the same genome build, with the same chromosomes?"
        )
    for trait in traits:
        wanted, found = (int((table["trait"] == trait).sum()) for table in (effects, used))
        if found < wanted:
            message = "trait '%s': %d of its %d drivers add nothing to the scores; see .variants"
            log.warning(message, trait, wanted - found, wanted)
