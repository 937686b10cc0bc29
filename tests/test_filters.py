"""Lists of samples and variants, `check`, and the limits."""

import json

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import raresieve as rs
from cohorts import reasons, write_records, write_rows

LISTS = {
    "IID": lambda ids: "\n".join(ids),
    "FID IID": lambda ids: "\r\n".join(f"family {i}" for i in ids),
    "header": lambda ids: "Withdrawn\neid,date\n" + "\n".join(f"{i},2026" for i in ids),
    "fam": lambda ids: "\n".join(f"0 {i} 0 0 1 -9" for i in ids),
}


@pytest.mark.parametrize("form", LISTS.values(), ids=LISTS)
def test_filters_equal_cutting_the_data(form, cohort, files, tmp_path):
    count, lists = (
        len(cohort.labels),
        {name: tmp_path / name for name in ("keep", "remove", "extract", "exclude")},
    )
    lists["keep"].write_text(form(cohort.ids[100:]))
    lists["remove"].write_text(form([*cohort.ids[700:], "P0", "stranger"]))
    lists["extract"].write_text("\n".join(f"v{j}" for j in range(10, count)))
    lists["exclude"].write_text("v20 chr1:220:A:C\n")
    result = rs.select(rs.Study.from_files(**files, **lists))
    assert reasons(result, "sample") == dict.fromkeys(
        cohort.ids[:100], "not in --keep"
    ) | dict.fromkeys(cohort.ids[700:], "in --remove")
    assert [reasons(result, "variant")[f"v{j}"] for j in (9, 20, 21)] == [
        "not in --extract",
        *["in --exclude"] * 2,
    ]

    cohort.calls[:, [*range(10), 20, 21]] = 0
    cohort.y[:100] = cohort.y[700:] = np.nan
    columns = "gene", "mac", "selected", "log10p_cond"
    assert_frame_equal(result.genes.select(columns), cohort.select().genes.select(columns))


def test_a_list_that_names_nothing(files, tmp_path, caplog):
    with pytest.raises(rs.InputError, match="no sample ID is shared"):
        rs.Study.from_files(**files, keep=["nobody"])
    with pytest.raises(
        rs.InputError, match="names no variant\\. It has rs1, and the genotypes have v0"
    ):
        rs.Study.from_files(**files, extract=["rs1"])
    (tmp_path / "empty").touch()
    rs.Study.from_files(**files, remove=tmp_path / "empty", exclude=tmp_path / "empty")
    assert not caplog.text
    rs.Study.from_files(**files, remove=["nobody"], exclude=["rs1"])
    assert "none is removed" in caplog.text
    assert "names no variant" in caplog.text


def test_check_counts_as_select_does(cohort, files, command, tmp_path):
    write_rows(tmp_path / "remove.txt", zip(cohort.ids[:3]))
    options = {
        "genes": "genes.txt",
        "pheno": "pheno.tsv",
        "covar": "covar.tsv",
        "remove": "remove.txt",
        "max-maf": 0.01,
    }
    before = set(tmp_path.iterdir())
    shown = [
        " ".join(line.split())
        for line in command("check", "calls.vcf", **options).stdout.splitlines()
    ]
    assert set(tmp_path.iterdir()) == before
    assert {"LDL samples 800 797 3", "- sample in --remove 3 P0, P1"} <= set(shown)
    runs = []
    for name in ("check", "select"):
        command(name, "calls.vcf", out=name, **options)
        counts = json.loads((tmp_path / name / "run.json").read_text())["traits"]["LDL"]["counts"]
        runs.append((counts, (tmp_path / name / "excluded.tsv").read_text()))
    assert runs[0] == runs[1]


def test_too_many_samples(tmp_path):
    (tmp_path / "a.vcf").write_text("#CHROM" + "\ta" * (8 + 5_000_001) + "\n")
    with pytest.raises(rs.InputError, match="has 5000001 samples, and the limit is 5000000"):
        rs.open_genotypes(tmp_path / "a.vcf")


def test_too_many_alts(tmp_path):
    record = (1, 5, ".", "A", ",".join("C" * 10_001), ".", ["0/1"])
    with pytest.raises(rs.InputError, match="has 10001 ALT alleles, and the limit is 10000"):
        rs.open_genotypes(write_records(tmp_path / "a.vcf", "a", [record]))


def test_too_many_variants_in_a_gene():
    with pytest.raises(rs.InputError, match="'TTN' has 200,001 variants, and the limit is 200,000"):
        rs.Study.from_arrays(sparse.eye(20, 200_001), np.arange(20), groups=np.full(200_001, "TTN"))


def test_too_long_a_line(files):
    files["genes"].write_text("A 1 1 v0\nB 1 1 " + "v1," * (1 << 25))
    with pytest.raises(rs.InputError, match="line 2 is over 64 MiB"):
        rs.Study.from_files(**files)
    files["genes"].write_text("A 1 1 v0\nB 1 1 " + "v1," * 100_000)
    assert rs.Study.from_files(**files).genes.variant.tolist() == [0, 1]


def test_too_many_levels_and_covariates():
    X, y = np.eye(3000, 2), np.arange(3000)
    with pytest.raises(rs.InputError, match=r"has 1,001 different labels.*the limit is 1,000"):
        rs.Study.from_arrays(X, y, covariates=(y % 1001).astype(str))
    with pytest.raises(rs.InputError, match="make 2,697 columns, and the limit is 2,000"):
        rs.Study.from_arrays(X, y, covariates=np.tile((y % 900).astype(str), (3, 1)).T)
