"""Labels, consequences, masks and frequency caps."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import raresieve as rs
from cohorts import reasons, row, write_records, write_rows, write_vcf
from raresieve.consequences import most_severe
from reference import Reference, cauchy

CSQ = '##INFO=<ID=CSQ,Number=.,Type=String,Description="From VEP. '
CSQ += 'Format: Allele|Consequence|SYMBOL|Gene|BIOTYPE">'
TERMS = ["stop_gained", "missense_variant", "synonymous_variant", "intron_variant"]
WORDS = ["pLoF", "missense(>=1/5)", "synonymous", "other"]


@pytest.fixture
def labelled(cohort, files, tmp_path):
    """Variant j has the label j mod 4."""
    rows = [(f"v{j}", gene, WORDS[j % 4]) for j, gene in enumerate(cohort.labels)]
    masks = [("M1", "pLoF"), ("M2", "pLoF,missense(>=1/5)")]
    return files | {
        "annotations": write_rows(tmp_path / "labels.txt", rows),
        "masks": write_rows(tmp_path / "masks.txt", masks, " "),
    }


def in_mask(cohort, kinds):
    frequency = np.nanmean(cohort.calls, axis=0) / 2
    return np.flatnonzero(np.isin(np.arange(frequency.size) % 4, kinds) & (frequency <= 0.5))


def test_a_mask_in_assoc_is_a_gene_of_those_variants(cohort, files, labelled):
    found = rs.assoc(rs.Study.from_files(**labelled), max_maf="0.01,0.5")
    for name, kinds in (("M1", [0]), ("M2", [0, 1])):
        only = rs.Study.from_files(**files, extract=[f"v{j}" for j in in_mask(cohort, kinds)])
        expected = rs.assoc(only, max_maf=0.5).drop("mask")
        assert_frame_equal(found.filter(mask=f"{name}:maf<=0.5").drop("mask"), expected)


def test_select_combines_the_distinct_masks_and_caps_of_a_gene(cohort, labelled):
    result = rs.select(rs.Study.from_files(**labelled), max_maf="0.003,0.5", transform="none")
    reference = Reference(cohort.calls, cohort.y, cohort.covariates)
    assert len(result.selected) >= 2
    assert result.genes.height == 24
    for name, gene in cohort.genes.items():
        sets = {
            tuple(
                v
                for v in np.intersect1d(gene, in_mask(cohort, kinds))
                if 0 < reference.maf[v] <= cap
            )
            for kinds in ([0], [0, 1])
            for cap in (0.003, 0.5)
        } - {()}
        expected = -np.log10(cauchy([10 ** -reference.evidence(own) for own in sets]))
        assert_allclose(row(result, name)["log10p"], expected, atol=1e-4 if expected > 3 else 0.2)
    assert set(result.variants.drop_nulls("gene")["label"]) == set(WORDS[:2])


def test_the_isis_papers_filter_is_one_command(cohort, labelled, command, tmp_path):
    """The same from CSQ in the genotypes, a store or another VCF, and from files of labels."""
    info = [
        f"DP=9;CSQ=C|{TERMS[j % 4]}|{gene}|E{j}|protein_coding"
        for j, gene in enumerate(cohort.labels)
    ]
    write_vcf(tmp_path / "vep.vcf", cohort.calls, cohort.ids, info=[CSQ, *info])
    lines = [
        (gene, kind, *(f"v{j}" if kind == "var" else WORDS[j % 4] for j in own))
        for gene, own in cohort.genes.items()
        for kind in ("var", "anno")
    ]
    write_rows(tmp_path / "groups.txt", lines, " ")
    command("import", "vep.vcf", out="store")
    shared = {"pheno": "pheno.tsv", "masks": "nonsynonymous", "max-maf": 0.2, "method": "isis1"}
    ways = [
        ("vep.vcf", {}),
        ("store", {}),
        ("calls.vcf", {"genes": "vep.vcf"}),
        ("calls.vcf", {"genes": "genes.txt", "annotations": "vep.vcf"}),
        ("calls.vcf", {"genes": "groups.txt"}),
        ("calls.vcf", {"annotations": "labels.txt"}),
    ]
    tables = []
    for number, (genotypes, options) in enumerate(ways):
        command("select", genotypes, out=f"out{number}", **shared, **options)
        tables.append((tmp_path / f"out{number}/genes.tsv").read_text())
    assert set(tables) == {tables[0]}
    frequency = np.nanmean(cohort.calls, axis=0)[in_mask(cohort, [0, 1])] / 2
    sizes = pl.read_csv(tmp_path / "out0/genes.tsv", separator="\t")["n_variants"]
    assert sizes.sum() == np.sum((frequency > 0) & (frequency <= 0.2))


def test_each_variant_that_is_not_in_a_mask_has_its_reason(cohort, tmp_path):
    everyone = np.arange(cohort.y.size)
    names = [cohort.add_variant("NEW", rows) for rows in ([1, 2], [], [3], [4], everyone)]
    cohort.calls[1:, -1] = 2
    used, flat, bare, silent, major = (f"v{name}" for name in names)
    files = cohort.write(tmp_path)
    write_rows(
        files["genes"], [("NEW", 1, 1, ",".join([used, flat, bare, silent, major, "rs404"]))], " "
    )
    rows = [
        (used, "NEW", "lof"),
        (flat, "NEW", "lof"),
        (silent, "NEW", "syn"),
        (major, "NEW", "lof"),
        (bare, "OTHER", "lof"),
    ]
    options = {"annotations": write_rows(tmp_path / "labels.txt", rows), "masks": "LoF"}
    study = rs.Study.from_files(**files, **options)
    for result in (rs.select(study), rs.associate(study), rs.check(study)):
        assert [
            reasons(result, "variant").get(v) for v in (used, flat, bare, silent, major, "rs404")
        ] == [
            None,
            "monomorphic",
            "has no label",
            "its label is in no mask",
            "its label describes ALT, which is the major allele",
            "in the gene file but not in the genotypes",
        ]
    single = rs.assoc(study, tests="single").filter(variant=major)
    assert single.select("mac", "effect_allele").rows() == [(1, "A")]
    with_null = rs.Study.from_files(**files, **options | {"masks": {"M": "lof,NULL"}})
    assert rs.assoc(with_null, tests="burden")["n_variants"].to_list() == [2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"masks": "masks.tx"}, "no variant of a gene has the label 'masks.tx'.*pLoF"),
        ({"annotations": None}, "--masks needs labels"),
        ({"masks": {f"M{k}": "pLoF" for k in range(65)}}, "the limit is 64"),
    ],
)
def test_masks_that_cannot_be_made(labelled, change, message):
    with pytest.raises(rs.InputError, match=message):
        rs.Study.from_files(**labelled | change)


def test_saiges_weights_belong_to_a_variant_in_its_gene(cohort, files, tmp_path):
    own = cohort.genes["G3"]
    names, weights = [f"v{j}" for j in own], [np.arange(1.0, own.size + 1), np.ones(own.size)]
    lines = [(gene, "var", *names) for gene in "ABC"]
    lines += [(gene, "weight", *w) for gene, w in zip("AB", weights, strict=True)]
    study = rs.Study.from_files(**files | {"genes": write_rows(tmp_path / "g.txt", lines)})
    plain, expected = rs.Study.from_files(**files), []
    for given in weights:
        everywhere = np.zeros(len(cohort.labels))
        everywhere[own] = given
        expected.append(rs.assoc(plain, tests="skat", weights=everywhere).filter(gene="G3"))
    expected.append(rs.assoc(plain, tests="skat").filter(gene="G3"))
    assert_allclose(rs.assoc(study, tests="skat")["log10p"], pl.concat(expected)["log10p"])


@pytest.mark.parametrize(
    ("reference", "alts", "entries", "expected"),
    [
        (
            "A",
            "C,G",
            "G|missense_variant|X||,C|synonymous_variant|X||",
            ["synonymous_variant", "missense_variant"],
        ),
        (
            "A",
            "AA,AAA",
            "A|frameshift_variant|X||,AA|stop_gained|X||",
            ["frameshift_variant", "stop_gained"],
        ),
        ("AT", "A,*", "-|frameshift_variant|X||", ["frameshift_variant"]),
        # A site that was split after it was annotated.
        ("A", "G", "C|stop_gained|X||,G|missense_variant|X||", ["missense_variant"]),
        (
            "A",
            "C",
            "C|intron_variant|X||,C|splice_region_variant&missense_variant||ENSG1|",
            ["missense_variant", "intron_variant"],
        ),
        (
            "A",
            "C",
            "C|splice_donor_variant|X||retained_intron,C|synonymous_variant|X||protein_coding",
            ["synonymous_variant"],
        ),
    ],
)
def test_each_alt_gets_its_own_most_severe_consequence(
    reference, alts, entries, expected, tmp_path
):
    record = (1, 5, ".", reference, alts, ".", ["0/1"])
    path = write_records(tmp_path / "a.vcf", "a", [record], info=[CSQ, f"CSQ={entries}"])
    assert (
        most_severe(rs.open_genotypes(path).variants["consequences"])["label"].to_list() == expected
    )


def test_real_consequences_go_to_the_alleles_that_veps_numbers_name(data):
    path = data / "vcf_real_grch37/split-vep.vcf"
    lines = path.read_text().splitlines()
    names = next(line for line in lines if "ID=CSQ" in line).split("Format: ")[1].split("|")
    expected = []
    for fields in (line.split("\t") for line in lines if not line.startswith("#")):
        entries = [
            dict(zip(names, e.split("|"), strict=False))
            for e in fields[7].split("CSQ=")[-1].split(",")
        ]
        for number in range(1, fields[4].count(",") + 2):
            own = (e for e in entries if e.get("ALLELE_NUM") == str(number) and e["Gene"])
            expected.append(
                {f"{e['SYMBOL'] or e['Gene']}|{e['Consequence']}|{e['BIOTYPE']}" for e in own}
            )
    found = rs.open_genotypes(path).variants["consequences"]
    assert [set(text.split(",")) if text else set() for text in found] == expected
    snpeff = rs.open_genotypes(path.with_name("test.chr22.ann.filter_missense_any.vcf")).variants
    labels = most_severe(snpeff["consequences"])
    assert labels.filter(label="missense_variant")["row"].n_unique() == 20
