"""A real scheduler and worker processes on loopback give the results of one machine."""

import logging
import os
import pickle
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from polars.testing import assert_frame_equal
from scipy import sparse

import raresieve as rs
from cohorts import all_calls, cohort_with_signals, family_cohort, write_rows, write_vcf
from raresieve.arrays import genotypes_from_array
from raresieve.cohort import Cohort
from raresieve.io.shard import Shard
from raresieve.runtime import running
from raresieve.store import write_shard, writing_store

# Dask leaves the sockets of a killed worker to the collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=3, threads_per_worker=1, **where, silence_logs=logging.CRITICAL
        ) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    cohort = cohort_with_signals(1, samples=700, genes=110, missing=0.003)
    files, rng = cohort.write(folder), np.random.default_rng(1)
    gaps = np.where(rng.random(700) < 0.1, np.nan, cohort.y)
    traits = zip(cohort.ids, cohort.y, gaps, 1 * (cohort.y > 2.5), np.full(700, 7), strict=True)
    write_rows(files["pheno"], [("IID", "LDL", "gaps", "ill", "flat"), *traits])
    parts = [
        write_vcf(folder / "a.vcf", cohort.calls[:, :500], cohort.ids),
        write_vcf(folder / "b.vcf", cohort.calls[::-1, 500:], cohort.ids[::-1], first=500),
    ]
    return files | {"genotypes": parts}


def assert_identical(found, expected):
    for name, table in expected.tables.items():
        assert_frame_equal(found.tables[name], table, check_exact=True)
    assert_frame_equal(found.excluded, expected.excluded)
    assert found.run["traits"] == expected.run["traits"]


@pytest.mark.parametrize(
    ("analyse", "options"),
    [
        (rs.select, {}),
        (rs.select, {"method": "isis2", "max_maf": 0.01}),
        (rs.associate, {"tests": "burden,skato,vt,single", "condition": ["G3"]}),
    ],
)
def test_results_are_identical(client, files, analyse, options, tmp_path, caplog):
    study = rs.Study.from_files(**files, scheduler=client, scratch=tmp_path)
    caplog.set_level(logging.INFO, "raresieve")
    found = analyse(study, **options)
    assert "ill: " in caplog.text
    assert_identical(found, analyse(rs.Study.from_files(**files), **options))
    del study
    assert not list(tmp_path.iterdir())


def test_arrays_with_a_kinship(client, tmp_path):
    cohort, kinship, _ = family_cohort(1, families=100, genes=70)
    cohort.add_signal("G3", 200)
    study = cohort.study(kinship=sparse.csr_array(kinship))
    assert_identical(rs.select(study, scheduler=client, scratch=tmp_path), rs.select(study))


def test_the_commands(client, files, command, tmp_path):
    address, tables = client.scheduler.address, {k: files[k] for k in ("genes", "pheno", "covar")}
    command("import", *files["genotypes"], out="store", scheduler=address)
    both = (rs.open_genotypes(own) for own in (tmp_path / "store", files["genotypes"]))
    np.testing.assert_array_equal(*map(all_calls, both))
    command("select", "store", **tables, out="there", scheduler=address)
    command("select", "store", **tables, out="here")
    for name in ("genes.tsv", "variants.tsv", "excluded.tsv"):
        assert (tmp_path / "there" / name).read_text() == (tmp_path / "here" / name).read_text()
    (tmp_path / "bad.vcf").write_text("no VCF\n")
    assert "bad.vcf" in command("import", "bad.vcf", out="x", scheduler=address, status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.vcf", "here", "store", "there"]


@pytest.mark.parametrize("tasks", [1, 5])
def test_a_worker_is_killed_in_mid_run(client, files, tmp_path, tasks):
    mark = tmp_path / "killed"

    class Killer(WorkerPlugin):
        """The first worker to start so many tasks dies, with the trait that it is searching."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == tasks and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    study = rs.Study.from_files(**files)
    client.wait_for_workers(3, timeout=60)
    client.register_plugin(Killer(), name="killer")
    found = rs.select(study, scheduler=client, scratch=tmp_path)
    assert mark.exists()
    client.unregister_worker_plugin("killer")
    assert_identical(found, rs.select(study))


@pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="reads Linux's accounts")
def test_a_worker_reads_only_its_range_of_a_store(tmp_path):
    columns = np.random.default_rng(1).binomial(2, 0.3, (3, 4000, 512)).astype(np.int8)
    with running(1) as run, writing_store(tmp_path / "s", overwrite=False) as (new, entries):
        for made in (genotypes_from_array(own, run) for own in columns):
            shard = Shard(made.calls, made.samples, made.variants, [{"path": "arrays"}])
            entries.append(write_shard(shard, new, run))
    with running(1) as run:
        packed = pickle.dumps(Cohort(rs.open_genotypes(tmp_path / "s"), np.arange(4000) > 0))
        cohort = pickle.loads(packed)
        mac = cohort.core.counts(run.core, 512, 1024)[0]
    np.testing.assert_array_equal(mac, columns[1, 1:].sum(axis=0))
    maps = re.findall(
        r"(shard-\w+)\.calls\n(?:.*\n)*?Rss: +(\d+)", Path("/proc/self/smaps").read_text()
    )
    resident = dict(maps)
    assert [int(resident[entry["name"]]) > 0 for entry in entries] == [False, True, False]
    assert len(packed) < columns[0].size / 4


def test_no_socket_without_a_scheduler(files, tmp_path):
    script = """
import sys
events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and events.append(event))
import raresieve as rs
study = rs.Study.from_files(sys.argv[3:], genes=sys.argv[1], pheno=sys.argv[2], threads=2)
rs.select(study).write("out")
print(events, "distributed" in sys.modules)
"""
    line = [sys.executable, "-c", script, files["genes"], files["pheno"], *files["genotypes"]]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert done.stdout == "[] False\n"
