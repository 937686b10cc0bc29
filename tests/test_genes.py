"""Gene files, and which variants they give each gene."""

import gzip

import pytest

import raresieve as rs
from cohorts import write_records, write_rows
from raresieve.genes import index_genes
from raresieve.io.gene_files import read_genes

# Exons 101-200 and 301-400, coding from 151 to 350.
CODING = ("chr1", "+", 100, 400, 150, 350, 2, "100,300,", "200,400,")
NON_CODING = ("chr1", "-", 100, 400, 400, 400, 1, "100,", "400,")
LAYOUTS = {
    "refFlat": lambda gene, body: (gene, "NM_1", *body),
    "genePred": lambda gene, body: (gene, *body),
    "refGene": lambda gene, body: (585, "NM_1", *body, 0, gene, "cmpl", "cmpl", "0,0,"),
    "BED": lambda gene, body: (
        *(body[0], *body[2:4], gene, 0, body[1], *body[4:6], 0, body[6]),
        *(("100,100,", "0,200,") if body[6] == 2 else ("300", "0")),
    ),
}
FEATURES = [
    ("A", "exon", 101, 200),
    ("A", "exon", 301, 400),
    ("A", "CDS", 151, 200),
    ("RNA", "exon", 101, 400),
]


def gtf():
    features = [*FEATURES, ("A", "CDS", 301, 347), ("A", "stop_codon", 348, 350)]
    text = 'gene_id "id{0}"; transcript_id "t{0}"; gene_name "{0}";'
    return [
        ("1", ".", kind, a, b, ".", "+", ".", text.format(gene)) for gene, kind, a, b in features
    ]


def gff3():
    features = [
        (kind, a, b, f"Parent=t{gene}") for gene, kind, a, b in [*FEATURES, ("A", "CDS", 301, 350)]
    ]
    for gene, name in (("A", "%41"), ("RNA", "RNA")):
        features.append(("mRNA", 101, 400, f"ID=t{gene};Parent=g{gene};Name={gene}-001"))
        features.append(("gene", 101, 400, f"ID=g{gene};Name={name}"))
    rows = [("NC_000001.11", ".", kind, a, b, ".", "+", ".", text) for kind, a, b, text in features]
    return [("##gff-version 3",), *rows, ("##FASTA",), (">1",), ("ACGT",)]


@pytest.fixture
def sites(tmp_path):
    positions = [100, 101, 150, 151, 202, 203, 298, 299, 350, 351, 400, 401]
    records = [(1, position, f"v{position}", "A", "C", ".", ["0/1"]) for position in positions]
    records += [(1, 149, "v149", "ATT", "A", ".", ["0/1"]), (2, 160, ".", "A", "C,G", ".", ["1/2"])]
    return rs.open_genotypes(write_records(tmp_path / "a.vcf", "a", records)).sites


def members(path, sites, region="coding"):
    genes = index_genes(read_genes(path, region), sites)
    found = {name: [] for name in genes.table["gene"]}
    for gene, variant in zip(genes.gene.tolist(), genes.variant.tolist(), strict=True):
        found[genes.table["gene"][gene]].append(sites["pos"][variant])
    return found, genes.excluded.select("id", "reason").rows()


FILES = {name: [row("A", CODING), row("RNA", NON_CODING)] for name, row in LAYOUTS.items()}


@pytest.mark.parametrize("rows", [*FILES.values(), gtf(), gff3()], ids=[*FILES, "GTF", "GFF3"])
def test_a_gene_is_its_coding_exons_and_splice_sites(rows, sites, tmp_path):
    path = write_rows(tmp_path / "g.txt", rows)
    assert members(path, sites) == ({"A": [151, 202, 299, 350, 149]}, [("RNA", "non-coding")])
    spans, _ = members(path, sites, "span")
    assert spans["A"] == spans["RNA"] == [101, 150, 151, 202, 203, 298, 299, 350, 351, 400, 149]


def test_a_symbol_takes_all_its_transcripts(sites, tmp_path):
    other = ("chr1", "+", 390, 500, 399, 450, 1, "390,", "500,")
    path = write_rows(tmp_path / "g.txt", [("A", "NM_1", *CODING), ("A", "NM_2", *other)])
    assert members(path, sites)[0] == {"A": [151, 202, 299, 350, 400, 401, 149]}


def test_sets_match_by_id_or_by_alleles_and_may_overlap(sites, tmp_path):
    rows = [("A", "v100"), ("A", "chr2:160:A:G"), ("B", "v100"), ("B", "v100"), ("C", "rs9")]
    found, excluded = members(write_rows(tmp_path / "g.txt", rows, " "), sites)
    assert found == {"A": [100, 160], "B": [100], "C": []}
    assert excluded == [("rs9", "in the gene file but not in the genotypes")]


def test_a_damaged_first_row_is_not_taken_for_a_header(sites, tmp_path):
    rows = [("A", "NM_1", "chr1", "+", "n/a", *CODING[3:]), ("B", "NM_2", *CODING)]
    with pytest.raises(rs.InputError, match="line 1 has the txStart 'n/a'"):
        members(write_rows(tmp_path / "g.txt", rows), sites)


def test_genes_that_match_nothing_suggest_the_build(sites, tmp_path):
    far = ("A", "NM_1", "chr1", "+", 9000, 9500, 9000, 9500, 1, "9000,", "9500,")
    with pytest.raises(rs.InputError, match="genome build"):
        members(write_rows(tmp_path / "g.txt", [far]), sites)


def test_real_genes_match_a_plain_loop(data):
    folder = data / "1kg_exome_grch38"
    sites = rs.open_genotypes(folder / "exons_chr21.vcf.gz").sites
    bases = {}
    with gzip.open(folder / "ncbiRefSeq_hg38.txt.gz", "rt") as file:
        for fields in (line.split("\t") for line in file if "\tchr21\t" in line):
            low, high = int(fields[6]), int(fields[7])
            for start, end in zip(
                *(map(int, f.split(",")[:-1]) for f in fields[9:11]), strict=True
            ):
                if max(start, low) < min(end, high):
                    first, last = start - 2 if start > low else low, end + 2 if end < high else high
                    bases.setdefault(fields[12], set()).update(range(first + 1, last + 1))
    found, _ = members(folder / "ncbiRefSeq_hg38.txt.gz", sites)
    positions = sites["pos"].to_list()
    assert found == {gene: [p for p in positions if p in own] for gene, own in bases.items()}


def test_perc_regions_are_merged_spans_of_single_loci(sites, tmp_path):
    spans = [
        ("B", "chr1", 180, 900),
        ("A", "chr1", 0, 150),
        ("A", "chr1", 100, 600),
        ("A", "chr1_alt", 0, 600),
        ("SHORT", "chr1", 2000, 2499),
        ("TWICE", "chr1", 3000, 4000),
        ("TWICE", "chr1", 5000, 6000),
        ("C", "chr2", 100, 600),
    ]
    rows = [
        (gene, "NM_1", chrom, "+", a, b, b, b, 1, f"{a},", f"{b},") for gene, chrom, a, b in spans
    ]
    found, excluded = members(write_rows(tmp_path / "g.txt", rows), sites, "perc")
    assert {gene: len(own) for gene, own in found.items()} == {"A:B": 13, "C": 2}
    assert excluded == [("TWICE", "has several loci"), ("SHORT", "under 500 bases long")]


SETS = {
    "SetID": "A v100\nA v101\nB v150\nB v151\n",
    "swapped": "v100,A\nv101,A\nv150,B\nv151,B\n",
    "header": "My genes\nSNP;note;Gene\nv100;x;A\nv101;;A\nv150;x;B\nv151;x;B\n",
    "set list": "A 1 100 v100,v101\nB 1 150 v150,v151\n",
    "quoted set list": 'A,1,100,"v100,v101"\nB,1,150,"v150,v151"\n',
    "old SAIGE": "A\t1:100_A/C\t1:101_A/C\nB\t1:150_A/C\t1:151_A/C\t1:9_A/C\n",
    "SAIGE": "A var v100 v101\nA anno lof lof\nB var v150 1:151:A:C\nB anno a b\nB weight 1 2\n",
    "BED": "track name=exons\nchr1\t99\t100\tA\nchr1\t100\t101\tA\n1\t149\t151\tB\n",
}


@pytest.mark.parametrize("text", SETS.values(), ids=SETS)
def test_every_kind_of_list_gives_the_same_genes(text, sites, tmp_path):
    (tmp_path / "g.txt").write_text(text)
    found, _ = members(tmp_path / "g.txt", sites.filter(sites["pos"] != 149))
    assert found == {"A": [100, 101], "B": [150, 151]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A var v100 v101\nA anno lof\n", "line 2 does not have one entry for each"),
        ("A var v100\nA weight heavy\n", "line 2 has a weight that is not"),
        ("A var v100\nA var v101\n", "line 2 repeats"),
        ("A 1 100 v100,v101\nB 1 x v150,v151\n", "line 2 has the position 'x'"),
        ("chr1 5 9 A\nchr1 9 5 B\n", "line 2 has an end before its start"),
        ("v100 A lof\nv100 B lof\n", "goes to --annotations"),
    ],
)
def test_a_faulty_gene_file_is_named(text, message, sites, tmp_path):
    (tmp_path / "g.txt").write_text(text)
    with pytest.raises(rs.InputError, match=message):
        members(tmp_path / "g.txt", sites)


def test_an_id_that_spells_an_allele_means_only_that_alt(tmp_path):
    record = (1, 5, "1:5:A:C", "A", "C,G", ".", ["1/2"])
    sites = rs.open_genotypes(write_records(tmp_path / "a.vcf", "a", [record])).sites
    genes = index_genes(read_genes(write_rows(tmp_path / "g", [("A", "1:5:A:C")]), "coding"), sites)
    assert genes.variant.tolist() == [0]


def test_ensembls_gff3_and_gtf_agree_with_each_other_and_mostly_with_refseq(data):
    sites = rs.open_genotypes(data / "1kg_exome_grch38/exons_chr21.vcf.gz").sites
    files = "genes/test.gff.gz", "genes/test.gtf.gz", "1kg_exome_grch38/ncbiRefSeq_hg38.txt.gz"
    gff, gtf, refseq = (members(data / name, sites)[0] for name in files)
    assert len(gtf) >= 5
    assert gtf == {gene: gff[gene] for gene in gtf}
    shared = gff.keys() & refseq.keys()
    assert len(shared) > 170
    assert sum(gff[gene] == refseq[gene] for gene in shared) > 0.6 * len(shared)
    for name in ("gencode-v19.gtf", "refFlat_hg19_6col.txt.gz", "hg19_refFlat.subset.txt.gz"):
        assert read_genes(data / "genes" / name, "coding").intervals.height
