"""The readers of VCF, BCF, bed, PGEN and BGEN."""

import gzip
import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

import raresieve as rs
from cohorts import all_calls, write_bed, write_records, write_rows, write_vcf

NAN = np.nan
# PLINK cannot read these, so their counts are those of their text originals.
ORIGINALS = {"example.32bits.bgen": "example.gen.gz", "complex.bgen": "complex.vcf"}


@pytest.mark.parametrize("ending", [".vcf", ".vcf.gz", ".bcf", ".bed", ".pgen", ".bgen"])
def test_public_files_have_the_counts_that_bcftools_and_plink2_give(data, ending):
    paths = list(data.rglob(f"*{ending}"))
    assert paths
    for path in paths:
        found = rs.open_genotypes(path).variants
        table = path.with_name(f"{ORIGINALS.get(path.name, path.name)}.expected.tsv.gz")
        if not table.exists():
            assert found["called_alleles"].sum() == 0, path
            continue
        expected = pl.read_csv(table, separator="\t", infer_schema=False, quote_char=None)
        expected = expected.rename(str.lower)
        if ending == ".bgen":
            found, expected = (
                t.with_columns(pl.col("chrom").str.strip_chars_start("0"))
                for t in (found, expected)
            )
        exact = "chrom", "pos", "ref", "alt", "called_alleles"
        assert found.select(exact).cast(pl.String).equals(expected.select(exact)), path
        counts = found["alt_count"], expected["alt_count"].cast(pl.Float64)
        assert_allclose(*counts, atol=0.05 * (ending == ".bgen"), err_msg=str(path))


def test_bcf_holds_what_its_vcf_holds(data, bcftools, tmp_path):
    """Multi-allelic, haploid and polyploid calls, filters, dosages and consequences."""
    names = [
        "bgen/complex.vcf",
        "saige/dosage_10markers.vcf.gz",
    ]
    real = "1000g.phase1*.gz", "*chrX.vcf.gz", "hapmap*.vcf.gz", "loftee.vcf", "split-vep.vcf"
    paths = [data / name for name in names]
    paths += [
        p
        for pattern in real
        for p in data.glob(f"vcf_real_grch37/{pattern}")
        if "expected" not in p.name
    ]
    for path, kind in zip(paths, "bubbubb", strict=True):
        content = path.read_bytes()
        lines = (
            (gzip.decompress(content) if path.suffix == ".gz" else content).decode().splitlines()
        )
        # BCF needs every contig and filter declared.
        records = [line.split("\t", 7) for line in lines if not line.startswith("#")]
        lines[1:1] = {f"##contig=<ID={record[0]}>" for record in records}
        lines.insert(1, '##FILTER=<ID=NA,Description="None">')
        (tmp_path / "a.vcf").write_text("\n".join(lines) + "\n")
        bcftools(
            "annotate",
            "-x",
            "^INFO/CSQ" if "CSQ" in str(lines[:400]) else "INFO",
            "--force",
            f"-O{kind}",
            "-o",
            "a.bcf",
            "a.vcf",
        )
        for field in ("GT", "DS"):
            text, binary = (
                rs.open_genotypes(p, vcf_field=field) for p in (path, tmp_path / "a.bcf")
            )
            assert binary.variants.equals(text.variants), path
            assert binary.samples.equals(text.samples), path
            if text.samples.height:
                assert_array_equal(all_calls(binary), all_calls(text))


@pytest.mark.parametrize("bits", [1, 3, 8, 16, 23, 32])
@pytest.mark.parametrize("phased", [False, True])
def test_bgen_as_the_bgen_package_writes_and_reads_it(bits, phased, tmp_path):
    bgen, rng, samples = pytest.importorskip("bgen"), np.random.default_rng(bits), 601
    path, compression = tmp_path / "a.bgen", [None, "zlib", "zstd"][bits % 3]
    with bgen.BgenWriter(path, samples, list(map(str, range(samples))), compression) as writer:
        for place, (usual, unsure) in enumerate([(0, 0), (0, 0.01), (-1, 0.01), (0, 1), (-1, 0.6)]):
            shape = (samples, 2, 2) if phased else (samples, 1, 3)
            chances = np.zeros(shape)
            chances[..., usual] = 1
            others = rng.random(samples) < unsure
            chances[others] = rng.dirichlet([0.3] * shape[2], (others.sum(), shape[1]))
            chances[rng.random(samples) < 0.005] = np.nan
            writer.add_variant(
                "",
                f"v{place}",
                "1",
                place + 1,
                ["A", "C"],
                chances.reshape(samples, -1),
                2,
                phased,
                bits,
            )
    with bgen.BgenReader(path) as reader:
        expected = [v.probabilities @ ([0, 1, 0, 1] if phased else [0, 1, 2]) for v in reader]
    assert_allclose(all_calls(rs.open_genotypes(path)).T, expected, atol=4e-5)


@pytest.mark.parametrize("unsure", [0.005, 0.3, 1])
def test_pgen_dosages_as_plink2_writes_them(unsure, plink2, tmp_path):
    """Each share of dosages gets another form of track, and phase comes before it."""
    rng, ids = np.random.default_rng(1), [f"S{i}" for i in range(1000)]
    calls = rng.binomial(2, np.resize([0.002, 0.3, 0.99], 12), (1000, 12))
    dosages = np.clip(
        calls + (rng.random(calls.shape) < unsure) * rng.integers(-7, 8, calls.shape) / 16, 0, 2
    )
    marks = np.where(rng.random(calls.shape) < np.resize([0, 1, 0.5, 1], 12), "|", "/")
    texts = (
        np.where(calls == 2, "1", "0")
        + marks
        + np.where(calls > 0, "1", "0")
        + ":"
        + dosages.astype(str)
    )
    texts[5], dosages[5] = "./.:.", NAN
    records = [(1, j + 1, ".", "A", "C", ".", own) for j, own in enumerate(texts.T)]
    vcf = write_records(tmp_path / "a.vcf", ids, records, "GT:DS")
    plink2("--vcf", vcf, "dosage=DS", "--make-pgen", "--out", "a")
    assert_array_equal(all_calls(rs.open_genotypes(tmp_path / "a.pgen")), dosages)
    assert_array_equal(all_calls(rs.open_genotypes(vcf, vcf_field="DS")), dosages)
    assert_array_equal(all_calls(rs.open_genotypes(vcf))[6:], calls[6:])


def test_dosages_of_several_alts_and_of_haploid_calls(tmp_path):
    calls = [
        "0/1:0.75,0.25",
        "2:0,1",
        "0/0:0,0",
        "0/0:0,0",
        "1/2",
        "./.:.",
        "0/0:.,.",
        "1/1:1.5e0,0",
    ]
    path = write_records(
        tmp_path / "a.vcf", "abcdefgh", [(1, 5, ".", "A", "C,G", ".", calls)], "GT:DS"
    )
    found = rs.open_genotypes(path, vcf_field="DS")
    expected = [[0.75, 0, 0, 0, 1, NAN, 0, 1.5], [0.25, 2, 0, 0, 1, NAN, 0, 0]]
    assert_array_equal(all_calls(found).T, expected)
    assert found.variants.select("alt_count", "called_alleles").rows() == [(3.25, 13), (2.25, 13)]


@pytest.mark.parametrize("dosage", ["-1", "2.5", "high", "0.5,0.5", "nan"])
def test_a_dosage_that_cannot_be_is_named(dosage, tmp_path):
    path = write_records(
        tmp_path / "a.vcf", "ab", [(1, 5, ".", "A", "C", ".", ["0", dosage])], "DS"
    )
    with pytest.raises(rs.InputError, match=f"line 7 has the dosage '{dosage}' for sample 2"):
        rs.open_genotypes(path)


@given(
    st.lists(
        st.sampled_from(["0/0"] * 30 + ["0|0", "0/1", "1|1", "./.", "0", "0/0/0", "0/10"]),
        min_size=1,
        max_size=300,
    ),
    st.sampled_from(["", ":9", ":31,0:31:99:0,90,1350"]),
)
def test_runs_of_reference_calls_are_counted_rightly(tmp_path_factory, calls, rest):
    alts = ",".join("C" * k for k in range(1, 11))
    record = (1, 5, ".", "A", alts, ".", [call + rest for call in calls])
    path = tmp_path_factory.mktemp("runs") / "a.vcf"
    found = rs.open_genotypes(
        write_records(path, range(len(calls)), [record], "GT:AD" if rest else "GT")
    )
    first = {"0/1": 1, "1|1": 2, "./.": NAN, "0/0/0": NAN}
    assert_array_equal(all_calls(found)[:, 0], [first.get(call, 0) for call in calls])
    assert found.variants["called_alleles"][0] == sum(
        (len(c) + 1) // 2 for c in calls if c != "./."
    )


def test_the_samples_of_a_bgen(data, tmp_path):
    bare = shutil.copy(data / "bgen/example.16bits.oxford.bgen", tmp_path)
    with pytest.raises(rs.InputError, match=r"no sample IDs.*--sample"):
        rs.open_genotypes(bare)
    listed = data / "bgen/example.sample"
    assert rs.open_genotypes(bare, sample=listed).samples["iid"][1] == "sample_002"
    head, rest = listed.read_text().splitlines()[:2], listed.read_text().splitlines()[2:]
    for wrong in (rest[1:], rest[::-1]):
        other = write_rows(tmp_path / "b.sample", zip(head + wrong))
        with pytest.raises(rs.InputError, match=r"b\.sample: does not list the 500 samples"):
            rs.open_genotypes(data / "bgen/example.8bits.bgen", sample=other)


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
        ("bgen/example.8bits.bgen", []),
        ("vcf_real_grch37/unphased.bcf", []),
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
    with pytest.raises(rs.InputError, match=f"line 8 {cause}"):
        rs.open_genotypes(path)
