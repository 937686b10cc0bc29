"""One trait's rows of the gene and variant tables."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.cohort import Sets
from raresieve.figures.gene import NORMAL_95
from raresieve.genes import Genes
from raresieve.methods.carriers import carrier_means
from raresieve.methods.joint import JointModel
from raresieve.methods.models import Models, least_df
from raresieve.methods.outcome import Outcome
from raresieve.null_model import NullModel
from raresieve.runtime import Run
from raresieve.study import Study
from raresieve.traits import Trait
from raresieve.variants import variant_names

# Further drivers are fitted one at a time, like the other variants.
_MAX_FITTED = 1000

Counts = dict[str, NDArray[np.int64]]


def gene_table(study: Study, model: JointModel, outcome: Outcome, run: Run) -> pl.DataFrame:
    """A row for every gene. One with no usable variant has no evidence."""
    trait, candidates = model.trait, model.candidates
    count, names = candidates.genes.size, candidates.names
    starts = candidates.starts[: count + 1]
    bounds = starts.astype(np.int64)
    allele_sums = np.concatenate([[0], np.cumsum(trait.mac[candidates.variants], dtype=np.int64)])
    selected = [term for term in outcome.search.selected if candidates.is_gene(term)]

    def sparse(values: dict[int, str] | dict[int, int], dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series([values.get(gene) for gene in range(count)], dtype=dtype)

    def tied(*, genes: bool) -> pl.Series:
        lists = {
            term: ",".join(names[rival] for rival in rivals if candidates.is_gene(rival) == genes)
            for term, rivals in outcome.ties.items()
        }
        return sparse({term: text for term, text in lists.items() if text}, pl.String)

    rank = sparse({term: place for place, term in enumerate(selected, 1)}, pl.Int64)
    causes = {gene: str(names[term]) for gene, term in outcome.explained_by.items()}
    key = candidates, None if trait.cases is None else trait.cases.tobytes()
    carriers = run.reuse(
        "carriers", key, lambda: carrier_counts(trait, candidates.variants, starts, run)
    ).copy()
    tested = pl.DataFrame(
        {
            "gene": names[:count],
            "n_variants": np.diff(bounds),
            "mac": np.diff(allele_sums[bounds]),
            "carriers": carriers.pop("carriers"),
            "selected": rank.is_not_null(),
            "rank": rank,
            "log10p": model.alone[:count],
            "log10p_cond": outcome.conditional[:count],
            "explained_by": sparse(causes, pl.String),
            "tied_with": tied(genes=True),
            "tied_variants": tied(genes=False),
            **carriers,
        }
    )
    table = study.genes.table.join(tested, "gene", "left", maintain_order="left")
    counts = (
        pl.col("n_variants", "mac", "carriers", "selected", *carriers).cast(pl.Int64).fill_null(0)
    )
    return table.with_columns(counts)


def variant_table(
    study: Study, model: JointModel, outcome: Outcome, null: NullModel, run: Run
) -> pl.DataFrame:
    """The variants of the terms, with effects on the untransformed trait.

    The drivers of all terms are fitted jointly. Any other variant's effect is the one it would have
    if it alone were added to them.
    """
    trait, candidates = model.trait, model.candidates
    members = {term: candidates.members(term) for term in outcome.drivers}
    # The data cannot choose among equal columns, so the first stands for all of them.
    first = model.equal_columns(
        [variant for own in outcome.drivers.values() for variant in own],
        [variant for own in members.values() for variant in own],
    )
    drivers = {term: [first[variant] for variant in own] for term, own in outcome.drivers.items()}
    raw = Models(model.regression, run, raw=True)
    fitted = list(dict.fromkeys(driver for own in drivers.values() for driver in own))
    fitted = fitted[: min(_MAX_FITTED, int(null.samples - null.basis.shape[1] - least_df(null)))]
    raw.terms = [[driver] for driver in fitted]
    joint = {
        driver: raw.of([driver]).effects(run.core, [driver], k)[0]
        for k, driver in enumerate(fitted)
    }

    rows = []
    for term, variants in members.items():
        gene = candidates.names[term] if candidates.is_gene(term) else None
        for variant, effect in zip(
            variants, raw.of(variants).effects(run.core, variants, None), strict=True
        ):
            twin = first.get(variant, variant)
            is_driver = twin in drivers[term]
            shrunk = outcome.search.coefficients.get(
                (term, variant), 0.0 if outcome.search.paths else None
            )
            equal_to = twin if is_driver and twin != variant else None
            beta, se = joint.get(twin, effect) if is_driver else effect
            rows.append((gene, variant, beta, se, shrunk, is_driver, equal_to))
    schema: dict[str, type[pl.DataType]] = {"gene": pl.String, "index": pl.UInt32}
    schema |= dict.fromkeys(("beta", "se", "penalized_beta"), pl.Float64)
    table = pl.DataFrame(rows, {**schema, "driver": pl.Int64, "twin": pl.UInt32}, orient="row")

    twins = study.genotypes.sites.select(pl.all().gather(table["twin"]))
    index = table["index"].to_numpy()
    carriers = carrier_counts(trait, index, None, run)
    described = table.select(
        "gene",
        *variant_columns(study, trait, index),
        pl.col("beta", "se").fill_nan(None),
        "driver",
        variant_names(twins).alias("equal_to"),
        "penalized_beta",
        *_labels(study.genes, table.select("gene", row="index")),
        pl.Series("carriers", carriers["carriers"]),
        *carrier_means(trait, null, table),
    )
    return with_odds(described, carriers)


def carrier_counts(
    trait: Trait, variants: NDArray[np.uint32], starts: NDArray[np.uintp] | None, run: Run
) -> Counts:
    """`carriers` of each set, and for a binary trait `case_carriers` and `control_carriers`.

    Without `starts`, each variant is a set.
    """
    starts = np.arange(variants.size + 1, dtype=np.uintp) if starts is None else starts
    among = trait.analysed if trait.cases is None else trait.cases
    everyone, cases = (
        own.astype(np.int64) for own in trait.cohort.carriers(Sets(variants, starts), among, run)
    )
    split = (
        {}
        if trait.cases is None
        else {"case_carriers": cases, "control_carriers": everyone - cases}
    )
    return {"carriers": everyone, **split}


def with_odds(table: pl.DataFrame, carriers: Counts) -> pl.DataFrame:
    """With a binary trait's `carrier_counts`: those, and the odds ratio with its 95% interval."""
    if "case_carriers" not in carriers:
        return table
    beta, reach = pl.col("beta"), NORMAL_95 * pl.col("se")
    odds = table.with_columns(
        odds_ratio=beta.exp(), or_low=(beta - reach).exp(), or_high=(beta + reach).exp()
    )
    return odds.hstack(pl.DataFrame(carriers).drop("carriers"))


def _labels(genes: Genes, rows: pl.DataFrame) -> list[pl.Series]:
    """The column `label` for each `gene` and `row`, if the study has labels."""
    if genes.labels is None:
        return []
    found = genes.members(rows).join(genes.labels, "member").group_by("gene", "row")
    joined = found.agg(pl.col("label").unique().sort().str.join(","))
    return [rows.join(joined, ["gene", "row"], "left", maintain_order="left")["label"]]


def variant_columns(study: Study, trait: Trait, variants: NDArray[np.uint32]) -> pl.DataFrame:
    """`variant chrom pos ref alt effect_allele maf mac`."""
    sites = study.genotypes.sites.select("chrom", "pos", "id", "ref", "alt")
    if not np.array_equal(variants, np.arange(sites.height)):
        sites = sites[variants]
    minor_is_alt = pl.Series(trait.minor_is_alt[variants])
    return sites.select(
        variant_names(sites).alias("variant"),
        pl.exclude("id"),
        effect_allele=sites["alt"].zip_with(minor_is_alt, sites["ref"]),
        maf=pl.Series(trait.maf[variants]),
        mac=pl.Series(trait.mac[variants], dtype=pl.Int64),
    )
