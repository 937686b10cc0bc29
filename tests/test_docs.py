"""The manual's examples run, and its links lead somewhere."""

import gzip
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import raresieve as rs
from cohorts import write_rows
from raresieve.cli.commands import app
from raresieve.io.plink import write_pgen
from raresieve.io.shard import Shard
from raresieve.options import SimulateOptions
from raresieve.runtime import running
from raresieve.simulate import simulate_files

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ANN = (
    '##INFO=<ID=ANN,Number=.,Type=String,Description="Functional annotations: '
    "'Allele | Annotation | Annotation_Impact | Gene_Name'\">"
)


def completed(line):
    """With the usual inputs in place of `...`."""
    line = re.sub(r"^(\w+) +\.\.\.", r"\1 cohort.pgen ...", line)
    genes = "" if "--masks" in line else "--genes sets.txt"
    return line.replace("...", f"{genes} --pheno pheno.tsv --out usual --overwrite")


def examples(page):
    """Commands as lists of words, and Python as text."""
    for language, text in re.findall(
        r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    ):
        if language == "python":
            yield text
        for line in re.findall(r"^raresieve (.*)", text.replace("\\\n", ""), re.MULTILINE):
            yield shlex.split(completed(line), comments=True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    made = simulate_files(folder / "sim", SimulateOptions(), preset="mini")
    genotypes = rs.open_genotypes(folder / "sim/genotypes")
    sites, ids, y = genotypes.sites, genotypes.samples["iid"], made.traits["trait1"]
    shutil.copy(folder / "sim/genes.txt", folder / "sets.txt")
    shutil.copy(folder / "sim/covar.tsv", folder)
    write_rows(
        folder / "pheno.tsv", [("IID", "LDL", "T2D"), *zip(ids, y, (y > 1).cast(int), strict=True)]
    )
    with running(1) as run:
        for name in ("cohort", "chr1"):
            write_pgen(folder / name, Shard(genotypes.calls, genotypes.samples, sites, []), run)
    for chrom in ("21", "22"):
        rows = (sites["chrom"] == chrom).arg_true()
        calls = np.array(["0/0", "0/1", "1/1"])[genotypes.to_numpy(rows).astype(int).T]
        records = zip(
            sites[rows].select("chrom", "pos", "id", "ref", "alt").iter_rows(), calls, strict=True
        )
        head = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
        body = [
            (
                *site,
                ".",
                ".",
                f"ANN={site[4]}|missense_variant|MODERATE|G{site[1] // 10**5}",
                "GT",
                *own,
            )
            for site, own in records
        ]
        text = write_rows(
            folder / "text", [["##fileformat=VCFv4.2"], [ANN], [*head, *ids], *body]
        ).read_bytes()
        (folder / f"chr{chrom}.vcf.gz").write_bytes(gzip.compress(text, 1))
    shutil.copy(folder / "chr22.vcf.gz", folder / "annotated.vcf.gz")
    sets = [line.split() for line in (folder / "sets.txt").read_text().splitlines()]
    write_rows(folder / "labels.txt", [(variant, gene, "LoF") for gene, variant in sets])
    write_rows(folder / "masks.txt", [("M1", "LoF")])
    study = rs.Study.from_files(
        genotypes, genes=folder / "sets.txt", pheno=folder / "sim/pheno.tsv"
    )
    spans = [
        (
            0,
            f"NM_{gene}",
            f"chr{chrom}",
            "+",
            *(start - 1, end) * 2,
            1,
            f"{start - 1},",
            f"{end},",
            0,
            gene,
            "cmpl",
            "cmpl",
            "0,",
        )
        for gene, chrom, start, end in study.genes.table.iter_rows()
    ]
    (folder / "refGene.txt.gz").write_bytes(
        gzip.compress(write_rows(folder / "text", spans).read_bytes())
    )
    pairs = [(0, a, 0, b, 0.25) for a, b in zip(ids[:100], ids[100:200], strict=True)]
    write_rows(folder / "cohort.kin0", [("FID1", "ID1", "FID2", "ID2", "Kinship"), *pairs])
    write_rows(
        folder / "ldl.loco",
        [("FID_IID", *(f"{i}_{i}" for i in ids)), *((k, *[0] * len(ids)) for k in range(1, 23))],
        " ",
    )
    write_rows(folder / "step1_pred.list", [("LDL", "ldl.loco")], " ")
    return folder, study


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize(
    "page", [own for own in PAGES if any(examples(own))], ids=lambda own: own.name
)
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    (folder, study), text = files, page.read_text("utf-8")
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "here"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    if "--out sim" in text:
        shutil.rmtree("sim")
    if "raresieve report" in text:
        rs.select(study).write("result")
    if "assoc cohort.rsv" in text:
        rs.make_store("cohort", "cohort.rsv")
    names = {"rs": rs, "study": study, "X": study.genotypes.to_numpy(range(300))}
    names |= {
        "y": study.phenotypes.traits["trait1"],
        "genes": study.genes.gene[:300],
        "Z": np.arange(697)[:, None],
    }
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
            continue
        words = [
            str(own)
            for word in example
            for own in (sorted(Path().glob(word)) if "*" in word else [word])
        ]
        done = CliRunner().invoke(
            app, words + ["--overwrite"] * (words[0] == "simulate"), catch_exceptions=False
        )
        assert done.exit_code == 0, done.output


def test_every_link_leads_to_a_page_and_heading():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings]
                assert anchor in slugs, (page.name, target, anchor)
