"""Every method on dosages with missing calls, against dense references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import raresieve as rs
from cohorts import blurred, cohort_with_signals, reasons, row, write_records
from reference import Reference


@pytest.fixture(scope="module")
def imputed():
    cohort = cohort_with_signals(1, samples=1200, genes=24, missing=0.01)
    cohort.calls = blurred(cohort.calls)
    return cohort


def test_evidence_and_effects(imputed):
    result = imputed.select(transform="none")
    reference = Reference(imputed.calls, imputed.y, imputed.covariates)
    assert set(result.selected) == {"G3", "G11", "G20"}
    for name in result.selected:
        others = [v for other in result.selected if other != name for v in imputed.genes[other]]
        others = [v for v in others if reference.mac[v] > 0]
        found, gene = row(result, name), imputed.genes[name]
        expected = reference.evidence(gene), reference.evidence(gene, others)
        assert_allclose([found["log10p"], found["log10p_cond"]], expected, rtol=1e-4)
    single = rs.assoc(imputed.study(), tests="single", transform="none").head(40)
    expected = [np.ravel(reference.effects([int(name)])) for name in single["variant"]]
    assert_allclose(single.select("beta", "se"), expected, rtol=1e-7)


@pytest.mark.parametrize(
    "options", [{"method": m} for m in ("sis", "isis1", "isis2", "penalized", "perc")]
)
def test_every_method_finds_the_genes(imputed, options):
    selected = set(imputed.select(size=3, **options).selected)
    assert len(selected) == 3
    assert len(selected & {"G3", "G11", "G20"}) >= (2 if options["method"] == "perc" else 3)


def test_every_test_is_close_to_that_of_the_hard_calls(imputed):
    tests = ",".join(rs.options.TESTS[:-1])
    soft = rs.assoc(imputed.study(), tests=tests, max_maf=0.02).filter(gene="G3")
    rounded = cohort_with_signals(1, samples=1200, genes=24, missing=0.01)
    hard = rs.assoc(rounded.study(), tests=tests, max_maf=0.02).filter(gene="G3")
    assert_allclose(soft["log10p"], hard["log10p"], rtol=0.35)


@pytest.mark.parametrize("penalty", ["group-lasso", "lasso", "gel"])
def test_a_path_on_dosages_is_that_on_the_filled_matrix(imputed, penalty):
    genotypes = imputed.study().genotypes
    filled = np.where(np.isnan(imputed.calls), np.nanmean(imputed.calls, axis=0), imputed.calls)
    options = {
        "groups": imputed.labels,
        "penalty": penalty,
        "n_lambdas": 8,
        "min_ratio": 0.3,
        "tol": 1e-10,
    }
    ours, dense = (rs.fit_path(X, imputed.y, **options) for X in (genotypes, filled))
    assert_allclose(
        filled @ ours.coef + ours.intercept, filled @ dense.coef + dense.intercept, atol=1e-6
    )


def test_min_info_is_the_share_of_the_variance_of_certain_calls(cohort, files):
    rng, count = np.random.default_rng(2), cohort.y.size
    calls = rng.binomial(2, 0.3, (count, 6))
    dosages = np.round((0.6 + (calls - 0.6) * np.sqrt([1, 0.9, 0.7, 0.5, 0.3, 0.1])) * 256) / 256
    texts = np.array(["0/0:", "0/1:", "1/1:"])[calls] + dosages.astype(str)
    records = [(1, j + 1, f"v{j}", "A", "C", ".", own) for j, own in enumerate(texts.T)]
    write_records(files["genotypes"], cohort.ids, records, "GT:DS")
    half = dosages.mean(axis=0) / 2
    info = dosages.var(axis=0) / (2 * half * (1 - half))
    for least in (info[3] - 1e-6, info[3] + 1e-6):
        left_out = reasons(rs.check(rs.Study.from_files(**files, min_info=least)), "variant")
        found = {name for name, reason in left_out.items() if reason == "under --min-info"}
        assert found == {f"v{j}" for j in np.flatnonzero(info < least)}
