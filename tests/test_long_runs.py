"""Many traits, interruptions, full disks and the memory budget."""

import json
import logging
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import raresieve as rs
from cohorts import write_rows
from raresieve.options import SimulateOptions
from raresieve.runtime import running
from raresieve.simulate import simulate_files

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and accounts")
TABLES = "genes.tsv", "variants.tsv", "excluded.tsv"


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    simulate_files(folder, SimulateOptions(traits=8), preset="mini")
    table = pl.read_csv(folder / "pheno.tsv", separator="\t")
    table[[3, 7, 80], "trait3"] = None
    table.with_columns(trait5=(pl.col("trait5") > 1).cast(int)).write_csv(folder / "pheno.tsv")
    names = {"genes": "genes.txt", "pheno": "pheno.tsv", "covar": "covar.tsv"}
    return folder / "genotypes", {key: folder / name for key, name in names.items()}


def start(name, many, folder, *more, before=()):
    flags = [f"--{key}={path}" for key, path in many[1].items() if name != "import"]
    line = [*before, sys.executable, "-m", "raresieve", name, many[0], *flags, "--out=out", *more]
    return subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


@pytest.mark.parametrize("threads", [1, 3])
def test_traits_that_share_work_have_the_results_that_they_have_alone(many, threads):
    together = rs.select(rs.Study.from_files(many[0], **many[1]), threads=threads)
    for name in ("trait2", "trait3", "trait4", "trait5", "trait8"):
        alone = rs.select(rs.Study.from_files(many[0], **many[1], trait=name)).genes
        assert_frame_equal(
            together.genes.filter(trait=name)[alone.columns], alone, check_exact=True
        )


@on_linux
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_an_interrupted_run_resumes(many, how, command, tmp_path):
    process = start("select", many, tmp_path, "--threads=2")
    while not list(tmp_path.glob("out/unfinished/trait-*")):
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(getattr(signal, how))
    assert b"Traceback" not in process.communicate()[1]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["unfinished"]
    assert "Resuming" in command("select", many[0], **many[1], out="out").stderr
    command("select", many[0], **many[1], out="whole")
    assert {own.name for own in (tmp_path / "out").iterdir()} == {
        *TABLES,
        "run.json",
        "report.html",
    }
    for name in TABLES:
        assert (tmp_path / "out" / name).read_text() == (tmp_path / "whole" / name).read_text()
    records = (json.loads((tmp_path / own / "run.json").read_text()) for own in ("out", "whole"))
    assert next(records)["traits"] == next(records)["traits"]


def test_a_checkpoint_serves_only_the_same_data_and_options(cohort, tmp_path, caplog):
    def resumed(**options):
        caplog.clear()
        found = rs.assoc(cohort.study(), checkpoint=tmp_path, **options)
        assert_frame_equal(found, rs.assoc(cohort.study(), **options), check_exact=True)
        return "Resuming" in caplog.text

    caplog.set_level(logging.INFO, "raresieve")
    assert [resumed(), resumed(threads=1), resumed(max_maf=0.005)] == [False, True, False]
    for values in (cohort.y, cohort.covariates, cohort.calls):
        values[[1, 2]] = values[[2, 1]]
        assert [resumed(), resumed()] == [False, True]
    for file in tmp_path.glob("*/tests.parquet"):
        file.write_bytes(file.read_bytes()[:100])
    assert [resumed(), resumed()] == [False, True]


@on_linux
@pytest.mark.parametrize("name", ["import", "select", "assoc"])
@pytest.mark.parametrize("traits", [["--trait=trait1"], []])
def test_a_full_disk_leaves_nothing_that_looks_whole(many, name, traits, tmp_path):
    more = traits if name != "import" else ["--memory=0.001"] * len(traits)
    process = start(name, many, tmp_path, *more, before=["prlimit", "--fsize=60000"])
    message = process.communicate()[1].decode()
    assert process.returncode == 2
    assert "File too large" in message.splitlines()[-1]
    assert "Traceback" not in message
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@on_linux
def test_a_killed_import_leaves_no_store(many, command, tmp_path):
    script = "import time, raresieve as rs, raresieve.genotypes as g, sys; write = g.write_shard\n"
    script += "g.write_shard = lambda *a: (write(*a), print(flush=True), time.sleep(60))\n"
    script += "rs.make_store(sys.argv[1], 'out')"
    line = [sys.executable, "-c", script, many[0]]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    assert list(tmp_path.rglob("*.calls"))
    assert not list(tmp_path.rglob("store.json"))
    command("import", many[0], out="out")


def test_two_runs_read_one_store_at_once(many, command, tmp_path):
    rs.make_store(many[0], tmp_path / "store")
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda out: command("select", "store", **many[1], trait="trait1", out=out), "ab"
            )
        )
    assert (tmp_path / "a/genes.tsv").read_text() == (tmp_path / "b/genes.tsv").read_text()


def test_calls_past_the_budget_go_to_disk_unchanged(cohort, files, tmp_path):
    with running(2, (1000, tmp_path)) as run:
        calls = rs.genotypes._read_file(files["genotypes"], rs.options.ReadOptions(), run).calls
        turned = calls.take_samples(run.core, np.arange(800, dtype=np.uint32)[::-1])
    np.testing.assert_array_equal(turned.alt_copies(7), cohort.calls[::-1, 7])
    with (
        running(1, (1000, tmp_path / "none")) as run,
        pytest.raises(rs.InputError, match="--scratch"),
    ):
        calls.take_samples(run.core, np.arange(800, dtype=np.uint32))


@on_linux
def test_genotypes_larger_than_the_budget_are_streamed(tmp_path):
    """A bed file of 600 MB, in which every variant is common."""
    samples, variants, rng = 60_000, 40_000, np.random.default_rng(1)
    noise = rng.choice(np.array([0xFF, 0xFB, 0xBE, 0xEF, 0xFC], np.uint8), 1 << 24)
    with (tmp_path / "a.bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for first in rng.integers(1 << 23, size=variants):
            file.write(noise[first : first + samples // 4])
    write_rows(tmp_path / "a.bim", [(1, f"v{j}", 0, j + 1, "A", "C") for j in range(variants)])
    write_rows(tmp_path / "a.fam", [(i, i, 0, 0, 0, -9) for i in range(samples)])
    write_rows(tmp_path / "y.tsv", [("IID", "y"), *enumerate(rng.normal(size=samples))])
    # A child of this process would start its count from this one's memory.
    script = "import raresieve.cli, re, sys, pathlib\ntry: raresieve.cli.main()\n"
    script += "finally: print(re.search(r'VmHWM:\\s+(\\d+)', open('/proc/self/status').read())[1])"

    def peak(out, *more):
        line = [
            "assoc",
            "a",
            "--pheno=y.tsv",
            "--tests=single",
            "--threads=2",
            f"--out={out}",
            *more,
        ]
        done = subprocess.run(
            [sys.executable, "-c", script, *line], cwd=tmp_path, capture_output=True, check=True
        )
        return int(done.stdout.split()[-1]) / 2**20

    assert peak("bounded", "--memory=0.5") < 0.5 < peak("free")
    assert (tmp_path / "bounded/single.tsv").read_text() == (
        tmp_path / "free/single.tsv"
    ).read_text()
    (tmp_path / "a.bed").unlink()


def test_a_job_that_cannot_fit_is_refused_with_an_estimate(files, command, tmp_path):
    genotypes = files.pop("genotypes")
    message = command("select", genotypes, **files, memory=0.1, out="out", status=2).stderr
    assert "needs about 0.3 GiB, and --memory is 0.1" in message
    assert "null model" not in message


def test_hundreds_of_causal_genes():
    """Most of them enter a crowded model, with a few columns each. Each has a shadow."""
    rng, samples, genes, size = np.random.default_rng(1), 12_000, 220, 30
    carriers = rng.integers(samples, size=(2 * genes, size, 4))
    carriers[genes:, :10] = carriers[:genes, :10]
    calls = sparse.csc_array(
        (np.ones(carriers.size), carriers.ravel(), np.arange(0, carriers.size + 1, 4)),
        (samples, 2 * genes * size),
    )
    calls.sum_duplicates()
    effects = np.r_[rng.normal(1, 0.6, genes * size), np.zeros(genes * size)]
    y = calls @ effects + rng.normal(size=samples)
    study = rs.Study.from_arrays(calls.minimum(2), y, groups=np.arange(2 * genes).repeat(size))
    selected = np.array(rs.select(study, transform="none").selected, dtype=int)
    assert np.sum(selected < genes) >= 0.97 * genes
    assert np.sum(selected >= genes) <= 0.05 * selected.size
