"""`assoc` beside `plink2 --glm` and R's SKAT-O, as whole commands.

python -m benches.assoc [WORKLOAD ...] [--threads 1,2] [--runs 3] [--skat mid]
"""

import argparse

from benches.paths import gene_columns, load
from benches.peers import run_skat
from benches.report import print_row
from benches.speed import commands, race
from benches.workloads import RARESIEVE, available, call


def skato_seconds(name: str) -> float:
    """For the tests alone, on the variants with a MAF under 1%."""
    (study, y), (X, groups) = load(name), gene_columns(name)
    rare = X.sum(axis=0) < 0.02 * y.size
    return run_skat(["skato"], X[:, rare], y, groups[rare], study.phenotypes.covariates.values)[0]


def report(name: str, threads: int, runs: int, *, skat: bool) -> None:
    prefix, options, peer = commands(name, threads)
    store = prefix.with_name("store")
    call(*RARESIEVE, "import", prefix, "--out", store, "--overwrite")
    default = [*RARESIEVE, "assoc", prefix, *options]
    single = [*RARESIEVE, "assoc", store, *options[options.index("--pheno") :], "--tests", "single"]
    (genes, _), (variants, _), (theirs, _) = race([default, single, peer], runs)
    cells = [f"{seconds:.2f} s, {seconds / theirs:.2f}x" for seconds in (genes, variants)]
    slow = skato_seconds(name) if skat and threads == 1 else None
    print_row(
        name,
        threads,
        f"{theirs:.2f} s",
        *cells,
        f"{slow:.0f} s, {slow / genes:.0f} times ours" if slow else "",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["exome", "mid", "real"])
    parser.add_argument("--threads", default="1,2")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--skat", default="mid", help="the workloads to time R on")
    args = parser.parse_args()
    columns = "`plink2 --glm`", "Default tests", "`single`, from a store", "R's SKAT-O"
    print_row("Workload", "Threads", *columns, header=True)
    for name in filter(available, args.workloads):
        for threads in args.threads.split(","):
            report(name, int(threads), args.runs, skat=name in args.skat.split(","))


if __name__ == "__main__":
    main()
