"""Logistic paths against other programs' stored results, and their optimality conditions."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, special

import raresieve as rs
import test_fit_path as gaussian
from cohorts import family_cohort
from objectives import LogisticObjective, assert_stationary, deviance
from raresieve.paths.choice import TOLERANCE
from test_fit_path import CONVEX, NON_CONVEX, fitted

STORED = dict(np.load(Path(__file__).parent / "fixtures/logistic_paths.npz"))
LAMBDAS = STORED["lambdas"]
PROBLEMS = 6


def problem(seed=0):
    """40% of the samples are cases, or with an odd seed 10%."""
    return [STORED[f"{name}{seed}"].copy() for name in ("X", "y", "groups", "Z")]


def fit(*arguments, **options):
    return gaussian.fit(*arguments, family="binomial", **options)


def stored_log_odds(name, *columns):
    return STORED[name][0] + np.hstack(columns) @ STORED[name][1:]


@pytest.mark.parametrize("seed", [0, 1])
def test_the_group_lasso_matches_grpreg(seed):
    X, y, groups, Z = problem(seed)
    path = fit("group-lasso", X, y, groups, Z, lambdas=LAMBDAS)
    theirs = stored_log_odds(f"grpreg group-lasso {seed}", Z, X)
    assert_allclose(fitted(path, X, Z), theirs, atol=1e-6, rtol=0)
    assert_allclose(path.coef.toarray(), STORED[f"grpreg group-lasso {seed}"][3:], atol=1e-6)
    assert_allclose(path.deviance, deviance(y, theirs.T))
    criteria = STORED[f"grpreg criteria group-lasso {seed}"]
    assert_allclose([path.df, path.aic, path.bic], criteria, 1e-7)
    assert np.isnan(path.rss).all()
    assert path.ending == "end of path"


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("penalty", "peer"), [("plain-group-lasso", "adelie"), ("lasso", "glmnet")]
)
def test_log_odds_match_adelie_and_glmnet(penalty, peer, seed):
    X, y, groups, _ = problem(seed)
    path = fit(penalty, X, y, groups, lambdas=LAMBDAS)
    assert_allclose(fitted(path, X), stored_log_odds(f"{peer} {seed}", X), atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            (name, {"lambdas": LAMBDAS[15::7]})
            for name in ("sparse-group-lasso", "elastic-net", "ridge")
        ),
        ("perc", {"tau": 0.02}),
        ("perc-sparse", {"tau": 0, "ratio": (1, 1, 0)}),
        ("perc-net", {"tau": 0.02, "ratio": "0,1,1"}),
    ],
)
def test_log_odds_match_cvxpy(name, options):
    X, y, groups, Z = problem()
    penalty = "perc" if name.startswith("perc") else name
    path = fit(penalty, X, y, groups, Z, **{"lambdas": STORED["kappas"], **options})
    assert path.coef[:, [-1]].nnz > 5
    assert_allclose(fitted(path, X, Z), STORED[f"cvxpy {name}"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("penalty", ["group-mcp", "group-scad"])
def test_group_mcp_and_scad_match_grpreg_and_once_separated_are_no_worse_on_average(penalty):
    excess, compared = [], 0
    for seed in range(PROBLEMS):
        X, y, groups, Z = problem(seed)
        path, name = fit(penalty, X, y, groups, Z, lambdas=LAMBDAS), f"grpreg {penalty} {seed}"
        theirs = stored_log_odds(name, Z, X)
        # Where the penalty is flat, a variant in cases alone has no finite best effect.
        finite = np.abs(theirs).max(axis=0) < 9
        assert_allclose(fitted(path, X, Z)[:, finite], theirs[:, finite], atol=1e-6, rtol=0)
        criteria = STORED[f"grpreg criteria {penalty} {seed}"][:, finite]
        assert_allclose(np.array([path.df, path.aic, path.bic])[:, finite], criteria, 1e-7)
        compared += np.sum(finite & (path.df > 3))
        path = fit(penalty, X, y, groups, Z, lambdas=LAMBDAS, tol=TOLERANCE)
        terms = LogisticObjective(penalty, X, y, groups, Z).terms
        gaps = (deviance(y, fitted(path, X, Z).T) - deviance(y, theirs.T)) / (2 * y.size)
        fits = zip(gaps, path.coef.toarray().T, STORED[name][3:].T, LAMBDAS, strict=True)
        excess += [gap + sum(terms(a, at)) - sum(terms(b, at)) for gap, a, b, at in fits]
    assert compared > 25
    assert np.mean(excess) < 1e-9


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("penalty", CONVEX + NON_CONVEX)
def test_a_path_starts_at_the_first_gene_and_is_stationary(penalty, seed):
    X, y, groups, Z = problem(seed)
    path = fit(penalty, X, y, groups, Z, n_lambdas=12, min_ratio=0.45, tol=TOLERANCE)
    coef, objective = path.coef.toarray(), LogisticObjective(penalty, X, y, groups, Z)
    assert coef[:, 0].any() == (penalty == "ridge")
    assert fit(penalty, X, y, groups, Z, lambdas=0.999 * path.lambdas[0]).coef.nnz
    assert_allclose(deviance(y, fitted(path, X, Z).T), path.deviance)
    for k in (0, 3, 11):
        assert_allclose(objective.loss(coef[:, k]), path.deviance[k])
        assert_stationary(objective, coef[:, k], path.lambdas[k])


@pytest.mark.parametrize("penalty", NON_CONVEX)
@pytest.mark.parametrize("tol", [1e-4, TOLERANCE, 1e-11])
def test_a_separated_fit_has_the_deviance_that_it_reports(penalty, tol):
    """It has no finite optimum, so a tight tolerance means thousands of passes, and rounding."""
    options = {"penalty": penalty, "family": "binomial", "n_lambdas": 12, "min_ratio": 0.35}
    for seed in range(PROBLEMS):
        X, y, groups, Z = problem(seed)
        path = rs.fit_path(X, y, groups, covariates=Z, tol=tol, **options)
        assert_allclose(deviance(y, fitted(path, X, Z).T), path.deviance)
        assert abs(path.coef).max() < 1000


@given(gaussian.awkward_problems(), st.sampled_from(CONVEX))
def test_any_convex_path_is_optimal(problem, penalty):
    X, y, groups, _, kind = problem
    y = (y > np.quantile(y, 0.7)).astype(float)
    path = fit(penalty, kind(X), y, groups, n_lambdas=8, min_ratio=0.1)
    coef, objective = path.coef.toarray(), LogisticObjective(penalty, X, y, groups)
    assert_allclose(deviance(y, fitted(path, X).T), path.deviance)
    for k in (0, -1):
        assert_stationary(objective, coef[:, k], path.lambdas[k])


def test_a_path_ends_before_it_separates_the_cases():
    X, y, groups, _ = problem()
    lambdas = np.geomspace(0.3, 1e-5, 60)
    path = fit("lasso", X[:60], y[:60], groups, lambdas=lambdas)
    assert path.ending == "saturated"
    assert_allclose(path.lambdas, lambdas[: path.coef.shape[1]])
    assert 0.01 <= path.deviance[-1] / path.deviance[0] < 0.013


def test_the_higher_of_any_two_values_is_the_case():
    X, y, groups, _ = problem()
    one, plink, flipped = (
        fitted(fit("lasso", X, own, groups, lambdas=LAMBDAS), X) for own in (y, y + 1, 1 - y)
    )
    assert_allclose(plink, one)
    assert_allclose(flipped, -one, atol=1e-8)
    with pytest.raises(rs.InputError, match="needs a y with two values"):
        fit("lasso", X, y + (np.arange(y.size) < 50), groups)


def test_with_relatives_the_genetic_values_of_the_null_model_are_an_offset():
    cohort, kinship, _ = family_cohort(4, heritability=0.8)
    cohort.add_signal("G3", 200)
    X, y = cohort.calls, cohort.as_cases(0.3).y
    study = rs.Study.from_arrays(X, y, groups=cohort.labels, kinship=kinship)
    (record,) = rs.associate(study, tests="single").run["traits"].values()
    variance = record["variance_components"]["genetic"] * kinship
    # The mode of Breslow and Clayton's penalized likelihood, where the intercept has no penalty.
    log_odds, ones = np.zeros(y.size), np.ones(y.size)
    for _ in range(12):
        weights = special.expit(log_odds) * special.expit(-log_odds)
        working = log_odds + (y - special.expit(log_odds)) / weights
        solved = np.linalg.solve(np.diag(1 / weights) + variance, np.column_stack([working, ones]))
        intercept = solved[:, 0].sum() / solved[:, 1].sum()
        log_odds = intercept + (offset := variance @ solved @ [1, -intercept])
    assert offset.std() > 0.1
    path = fit("lasso", X, y, None, kinship=sparse.csr_array(kinship), n_lambdas=4, min_ratio=0.4)
    left = y[:, None] - special.expit(fitted(path, X) + offset[:, None])
    varies = X.std(axis=0) > 0
    pulls = (X.T @ left)[varies] / X.std(axis=0)[varies, None] / y.size / path.lambdas
    coef = path.coef.toarray()[varies]
    assert np.count_nonzero(coef[:, -1]) > 5
    assert np.abs(pulls).max() < 1 + 1e-4
    assert_allclose(pulls[coef != 0], np.sign(coef[coef != 0]), atol=1e-4)
