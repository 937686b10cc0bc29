"""raresieve beside itself: larger cohorts, more traits and threads, and every method.

python -m benches.scale [biobank] [giant] [growth] [traits] [twists] [threads] [methods]
"""

import argparse
import time
from functools import cache

import polars as pl

import raresieve as rs
from benches.report import print_row
from benches.speed import METHODS, race
from benches.workloads import RARESIEVE, WORK, available, call, workload
from raresieve.options import TESTS


@cache
def store(*genotypes: object) -> object:
    if str(genotypes[0]).endswith(".rsv"):
        return genotypes[0]
    path = WORK / "stores" / "-".join(genotypes[0].parts[-2:])
    call(*RARESIEVE, "import", *genotypes, "--out", path, "--overwrite")
    return path


def line(name: str, *more: object, threads: int = 2, stored: bool = True) -> list[object]:
    """`more` starts with the command."""
    files, (command, *options) = workload(name), more or ["select"]
    options += ["--kinship", files.kinship] if files.kinship else []
    tables = ["--genes", files.genes, "--pheno", files.pheno, "--covar", files.covar]
    genotypes = [store(*files.genotypes)] if stored else files.genotypes
    out = ["--out", WORK / "result", "--overwrite", "--threads", threads]
    return [*RARESIEVE, command, *genotypes, *tables, *options, *out]


def compare(rows: dict[str, tuple[list[object], list[object]]], runs: int) -> None:
    print_row("Run", "Seconds", "Peak GiB", "Beside, s", "Peak GiB", "Ratio", header=True)
    for label, pair in rows.items():
        ours, other = race(list(pair), runs)
        print_row(label, *(f"{x:.2f}" for x in (*ours, *other, ours[0] / other[0])))


def biobank(runs: int) -> None:
    rows = {
        f"`{own}`, beside `exome`": (line("biobank", own), line("exome", own))
        for own in ("select", "assoc")
    }
    rows["`select --memory 4`, beside no budget"] = (
        line("biobank", "select", "--memory", 4),
        line("biobank"),
    )
    compare(rows, runs)


def giant(runs: int) -> None:
    """`biobank` with 20,000 variants around a causal gene made into one."""
    files, merged = workload("biobank"), WORK / "giant.txt"
    sets = pl.read_csv(files.genes, separator="\t", has_header=False, new_columns=["gene", "id"])
    causal = pl.read_csv(files.folder / "truth.tsv", separator="\t")["gene"][0]
    first = max(sets["gene"].index_of(causal) - 10_000, 0)
    inside = pl.int_range(pl.len()).is_between(first, first + 19_999)
    sets = sets.with_columns(gene=pl.when(inside).then(pl.lit("GIANT")).otherwise("gene"))
    sets.write_csv(merged, separator="\t", include_header=False)
    pairs = {
        own: (line("biobank", own, "--genes", merged), line("biobank", own))
        for own in ("select", "assoc")
    }
    compare({f"`{own}` with a gene of 20,000 variants": pair for own, pair in pairs.items()}, runs)


def growth(runs: int) -> None:
    pairs = {
        "50,000 samples, beside 5,000": ("exome", "people"),
        "1,000,000 variants, beside 100,000": ("exome", "variants"),
        "30 covariates, beside 3": ("exome-wide", "exome"),
        "300 causal genes, beside 30": ("exome-polygenic", "exome-thirty"),
    }
    compare({label: tuple(map(line, pair)) for label, pair in pairs.items()}, runs)


def traits(runs: int) -> None:
    kinds = {"100 traits": "exome-traits", "100 traits, each with 5% missing": "exome-gaps"}
    compare({label: (line(name), line("exome")) for label, name in kinds.items()}, runs)


def twists(runs: int) -> None:
    kinds = {"binary": "5% cases", "families": "a pedigree", "missing": "1% missing calls"}
    compare(
        {
            f"`{own}`, {label}, {threads} threads": tuple(
                line(name, own, threads=threads, stored=False)
                for name in (f"exome-{kind}", "exome")
            )
            for own in ("select", "assoc")
            for kind, label in kinds.items()
            for threads in (1, 2)
        },
        runs,
    )


def threads(runs: int) -> None:
    jobs = {own: (line("exome", own, threads=1), line("exome", own)) for own in ("select", "assoc")}
    compare({f"`{own}` on one thread, beside two": pair for own, pair in jobs.items()}, runs)
    files = workload("exome")
    study = rs.Study.from_files(
        store(*files.genotypes), genes=files.genes, pheno=files.pheno, covar=files.covar
    )
    for analyse, stage in ((rs.select, "screen"), (rs.select, "search"), (rs.associate, "tests")):
        one, two = (
            min(analyse(study, threads=n).run["seconds"][stage] for _ in range(runs))
            for n in (1, 2)
        )
        print_row(f"The stage `{stage}`", f"{one:.2f}", "", f"{two:.2f}", "", f"{one / two:.2f}")


def methods(cohorts: list[str]) -> None:
    """Seconds in Python, given the study: one run each."""
    jobs = {name: (rs.select, {"method": name}) for name in ("sieve", *METHODS)}
    jobs |= {name: (rs.associate, {"tests": name}) for name in TESTS}
    print_row("Workload", *jobs, header=True)
    for name in cohorts:
        files = workload(name)
        tables = {own: getattr(files, own) for own in ("genes", "pheno", "covar", "kinship")}
        study, cells = rs.Study.from_files(files.genotypes, **tables, threads=2), []
        for analyse, options in jobs.values():
            start = time.perf_counter()
            analyse(study, **options)
            cells.append(f"{time.perf_counter() - start:.2f}")
        print_row(name, *cells)


def main() -> None:
    parts = {own.__name__: own for own in (biobank, giant, growth, traits, twists, threads)}
    twisted = "", "-binary", "-families", "-covariates"
    usual = [own + twist for own in ("mini", "real", "exome") for twist in twisted]
    usual.remove("real-families")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts, "methods"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cohorts", default=",".join(usual), help="for the part `methods`")
    args = parser.parse_args()
    for name in args.parts:
        if name == "methods":
            methods([own for own in args.cohorts.split(",") if available(own.partition("-")[0])])
        else:
            parts[name](args.runs)


if __name__ == "__main__":
    main()
