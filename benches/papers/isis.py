"""Niu, Hao and An 2011: group ISIS against direct penalized fits, at three levels of noise."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import raresieve as rs
from benches.papers.sets import Sets, mean
from benches.papers.traits import Cohort, Truth, new_seed
from benches.report import print_row
from raresieve.simulate import score

PEOPLE, CAUSAL_GENES = 697, 13
#: The replicates that are averaged, and the sets.
LEVELS = {"high": (1, 5), "medium": (10, 20), "low": (200, 5)}
PLAIN = {"transform": "none"}
METHODS = {
    "Procedure 1": {"method": "isis1", "size": 15, **PLAIN},
    **{
        f"{label}, {name}, {criterion.upper()}": {
            "method": method,
            "penalty": penalty,
            "criterion": criterion,
            **PLAIN,
        }
        for label, method in (("Procedure 2", "isis2"), ("Direct", "penalized"))
        for name, penalty in (("lasso", "group-lasso"), ("MCP", "composite-mcp"))
        for criterion in ("aic", "bic")
    },
    "Procedure 2, MCP, `perm`": {"method": "isis2", **PLAIN},
    "`sieve`": {},
    "`sieve`, no transform": PLAIN,
}


def simulate(cohort: Cohort, replicates: int, rng: np.random.Generator) -> Truth:
    """Each causal gene has 2 to 9 variants that raise the trait, the rarer ones by more."""
    eligible = {gene: rows for gene, rows in cohort.within(0, 0.2).items() if rows.size >= 2}
    causal = {
        gene: rng.permutation(eligible[gene])[: rng.integers(2, 10)]
        for gene in rng.choice(list(eligible), CAUSAL_GENES, replace=False).tolist()
    }
    variants = np.concatenate(list(causal.values()))
    effects = -0.25 * np.log10(cohort.maf[variants]) * rng.uniform(0.5, 1.5, variants.size)
    return cohort.truth(causal, cohort.values(variants, effects), replicates, new_seed(rng))


def one_set(
    cohort: Cohort, replicates: int, threads: int | None, rng: np.random.Generator
) -> Iterator[dict]:
    truth = simulate(cohort, replicates, rng)
    causal = pl.DataFrame({"trait": "trait", "gene": list(truth.genes)})
    for method, options in METHODS.items():
        result = rs.select(truth.study, threads=threads, **options)
        record = result.run["traits"]["trait"]
        picked = pl.col("penalized_beta") != 0 if record["paths"] else pl.col("driver") == 1
        variants = set(result.variants.filter(picked)["variant"])
        yield {
            "method": method,
            **counts("genes", set(result.selected), truth.genes),
            **counts("variants", variants, truth.variants),
            "causal variants": len(truth.variants),
            "FDP signals": (~score(result.hits, causal)["true"]).mean() or 0.0,
            "cut short": record["ending"] in ("round limit", "model full")
            or any(path["at_end"] for path in record["paths"][-1:]),
        }


def counts(kind: str, found: set[str], causal: set[str]) -> dict:
    true, false = len(found & causal), len(found - causal)
    return {f"true {kind}": true, f"false {kind}": false, f"FDP {kind}": false / max(len(found), 1)}


def report(name: str, sets: Sets) -> None:
    cohort = Cohort(name, PEOPLE)
    for level, (replicates, count) in LEVELS.items():
        one = partial(one_set, cohort, replicates, sets.threads)
        results = sets.run(f"isis-{name}-{level}", count, one)
        causal = results["Procedure 1"]["causal variants"]
        print(
            f"\n{name}, {cohort}; {level} noise; {len(causal)} sets with {CAUSAL_GENES} causal "
            f"genes and on average {causal.mean():.0f} causal variants"
        )
        columns = (
            "True genes",
            "False genes",
            "FDP",
            "With ties",
            "True variants",
            "False variants",
            "FDP",
        )
        print_row("Method", *columns, "Cut short", header=True)
        for method, rows in results.items():
            cells = []
            for kind in ("genes", "variants"):
                true, false, share = (rows[f"{what} {kind}"] for what in ("true", "false", "FDP"))
                cells += mean(true), mean(false, int(false.mean() < 100)), mean(share, 0, "%")
            cells.insert(3, mean(rows["FDP signals"], 0, "%"))
            print_row(method, *cells, rows["cut short"].sum())
