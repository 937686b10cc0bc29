"""Ayers and Cordell 2014: PeRC against the sparse group lasso and tests of one gene or variant."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

import raresieve as rs
from benches.accuracy import load, with_traits
from benches.papers.sets import Sets, mean
from benches.papers.traits import Cohort, Truth, new_seed
from benches.report import print_row
from raresieve.options import SimulateOptions
from raresieve.simulate import simulate_traits

PEOPLE, SETS, TOP = 959, 20, 5
#: A false gene this near to a causal one is its neighbour.
NEAR = 200_000
#: As in the workload `mini-families`.
FAMILY_SIZE = 4
PENALIZED = {
    "PeRC": {"method": "perc"},
    "Sparse group lasso": {"method": "penalized", "penalty": "sparse-group-lasso"},
}
TESTS = {
    "single": "Single variants",
    "skat": "SKAT",
    "skato": "SKAT-O",
    "calpha": "C-alpha",
    "skat-mb": "SKAT, MB weights",
    "granvil": "GRANVIL",
}


class Part(NamedTuple):
    """Variants of one gene that raise the trait by equal amounts."""

    lowest_maf: float
    highest_maf: float
    count: int
    #: Over that of the noise.
    variance: float


#: The number of causal genes, and the parts of each.
DESIGNS = {
    "major": (1, [Part(0.005, 0.05, 2, 0.06)]),
    "rare": (5, [Part(0, 0.005, 8, 0.03)]),
    "both": (5, [Part(0, 0.005, 8, 0.015), Part(0.05, 0.5, 1, 0.015)]),
    "null": (0, []),
}


class Answer(NamedTuple):
    top: set[str]
    declared: set[str]
    inflation: float | None = None


def simulate(cohort: Cohort, design: str, rng: np.random.Generator) -> Truth:
    count, parts = DESIGNS[design]
    pools = [(part, cohort.within(part.lowest_maf, part.highest_maf)) for part in parts]
    eligible = [g for g in cohort.genes if all(pool[g].size >= part.count for part, pool in pools)]
    causal, genetic = {}, np.zeros(cohort.joined.size)
    for gene in rng.choice(eligible, count, replace=False).tolist():
        chosen = [rng.choice(pool[gene], part.count, replace=False) for part, pool in pools]
        for part, variants in zip(parts, chosen, strict=True):
            values = cohort.values(variants, np.ones(part.count))
            genetic += values * np.sqrt(part.variance) / values[cohort.joined].std()
        causal[gene] = np.concatenate(chosen)
    return cohort.truth(causal, genetic, 1, new_seed(rng))


def by_tests(study: rs.Study, members: pl.DataFrame, threads: int | None) -> dict[str, Answer]:
    """With genomic control and Bonferroni's rule. A gene has the evidence of its best variant."""
    answers = {}
    # The paper gave SKAT all of a gene's variants.
    for tests, cap in (([own for own in TESTS if own != "granvil"], 0.5), (["granvil"], 0.05)):
        found = rs.associate(study, tests=tests, max_maf=cap, transform="none", threads=threads)
        (record,) = found.run["traits"].values()
        for row in record["tests"]:
            if row["test"] == "single":
                table = found.tables["single"].join(members, "variant", maintain_order="left")
            else:
                table = found.tables["tests"].filter(test=row["test"])
            ranked = table.drop_nulls("log10p").sort("log10p", descending=True, maintain_order=True)
            answers[row["test"]] = Answer(
                set(ranked["gene"].unique(maintain_order=True)[:TOP]),
                set(ranked.filter(pl.col("log10p_gc") >= row["bonferroni_log10p"])["gene"]),
                row["inflation"],
            )
    return {label: answers[test] for test, label in TESTS.items()}


def by_all(study: rs.Study, members: pl.DataFrame, threads: int | None) -> dict[str, Answer]:
    answers = {}
    for method, options in PENALIZED.items():
        select = partial(rs.select, study, transform="none", threads=threads, **options)
        answers[method] = Answer(set(select(size=TOP).selected[:TOP]), set(select().selected))
    result = rs.select(study, threads=threads)
    ranked = result.genes.sort(
        "selected", "log10p_cond", descending=True, nulls_last=True, maintain_order=True
    )
    sieve = Answer(set(ranked["gene"][:TOP]), set(result.selected))
    return {**answers, **by_tests(study, members, threads), "`sieve`": sieve}


def neighbours(table: pl.DataFrame, causal: set[str]) -> set[str]:
    pairs = table.join(table.filter(pl.col("gene").is_in(causal)), "chrom")
    gap = pl.max_horizontal("start", "start_right") - pl.min_horizontal("end", "end_right")
    return set(pairs.filter(gap <= NEAR)["gene"]) - causal


def one_set(
    cohort: Cohort, design: str, threads: int | None, rng: np.random.Generator
) -> Iterator[dict]:
    truth = simulate(cohort, design, rng)
    answers = by_all(truth.study, cohort.members, threads)
    near = neighbours(truth.study.genes.table, truth.genes)
    for method, (top, declared, _) in answers.items():
        yield {
            "method": method,
            "top": len(top & truth.genes),
            "neighbours": len(top & near),
            "true": len(declared & truth.genes),
            "false": len(declared - truth.genes),
            **{other: len(top & answers[other].top) for other in ("PeRC", "SKAT")},
        }


def report(name: str, sets: Sets) -> None:
    cohort = Cohort(name, PEOPLE, "perc")
    major, rare, both, null = (
        sets.run(f"perc-{name}-{design}", SETS, partial(one_set, cohort, design, sets.threads))
        for design in DESIGNS
    )
    print(f"\n{name}, {cohort}; {null['PeRC'].height} sets of each design")
    columns = "`major`", "`rare`", "`both`", "Neighbours, `major`"
    print_row(
        "Causal genes in the top five", *columns, "Shared with PeRC", "With SKAT", header=True
    )
    for method, rows in null.items():
        print_row(
            method,
            *(mean(own[method]["top"], 2) for own in (major, rare, both)),
            mean(major[method]["neighbours"], 2),
            *(mean(rows[other]) if other != method else "" for other in ("PeRC", "SKAT")),
        )
    print_row("Declared genes, true / false", *columns[:3], "`null`, false", header=True)
    for method, rows in null.items():
        pairs = (own[method].select("true", "false") for own in (major, rare, both))
        cells = (" / ".join(mean(own, 2) for own in pair) for pair in pairs)
        print_row(method, *cells, mean(rows["false"], 2))


def report_families(sets: Sets) -> None:
    """Heritable traits with no causal gene, with the relatives ignored and allowed for."""
    related = load("mini-families")
    genotypes, genes = related.genotypes, related.genes
    members = Cohort("mini-families", PEOPLE).members

    def one(study: rs.Study, rng: np.random.Generator) -> Iterator[dict]:
        options = SimulateOptions(signal="null", family_size=FAMILY_SIZE, seed=new_seed(rng))
        made = simulate_traits(genotypes, genes, options)
        study = with_traits(study, made.traits, made.covariates)
        for method, answer in by_all(study, members, sets.threads).items():
            yield {"method": method, "inflation": answer.inflation, "false": len(answer.declared)}

    ignored, allowed = (
        sets.run(f"families-{name}", SETS, partial(one, study))
        for name, study in (("ignored", replace(related, kinship=None)), ("kinship", related))
    )
    print(f"\nmini, in families of {FAMILY_SIZE}; {ignored['PeRC'].height} sets")
    columns = "Inflation", "False genes", "Inflation, with kinship", "False genes, with kinship"
    print_row("Method", *columns, header=True)
    for method in ignored:
        tables = ignored[method], allowed[method]
        print_row(
            method, *(mean(own[name], 2) for own in tables for name in ("inflation", "false"))
        )
