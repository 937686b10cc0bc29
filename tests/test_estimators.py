"""The estimators: scikit-learn's own checks, and against `select`, `fit_path` and NumPy."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import raresieve as rs
from cohorts import cohort_with_signals
from raresieve import estimators
from raresieve.estimators import GroupISIS, GroupPenalized, GroupPenalizedClassifier, PeRC

CAUSAL = {"G3", "G11", "G20"}
REGRESSORS = (GroupISIS, GroupPenalized, PeRC)


def fit(kind, cohort, **parameters):
    model = kind(cohort.labels, covariates=[-2, -1], **parameters)
    return model.fit(beside(cohort), cohort.y)


def beside(cohort):
    return np.column_stack([cohort.calls, cohort.covariates])


def complete():
    return cohort_with_signals(1, samples=800, genes=24)


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([getattr(estimators, name)() for name in estimators.__all__])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("kind", "parameters", "method"),
    [
        (GroupISIS, {"size": 4}, "isis1"),
        (GroupISIS, {"method": "isis2"}, "isis2"),
        (GroupISIS, {"method": "sieve"}, "sieve"),
        (GroupPenalized, {}, "penalized"),
        (GroupPenalized, {"penalty": "composite-mcp", "criterion": "bic"}, "penalized"),
        (GroupPenalized, {"penalty": "group-mcp", "criterion": "cv"}, "penalized"),
        (PeRC, {"size": 3}, "perc"),
    ],
)
def test_the_genes_are_those_of_select(kind, parameters, method, binary, cohort):
    cohort.add_signal("G3", 400)
    cohort.y *= 30
    cohort = cohort.as_cases(0.3) if binary else cohort
    plain = {} if kind is GroupISIS else {"transform": "none"}
    expected = cohort.select(**parameters | plain | {"method": method}).selected
    model = fit(kind, cohort, **parameters)
    assert "G3" in expected
    assert set(model.selected_) == set(expected)
    assert model.family_ == ("binomial" if binary else "gaussian")
    # An unpenalized intercept and covariates leave a residual that is orthogonal to them.
    left = cohort.y - model.predict(beside(cohort))
    design = np.column_stack([np.ones(left.size), cohort.covariates])
    assert_allclose(left @ design / np.linalg.norm(design, axis=0) / left.std(), 0, atol=1e-4)


@pytest.mark.parametrize("shift", [0, -7])
def test_group_isis_is_least_squares_on_its_columns(shift):
    cohort = complete()
    cohort.calls = cohort.calls * (3 if shift else 1) + shift
    model, X = fit(GroupISIS, cohort, size=3, trait_transform="none"), beside(cohort)
    plain = LinearRegression().fit(model.transform(X), cohort.y)
    assert set(model.selected_) == CAUSAL
    assert_allclose(model.coef_[model.get_support()], plain.coef_, 1e-6)
    assert_allclose(model.predict(X), plain.predict(model.transform(X)), atol=1e-6)


def test_alpha_is_that_of_the_lasso_and_of_fit_path(cohort):
    rng = np.random.default_rng(0)
    X = StandardScaler().fit_transform(rng.normal(size=(80, 12)))
    y = 10 * (X[:, :3].sum(axis=1) + rng.normal(size=80))
    ours, theirs = GroupPenalized(penalty="lasso", alpha=2, tol=1e-9), Lasso(2, tol=1e-12)
    assert_allclose(ours.fit(X, y).coef_, theirs.fit(X, y).coef_, atol=1e-6)
    ours, theirs = GroupPenalized(penalty="ridge", alpha=2, tol=1e-9), Ridge(2 * 80 / y.std())
    assert_allclose(ours.fit(X, y).predict(X), theirs.fit(X, y).predict(X), atol=1e-6)

    chosen = fit(GroupPenalized, cohort)
    again = fit(GroupPenalized, cohort, alpha=chosen.alpha_, tol=1e-9)
    Z, options = cohort.covariates, {"lambdas": chosen.alpha_, "tol": 1e-9}
    path = rs.fit_path(cohort.calls, cohort.y, cohort.labels, covariates=Z, **options)
    assert chosen.selected_
    for model in (chosen, again):
        assert_allclose(model.predict(beside(cohort)), path.predict(cohort.calls, Z)[:, 0], 1e-5)


def test_a_classifier_is_logistic_regression():
    rng = np.random.default_rng(0)
    X = StandardScaler().fit_transform(rng.normal(size=(200, 6)))
    y = np.where(X[:, 0] + rng.logistic(size=200) > 0, "ill", "well")
    ours = GroupPenalizedClassifier(penalty="ridge", alpha=0.1, tol=1e-9).fit(X, y)
    theirs = LogisticRegression(C=1 / 20, tol=1e-10).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    coded = GroupPenalized(penalty="ridge", alpha=0.1, tol=1e-9).fit(X, 1 + (y == "well"))
    assert_allclose(coded.predict(X), 1 + theirs.predict_proba(X)[:, 1], atol=1e-6)
    assert GroupPenalized(family="gaussian").fit(X, y == "ill").family_ == "gaussian"


@pytest.mark.parametrize("kind", REGRESSORS)
def test_every_kind_of_matrix_gives_the_same_fit(kind, cohort):
    X, expected = beside(cohort), fit(kind, cohort, size=3)
    for other in (sparse.csr_matrix(X), sparse.coo_array(X), np.asfortranarray(X)):
        model = kind([*cohort.labels, "", ""], covariates=[-2, -1], size=3).fit(other, cohort.y)
        assert_allclose(model.predict(other), expected.predict(X))
        assert sparse.issparse(model.transform(other)) == sparse.issparse(other)
    between = np.column_stack([X[:, :5], X[:, -2:], X[:, 5:-2]])
    model = kind(cohort.labels, covariates=[5, 6], size=3).fit(between, cohort.y)
    assert_allclose(model.predict(between), expected.predict(X))
    names = [*(f"v{j}" for j in range(len(cohort.labels))), "age", "sex"]
    genes = pd.Series(cohort.labels, names[:-2])[::-1]
    frames = pd.DataFrame(X, columns=names), pl.DataFrame(X, names)
    for frame, groups in zip(frames, (genes, genes.to_dict()), strict=True):
        model = kind(groups, covariates=["age", "sex"], size=3).fit(frame, cohort.y)
        assert_allclose(model.predict(frame), expected.predict(X))
        assert model.selected_ == expected.selected_
        assert model.get_feature_names_out()[-2:].tolist() == ["age", "sex"]


@pytest.mark.parametrize("kind", REGRESSORS)
def test_sparse_input_stays_sparse(kind):
    rng, shape = np.random.default_rng(0), (4000, 10_000)
    X = sparse.random_array(shape, density=0.001, format="csr", rng=rng).ceil()
    y = 3 * X[:, :10].sum(axis=1) + rng.normal(size=shape[0])
    tracemalloc.start()
    model = kind(np.arange(shape[1]) // 10, size=1).fit(X, y)
    score, (_, peak) = model.score(X, y), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert model.selected_ == [0]
    assert score > 0
    assert peak < shape[0] * shape[1] / 2


def test_grid_searches_and_pipelines():
    cohort = complete()
    for gene in CAUSAL:
        cohort.add_signal(gene, 300)
    X, y, common = beside(cohort), cohort.y, {"groups": cohort.labels, "covariates": [-2, -1]}
    grid = {"size": [1, 3], "method": ["isis1", "isis2"], "per_round": [3]}
    search = GridSearchCV(GroupISIS(**common), grid, cv=3, error_score="raise").fit(X, y)
    assert set(search.best_estimator_.selected_) == CAUSAL

    grid = {"penalty": ["group-mcp", "sparse-group-lasso"], "l1_ratio": [0.3], "alpha": [0.05, 9]}
    search = GridSearchCV(GroupPenalized(**common), grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["alpha"] == 0.05

    chain = make_pipeline(PeRC(**common, size=3), Ridge())
    assert cross_val_score(chain, sparse.csr_array(X), y, cv=3).mean() > 0.2
    cases = y > np.median(y)
    model = estimators.GroupISISClassifier(**common, size=3)
    assert cross_val_score(model, X, cases, cv=3, scoring="roc_auc").mean() > 0.6


@pytest.mark.parametrize("kind", [GroupISIS, PeRC])
def test_a_code_for_missing_calls_is_noticed(kind, cohort, caplog):
    X = np.nan_to_num(cohort.calls, nan=-9)
    kind(cohort.labels, size=1).fit(X, cohort.y)
    assert "A missing call must be NaN" in caplog.text
    with pytest.raises(rs.InputError, match="a missing call must be NaN"):
        kind(cohort.labels).fit(sparse.csc_array(X), cohort.y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GroupISIS(["A", "B"]), "groups has 2 labels"),
        (GroupISIS({"rs1": "A"}), "names no column"),
        (GroupISIS(method="perc"), "method must be"),
        (GroupISIS(covariates=["age"]), "no column 'age'"),
        (GroupISIS(covariates=[10_000]), "out of bounds"),
        (GroupISIS(covariates=np.ones((800, 2))), "put them in X"),
        (GroupISIS(covariates=[0]), "a covariate has missing values"),
        (GroupPenalized(alpha=0.1, size=3), "cannot be given with size"),
        (GroupPenalized(penalty="ridge"), "give alpha"),
        (GroupPenalized(penalty="elastic-net", l1_ratio=2), "l1_ratio"),
        (GroupPenalized(criterion="gcv"), "criterion must be"),
        (PeRC(size=0), "size must be"),
        (PeRC(family="poisson"), "family must be"),
    ],
)
def test_bad_parameters(model, message, cohort):
    cohort.calls[0, 0] = np.nan
    with pytest.raises(rs.InputError, match=message):
        model.fit(cohort.calls, cohort.y)


def test_without_scikit_learn_the_import_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import raresieve.estimators"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'raresieve[estimators]'" in done.stderr
