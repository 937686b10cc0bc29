"""X, Y and the mitochondrion."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import raresieve as rs
from cohorts import all_calls, write_records, write_rows

COUNT = 60
IDS = [f"P{i}" for i in range(COUNT)]
MALE = np.arange(COUNT) < 30
#: Three males and two females carry the allele.
COPIES = np.where(MALE, 2, 1) * np.isin(np.arange(COUNT), [0, 1, 2, 30, 31])
INSIDE = 50_000_000


def written(male, copies=COPIES):
    """`male` has a male's two calls."""
    diploid = np.array(["0/0", "0/1", "1/1"])
    return np.where(MALE, np.array([male[0], "0/1", male[1]])[copies], diploid[copies])


@pytest.fixture
def study(tmp_path):
    y = np.random.default_rng(1).normal(size=COUNT)
    pheno = write_rows(tmp_path / "pheno.tsv", [("IID", "y"), *zip(IDS, y, strict=True)])
    write_rows(
        tmp_path / "sex.csv",
        [("IID", "Sex"), *zip(IDS, np.where(MALE, "M", "female"), strict=True)],
        ",",
    )

    def make(sites, keys="GT", **options):
        records = [(chrom, position, ".", "A", "C", ".", calls) for chrom, position, calls in sites]
        path = write_records(tmp_path / "a.vcf", IDS, records, keys)
        return rs.Study.from_files(path, pheno=pheno, **options)

    return make


def counts(study):
    return rs.assoc(study, tests="single").select("mac", "maf").rows()


@pytest.mark.parametrize("male", [("0", "1"), ("0/0", "1/1"), ("0/.", "1/.")])
def test_a_male_is_0_or_2_in_the_model_and_counts_once(study, male, tmp_path):
    sex = {"sex": tmp_path / "sex.csv"} if male[0] == "0/0" else {}
    made = study([("chrX", INSIDE, written(male))], **sex)
    assert_array_equal(all_calls(made.genotypes)[:, 0], COPIES)
    assert_array_equal(made.genotypes.samples["sex"] == 1, MALE)
    assert counts(made) == [(5, 5 / 90)]


@pytest.mark.parametrize("position", [1_000_000, INSIDE])
def test_of_one_position_on_1_par1_and_x_only_the_last_is_haploid(study, position, tmp_path):
    sites = [(chrom, position, written(("0/0", "1/1"))) for chrom in ("1", "PAR1", "X")]
    assert counts(study(sites, sex=tmp_path / "sex.csv")) == [
        (8, 8 / 120),
        (8, 8 / 120),
        (5, 5 / 90),
    ]


@pytest.mark.parametrize(
    ("mixed", "haploid"),
    [
        ([100_000, 2_750_000, 155_800_000], [INSIDE, 155_000_000]),
        ([100_000, 155_000_000], [2_750_000, INSIDE]),
    ],
    ids=["GRCh38", "GRCh37"],
)
def test_the_pars_of_either_build_are_diploid(study, mixed, haploid, tmp_path):
    heterozygous = written(("0/0", "1/1"), np.minimum(COPIES, 1))
    sites = [("X", p, heterozygous) for p in mixed] + [
        ("X", p, written(("0/0", "1/1"))) for p in haploid
    ]
    found = counts(study(sites, sex=tmp_path / "sex.csv"))
    assert found == [(5, 5 / 120)] * len(mixed) + [(5, 5 / 90)] * len(haploid)


def test_without_sex_it_says_so_and_stray_half_calls_make_no_males(study, caplog):
    sites = [("X", INSIDE + k, written(("0/0", "1/1"))) for k in range(10)]
    sites[0][2][40], sites[0][2][41] = "0/.", "./1"
    made = study(sites)
    assert "--sex" in caplog.text
    assert made.genotypes.samples["sex"].is_null().all()
    assert np.isnan(all_calls(made.genotypes)[41, 0])


def test_y_is_of_males_and_mt_of_everyone_once(study):
    on_y = np.where(MALE, written(("0", "1")), ".")
    on_y[59] = "1"
    made = study(
        [("X", INSIDE, written(("0", "1"))), ("Y", 9, on_y), ("chrM", 9, np.minimum(COPIES, 1))]
    )
    assert counts(made) == [(5, 5 / 90), (3, 3 / 30), (5, 5 / 60)]


def test_heterozygous_males_are_missing_unless_the_sexes_are_wrong(study, tmp_path, caplog):
    copies = COPIES.copy()
    copies[5] = 1
    sites = [("X", INSIDE + k, written(("0/0", "1/1"), copies)) for k in range(60)]
    assert counts(study(sites, sex=tmp_path / "sex.csv"))[0] == (5, 5 / 89)
    assert "60 heterozygous calls of males" in caplog.text
    swapped = write_rows(tmp_path / "s.txt", [("IID", "sex"), *zip(IDS, 1 + MALE, strict=True)])
    with pytest.raises(rs.InputError, match="the sexes do not fit"):
        study(sites, sex=swapped)
    assert counts(study(sites, sex="none"))[0] == (9, 9 / 120)


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("certainty", [1, 0.875])
def test_dosages_of_males_may_run_to_1_or_to_2(study, scale, certainty, tmp_path):
    dosages = np.where(MALE, COPIES / 2 * scale, COPIES) * certainty
    made = study([("X", INSIDE, dosages)], "DS", sex=tmp_path / "sex.csv")
    assert_array_equal(all_calls(made.genotypes)[:, 0], COPIES * certainty)


def test_real_x_counts_as_in_plink2(data, plink2, command, tmp_path):
    """The VCF writes males as `0/.` and `1/.`, and the PGEN has their sex beside it."""
    vcf = data / "vcf_real_grch37/1KG_phase3_subset_chrX.vcf.gz"
    samples = rs.open_genotypes(vcf).samples
    known = pl.read_csv(
        data / "1kg_exome_grch38/samples.tsv", separator="\t", infer_schema=False
    ).rename({"IID": "iid"})
    both = samples.join(known, "iid")
    assert both.height > 90
    assert_array_equal(both["sex"], both["SEX"].cast(int))

    prefix = data / "plink/all_ploidy"
    samples = rs.open_genotypes(prefix).samples.head(900)
    y = np.random.default_rng(1).normal(size=900)
    pheno = write_rows(
        tmp_path / "pheno.tsv", [("#IID", "y"), *zip(samples["iid"], y, strict=True)]
    )
    plink2(
        "--pfile",
        prefix,
        "vzs",
        "--keep",
        write_rows(tmp_path / "k", zip(samples["iid"])),
        "--nonfounders",
        "--freq",
        "--out",
        "p",
    )
    expected = pl.read_csv(tmp_path / "p.afreq", separator="\t", infer_schema=False).filter(
        ~pl.col("ALT").str.contains(",")
    )
    command("import", prefix, out="store")
    found = rs.assoc(rs.Study.from_files(tmp_path / "store", pheno=pheno), tests="single")
    both = found.join(expected, left_on="variant", right_on="ID")
    assert set(both["#CHROM"]) == {"PAR1", "X", "PAR2", "Y"}
    frequency = both["ALT_FREQS"].cast(pl.Float64).to_numpy()
    assert_allclose(both["maf"], np.minimum(frequency, 1 - frequency), atol=1e-6)
