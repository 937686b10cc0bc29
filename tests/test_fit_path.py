"""Penalized paths against other programs' stored results, and their optimality conditions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, special

import raresieve as rs
from objectives import Objective, assert_stationary

STORED = dict(np.load(Path(__file__).parent / "fixtures/paths.npz"))
LAMBDAS = STORED["lambdas"]
NON_CONVEX = ("group-mcp", "group-scad", "composite-mcp", "gel")
CONVEX = ("group-lasso", "plain-group-lasso", "sparse-group-lasso", "elastic-net", "lasso", "ridge")


def problem(seed=0):
    return [STORED[f"{name}{seed}"].copy() for name in ("X", "y", "groups", "Z")]


def fit(penalty, X, y, groups, Z=None, **options):
    named = {"orthonormalize": False} if penalty == "plain-group-lasso" else {"penalty": penalty}
    path = rs.fit_path(X, y, groups, covariates=Z, **{"tol": 1e-11, **named, **options})
    assert path.converged.all()
    return path


def fitted(path, X, Z=None):
    return path.intercept + X @ path.coef + (0 if Z is None else Z @ path.covariate_coef)


def test_the_group_lasso_matches_grpreg():
    X, y, groups, Z = problem()
    path = fit("group-lasso", X, y, groups, Z, lambdas=LAMBDAS)
    assert_allclose(path.coef.toarray(), STORED["grpreg group-lasso"], atol=1e-7)
    assert_allclose([path.df, path.aic, path.bic], STORED["grpreg criteria group-lasso"], 1e-7)
    assert_allclose(path.rss, np.sum((y[:, None] - fitted(path, X, Z)) ** 2, axis=0))
    ways = np.log(special.binom(X.shape[1] + 2, path.df - 1))
    assert_allclose(path.ebic, path.bic + 2 * ways)


@pytest.mark.parametrize(
    ("penalty", "peer"), [("plain-group-lasso", "adelie"), ("lasso", "glmnet")]
)
def test_fitted_values_match_adelie_and_glmnet(penalty, peer):
    X, y, groups, _ = problem()
    theirs = y.mean() + (X - X.mean(axis=0)) @ STORED[peer]
    assert_allclose(
        fitted(fit(penalty, X, y, groups, lambdas=LAMBDAS), X), theirs, atol=1e-6, rtol=0
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            (name, {"lambdas": LAMBDAS[11::7]})
            for name in ("sparse-group-lasso", "elastic-net", "ridge")
        ),
        ("perc", {"tau": 0.02}),
        ("perc-sparse", {"tau": 0, "ratio": (1, 1, 0)}),
        ("perc-net", {"tau": 0.02, "ratio": "0,1,1"}),
    ],
)
def test_fitted_values_match_cvxpy(name, options):
    X, y, groups, Z = problem()
    penalty = "perc" if name.startswith("perc") else name
    path = fit(penalty, X, y, groups, Z, **{"lambdas": STORED["kappas"], **options})
    assert_allclose(fitted(path, X, Z), STORED[f"cvxpy {name}"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("penalty", NON_CONVEX)
def test_non_convex_paths_are_no_worse_than_grpreg_on_average(penalty):
    excess = []
    for seed, theirs in enumerate(STORED[f"grpreg objectives {penalty}"]):
        X, y, groups, Z = problem(seed)
        coef, objective = (
            fit(penalty, X, y, groups, Z, lambdas=LAMBDAS).coef,
            Objective(penalty, X, y, groups, Z),
        )
        excess.append(np.array(list(map(objective, coef.toarray().T, LAMBDAS))) / theirs - 1)
    assert np.mean(excess) < 1e-9, np.mean(excess, axis=1)


@pytest.mark.parametrize("penalty", NON_CONVEX)
def test_non_convex_paths_start_as_grpreg_does(penalty):
    X, y, groups, Z = problem()
    path = fit(penalty, X, y, groups, Z, lambdas=LAMBDAS[1:18])
    assert path.coef.nnz
    assert_allclose(X @ path.coef, X @ STORED[f"grpreg {penalty}"][:, 1:18], atol=1e-6)
    # gel may split an effect between equal columns in any way, and its df depends on the split.
    rtol = 0.01 if penalty == "gel" else 1e-6
    assert_allclose(path.df, STORED[f"grpreg criteria {penalty}"][0, 1:18], rtol)


@st.composite
def awkward_problems(draw):
    """Few samples, with equal, constant, negated and wide genes, of genotypes or real numbers."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    samples = draw(st.integers(12, 40))
    groups = np.repeat(np.arange(5), [draw(st.integers(3, 45)), 1, 3, 2, 4])
    X = rng.binomial(2, rng.choice([0.03, 0.3, 0.95], groups.size), (samples, groups.size)) * 1.0
    if draw(st.booleans()):
        X *= rng.normal(size=X.shape)
    X[:, 1], X[:, 2], X[:, -1], X[:, -5:-3] = X[:, 0], 2 - X[:, 0], X[:, 0], 1
    order = rng.permutation(groups.size)
    Z = rng.normal(size=(samples, 1))
    y = X[:, 0] + Z[:, 0] + rng.normal(size=samples)
    return X[:, order], y, groups[order], Z, draw(st.sampled_from([np.array, sparse.csr_array]))


@given(awkward_problems(), st.sampled_from(CONVEX + NON_CONVEX))
def test_any_path_is_stationary(problem, penalty):
    X, y, groups, Z, kind = problem
    path = fit(penalty, kind(X), y, groups, Z, n_lambdas=12, min_ratio=0.1)
    coef, objective = path.coef.toarray(), Objective(penalty, X, y, groups, Z)
    assert not coef[np.ptp(X, axis=0) == 0].any()
    assert coef[:, 0].any() == (penalty == "ridge")
    assert coef[:, 1].any()
    assert_allclose(np.sum((y[:, None] - fitted(path, X, Z)) ** 2, axis=0), path.rss, 1e-6, 1e-9)
    for k in (0, 5, 11):
        assert_stationary(objective, coef[:, k], path.lambdas[k])


def test_equal_columns_share_their_effect():
    X, y, groups, _ = problem()
    coef = fit("group-mcp", X, y, groups, min_ratio=0.2).coef.toarray()
    assert coef[1].any()
    assert_allclose(coef[1], coef[2], atol=1e-9)


@pytest.mark.parametrize("penalty", ["group-lasso", "plain-group-lasso", "lasso"])
def test_every_form_of_matrix_gives_the_same_fit(penalty):
    X, y, groups, _ = problem()
    calls = np.where(np.random.default_rng(1).random(X.shape) < 0.03, np.nan, X)
    filled = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls)
    expected = fitted(fit(penalty, filled, y, groups, lambdas=LAMBDAS), filled)
    for form, same in [
        (calls, filled),
        (2 - calls, 2 - filled),
        (sparse.coo_array(calls), filled),
        (sparse.csc_matrix(-3 * filled), -3 * filled),
        (pd.DataFrame(filled + 1e6), filled + 1e6),
    ]:
        found = fit(penalty, form, y, [f"g{g}" for g in groups], lambdas=LAMBDAS[::-1], threads=3)
        assert_allclose(fitted(found, same)[:, ::-1], expected, atol=1e-6)


def test_results_are_identical_for_any_threads():
    X, y, groups, Z = problem()
    one, many = (fit("gel", X, y, groups, Z, tol=1e-4, threads=threads) for threads in (1, 4))
    assert (one.coef != many.coef).nnz == 0


def test_the_grid_goes_further_with_more_samples_than_columns():
    X, y, groups, _ = problem()
    for samples, ratio in ((200, 1e-4), (100, 0.05)):
        lambdas = rs.fit_path(X[:samples], y[:samples], groups).lambdas
        assert (lambdas.size, lambdas[-1] / lambdas[0]) == (100, pytest.approx(ratio))


def test_a_fit_that_runs_out_of_passes_is_flagged(caplog):
    X, y, groups, _ = problem()
    path = rs.fit_path(X, y, groups, tol=1e-12, max_passes=2)
    assert path.converged[0]
    assert not path.converged[-1]
    assert "did not converge" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": None}, "needs groups"),
        ({"y": np.ones(200)}, "y is constant"),
        ({"y": np.full(200, np.nan)}, "missing values"),
        ({"X": np.ones((200, 2)), "groups": [1, 2]}, "no column of X varies"),
        ({"X": np.full((200, 2), [0.5, np.nan]), "groups": [1, 2]}, "NaN or infinity"),
        ({"lambdas": [0.1, -1]}, "positive numbers"),
        ({"penalty": "mcp"}, "penalty must be group-lasso or"),
        ({"penalty": "gel", "orthonormalize": False}, "applies only to group-lasso"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(rs.InputError, match=message):
        rs.fit_path(**dict(zip(("X", "y", "groups"), problem(), strict=False)) | change)
