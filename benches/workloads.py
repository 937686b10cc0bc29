"""The cohorts that the benchmarks run on, each made once under `benches/work`."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benches.genealogies import simulate_genealogies
from raresieve.io.plink import write_pgen
from raresieve.io.shard import Shard
from raresieve.runtime import running

WORK = Path(__file__).parent / "work"
RARESIEVE = [sys.executable, "-m", "raresieve"]
#: A folder with the 1000 Genomes exomes; see docs/contributing.md.
DATA = os.environ.get("RARESIEVE_TEST_DATA")
REAL = Path(DATA or "") / "1kg_exome_grch38"


@dataclass(frozen=True)
class Workload:
    folder: Path
    genotypes: list[Path]
    genes: Path

    @property
    def pheno(self) -> Path:
        return self.folder / "pheno.tsv"

    @property
    def covar(self) -> Path:
        return self.folder / "covar.tsv"


def call(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")


def available(name: str) -> bool:
    if name == "real" and not DATA:
        print("Skipping the real exomes: RARESIEVE_TEST_DATA is not set", file=sys.stderr)
    return name != "real" or bool(DATA)


def workload(name: str) -> Workload:
    """A preset, `real` or `msprime`. A preset may end in `-missing` or `-covariates`."""
    folder = WORK / name
    made = Workload(folder, [folder / "genotypes.pgen"], folder / "genes.txt")
    if name == "real":
        files = [REAL / f"exons_chr{chrom}.vcf.gz" for chrom in (13, 21, 22)]
        made = Workload(folder, files, REAL / "ncbiRefSeq_hg38.txt.gz")
    if made.pheno.exists():
        return made
    preset, _, twist = name.partition("-")
    if name == "msprime":
        _write_genealogies(folder)
    if name in ("real", "msprime"):
        call(*RARESIEVE, "simulate", *made.genotypes, "--genes", made.genes, "--out", folder)
    else:
        missing = ["--missing-rate", 0.01] if twist == "missing" else []
        call(*RARESIEVE, "simulate", "--preset", preset, *missing, "--seed", 7, "--out", folder)
    if twist == "covariates":
        _widen(made.covar, 25)
    return made


def _write_genealogies(folder: Path) -> None:
    genotypes, genes = simulate_genealogies()
    folder.mkdir(parents=True, exist_ok=True)
    shard = Shard(genotypes.calls, genotypes.samples, genotypes.variants, [])
    with running(None) as run:
        write_pgen(folder / "genotypes", shard, run)
    sets = pl.DataFrame({"gene": genes, "variant": genotypes.variants["id"]})
    sets.write_csv(folder / "genes.txt", separator="\t", include_header=False)


def _widen(covar: Path, count: int) -> None:
    table = pl.read_csv(covar, separator="\t")
    more = np.random.default_rng(1).normal(size=(count + 1 - table.width, table.height))
    columns = [pl.Series(f"PC{k}", values.round(5)) for k, values in enumerate(more, 1)]
    table.hstack(columns).write_csv(covar, separator="\t")
