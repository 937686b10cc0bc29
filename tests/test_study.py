"""Joining the inputs, and the record of what was left out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raresieve as rs
from cohorts import reasons, write_rows


def edit(path, change):
    change(pl.read_csv(path, separator="\t")).write_csv(path, separator="\t")


def test_everything_left_out_has_a_reason_and_the_counts_add_up(cohort, tmp_path):
    flat, gappy, failed = (cohort.add_variant("G0", rows) for rows in ([], [9], [9]))
    cohort.calls[100:300, int(gappy)] = np.nan
    stray = cohort.add_variant(None, [9])
    cohort.y[1] = cohort.covariates[2, 0] = np.nan
    files = cohort.write(tmp_path)
    passed = f"v{failed}\tA\tC\t.\tPASS"
    vcf = files["genotypes"].read_text()
    files["genotypes"].write_text(vcf.replace(passed, passed.replace("PASS", "LowQual")))
    files["genes"].write_text(files["genes"].read_text() + "G0\trs404\n")
    files["pheno"].write_text(files["pheno"].read_text().replace("P0\t", "stranger\t"))

    result = rs.select(rs.Study.from_files(**files))
    assert reasons(result, "sample") == {
        "P0": "not in the trait table",
        "stranger": "not in the genotypes",
        "P1": "the trait is missing",
        "P2": "a covariate is missing",
    }
    assert reasons(result, "variant").items() >= {
        (f"v{flat}", "monomorphic"),
        (f"v{gappy}", "too many missing calls"),
        (f"v{failed}", "FILTER is not PASS"),
        (f"v{stray}", "in no gene"),
        ("rs404", "in the gene file but not in the genotypes"),
    }
    counts = result.run["traits"]["LDL"]["counts"]
    assert counts["samples"] == {"read": 801, "used": 797, "excluded": 4}
    assert counts["variants"] == {
        "read": len(cohort.labels) + 1,
        "used": result.genes["n_variants"].sum(),
        "excluded": len(reasons(result, "variant")),
    }


def test_useless_covariates_are_dropped_by_name_and_change_nothing(files):
    expected = rs.select(rs.Study.from_files(**files))
    words = pl.col("sex").replace_strict({0: "female", 1: "Male"})
    edit(
        files["covar"], lambda table: table.with_columns(sex=words, age2=2 * pl.col("age"), site=3)
    )
    result = rs.select(rs.Study.from_files(**files))
    assert reasons(result, "covariate") == {
        "age2": "collinear with earlier covariates",
        "site": "constant",
    }
    assert_frame_equal(result.genes, expected.genes)


def test_covariates_in_the_trait_table_must_be_named(files):
    expected = rs.select(rs.Study.from_files(**files))
    edit(
        files["pheno"], lambda table: table.join(pl.read_csv(files["covar"], separator="\t"), "IID")
    )
    files["covar"] = files["pheno"]
    with pytest.raises(rs.InputError, match="--covar-cols"):
        rs.Study.from_files(**files)
    study = rs.Study.from_files(**files, covar_cols="age,sex")
    assert study.traits == ["LDL"]
    assert_frame_equal(rs.select(study).genes, expected.genes)


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("X" + pl.col("IID"), "has P0, P1, P2, and .* has XP0, XP1, XP2"),
        (pl.col("IID") + "_" + pl.col("IID"), "FID_IID"),
        (pl.col("IID").replace("P1", "P0"), "'P0' is repeated.*--repeated mean"),
    ],
)
def test_ids_that_cannot_be_joined(files, ids, message):
    edit(files["pheno"], lambda table: table.with_columns(IID=ids))
    with pytest.raises(rs.InputError, match=message):
        rs.Study.from_files(**files)


def test_fid_counts_where_iid_is_not_unique(data, tmp_path):
    folder = data / "skat"
    people = [line.split() for line in (folder / "Example1.fam").read_text().splitlines()]
    rows = [("FID", "IID", "y"), *((fid, iid, y) for fid, iid, *_, y in reversed(people))]
    study = rs.Study.from_files(
        folder / "Example1",
        genes=folder / "Example1.SetID",
        pheno=write_rows(tmp_path / "pheno.tsv", rows),
        covar=folder / "Example1.Cov",
    )
    assert study.phenotypes.traits["y"].tolist() == [float(person[-1]) for person in people]
    assert rs.select(study).genes.height == 10


def test_the_same_file_twice_counts_once(files, tmp_path):
    expected = rs.select(rs.Study.from_files(**files))
    (tmp_path / "copy.vcf").write_bytes(files["genotypes"].read_bytes())
    files["genotypes"] = [files["genotypes"], tmp_path / "copy.vcf"]
    columns = "gene", "n_variants", "log10p_cond"
    found = rs.select(rs.Study.from_files(**files))
    assert_frame_equal(found.genes.select(columns), expected.genes.select(columns))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((20, 2), 2.5)}, "must be from 0 to 2"),
        ({"X": np.full((20, 2), -1)}, "must be from 0 to 2"),
        ({"y": np.arange(19)}, "19 rows"),
        ({"groups": ["A"]}, "1 labels"),
        ({"covariates": np.full(20, np.inf)}, "infinite"),
        ({"covariates": pd.Series(range(20), index=range(20, 0, -1))}, "different indexes"),
    ],
)
def test_faulty_arrays(change, message):
    arrays = {"X": np.eye(20, 2), "y": pd.Series(range(20)), "groups": ["A", "B"]}
    with pytest.raises(rs.InputError, match=message):
        rs.Study.from_arrays(**arrays | change)
