"""Whole commands beside their peers, on the same files with the same number of threads.

python -m benches.speed [WORKLOAD ...] [--threads 1,2] [--runs 5]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benches.report import print_row
from benches.workloads import RARESIEVE, Workload, available, call, workload

WORKLOADS = (
    "exome",
    "exome-covariates",
    "mid",
    "mid-dosages",
    "mid-missing",
    "mini",
    "msprime",
    "real",
)
METHODS = ("sis", "isis1", "isis2", "penalized", "perc")


def measure(command: list[object]) -> tuple[float, float]:
    """Wall seconds and peak GiB."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return seconds, usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)


def race(commands: list[list[object]], runs: int) -> list[tuple[float, float]]:
    """Medians. The commands take turns, after a round that warms the file cache.

    If that round takes over 40 s, it is the only one.
    """
    rounds = [list(map(measure, commands))]
    if sum(seconds for seconds, _ in rounds[0]) < 40:
        rounds = [list(map(measure, commands)) for _ in range(runs)]
    return [
        (statistics.median(s for s, _ in own), max(gib for _, gib in own))
        for own in zip(*rounds, strict=True)
    ]


def plink_files(files: Workload) -> list[Path]:
    """The genotypes as plink2 itself writes them, so that its file is the one both read."""
    prefixes = [files.folder / f"plink{k}" for k in range(len(files.genotypes))]
    for source, prefix in zip(files.genotypes, prefixes, strict=True):
        given = (
            ["--pfile", source.with_suffix("")] if source.suffix == ".pgen" else ["--vcf", source]
        )
        if not prefix.with_suffix(".pgen").exists():
            call("plink2", *given, "--make-pgen", "--out", prefix)
    if len(prefixes) == 1:
        return prefixes
    merged, listing = files.folder / "merged", files.folder / "parts.txt"
    if not merged.with_suffix(".pgen").exists():
        listing.write_text("".join(f"{prefix}\n" for prefix in prefixes))
        call("plink2", "--pmerge-list", listing, "--out", merged)
    return [merged]


def commands(name: str, threads: int) -> tuple[Path, list[object], list[object]]:
    """The genotypes, the options of `select`, and the whole `plink2 --glm` command."""
    files = workload(name)
    (prefix,) = plink_files(files)
    shared = ["--pheno", files.pheno, "--covar", files.covar, "--threads", threads]
    ours = ["--genes", files.genes, *shared, "--out", files.folder / "result", "--overwrite"]
    peer = ["--pfile", prefix, "--glm", "hide-covar", *shared, "--out", files.folder / "glm"]
    return prefix, ours, ["plink2", *peer]


def report_select(name: str, threads: int, runs: int) -> None:
    prefix, options, peer = commands(name, threads)
    store = prefix.with_name("store")
    call(*RARESIEVE, "import", prefix, "--out", store, "--overwrite")
    ours = [[*RARESIEVE, "select", source, *options] for source in (prefix, store)]
    (seconds, gib), (stored, _), (theirs, _) = race([*ours, peer], runs)
    times = (f"{value:.2f}" for value in (seconds, theirs, seconds / theirs, gib, stored))
    print_row(name, threads, *times)


def report_methods(name: str, threads: int, runs: int) -> None:
    prefix, options, peer = commands(name, threads)
    ours = [[*RARESIEVE, "select", prefix, *options, "--method", method] for method in METHODS]
    *found, (theirs, _) = race([*ours, peer], runs)
    cells = (f"{seconds:.2f} s, {seconds / theirs:.1f}x, {gib:.1f} GiB" for seconds, gib in found)
    print_row(name, threads, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--threads", default="1,2")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--methods", action="store_true", help="time the other methods")
    args = parser.parse_args()
    if not shutil.which("plink2"):
        sys.exit("plink2 must be on the PATH")
    columns = ["`select`, s", "`plink2 --glm`, s", "Ratio", "Peak GiB", "From a store, s"]
    report = report_select
    if args.methods:
        report, columns = report_methods, list(METHODS)
    print_row("Workload", "Threads", *columns, header=True)
    for name in filter(available, args.workloads):
        for threads in args.threads.split(","):
            report(name, int(threads), args.runs)


if __name__ == "__main__":
    main()
