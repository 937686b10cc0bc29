"""One cohort in every format, and the examples of other programs as they come."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raresieve as rs
from cohorts import blurred, write_dosages, write_rows


def results(files, **changes):
    study = rs.Study.from_files(**files | changes)
    selection = rs.select(study)
    return selection.genes, selection.variants, rs.assoc(study, tests="skato,cast,single")


def assert_same(found, expected, tolerance=1e-9):
    for one, other in zip(found, expected, strict=True):
        assert_frame_equal(one, other, abs_tol=tolerance, rel_tol=tolerance)


@pytest.mark.parametrize("dosages", [False, True])
def test_every_format_gives_the_same_results(
    dosages, cohort, files, plink2, bcftools, command, tmp_path
):
    labels = [(f"v{j}", gene, "ab"[j % 3 > 0]) for j, gene in enumerate(cohort.labels)]
    files |= {"annotations": write_rows(tmp_path / "labels.txt", labels), "masks": "a,a+b"}
    source = ["--vcf", files["genotypes"]]
    if dosages:
        write_dosages(files["genotypes"], blurred(cohort.calls), cohort.ids)
        source.append("dosage=DS")
    expected = results(files)
    assert expected[0]["selected"].sum() >= 2
    bcftools("view", "-Ob", "-o", "a.bcf", files["genotypes"])
    plink2(*source, "--make-pgen", "--out", "a")
    plink2(*source, "--export", "bgen-1.1", "ref-first", "--out", "old")
    plink2(*source, "--export", "bgen-1.2", "ref-first", "bits=16", "--out", "first")
    plink2(*source, "--export", "bgen-1.3", "bits=16", "--out", "last")
    names = ["a.bcf", "a.pgen", "old.bgen", "first.bgen", "last.bgen", "store"]
    if not dosages:
        plink2(*source, "--make-bed", "--out", "a")
        names.append("a.bed")
    command("import", "last.bgen", out="store")
    for name in names:
        assert_same(results(files, genotypes=tmp_path / name), expected)


def test_regenies_example(data):
    folder = data / "regenie"
    files = {
        "genes": folder / "example_3chr.setlist",
        "annotations": folder / "example_3chr.annotations",
        "masks": folder / "example_3chr.masks",
        "pheno": folder / "phenotype.txt",
        "covar": folder / "covariates.txt.gz",
        "remove": folder / "fid_iid_to_remove.txt",
    }
    found = [results(files, genotypes=folder / f"example_3chr.{kind}") for kind in ("bed", "bgen")]
    assert_same(*found)
    tests = found[0][2].filter(test="skato", trait="Y1", gene="SET1")
    assert tests["mask"].to_list() == ["M1", "M2", "M3"]
    study = rs.Study.from_files(folder / "example_3chr", **files)
    labels = pl.read_csv(
        files["annotations"], separator="\t", has_header=False, new_columns=["id", "gene", "label"]
    )
    sizes = rs.assoc(study, tests="burden", max_maf=0.5).filter(trait="Y1", gene="SET1")[
        "n_variants"
    ]
    listed = files["genes"].read_text().split()[3].split(",")
    own = labels.filter(pl.col("id").is_in(listed), gene="SET1")["label"]
    assert sizes.to_list()[:2] == [(own == "pLof").sum(), own.is_in(["pLof", "missense"]).sum()]

    options = {
        "pheno": files["pheno"],
        "covar": files["covar"],
        "exclude": folder / "snplist_rm.txt",
    }
    single = [
        rs.assoc(rs.Study.from_files(folder / f"example.{kind}", **options), tests="single")
        for kind in ("bed", "pgen", "bgen")
    ]
    assert single[0].height == 2 * (1000 - len(options["exclude"].read_text().split()))
    for other in single[1:]:
        assert_frame_equal(other, single[0])


@pytest.mark.parametrize(
    ("genotypes", "groups"),
    [
        ("genotype_100markers.bed", "group_new_snpid.txt"),
        ("genotype_100markers.vcf.gz", "group_new_chrposa1a2.txt"),
        ("genotype_100markers.bed", "group_new_chrposa1a2_withWeights.txt"),
        ("dosage_10markers.vcf.gz", "group_new_snpid.txt"),
        ("dosage_10markers.vcf.gz", "groupFile_geneBasedtest_simulation.txt"),
    ],
)
def test_saiges_examples(data, genotypes, groups):
    folder = data / "saige"
    table = folder / "pheno_1000samples.txt_withdosages_withBothTraitTypes.txt"
    study = rs.Study.from_files(
        folder / genotypes,
        genes=folder / groups,
        pheno=table,
        covar=table,
        covar_cols="x1,x2",
        trait="y_quantitative",
    )
    tests = rs.assoc(study, max_maf=0.5).filter(gene="GENE1")
    assert tests["n_variants"].min() >= 3
    assert tests["log10p"].is_finite().all()
    assert "GENE1" in rs.select(study).genes["gene"]


def test_skats_example(data, command, tmp_path):
    example = data / "skat/Example1"
    given = {"genes": f"{example}.SetID", "pheno": f"{example}.fam", "covar": f"{example}.Cov"}
    command(
        "assoc", example, "--max-maf", 0.5, weights=f"{example}_Weight.txt", out="tests", **given
    )
    tests = pl.read_csv(tmp_path / "tests/tests.tsv", separator="\t", null_values="NA")
    assert tests["trait"].unique().to_list() == ["PHENO1"]
    assert tests["gene"].n_unique() == 10
    assert np.isfinite(tests["log10p"].to_numpy()).all()
