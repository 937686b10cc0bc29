"""One path by adelie or skglm, from and to the files in the current folder."""

import os
import sys
import time

import numpy as np
from memory import peak_gib
from scipy import sparse

peer, penalty, accuracy, family = sys.argv[1:]
starts, rows, groups = (np.fromfile(name, np.int32) for name in ("starts", "rows", "groups"))
values, y, lambdas = map(np.fromfile, ("values", "y", "lambdas"))
sd = np.empty(groups.size)
for j in range(groups.size):
    own = values[starts[j] : starts[j + 1]]
    sd[j] = np.sqrt(own @ own / y.size - (own.sum() / y.size) ** 2)
    own /= sd[j]
X = sparse.csc_matrix((values, rows, starts), (y.size, groups.size))
first = np.flatnonzero(np.diff(groups, prepend=-1))
sizes = np.diff(first, append=groups.size)


def adelie(lambdas):
    import adelie as ad

    threads = int(os.environ["OMP_NUM_THREADS"])
    tight = {"tol": 1e-22, "irls_tol": 1e-20, "newton_tol": 1e-14, "max_iters": 10**7}
    state = ad.grpnet(
        ad.matrix.sparse(X, n_threads=threads),
        getattr(ad.glm, family)(y),
        groups=first,
        lmda_path=lambdas,
        early_exit=False,
        n_threads=threads,
        progress_bar=False,
        **(tight if accuracy == "tight" else {}),
    )
    return state.betas.T, state.intercepts


def skglm(lambdas):
    """Its sparse group lasso takes dense columns and the Gaussian family only."""
    from skglm.datafits import QuadraticGroup
    from skglm.penalties import WeightedL1GroupL2
    from skglm.solvers import GroupBCD

    bounds, members = (
        np.append(first, groups.size).astype(np.int32),
        np.arange(groups.size, dtype=np.int32),
    )
    weights = np.sqrt(sizes) / 2, np.full(groups.size, 0.5)
    solver = GroupBCD(ws_strategy="fixpoint", fit_intercept=False, warm_start=True)
    coef, fitted, path = np.zeros(groups.size), np.zeros(y.size), []
    for value in lambdas:
        terms = WeightedL1GroupL2(value, *weights, bounds, members)
        coef = solver.solve(X, y - y.mean(), QuadraticGroup(bounds, members), terms, coef, fitted)[
            0
        ]
        path.append(coef.copy())
    return np.array(path).T, y.mean() - np.array(path) @ means


if peer == "skglm":
    X = X.toarray(order="F")
    X -= (means := X.mean(axis=0))
fit = {"adelie": adelie, "skglm": skglm}[peer]
fit(lambdas[:2])  # Imports and compiles.
start = time.perf_counter()
path, intercepts = fit(lambdas)
seconds = time.perf_counter() - start
peak = peak_gib()
path = sparse.coo_matrix(path)
np.array([seconds, peak, path.shape[1]]).tofile("measures")
np.array([path.row, path.col, path.data / sd[path.row]]).tofile("entries")
intercepts.tofile("intercepts")
np.empty(0).tofile("extra")
