"""The readers of VCF, bed and PGEN."""

import gzip
import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

import raresieve as rs
from cohorts import all_calls, write_bed, write_records, write_rows, write_vcf

NAN = np.nan
PUBLIC = (
    "1kg_exome_grch38/*.vcf.gz",
    "vcf_real_grch37/*.vcf*",
    "vcf_spec/*/*.vcf",
    "saige/genotype*.vcf.gz",
    "*/*.bed",
    "plink/chr21*.pgen",
    "regenie/*.pgen",
)


@pytest.mark.parametrize("pattern", PUBLIC)
def test_public_files_have_the_counts_that_bcftools_and_plink2_give(data, pattern):
    paths = [path for path in data.glob(pattern) if "expected" not in path.name]
    assert paths
    for path in paths:
        found = rs.open_genotypes(path).variants
        if (table := path.with_name(f"{path.name}.expected.tsv.gz")).exists():
            expected = pl.read_csv(table, separator="\t", infer_schema=False, quote_char=None)
            columns = "chrom", "pos", "ref", "alt", "alt_count", "called_alleles"
            rows = zip(found.select(columns).cast(pl.String).rows(), expected.rows(), strict=True)
            # PLINK's counts on Y depend on sex, which is not read.
            assert all(a == b for a, b in rows if (b[0], path.suffix) != ("Y", ".bed")), path


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=70),
        elements=st.sampled_from([0, 1, 2, NAN]),
    )
)
def test_any_calls_survive_vcf_and_bed(tmp_path_factory, calls):
    folder, ids = tmp_path_factory.mktemp("calls"), [f"S{i}" for i in range(len(calls))]
    for path in (write_vcf(folder / "a.vcf", calls, ids), write_bed(folder / "a", calls, ids)):
        assert_array_equal(all_calls(rs.open_genotypes(path)), calls)


def test_each_alt_is_a_variant(tmp_path):
    calls = ["1/2", "0|2", "2/2", "./.", "1", "0/.", "0/1:99:1,2"]
    path = write_records(tmp_path / "a.vcf", "abcdefg", [(1, 5, ".", "A", "C,G", ".", calls)])
    genotypes = rs.open_genotypes(path)
    assert genotypes.variants["alt"].to_list() == ["C", "G"]
    expected = [[1, 0, 0, NAN, 2, NAN, 1], [1, 1, 2, NAN, 0, NAN, 0]]
    assert_array_equal(all_calls(genotypes).T, expected)


def varied_alleles(rng, samples, alts):
    """Calls that lead PLINK's writer to each of its record types."""
    share = rng.choice([0.002, 0.02, 0.2, 0.6, 0.995])
    alleles = rng.integers(1, alts + 1, (samples, 2)) * (rng.random((samples, 2)) < share)
    alleles[rng.random(samples) < rng.choice([0, 0.01, 0.995])] = -9
    return alleles.astype(np.int32)


# The width of a sample's number changes around these counts.
@pytest.mark.parametrize("samples", [3, 255, 256, 257, 1000, 65_535, 65_536, 65_537])
def test_pgen_as_pgenlib_writes_it(samples, tmp_path):
    pgenlib = pytest.importorskip("pgenlib")
    rng = np.random.default_rng(samples)
    counts = rng.choice([1, 1, 1, 1, 2, 3, 6, 20], 60).tolist()
    expected, sites, alleles = [], [("#CHROM", "POS", "ID", "REF", "ALT")], None
    with pgenlib.PgenWriter(bytes(tmp_path / "a.pgen"), samples, 60, False, 21) as writer:
        for place, alts in enumerate(counts):
            earlier, alleles = alleles, varied_alleles(rng, samples, alts)
            if place and alts == counts[place - 1] == 1:
                twin = np.where(earlier < 0, earlier, 1 - earlier) if place % 2 else earlier
                alleles = np.where(rng.random((samples, 1)) < 0.01, alleles, twin)
            writer.append_alleles(np.sort(alleles).ravel(), allele_ct=alts + 1)
            copies = [(alleles == alt + 1).sum(axis=1) for alt in range(alts)]
            expected += [np.where(alleles[:, 0] < 0, NAN, column) for column in copies]
            sites.append((1, place + 1, ".", "A", ",".join("C" * (k + 1) for k in range(alts))))
    write_rows(tmp_path / "a.pvar", sites)
    write_rows(tmp_path / "a.psam", [("#IID",), *zip(range(samples))])
    assert_array_equal(all_calls(rs.open_genotypes(tmp_path / "a")).T, expected)


def test_real_phased_multiallelic_calls_are_the_same_as_pgen(data, plink2, tmp_path):
    vcf = data / "vcf_real_grch37/1KG_phase3_subset_chr22.vcf.gz"
    plink2("--vcf", vcf, "--double-id", "--make-pgen", "--out", "p")
    assert_array_equal(*(all_calls(rs.open_genotypes(path)) for path in (tmp_path / "p", vcf)))


@pytest.mark.parametrize(
    ("source", "beside"),
    [
        ("plink/some_missing.bed", [".bim", ".fam"]),
        ("regenie/example.pgen", [".pvar", ".psam"]),
        ("1kg_exome_grch38/exons_chrX.vcf.gz", []),
        ("vcf_real_grch37/1kg_phase3_chr21_start.vcf.gz", []),
    ],
)
def test_a_truncated_file_is_refused_by_name(data, source, beside, tmp_path):
    source = data / source
    for ending in beside:
        shutil.copy(source.with_suffix(ending), tmp_path)
    content = source.read_bytes()
    for length in (0, 2, len(content) // 2, len(content) - 28, len(content) - 1):
        (tmp_path / source.name).write_bytes(content[:length])
        with pytest.raises(rs.InputError, match=source.name):
            rs.open_genotypes(tmp_path / source.name)


def test_a_bed_with_another_bim_is_refused(cohort, tmp_path):
    path = write_bed(tmp_path / "a", cohort.calls, cohort.ids)
    bim = path.with_suffix(".bim")
    bim.write_text(bim.read_text().split("\n", 1)[1])
    with pytest.raises(rs.InputError, match=r"a\.bed: has .* belongs to other"):
        rs.open_genotypes(path)
    bim.unlink()
    with pytest.raises(rs.InputError, match=r"a\.bim must lie beside it"):
        rs.open_genotypes(path)


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        (["0/0"], "has 1 calls for 2 samples"),
        (["0/0", "0/0", "0/1"], "has more calls"),
        (["0/0", "0/2"], "has the genotype '0/2' for sample 2"),
        (["A/A", "0/0"], "has the genotype 'A/A' for sample 1"),
    ],
)
def test_a_faulty_record_is_named_by_line(calls, cause, tmp_path):
    records = [(1, 5, ".", "A", "C", ".", ["0/0", "0/1"]), (1, 6, ".", "A", "C", ".", calls)]
    path = write_records(tmp_path / "a.vcf", "ab", records)
    path.write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(rs.InputError, match=f"line 5 {cause}"):
        rs.open_genotypes(path)
