"""Faults that users of other tools met. Those not here are tested beside their features."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import raresieve as rs
from cohorts import random_cohort, reasons, row
from reference import Reference


def test_nobody_is_dropped_for_a_missing_call():
    """Everyone lacks some site of the gene."""
    cohort = random_cohort(1, samples=600, genes=6)
    for carriers in range(12):
        cohort.add_variant("NEW", [carriers + 1, 50 + carriers], effect=1.5)
    gene = cohort.genes["NEW"]
    cohort.calls[np.arange(600), np.resize(gene, 600)] = np.nan
    result = cohort.select(transform="none")
    assert not reasons(result, "sample")
    assert row(result, "NEW")["n_variants"] == 12
    expected = Reference(cohort.calls, cohort.y, cohort.covariates).evidence(gene)
    assert_allclose(row(result, "NEW")["log10p"], expected, rtol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the process's own CPU allowance")
@pytest.mark.parametrize("how", ["--threads", "RAYON_NUM_THREADS", "allowed CPUs"])
def test_one_thread_is_obeyed_by_rust_blas_and_polars(how, files, tmp_path):
    script = """
import json, os, sys
if sys.argv[1] == "allowed CPUs":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from raresieve.cli.commands import app
line = "select calls.vcf --genes genes.txt --pheno pheno.tsv --out out".split()
app(line + ["--threads", "1"] * (sys.argv[1] == "--threads"), standalone_mode=False)
import polars, threadpoolctl
pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
print(json.load(open("out/run.json"))["options"]["threads"], polars.thread_pool_size(), *pools)
"""
    env = os.environ | ({how: "1"} if how.isupper() else {})
    line = [sys.executable, "-c", script, how]
    done = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "1 1 1"


@pytest.mark.parametrize("values", [np.full(600, 3.7), np.where(np.arange(600) < 9, np.nan, 0)])
def test_a_constant_trait(values):
    with pytest.raises(rs.InputError, match="the trait is constant"):
        rs.assoc(rs.Study.from_arrays(np.eye(600, 2), values), tests="single")


def test_a_site_missing_in_half_of_the_cases_only():
    cohort = random_cohort(1, samples=1000, genes=6).as_cases(0.1)
    name = cohort.add_variant("G0", np.arange(40))
    cohort.calls[np.flatnonzero(cohort.y)[::2], -1] = np.nan
    assert "missing calls in the cases" in reasons(cohort.select(), "variant")[name]


def test_one_case_among_ten_with_a_singleton():
    cohort = random_cohort(1, samples=5000, genes=100)
    cohort.y = (np.arange(5000) < 10).astype(float)
    cohort.covariates = None
    name = cohort.add_variant("NEW", [3])
    tests = rs.assoc(cohort.study(), tests=rs.options.TESTS).filter(
        (pl.col("gene") == "NEW") | (pl.col("variant") == name)
    )
    assert tests.height == 13
    assert_allclose(10 ** -tests["log10p"], 0.002, rtol=0.25)
    result = cohort.select()
    assert_allclose(10 ** -row(result, "NEW")["log10p"], 0.002, rtol=0.25)
    assert "NEW" not in result.selected


@pytest.mark.parametrize("penalty", ["group-lasso", "group-mcp", "composite-mcp", "gel", "lasso"])
def test_twenty_people_with_a_hundred_singletons(penalty):
    X, y = np.eye(20)[:, np.random.default_rng(1).integers(20, size=100)], np.arange(20) % 2
    groups = np.arange(100) // 5
    path = rs.fit_path(X, y, groups, penalty=penalty, family="binomial", min_ratio=1e-4)
    assert path.ending == "saturated"
    assert 0 < path.lambdas.size == path.coef.shape[1] == path.df.size < 100
    assert path.converged.all()
    log_odds = X @ path.coef + path.intercept
    assert_allclose(
        2 * np.logaddexp(0, (1 - 2 * y[:, None]) * log_odds).sum(axis=0), path.deviance, rtol=1e-4
    )
    result = rs.select(
        rs.Study.from_arrays(X, y, groups=groups), "penalized", penalty=penalty, criterion="aic"
    )
    assert result.run["traits"]["y"]["paths"][0]["ending"] in ("saturated", "criterion passed")


def test_traits_that_cannot_be_fitted_fail_by_name_and_the_rest_finish(cohort):
    age, sex = cohort.covariates.T
    traits = {
        "LDL": cohort.y,
        "ill": cohort.y > np.median(cohort.y),
        "same": sex + 1,
        "old": age + 10 * sex > 58,
        "none": np.zeros(sex.size),
    }
    covariates = pl.DataFrame({"age": age, "sex": sex})
    study = rs.Study.from_arrays(
        cohort.calls, pl.DataFrame(traits), groups=cohort.labels, covariates=covariates
    )
    for result in (rs.select(study), rs.associate(study)):
        assert reasons(result, "trait") == {
            "same": "the covariate 'sex' separates the cases from the controls",
            "old": "the covariates together separate the cases from the controls",
            "none": "the trait is constant: it has no cases",
        }
        assert [own.get("family") for own in result.run["traits"].values()][:2] == [
            "gaussian",
            "binomial",
        ]


def test_a_gene_of_equal_columns_has_the_p_of_one_of_them():
    """All of its kernel's eigenvalues but one are rounding error, of either sign."""
    cohort = random_cohort(2, samples=600, genes=3)
    for name, copies in (("ONE", 1), ("MANY", 7)):
        for _ in range(copies):
            cohort.add_variant(name, np.arange(11), effect=0.2)
    tests = rs.assoc(cohort.study(), tests="burden,skat,skato,acato").filter(
        pl.col("gene").is_in(["ONE", "MANY"])
    )
    assert_allclose(tests["log10p"], tests["log10p"][0], rtol=1e-6)


def test_a_very_large_gene_takes_a_rare_variants_missing_calls_as_none():
    rng = np.random.default_rng(1)
    whole = rng.binomial(1, 0.002, (1500, 2100)).astype(float)
    gaps = rng.random(whole.shape) < np.resize([0.01, 0.08], 2100)
    y, groups = whole[:, :500].sum(axis=1) / 3 + rng.normal(size=1500), ["BIG"] * 2100
    studies = [
        rs.Study.from_arrays(np.where(gaps, x, whole), y, groups=groups, max_missing=0.2)
        for x in (np.nan, 0)
    ]
    found, expected = (rs.assoc(own, tests="burden,skat", beta="1,1")["log10p"] for own in studies)
    assert_allclose(found, expected, rtol=1e-6)
    assert_allclose(*(rs.select(own).genes["log10p"] for own in studies), rtol=0.02)
