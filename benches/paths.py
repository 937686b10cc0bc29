"""`fit_path` beside adelie, grpreg, skglm and glmnet, on the same lambdas and threads.

    python -m benches.paths [--peers adelie,glmnet] [--workloads mini,mid] [--threads 1]
                            [--family binomial] [--prevalence 0.1]

Our tolerance starts at its default, and is tightened until our objective is no worse than the
peer's on average. Loading is not timed. The binomial family's cases are the highest of the trait.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from scipy import sparse

import raresieve as rs
from benches.peers import fit_peer
from benches.peers.memory import peak_gib
from benches.report import print_row
from benches.workloads import available, workload
from tests.objectives import LogisticObjective, Objective

GRPREG = ("group-lasso", "group-mcp", "group-scad", "composite-mcp", "gel")
CONTESTS = [
    ("adelie", "plain-group-lasso"),
    *(("grpreg", penalty) for penalty in GRPREG),
    ("skglm", "sparse-group-lasso"),
    ("glmnet", "lasso"),
]
#: grpreg is no oracle for logistic `cMCP` and `gel`, and the skglm peer is Gaussian only.
LOGISTIC_CONTESTS = [
    own for own in CONTESTS if own[1] not in ("composite-mcp", "gel", "sparse-group-lasso")
]
#: These need a dense matrix, which on `exome` does not fit, and on `mid` takes skglm too long.
TOO_LARGE = {("grpreg", "exome"), ("skglm", "exome"), ("skglm", "mid")}
CONVEX = ("plain-group-lasso", "group-lasso", "sparse-group-lasso", "lasso")
TOLERANCES = (1e-4, 5e-5, 2e-5, 1e-5, 5e-6, 2e-6, 1e-6)


def load(name: str, prevalence: float | None = None) -> tuple[rs.Study, np.ndarray]:
    """The study, and its trait less the covariates' fit, or the cases among that."""
    files = workload(name)
    study = rs.Study.from_files(
        files.genotypes, genes=files.genes, pheno=files.pheno, covar=files.covar
    )
    (y,) = study.phenotypes.traits.values()
    design = np.column_stack([np.ones(y.size), study.phenotypes.covariates.values])
    y = y - design @ np.linalg.lstsq(design, y)[0]
    return study, (y > np.quantile(y, 1 - prevalence)).astype(float) if prevalence else y


def gene_columns(name: str) -> tuple[sparse.csc_array, np.ndarray]:
    """Each gene's variants that vary, with their genes numbered from 0."""
    cache = workload(name).folder / "columns.npz"
    study, _ = load(name)
    counts = study.genotypes.variants["alt_count"].to_numpy()[study.genes.variant]
    varies = (counts > 0) & (counts < 2 * study.genotypes.samples.height)
    if not cache.exists():
        rows, values = [], []
        for codes in map(study.genotypes.calls.alt_copies, study.genes.variant[varies]):
            rows.append(np.flatnonzero(codes > 0).astype(np.int32))
            values.append(codes[rows[-1]].astype(np.uint8))
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        parts = np.concatenate(values), np.concatenate(rows), starts
        sparse.save_npz(cache, sparse.csc_array(parts, (codes.size, len(rows))), compressed=False)
    return sparse.load_npz(cache), np.unique(study.genes.gene[varies], return_inverse=True)[1]


def ours(
    name: str, penalty: str, prevalence: float | None, **options: object
) -> tuple[rs.Path, float, float]:
    """The path, the median seconds and the peak GiB, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_time, name, penalty, prevalence, options).result()


def _time(
    name: str, penalty: str, prevalence: float | None, options: dict
) -> tuple[rs.Path, float, float]:
    study, y = load(name, prevalence)
    # Where genes are just the columns in order, the genotypes serve as they are.
    whole = np.array_equal(study.genes.variant, np.arange(study.genotypes.variants.height))
    X, groups = (study.genotypes, study.genes.gene) if whole else gene_columns(name)
    if penalty == "plain-group-lasso":
        penalty, options = "group-lasso", {**options, "orthonormalize": False}
    fit, seconds = rs.fit_path, []
    while sum(seconds) < 2:
        start = time.perf_counter()
        path = fit(X, y, groups, penalty=penalty, **options)
        seconds.append(time.perf_counter() - start)
    return path, np.median(seconds), peak_gib()


def report(name: str, peer: str, penalty: str, threads: int, prevalence: float | None) -> None:
    (_, y), (X, groups) = load(name, prevalence), gene_columns(name)
    shared = {"family": "binomial" if prevalence else "gaussian", "threads": threads}
    fit = partial(ours, name, penalty, prevalence, **shared)
    # A logistic path ends where it is saturated, and the peer need go no further.
    lambdas = fit(n_lambdas=100, min_ratio=0.05)[0].lambdas
    theirs = fit_peer(peer, penalty, X, y, groups + 1, lambdas, **shared)
    # A peer that gives up early sets the length of the path.
    lambdas = lambdas[: theirs.coef.shape[1]]
    objective = (LogisticObjective if prevalence else Objective)(penalty, X, y, groups)

    def values(coef: sparse.csc_array, count: int) -> np.ndarray:
        checked = range(count - 1, 0, -7)
        return np.array([objective(coef[:, [k]].toarray()[:, 0], lambdas[k]) for k in checked])

    for tol in TOLERANCES if penalty in CONVEX else TOLERANCES[:1]:
        path, seconds, gib = fit(lambdas=lambdas, tol=tol)
        ratios = values(path.coef, path.lambdas.size) / values(theirs.coef, path.lambdas.size)
        if (excess := np.mean(ratios - 1)) <= 0:
            break
    print_row(
        *(name, penalty, peer, lambdas.size, f"{theirs.seconds:.3g}", f"{seconds:.3g}"),
        *(f"{theirs.seconds / seconds:.1f}", f"{tol:.0e}", f"{excess:+.0e}"),
        f"{theirs.peak_gib:.1f} / {gib:.1f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default="adelie,grpreg,skglm,glmnet")
    parser.add_argument("--workloads", default="mini,mid,exome")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--family", choices=("gaussian", "binomial"), default="gaussian")
    parser.add_argument("--prevalence", type=float, default=0.1)
    args = parser.parse_args()
    prevalence = args.prevalence if args.family == "binomial" else None
    columns = "Lambdas", "Peer, s", "Ours, s", "Speed-up", "`tol`", "Our excess", "GiB, peer / ours"
    print_row("Workload", "Penalty", "Peer", *columns, header=True)
    for name in filter(available, args.workloads.split(",")):
        for peer, penalty in LOGISTIC_CONTESTS if prevalence else CONTESTS:
            if peer in args.peers.split(",") and (peer, name) not in TOO_LARGE:
                report(name, peer, penalty, args.threads, prevalence)


if __name__ == "__main__":
    main()
