"""The statistical suite: error rates and power of `select` on simulated traits.

python -m benches.accuracy [null] [signals] [binary] [families] [--cohorts mini,mid] [--traits N]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

import raresieve as rs
from benches.report import print_row
from benches.workloads import REAL, available, workload
from raresieve.arrays import phenotypes_from_arrays
from raresieve.options import SimulateOptions
from raresieve.simulate import score, simulate_traits

FDR = 0.05
#: Each causal gene's sum of squares, in noise variances.
STRENGTHS = {"weak": 35.0, "strong": 200.0}
SIGNALS = ("sparse", "burden", "mixed")


def load(cohort: str) -> rs.Study:
    files = workload(cohort)
    return rs.Study.from_files(
        files.genotypes, genes=files.genes, pheno=files.pheno, kinship=files.kinship
    )


def with_traits(study: rs.Study, traits: pl.DataFrame, covariates: pl.DataFrame) -> rs.Study:
    return replace(
        study, phenotypes=phenotypes_from_arrays(traits, covariates, study.phenotypes.joined, [])
    )


def select(study: rs.Study, traits: pl.DataFrame, covariates: pl.DataFrame) -> rs.Result:
    return rs.select(with_traits(study, traits, covariates))


def with_error(values: np.ndarray) -> str:
    """A mean in percent, with its Monte Carlo standard error."""
    return f"{100 * values.mean():.1f}% ± {100 * values.std(ddof=1) / np.sqrt(values.size):.1f}"


def null_traits(
    cohort: str, study: rs.Study, count: int, seed: int
) -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame]]:
    for noise in ("normal", "heavy"):
        options = SimulateOptions(traits=count, signal="null", noise=noise, seed=seed)
        made = simulate_traits(study.genotypes, study.genes, options)
        yield noise, made.traits, made.covariates
    if cohort != "real":
        return
    people = pl.read_csv(REAL / "samples.tsv", separator="\t", infer_schema=False)
    ancestry = people.select("SUPERPOP")
    african = (ancestry.to_series() == "AFR").to_numpy()[:, None]
    noise = np.random.default_rng(seed).normal(size=(people.height, count))
    traits = pl.DataFrame(0.5 * african + np.where(african, 1.3, 1.0) * noise)
    yield "30% more spread in one ancestry, given its label", traits, ancestry
    yield "30% more spread in one ancestry, given 10 PCs", traits, components(study.genotypes, 10)


def components(genotypes: rs.Genotypes, count: int) -> pl.DataFrame:
    frequency = genotypes.variants["alt_count"] / genotypes.variants["called_alleles"]
    common = genotypes.to_numpy(frequency.is_between(0.05, 0.95).arg_true())
    common = (common - common.mean(axis=0)) / common.std(axis=0)
    return pl.DataFrame(np.linalg.eigh(common @ common.T).eigenvectors[:, -count:])


def any_gene(result: rs.Result) -> str:
    return with_error(np.array([own["selected"] > 0 for own in result.run["traits"].values()]))


def report_null(studies: dict[str, rs.Study], count: int, seed: int) -> None:
    print_row("Cohort", "Null trait", "Traits", "Traits with any gene", header=True)
    for cohort, study in studies.items():
        for kind, traits, covariates in null_traits(cohort, study, count, seed):
            print_row(cohort, kind, count, any_gene(select(study, traits, covariates)))


def passing(tests: pl.DataFrame, *, bonferroni: bool = False) -> pl.DataFrame:
    """The genes that pass one at a time, by Benjamini and Hochberg's rule or by Bonferroni's."""
    ranked = tests.drop_nulls("log10p").sort("log10p", descending=True)
    place = pl.int_range(1, pl.len() + 1)
    passes = 10 ** -pl.col("log10p") <= FDR * (1 if bonferroni else place) / pl.len()
    chosen = (place <= (place * passes).max()).over("trait")
    return ranked.filter(chosen).with_columns(tied_with=pl.lit(None, pl.String))


def tally(hits: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """For each trait: signals, false signals, genes named, and causal genes among those."""
    scored = score(hits, truth)
    signals = scored.group_by("trait").agg(
        signals=pl.len(), false=(~pl.col("true")).sum(), named=pl.col("genes").list.len().sum()
    )
    named = scored.select("trait", gene="genes").explode("gene")
    causal = truth.select("trait", "gene").unique()
    found = causal.join(named, ["trait", "gene"], "semi").group_by("trait").len("found")
    traits = causal.select("trait").unique()
    return traits.join(signals, "trait", "left").join(found, "trait", "left").fill_null(0)


def false_share(counts: pl.DataFrame) -> np.ndarray:
    return (counts["false"] / counts["signals"].clip(1)).to_numpy()


def compare(study: rs.Study, options: SimulateOptions) -> list[pl.DataFrame]:
    """Tallies of `select`, SKAT-O with Bonferroni and ACAT-O with BH, on the same traits."""
    made = simulate_traits(study.genotypes, study.genes, options)
    study = with_traits(study, made.traits, made.covariates)
    tests = rs.assoc(study, tests="skato,acato")
    hits = [
        rs.select(study).hits,
        passing(tests.filter(test="skato"), bonferroni=True),
        passing(tests.filter(test="acato")),
    ]
    return [tally(own, made.truth) for own in hits]


def report_signals(studies: dict[str, rs.Study], count: int, seed: int) -> None:
    methods = "`select`", "SKAT-O, Bonferroni", "ACAT-O, BH"
    print_row(
        "Cohort",
        "Strength",
        "Signal",
        "False discovery rate",
        "Genes a signal",
        *methods,
        header=True,
    )
    totals = {}
    for (cohort, study), label in product(studies.items(), STRENGTHS):
        for signal in SIGNALS:
            options = SimulateOptions(
                traits=count, signal=signal, strength=STRENGTHS[label], seed=seed
            )
            joint, *_ = tallies = compare(study, options)
            means = np.array([own.select("found", "false").mean().row(0) for own in tallies])
            totals[cohort, label] = totals.get((cohort, label), 0) + means
            print_row(
                *(cohort, label, signal, with_error(false_share(joint))),
                f"{joint['named'].sum() / joint['signals'].sum():.2f}",
                *(f"{true:.1f} / {false:.2f}" for true, false in means),
            )
    columns = "True genes over SKAT-O's", "True genes over ACAT-O's", "False genes over ACAT-O's"
    print_row("Cohort", "Strength", *columns, header=True)
    for row, (joint, skato, acato) in totals.items():
        print_row(*row, *(f"{ratio:.2f}" for ratio in (joint[0] / skato[0], *(joint / acato))))


def report_designs(designs: list[tuple[str, rs.Study, SimulateOptions]], null_count: int) -> None:
    """For each design: null traits, and traits with signals of all kinds."""
    methods = "`select`", "SKAT-O, Bonferroni", "ACAT-O, BH"
    print_row("Design", "Null traits with any gene", "False discovery rate", *methods, header=True)
    for label, study, options in designs:
        null = replace(options, signal="null", traits=null_count)
        made = simulate_traits(study.genotypes, study.genes, null)
        joint, *_ = tallies = compare(study, options)
        means = (own.select("found", "false").mean().row(0) for own in tallies)
        print_row(
            label,
            any_gene(select(study, made.traits, made.covariates)),
            with_error(false_share(joint)),
            *(f"{true:.1f} / {false:.2f}" for true, false in means),
        )


def binary_designs(studies: dict[str, rs.Study], options: SimulateOptions) -> Iterator[tuple]:
    for (cohort, study), prevalence in product(studies.items(), (0.3, 0.05, 0.01)):
        label = f"{cohort}, {prevalence:.0%} cases"
        yield label, study, replace(options, prevalence=prevalence)


def family_designs(options: SimulateOptions) -> Iterator[tuple]:
    related = load("mid-families")
    studies = {"with": related, "without": replace(related, kinship=None)}
    for prevalence, (word, study) in product((None, 0.1), studies.items()):
        label = f"{'10% cases' if prevalence else 'quantitative'}, {word} `--kinship`"
        yield label, study, replace(options, family_size=4, prevalence=prevalence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["null", "signals", "binary", "families"])
    parser.add_argument("--cohorts", default="mini,mid,real,msprime")
    parser.add_argument("--traits", type=int, default=100, help="with signals, in each row")
    parser.add_argument("--null-traits", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    studies = {name: load(name) for name in args.cohorts.split(",") if available(name)}
    if "null" in args.parts:
        report_null(studies, args.null_traits, args.seed)
    if "signals" in args.parts:
        report_signals(studies, args.traits, args.seed)
    options = SimulateOptions(traits=args.traits, seed=args.seed)
    if "binary" in args.parts:
        report_designs(list(binary_designs(studies, options)), args.null_traits)
    if "families" in args.parts:
        report_designs(list(family_designs(options)), args.null_traits)


if __name__ == "__main__":
    main()
