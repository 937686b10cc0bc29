"""regenie's leave-one-chromosome-out predictions."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import raresieve as rs
from cohorts import reasons, row, write_records, write_rows
from reference import Reference


@pytest.fixture
def predicted(cohort, files, tmp_path):
    """G0 to G9 are on chromosome 1, and the rest on 2. Each has a polygenic part of its own."""
    parts = np.random.default_rng(1).normal(0, 0.5, (3, cohort.y.size))
    cohort.y += parts.sum(axis=0)
    chrom = np.array([1 + (int(label[1:]) > 9) for label in cohort.labels])
    predictions = (parts.sum(axis=0) - parts) / 1.4

    def write():
        cohort.write(tmp_path)
        texts = np.array(["0/0", "0/1", "1/1", "./."])[
            np.nan_to_num(cohort.calls, nan=3).astype(int)
        ]
        records = [(chrom[j], j + 1, f"v{j}", "A", "C", ".", own) for j, own in enumerate(texts.T)]
        write_records(files["genotypes"], cohort.ids, records)
        lines = [(k, *own[::-1], "") for k, own in enumerate(predictions, 1)]
        write_rows(
            tmp_path / "fit_1.loco",
            [("FID_IID", *(f"0_{i}" for i in cohort.ids[::-1]), ""), *lines],
            " ",
        )
        listing = write_rows(tmp_path / "fit_pred.list", [("LDL", "/moved/fit_1.loco")], " ")
        return rs.Study.from_files(**files, loco=listing)

    return write, predictions, chrom


def less(cohort, prediction):
    design = np.column_stack([np.ones(cohort.y.size), cohort.covariates])
    return cohort.y - prediction * np.sqrt(
        np.linalg.lstsq(design, cohort.y)[1][0] / (cohort.y.size - 3)
    )


def test_a_gene_is_judged_with_its_own_chromosomes_offset_and_the_selected_genes(cohort, predicted):
    write, predictions, chrom = predicted
    study = write()
    result = rs.select(study, transform="none")
    single = rs.assoc(study, tests="single", transform="none")
    assert set(result.selected) == {"G3", "G11", "G20"}
    for name in result.selected:
        gene = cohort.genes[name]
        reference = Reference(
            cohort.calls, less(cohort, predictions[chrom[gene[0]] - 1]), cohort.covariates
        )
        others = [v for other in result.selected if other != name for v in cohort.genes[other]]
        found = row(result, name)
        assert_allclose(
            [found["log10p"], found["log10p_cond"]],
            [reference.evidence(gene), reference.evidence(gene, others)],
            rtol=1e-5,
        )
        own = single.filter(variant=f"v{gene[0]}").select("beta", "se").row(0)
        assert_allclose(own, np.ravel(reference.effects([gene[0]])))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("method", ["sieve", "sis", "isis1", "isis2", "penalized", "perc"])
def test_every_method_runs_on_the_predictions(cohort, predicted, method, binary):
    cohort.add_signal("G3", 400)
    cohort.add_signal("G20", 400)
    if binary:
        cohort.as_cases(0.2)
    selected = rs.select(
        predicted[0](), method, **{} if method == "sieve" else {"size": 3}
    ).selected
    assert "G3" in selected


def test_a_lasso_meets_each_chromosomes_own_residual(cohort, predicted):
    write, predictions, chrom = predicted
    result = rs.select(write(), "penalized", penalty="lasso", transform="none", size=4)
    lambda_ = result.run["traits"]["LDL"]["paths"][0]["lambda"]
    references = [
        Reference(cohort.calls, less(cohort, own), cohort.covariates) for own in predictions
    ]
    basis, columns = np.linalg.qr(references[0].covariates).Q, references[0].genotypes
    moved = result.variants.filter(pl.col("penalized_beta") != 0)
    places = [int(name[1:]) for name in moved["variant"]]
    assert set(chrom[places]) == {1, 2}
    for place, coefficient in zip(places, moved["penalized_beta"], strict=True):
        y, fit = (
            v - basis @ (basis.T @ v)
            for v in (
                references[chrom[place] - 1].y,
                columns[:, places] @ moved["penalized_beta"].to_numpy(),
            )
        )
        pull = np.mean(columns[:, place] * (y / y.std() - fit)) / columns[:, place].std()
        assert_allclose(pull, lambda_ * np.sign(coefficient), rtol=1e-4)


def test_samples_and_traits_without_predictions(cohort, files, predicted, tmp_path):
    predicted[0]()
    loco = tmp_path / "fit_1.loco"
    header, first, *rest = loco.read_text().replace("0_P0 ", "0_other ").splitlines()
    loco.write_text("\n".join([header, "1 NA " + first.split(" ", 2)[2], *rest]))
    write_rows(
        files["pheno"], [("IID", "LDL", "HDL"), *zip(cohort.ids, cohort.y, cohort.y, strict=True)]
    )
    result = rs.select(rs.Study.from_files(**files, loco=tmp_path / "fit_pred.list"))
    assert reasons(result, "sample") == dict.fromkeys(["P0", "P799"], "has no LOCO prediction")
    assert reasons(result, "trait") == {"HDL": "--loco has no predictions for it, only for LDL"}


def test_regenies_own_results(data, tmp_path):
    folder, outputs = data / "regenie", data / "regenie/outputs_v1.0.6.7"
    listing = write_rows(
        tmp_path / "pred.list", [(f"Y{k}", outputs / f"fit_lin_out_{k}.loco") for k in (1, 2)], " "
    )
    study = rs.Study.from_files(
        folder / "example.bgen",
        pheno=folder / "phenotype.txt",
        covar=folder / "covariates.txt",
        loco=listing,
    )
    found = rs.assoc(study, tests="single", transform="none")
    for trait in ("Y1", "Y2"):
        theirs = pl.read_csv(
            outputs / f"test_lin_out_{trait}.regenie",
            separator=" ",
            schema_overrides={"ID": pl.String, "ALLELE1": pl.String},
        )
        both = found.filter(trait=trait).join(theirs, left_on="variant", right_on="ID")
        assert both.height == 1000
        sign = np.where(both["effect_allele"] == both["ALLELE1"], 1, -1)
        assert_allclose(both["beta"] * sign, both["BETA"], rtol=1e-4, atol=1e-6)
        # regenie's is a score test, and ours a t test.
        assert_allclose(both["log10p"], both["LOG10P"], rtol=0.015, atol=0.002)
