"""Terms, principal components and repeated visits."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import linalg

import raresieve as rs
from cohorts import reasons, write_rows


def single(study):
    return rs.assoc(study, tests="single", transform="none")


def test_terms_are_the_columns_that_they_stand_for(cohort, files, tmp_path):
    age, sex = cohort.covariates.T
    site = np.arange(age.size) % 3
    rows = zip(cohort.ids, age, sex, site + 7, strict=True)
    write_rows(files["covar"], [("IID", "Age", "sex", "site"), *rows])
    study = rs.Study.from_files(
        **files, covar_cols="age, age^2, age**2 * sex, age*site", categorical="site"
    )
    columns = [age, age**2, age**2 * sex, *(x * (site == k) for x in (age, 1) for k in (1, 2))]
    assert_allclose(study.phenotypes.covariates.values, np.column_stack(columns))
    with pytest.raises(rs.InputError, match="no column 'height'"):
        rs.Study.from_files(**files, covar_cols="age*height")


def test_components_are_those_of_a_dense_decomposition_in_any_order_of_samples(tmp_path):
    rng = np.random.default_rng(1)
    frequency = np.clip(rng.uniform(0.2, 0.8, 600) + rng.normal(0, 0.08, (3, 600)), 0.1, 0.9)
    calls = rng.binomial(2, frequency[np.arange(450) % 3]).astype(float)
    calls[rng.random(calls.shape) < 0.01] = np.nan
    mean = np.nanmean(calls, axis=0)
    scaled = np.nan_to_num(calls - mean) / np.sqrt(mean * (1 - mean / 2))
    # A block of linked variants would make a component of its own.
    linked = np.repeat(rng.binomial(2, 0.4, (450, 1)), 80, axis=1)
    study = rs.Study.from_arrays(np.hstack([calls, linked]), rng.normal(size=450), pcs=2)
    found, expected = study.phenotypes.covariates.values, linalg.svd(scaled)[0][:, :2]
    assert np.cos(linalg.subspace_angles(found, expected)).min() > 0.999
    with pytest.raises(rs.InputError, match="--pcs 20 needs twice as many"):
        rs.Study.from_arrays(calls[:, :30], rng.normal(size=450), pcs=20)


def test_components_tell_the_continents_apart(data, tmp_path):
    folder = data / "1kg_exome_grch38"
    people = pl.read_csv(folder / "samples.tsv", separator="\t", infer_schema=False)
    y = np.random.default_rng(1).normal(size=people.height)
    pheno = write_rows(tmp_path / "y.tsv", [("IID", "y"), *zip(people["IID"], y, strict=True)])
    files = [folder / f"exons_chr{chrom}.vcf.gz" for chrom in (21, 22)]
    found = [
        rs.Study.from_files(files, pheno=pheno, pcs=4, threads=n).phenotypes.covariates.values
        for n in (1, 2)
    ]
    assert np.array_equal(*found)
    for name in ("AFR", "EAS"):
        member = (people["SUPERPOP"] == name).to_numpy()
        assert np.sum((found[0].T @ member) ** 2) > 0.85 * member.size * member.var()


@pytest.fixture
def visits(cohort):
    rng = np.random.default_rng(3)
    person = rng.permutation(np.repeat(np.arange(cohort.y.size), rng.integers(1, 4, cohort.y.size)))
    table = pl.DataFrame({"IID": np.array(cohort.ids)[person], "person": person})
    age = cohort.covariates[person, 0] + rng.normal(0, 5, person.size)
    y = cohort.y[person] + 0.05 * age + rng.normal(size=person.size)
    return table.with_columns(
        visit=pl.int_range(pl.len()).over("IID"), age=age, sex=cohort.covariates[person, 1], SBP=y
    )


def test_repeated_visits_give_the_mean_residual(cohort, files, visits, tmp_path):
    design = np.column_stack([np.ones(visits.height), visits.select("age", "sex")])
    residual = visits["SBP"].to_numpy() - design @ np.linalg.lstsq(design, visits["SBP"])[0]
    means = np.bincount(visits["person"], residual) / np.bincount(visits["person"])
    expected = single(rs.Study.from_arrays(cohort.calls, means, covariates=cohort.covariates[:, 1]))

    visits.drop("person").write_csv(files["pheno"])
    together = rs.Study.from_files(**files | {"covar": None}, covar_cols="age,sex", repeated="mean")
    assert together.traits == ["SBP"]
    visits.select("IID", "visit", "SBP").write_csv(files["pheno"])
    visits.select("IID", "visit", "age", "sex").reverse().write_csv(files["covar"])
    for study in (together, rs.Study.from_files(**files, repeated="mean")):
        assert_allclose(
            single(study).select("beta", "log10p"), expected.select("beta", "log10p"), atol=1e-9
        )

    visits.select("IID", "age", "sex").write_csv(files["covar"])
    with pytest.raises(rs.InputError, match="need a column named 'visit'"):
        rs.Study.from_files(**files, repeated="mean")


def test_replicates_are_averaged(cohort, files):
    expected = single(rs.Study.from_files(**files))
    shift = np.random.default_rng(1).normal(size=cohort.y.size)
    rows = [
        (i, k, y) for k in (-1, 0, 1) for i, y in zip(cohort.ids, cohort.y + k * shift, strict=True)
    ]
    write_rows(
        files["pheno"], [("IID", "replicate", "LDL"), *rows, ("stranger", 1, 2), ("P0", 2, "NA")]
    )
    study = rs.Study.from_files(**files, repeated="mean")
    assert_frame_equal(single(study), expected)
    assert reasons(study, "sample") == {"stranger": "not in the genotypes"}
