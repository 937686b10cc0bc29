"""Binary traits: their tails, effects and selection."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import special, stats

import raresieve as rs
from cohorts import cohort_with_signals, random_cohort, row, write_rows

CAUSAL = {"G3", "G11", "G20"}


@pytest.fixture(scope="module")
def diseased():
    cohort = random_cohort(5, samples=4000, genes=24, missing=0.002)
    for name, signs in (("G3", (1,)), ("G11", (1, 1, -1)), ("G20", (1,))):
        cohort.add_signal(name, 260, signs)
    return cohort.as_cases(0.1)


def null_chances(cohort):
    design, fit = np.column_stack([np.ones(cohort.y.size), cohort.covariates]), 0
    for _ in range(20):
        chances = special.expit(design @ (fit + np.zeros(design.shape[1])))
        weighted = design.T * chances * (1 - chances)
        fit += np.linalg.solve(weighted @ design, design.T @ (cohort.y - chances))
    return chances


@pytest.mark.parametrize("coding", [("0", "1"), ("1", "2"), ("Control", "case"), ("-1", "1")])
def test_it_is_recognised_in_any_coding(coding, cohort, files, command, tmp_path):
    cohort.as_cases(0.25)
    values = np.array(coding)[cohort.y.astype(int)].astype(object)
    values[:2], cohort.y[:2] = ("NA", "-9" if coding[0] in "01" else "."), np.nan
    write_rows(files["pheno"], [("IID", "T2D"), *zip(cohort.ids, values, strict=True)])
    done = command(
        "select",
        "calls.vcf",
        genes="genes.txt",
        pheno="pheno.tsv",
        covar="covar.tsv",
        trait="T2D",
        out="out",
    )
    cases = int(np.nansum(cohort.y))
    assert f"T2D: {cases} cases" in done.stderr
    assert f"{798 - cases} controls" in done.stderr
    genes = pl.read_csv(tmp_path / "out/genes.tsv", separator="\t")
    assert_allclose(genes["log10p"], cohort.select().genes["log10p"], rtol=1e-5)


def test_it_is_quantitative_only_when_asked(diseased):
    record = rs.associate(diseased.study(family="gaussian")).run["traits"]["y"]
    assert record["family"] == "gaussian"


@pytest.mark.parametrize("prevalence", [0.3, 0.01])
def test_single_variants_have_the_tails_of_the_carriers_exact_count(prevalence):
    cohort = random_cohort(1, samples=20_000, genes=1).as_cases(prevalence)
    chances, rng = null_chances(cohort), np.random.default_rng(1)
    cases, controls = np.flatnonzero(cohort.y), np.flatnonzero(cohort.y == 0)
    tables = (
        [(3, 17), (5, 3), (12, 60), (9, 400)]
        if prevalence < 0.1
        else [(8, 1), (19, 3), (70, 60), (20, 160)]
    )
    expected = {}
    for ill, well in tables:
        carriers = np.concatenate(
            [rng.choice(cases, ill, False), rng.choice(controls, well, False)]
        )
        count = stats.poisson_binom(chances[carriers])
        gaps = np.abs(np.arange(ill + well + 1) - count.mean()) - abs(ill - count.mean())
        mid = count.pmf(np.arange(ill + well + 1)) @ (1 + np.sign(gaps.round(9))) / 2
        expected[cohort.add_variant("NEW", carriers)] = -np.log10(mid)
    found = dict(rs.assoc(cohort.study(), tests="single").select("variant", "log10p").iter_rows())
    assert_allclose(
        [found[name] for name in expected], list(expected.values()), rtol=0.04, atol=0.1
    )


def test_effects_match_the_firth_fits_of_plink2(diseased, plink2, tmp_path):
    cohort = type(diseased)(
        np.nan_to_num(diseased.calls), diseased.labels, diseased.covariates, diseased.y + 1
    )
    files = cohort.write(tmp_path)
    plink2(
        "--vcf",
        files["genotypes"],
        "--pheno",
        files["pheno"],
        "--covar",
        files["covar"],
        "--glm",
        "firth",
        "hide-covar",
        "cols=+beta",
        "--covar-variance-standardize",
        "--out",
        "p",
    )
    theirs = pl.read_csv(tmp_path / "p.LDL.glm.firth", separator="\t", null_values="NA").drop_nulls(
        "BETA"
    )
    ours = rs.assoc(rs.Study.from_files(**files), tests="single")
    both = ours.join(theirs, left_on="variant", right_on="ID")
    assert both.height == ours.height > 200
    assert both["effect_allele"].equals(both["A1"])
    assert ((both["beta"] - both["BETA"]).abs() / both["SE"]).max() < 0.1
    assert_allclose(both["se"], both["SE"], rtol=0.03)
    assert_allclose(both["odds_ratio"], np.exp(both["beta"]))
    assert_allclose(np.log(both["or_high"] / both["or_low"]), 3.92 * both["se"], rtol=1e-4)
    minor = np.where(cohort.calls.mean(axis=0) > 1, 2 - cohort.calls, cohort.calls) > 0
    columns = minor[:, [int(name[1:]) for name in both["variant"]]]
    assert_allclose(
        both.select("case_carriers", "control_carriers"),
        columns.T @ np.column_stack([diseased.y, 1 - diseased.y]),
    )


def test_regenies_binary_example(data):
    folder = data / "regenie"
    study = rs.Study.from_files(
        folder / "example.bgen",
        pheno=folder / "phenotype_bin_wNA.txt",
        covar=folder / "covariates.txt",
    )
    assert rs.assoc(study, tests="single")["log10p"].is_between(0, 5).all()


@pytest.mark.parametrize("prevalence", [0.3, 0.01])
def test_no_test_is_too_eager_under_the_null(prevalence):
    cohort, rng = random_cohort(3, samples=4000, genes=150), np.random.default_rng(1)
    liability = (cohort.covariates @ [0.03, 0.4])[:, None] + rng.normal(size=(4000, 12))
    traits = liability > np.quantile(liability, 1 - prevalence, axis=0)
    study = rs.Study.from_arrays(
        cohort.calls, traits, groups=cohort.labels, covariates=cohort.covariates
    )
    tests = rs.assoc(study, tests=rs.options.TESTS).drop_nulls("log10p")
    evidence = dict(tests.group_by("test").agg("log10p").iter_rows()) | {
        "select": rs.select(study).genes["log10p"]
    }
    for name, values in evidence.items():
        for level in (2, 3):
            most = stats.binom.isf(1e-4, len(values), 10.0**-level)
            assert np.sum(np.array(values) > level) <= most, name
        assert np.mean(np.array(values) > 2) > 0.002, name


def test_selection_drivers_and_counts(diseased):
    result = diseased.select()
    assert set(result.selected) == CAUSAL
    calls = np.nan_to_num(diseased.calls, nan=1) != np.where(
        np.nanmean(diseased.calls, axis=0) > 1, 2, 0
    )
    carries = (calls & ~np.isnan(diseased.calls))[:, diseased.genes["G3"]].any(axis=1)
    found = row(result, "G3")
    assert [found["case_carriers"], found["control_carriers"]] == [
        carries @ diseased.y,
        carries @ (1 - diseased.y),
    ]
    drivers = result.variants.filter(driver=1, gene="G3")
    assert (drivers["or_low"] > 1).all()
    alone = rs.assoc(diseased.study(), tests="single").join(drivers, "variant")
    assert_allclose(alone["beta_right"], alone["beta"], atol=0.35)


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method, "size": 3} for method in ("sis", "isis1")),
        {"method": "isis2"},
        {"method": "isis1", "within": "lasso", "size": 3},
        *({"method": "penalized", "penalty": name} for name in ("group-lasso", "group-mcp", "gel")),
        {"method": "penalized", "criterion": "bic"},
    ],
    ids=str,
)
def test_every_method_finds_the_genes(diseased, options):
    result = diseased.select(**options)
    assert set(result.selected) == CAUSAL
    assert result.run["traits"]["y"]["converged"]


def test_perc_finds_the_genes_whose_effects_have_one_sign(diseased):
    assert set(diseased.select(method="perc", size=2).selected) == {"G3", "G20"}


def test_cross_validation_has_the_deviance_of_fits_on_the_training_samples():
    cohort = cohort_with_signals(32, samples=500, genes=21).as_cases(0.4)
    fits = cohort.select(method="penalized", criterion="cv").run["traits"]["y"]["paths"][0]["fits"][
        :12
    ]
    options = {"lambdas": [fit["lambda"] for fit in fits], "family": "binomial", "tol": 1e-9}
    by_id, deviance = np.argsort(np.arange(500).astype(str)), 0
    for held in np.array_split(np.random.default_rng([1, 3]).permutation(by_id), 10):
        X, y, Z = (np.delete(a, held, axis=0) for a in (cohort.calls, cohort.y, cohort.covariates))
        path = rs.fit_path(X, y, cohort.labels, covariates=Z, **options)
        odds = (
            cohort.calls[held] @ path.coef
            + cohort.covariates[held] @ path.covariate_coef
            + path.intercept
        )
        deviance += 2 * np.logaddexp(0, (1 - 2 * cohort.y[held, None]) * odds).sum(axis=0)
    assert_allclose([fit["criterion"] for fit in fits], deviance, atol=0.05)


@pytest.mark.parametrize("ill", [10, 20])
def test_a_shadow_of_a_penetrant_variant_is_not_selected(ill):
    """Under the null's weights its carriers hardly vary, so any imbalance would look strong."""
    cohort = random_cohort(1, samples=8000, genes=20).as_cases(0.01)
    cases, controls = np.flatnonzero(cohort.y), np.flatnonzero(cohort.y == 0)
    cohort.add_variant("TRUE", np.concatenate([cases[:ill], controls[: 20 - ill]]))
    cohort.add_variant("SHADOW", np.concatenate([cases[:7], controls[:3], controls[50:60]]))
    result = cohort.select()
    assert result.selected == ["TRUE"]
    assert row(result, "SHADOW")["log10p"] > 6
    assert row(result, "SHADOW")["log10p_cond"] < 2
    assert row(result, "SHADOW")["explained_by"] == "TRUE"
    assert result.variants["beta"].is_between(3, 10).all()


def test_a_site_with_no_cases_takes_firths_correction(diseased):
    site = (np.arange(4000) % 10 == 0) & (diseased.y == 0)
    covariates = np.column_stack([diseased.covariates, site])
    study = rs.Study.from_arrays(
        diseased.calls, diseased.y, groups=diseased.labels, covariates=covariates
    )
    for method in ("sieve", "penalized"):
        result = rs.select(study, method)
        assert result.run["traits"]["y"]["firth"]
        assert set(result.selected) == CAUSAL


def test_conditioning_refits_the_null(diseased):
    names = [str(v) for v in diseased.genes["G3"][:3]]
    calls = diseased.calls[:, diseased.genes["G3"][:3]]
    wider = np.column_stack(
        [diseased.covariates, np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls)]
    )
    study = rs.Study.from_arrays(
        diseased.calls, diseased.y, groups=diseased.labels, covariates=wider
    )
    assert_frame_equal(rs.assoc(diseased.study(), condition=names), rs.assoc(study), abs_tol=1e-6)


def test_threads_change_nothing(diseased):
    assert diseased.select(threads=1).genes.equals(diseased.select(threads=3).genes)
