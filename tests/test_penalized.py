"""`select` by a penalized path, and what all methods have in common."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import raresieve as rs
from cohorts import cohort_with_signals, random_cohort, row, write_vcf
from raresieve.null_model import NullModel, fit_null
from raresieve.paths import choice
from raresieve.paths.problems import Penalty, genotype_problem
from raresieve.paths.solver import Solver
from raresieve.runtime import running
from raresieve.weights import Weights
from reference import Reference

CAUSAL = {"G3", "G11", "G20"}
PENALTIES = (
    "group-lasso group-mcp group-scad composite-mcp gel sparse-group-lasso elastic-net lasso"
)
METHODS = [
    {"method": "sis", "size": 3},
    {"method": "isis1", "size": 3},
    {"method": "isis2"},
    {"method": "penalized"},
    {"method": "penalized", "penalty": "lasso", "criterion": "cv"},
    {"method": "perc", "size": 3},
]
every_method = pytest.mark.parametrize(
    "options", METHODS, ids=lambda o: " ".join(map(str, o.values()))
)


def standardised(cohort):
    null = fit_null(cohort.y, cohort.covariates - cohort.covariates.mean(axis=0), "none")
    return null.residual


def chosen(result):
    (path,) = result.run["traits"]["y"]["paths"]
    return path


def coefficients(result, count):
    coef = np.zeros(count)
    signs = np.where(result.variants["effect_allele"] == "ALT", 1, -1)
    coef[result.variants["variant"].cast(int)] = signs * result.variants["penalized_beta"]
    return coef


@pytest.mark.parametrize("penalty", PENALTIES.split())
def test_each_penalty_finds_strong_genes_and_gives_the_wanted_size(penalty):
    cohort = random_cohort(30)
    for k, name in enumerate(sorted(CAUSAL)):
        cohort.add_variant(name, range(150 * k, 150 * k + 150), 1.0)
    assert set(cohort.select(method="penalized", penalty=penalty).selected) == CAUSAL
    assert len(cohort.select(method="penalized", penalty=penalty, size=7).selected) == 7


@pytest.mark.parametrize("criterion", ["aic", "bic", "ebic"])
def test_an_information_criterion_takes_its_minimum_on_the_whole_path(criterion):
    cohort = cohort_with_signals(31)
    result = cohort.select(method="penalized", criterion=criterion, transform="none")
    varies = np.ptp(cohort.calls, axis=0) > 0
    labels = np.array(cohort.labels)[varies]
    path = rs.fit_path(
        cohort.calls[:, varies],
        standardised(cohort),
        labels,
        covariates=cohort.covariates,
        tol=1e-9,
    )
    best = getattr(path, criterion).argmin()
    assert chosen(result)["lambda"] == pytest.approx(path.lambdas[best])
    assert chosen(result)["ending"] == "criterion passed"
    assert_allclose(
        coefficients(result, varies.size)[varies], path.coef.toarray()[:, best], atol=1e-5
    )


def test_cross_validation_matches_fits_on_the_training_samples():
    cohort = cohort_with_signals(32, samples=500, genes=21)
    fits = chosen(cohort.select(method="penalized", criterion="cv", transform="none"))["fits"]
    lambdas, y = [fit["lambda"] for fit in fits], standardised(cohort)
    by_id = np.argsort(np.arange(500).astype(str))
    errors = 0
    for held in np.array_split(np.random.default_rng([1, 3]).permutation(by_id), 10):
        X, train, Z = (np.delete(a, held, axis=0) for a in (cohort.calls, y, cohort.covariates))
        path = rs.fit_path(X, train, cohort.labels, covariates=Z, lambdas=lambdas, tol=1e-9)
        predicted = cohort.calls[held] @ path.coef + cohort.covariates[held] @ path.covariate_coef
        errors += np.sum((y[held, None] - path.intercept - predicted) ** 2, axis=0)
    assert_allclose([fit["criterion"] for fit in fits], 500 * np.log(errors / 500), atol=0.05)


@pytest.mark.parametrize("name", ["group-lasso", "sparse-group-lasso", "gel"])
def test_weighted_fits_and_entry_points(name):
    """A weight of 2 is the same as a sample that stands twice."""
    cohort = cohort_with_signals(33, samples=400, genes=21, missing=0.01)
    rng = np.random.default_rng(1)
    weights, study = (
        rng.integers(3, size=400),
        rs.Study.from_arrays(cohort.calls, cohort.y, groups=cohort.labels),
    )
    rows, basis = np.repeat(np.arange(400), weights), np.full((400, 1), weights.sum() ** -0.5)
    traits = np.column_stack([cohort.y, rng.normal(size=(400, 3))])
    residuals = traits - np.average(traits, axis=0, weights=weights)
    null = NullModel(Weights(weights * 1.0), basis, *[residuals[:, 0]] * 3)
    starts = np.flatnonzero(np.diff(study.genes.gene.astype(int), prepend=-1, append=-1)).astype(
        np.uintp
    )
    with running(None) as run:
        problem = genotype_problem(
            study.trait("y", run).cohort.core, study.genes.variant, starts, Penalty(name), run
        )
    solver = Solver(problem, null, run, 1e-10)
    filled = np.where(np.isnan(cohort.calls), np.nanmean(cohort.calls, axis=0), cohort.calls)[rows]
    paths = [
        rs.fit_path(
            filled, y[rows], cohort.labels, penalty=name, n_lambdas=5, min_ratio=0.6, tol=1e-10
        )
        for y in traits.T
    ]
    assert_allclose(
        solver.entry_points(weights[:, None] * residuals), [path.lambdas[0] for path in paths], 1e-5
    )
    assert_allclose([fit.loss for fit in solver.fit(paths[0].lambdas)], paths[0].rss, 1e-7)


@pytest.mark.parametrize("method", ["penalized", "perc", "isis2"])
def test_few_null_traits_pass_the_permutation_threshold(method):
    cohort = random_cohort(34, samples=300, genes=12)
    cohort.y = np.random.default_rng(1).standard_t(4, (300, 150))
    records = cohort.select(method=method).run["traits"].values()
    assert 1 <= sum(record["selected"] > 0 for record in records) <= 15


def test_perc_collapses_rare_variants_and_takes_common_ones_outside_genes():
    cohort = random_cohort(35)
    rare = [cohort.add_variant("RARE", range(8 * k, 8 * k + 8), 2.5) for k in range(8)]
    outside = cohort.add_variant(None, range(300, 700), 0.6)
    ignored = cohort.add_variant(None, range(100, 120), 1.0)
    result = cohort.select(method="perc")
    assert result.selected == ["RARE"]
    assert result.variants["variant"].to_list() == [*rare, outside]
    assert result.variants.filter(gene="RARE")["penalized_beta"].n_unique() == 1
    assert result.excluded.filter(id=ignored)["reason"].to_list() == ["in no gene"]


def test_a_saturated_path_is_short_and_says_why_it_ended(caplog):
    rng = np.random.default_rng(36)
    calls = np.eye(20)[:, rng.integers(20, size=100)]
    study = rs.Study.from_arrays(calls, rng.normal(size=20), groups=np.arange(100) // 2)
    result = rs.select(study, method="penalized", penalty="group-mcp", criterion="aic")
    assert chosen(result)["ending"] == "saturated"
    assert len(chosen(result)["fits"]) < 100
    assert result.genes["log10p_cond"].is_finite().all()
    assert rs.select(study, method="isis1").run["traits"]["y"]["ending"] == "model full"
    assert "ended early" in caplog.text


def test_a_fit_that_did_not_converge_is_never_chosen(cohort, monkeypatch, caplog):
    monkeypatch.setattr(choice, "Solver", lambda *arguments: Solver(*arguments, max_passes=3))
    result = cohort.select(method="penalized", criterion="aic")
    fits = {fit["lambda"]: fit["converged"] for fit in chosen(result)["fits"]}
    assert fits[chosen(result)["lambda"]]
    assert not all(fits.values())
    assert not result.run["traits"]["y"]["converged"]
    assert "did not converge" in caplog.text


@every_method
def test_tables_have_marginal_and_conditional_evidence(options):
    cohort = cohort_with_signals(37, genes=22)
    result, sieve = cohort.select(transform="none", **options), cohort.select(transform="none")
    assert result.genes.schema == sieve.genes.schema
    assert result.variants.schema == sieve.variants.schema
    assert result.genes["log10p"].equals(sieve.genes["log10p"])
    reference, genes = Reference(cohort.calls, cohort.y, cohort.covariates), cohort.genes
    first, *others = result.selected
    expected = reference.evidence(genes[first], [variant for o in others for variant in genes[o]])
    assert row(result, first)["log10p_cond"] == pytest.approx(expected, 1e-5)
    assert set(result.variants.filter(driver=1)["gene"]) == set(result.selected)


@every_method
def test_overlapping_genes_with_one_driver_are_tied(options):
    cohort = random_cohort(38)
    driver = cohort.add_variant("A", range(40), 2.0)
    cohort.add_variant("B", range(40))
    for k, name in enumerate("AABB"):
        cohort.add_variant(name, range(100 + 5 * k, 105 + 5 * k))
    result = cohort.select(**options)
    hit = result.hits.filter(pl.col("gene").is_in(["A", "B"])).row(0, named=True)
    assert {hit["gene"], hit["tied_with"]} == {"A", "B"}
    effects = result.variants.filter(driver=1, mac=40)
    assert effects["beta"][0] == pytest.approx(2, abs=0.5)
    given = cohort.select(condition=[driver], **options)
    assert given.variants.filter(driver=1, mac=40)["gene"].to_list() == [None]
    assert row(given, "A")["log10p_cond"] < 4


@every_method
def test_order_of_samples_threads_and_units_change_nothing(cohort, files, options):
    expected = rs.select(rs.Study.from_files(**files), threads=1, **options)
    cohort.y *= 1000
    cohort.write(files["genotypes"].parent)
    write_vcf(files["genotypes"], cohort.calls[::-1], cohort.ids[::-1])
    found = rs.select(rs.Study.from_files(**files), threads=3, **options)
    assert expected.selected
    assert_frame_equal(found.genes, expected.genes)


def test_the_command_line(command, files, tmp_path):
    genotypes = files.pop("genotypes")
    options = {"method": "isis2", "penalty": "group-lasso", "criterion": "bic", "per-round": 2}
    assert (
        "G11"
        in command("select", genotypes, "--size-correction", **files, **options, out="r").stdout
    )
    record = json.loads((tmp_path / "r/run.json").read_text())["traits"]["LDL"]
    assert len(record["paths"]) == record["rounds"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "penalized", "penalty": "ridge"}, "ridge keeps every gene"),
        ({"penalty": "gel"}, "--penalty applies only to --method penalized, isis2"),
        ({"method": "perc", "fdr": 0.1}, "--fdr applies only to --method sieve"),
        ({"method": "perc", "ratio": "0,0,1"}, "--ratio must be"),
        ({"method": "perc", "size": 3, "criterion": "bic"}, "without --size"),
        ({"method": "sis", "size": 0}, "--size must be"),
    ],
)
def test_options_that_make_no_sense_are_refused(cohort, options, message):
    with pytest.raises(rs.InputError, match=message):
        cohort.select(**options)
