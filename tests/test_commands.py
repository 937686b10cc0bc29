"""The command line, in a process of its own."""

import json
import signal
import subprocess
import sys

import polars as pl
import pytest
from scipy import stats

from raresieve.simulate import score

GENE_COLUMNS = (
    "trait gene chrom start end n_variants mac carriers selected rank log10p log10p_cond "
    "explained_by tied_with"
)
VARIANT_COLUMNS = "trait gene variant chrom pos ref alt effect_allele maf mac beta se driver"


def read(path):
    return pl.read_csv(path, separator="\t", null_values="NA", schema_overrides={"tied_with": str})


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def select(command, files):
    def run(*flags, **options):
        given = {**files, "out": "result", **options}
        return command("select", given.pop("genotypes"), *flags, **given)

    return run


def test_select_writes_the_documented_files(select, tmp_path):
    done = select(threads=1, seed=5)
    out = tmp_path / "result"
    assert {line.split()[1] for line in done.stdout.splitlines()[1:]} == {"G3", "G11", "G20"}
    assert "screening 24 genes in 800 samples" in done.stderr
    assert " ".join(read(out / "genes.tsv").columns).startswith(GENE_COLUMNS)
    assert " ".join(read(out / "variants.tsv").columns).startswith(VARIANT_COLUMNS)
    assert read(out / "excluded.tsv").columns == ["trait", "kind", "id", "reason"]
    run = json.loads((out / "run.json").read_text())
    assert (run["options"]["threads"], run["options"]["seed"], len(run["inputs"])) == (1, 5, 4)
    assert run["traits"]["LDL"]["converged"]
    assert "G11" in (out / "report.html").read_text()


def test_earlier_results_stay_whole(select, tmp_path):
    select()
    out = tmp_path / "result"
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    assert "--overwrite" in select(status=2).stderr
    select("--overwrite", trait="HDL", status=2)
    assert contents(out) == before
    select("--overwrite", "--no-report")
    assert set(contents(out)) == set(before) - {"report.html"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"genotypes": "absent.vcf"}, "absent.vcf: no such file"),
        ({"genotypes": "pheno.tsv"}, "pheno.tsv: line 1 is not the tab-separated #CHROM line"),
        ({"genes": "covar.tsv"}, "covar.tsv: not a known kind of gene file"),
        ({"trait": "HDL"}, "pheno.tsv: no column 'HDL'; it has LDL"),
        ({"fdr": 5}, "--fdr must be"),
        ({"out": "pheno.tsv"}, "not a folder"),
    ],
)
def test_bad_input_gets_one_message(select, options, message, tmp_path):
    done = select(status=2, **options)
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not done.stdout
    assert not (tmp_path / "result").exists()


def test_names_stay_text(select, files, tmp_path):
    sets = files["genes"].read_text().replace("G3\t", "=cmd()\t").replace("G11\t", "<b>\t")
    files["genes"].write_text(sets)
    select()
    assert "\t'=cmd()\t" in (tmp_path / "result/genes.tsv").read_text()
    page = (tmp_path / "result/report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_demo(command, tmp_path):
    lines = command("demo", out="demo").stdout.splitlines()
    found = sum(" found " in line for line in lines)
    assert found >= 8
    assert lines[-1].startswith(f"Found {found} of 10 true genes among 3,205")
    assert read(tmp_path / "demo/genes.tsv").height == 3205


def test_the_genes_of_a_trait_on_real_exomes_are_found(data, command, tmp_path):
    folder = data / "1kg_exome_grch38"
    genotypes = [folder / f"exons_chr{chrom}.vcf.gz" for chrom in (13, 21, 22)]
    genes = folder / "ncbiRefSeq_hg38.txt.gz"
    command("simulate", *genotypes, genes=genes, traits=20, out=".")
    command("select", *genotypes, genes=genes, pheno="pheno.tsv", covar="covar.tsv", out="result")
    hits = read(tmp_path / "result/genes.tsv").filter(selected=1)
    true = score(hits, read(tmp_path / "truth.tsv"))["true"]
    assert true.sum() >= 180
    assert stats.binomtest((~true).sum(), len(true), 0.05, "greater").pvalue > 0.01


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_no_traceback_and_no_files(tmp_path):
    line = [sys.executable, "-m", "raresieve", "simulate", "--preset", "exome", "--out", "sim"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        assert "Simulating" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


def test_help_loads_no_heavy_module():
    code = "import sys, raresieve.cli; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
