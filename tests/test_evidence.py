"""The Rust path against the dense reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import raresieve as rs
from cohorts import cohort_with_signals, random_cohort, row
from raresieve.methods.candidates import find_candidates
from raresieve.methods.joint import JointModel
from raresieve.null_model import fit_null
from raresieve.options import SelectOptions
from raresieve.runtime import running
from reference import Reference, quadratic_tail


def joint_model(cohort, transform="none"):
    """The product's model with no terms, and its dense twin."""
    study = rs.Study.from_arrays(
        cohort.calls, cohort.y, groups=cohort.labels, covariates=cohort.covariates
    )
    with running(None) as run:
        trait = study.trait("y", run)
        null = fit_null(trait.values, trait.covariates, transform)
        candidates = find_candidates(study, trait, SelectOptions(), None)
        model = JointModel(trait, null.over(trait.analysed), candidates, run)
    kept = trait.analysed
    y, weights = null.residual, null.weights.diagonal
    return model, Reference(cohort.calls[kept], y, cohort.covariates[kept], weights), null


def assert_agrees(model, reference, without=None):
    everyone = range(len(model.candidates))
    for gene, found in zip(everyone, model.evidence(everyone, without), strict=True):
        left_out = gene if gene in model.terms else without
        given = [
            v for term in model.terms if term != left_out for v in model.candidates.members(term)
        ]
        assert found == pytest.approx(
            reference.evidence(model.candidates.members(gene), given), abs=1e-4
        )


def test_the_reference_tail_is_a_chi_square_for_equal_eigenvalues():
    for q in (1.0, 12.0, 300.0):
        assert quadratic_tail(np.full(5, 2.0), 2 * q) == pytest.approx(stats.chi2.sf(q, 5), 1e-5)


@pytest.mark.parametrize("missing", [0.0, 0.03])
def test_evidence_alone_and_as_terms_come_and_go(missing):
    model, reference, _ = joint_model(cohort_with_signals(2, genes=22, missing=missing))
    assert_agrees(model, reference)
    for gene in (3, 11, 5, 20):
        model.add(gene)
    assert_agrees(model, reference, without=11)
    model.remove(11)
    assert_agrees(model, reference)


def test_evidence_with_weights_and_left_out_samples():
    cohort = cohort_with_signals(3, genes=22, missing=0.01)
    cohort.y *= 1 + cohort.covariates[:, 1]
    cohort.y[::7] = np.nan
    model, reference, null = joint_model(cohort, "rint")
    assert null.record["weighted"]
    model.add(3)
    model.add(20)
    assert_agrees(model, reference)


def test_terms_that_share_columns():
    cohort = random_cohort(4, genes=6)
    for label in ("G0", "G1", "G1", "G2"):
        cohort.add_variant(label, range(12), 0.5)
    cohort.add_variant("G2", range(20, 26), 2.0)
    cohort.add_variant("G3", [*range(12), *range(20, 26)])
    model, reference, _ = joint_model(cohort)
    for gene in (0, 1, 2):
        model.add(gene)
    assert_agrees(model, reference, without=0)
    model.remove(0)
    assert_agrees(model, reference, without=2)


def test_a_gene_too_large_to_decompose_whole_is_still_close():
    cohort = random_cohort(5, samples=3000, genes=70)
    cohort.labels = ["G0"] * len(cohort.labels)
    cohort.add_signal("G0", 250, signs=(1, -1))
    model, reference, _ = joint_model(cohort)
    assert np.sum((reference.mac > 0) & (reference.maf < 0.01)) > 500
    expected = reference.evidence(model.candidates.members(0))
    assert expected > 8
    assert model.alone[0] == pytest.approx(expected, rel=0.015)


def test_evidence_stays_finite_past_the_range_of_floats():
    cohort = random_cohort(6, samples=4000, genes=3)
    cohort.add_variant("ONE", range(70), 40.0)
    residual_df = 4000 - 3
    (beta,), (se,) = Reference(cohort.calls, cohort.y, cohort.covariates).effects([-1])
    t_square = (beta / se) ** 2
    score = residual_df * t_square / (t_square + residual_df - 1)
    expected = -(stats.norm.logsf(np.sqrt(score)) + np.log(2)) / np.log(10)
    assert expected > 400
    assert row(cohort.select(transform="none"), "ONE")["log10p"] == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("seed", [7, 8])
def test_selection_drivers_and_effects(seed):
    cohort = cohort_with_signals(seed, genes=22, missing=0.01)
    result = cohort.select(transform="none")
    reference, genes = Reference(cohort.calls, cohort.y, cohort.covariates), cohort.genes
    assert set(result.selected) == reference.stepwise(genes, 0.035) >= {"G3", "G11", "G20"}

    for name in result.selected:
        others = [variant for other in result.selected if other != name for variant in genes[other]]
        assert_allclose(row(result, name)["log10p"], reference.evidence(genes[name]), 1e-5)
        conditional = reference.evidence(genes[name], others)
        assert_allclose(row(result, name)["log10p_cond"], conditional, 1e-5)
        drivers = result.variants.filter(gene=name, driver=1)["variant"].cast(int)
        assert set(drivers) == set(reference.drivers(genes[name], others))

    drivers = result.variants.filter(driver=1)
    fitted = drivers["variant"].cast(int).to_list()
    assert_allclose(drivers.select("beta", "se").to_numpy().T, reference.effects(fitted), 1e-7)
    for other in result.variants.filter(driver=0).iter_rows(named=True):
        beta, se = reference.effects([int(other["variant"]), *fitted])
        assert_allclose([other["beta"], other["se"]], [beta[0], se[0]], 1e-6)


def test_effects_match_plink2(plink2, tmp_path):
    cohort = random_cohort(9, genes=4)
    variant = cohort.add_variant("ONE", range(15), 3.0)
    files = cohort.write(tmp_path)
    tables = ["--pheno", files["pheno"], "--covar", files["covar"]]
    plink2("--vcf", files["genotypes"], *tables, "--glm", "hide-covar", "--out", "glm")
    header, *lines = map(str.split, (tmp_path / "glm.LDL.glm.linear").read_text().splitlines())
    theirs = dict(zip(header, lines[int(variant)], strict=True))
    result = rs.select(rs.Study.from_files(**files), transform="none", fdr=0.001)
    (ours,) = result.variants.to_dicts()
    assert ours["effect_allele"] == theirs["A1"]
    assert_allclose([ours["beta"], ours["se"]], [float(theirs["BETA"]), float(theirs["SE"])], 1e-5)
