"""The cohorts that the benchmarks run on, each made once under `benches/work`."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from pgenlib import PgenWriter

from benches.genealogies import simulate_genealogies
from raresieve import open_genotypes
from raresieve.io.plink import write_pgen
from raresieve.io.shard import Shard
from raresieve.options import SimulateOptions
from raresieve.runtime import running
from raresieve.simulate import PRESETS, simulate_files
from raresieve.simulate.cohorts import Shape

WORK = Path(__file__).parent / "work"
RARESIEVE = [sys.executable, "-m", "raresieve"]
#: A folder with the 1000 Genomes exomes; see docs/contributing.md.
DATA = os.environ.get("RARESIEVE_TEST_DATA")
REAL = Path(DATA or "") / "1kg_exome_grch38"
#: `exome` with a tenth of its samples, and of its variants.
_TENTHS = {
    "people": Shape(5_000, 1_000_000, 18_000, 0.03),
    "variants": Shape(50_000, 100_000, 1_800, 0.03),
}
_SIMULATED = {
    "missing": ("--missing-rate", 0.01),
    "families": ("--family-size", 4),
    "binary": ("--prevalence", 0.05, "--strength", 300),
    "polygenic": ("--causal-genes", 300),
    "thirty": ("--causal-genes", 30),
    "traits": ("--traits", 100),
    "gaps": ("--traits", 100),
}


@dataclass(frozen=True)
class Workload:
    folder: Path
    genotypes: list[Path]
    genes: Path
    kinship: Path | None = None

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
    """A preset, `real` or `msprime`, and after a hyphen any twist of `_SIMULATED`.

    `covariates` has 25 of them and `wide` 30. In `gaps`, each trait lacks its own 5% of samples.
    In `dosages`, no call is a whole number.
    """
    folder, (preset, _, twist) = WORK / name, name.partition("-")
    kinship = folder / "pedigree.tsv" if twist == "families" else None
    if twist and twist not in ("missing", "families", "dosages"):
        made = replace(workload(preset), folder=folder)
    elif name == "real":
        files = [REAL / f"exons_chr{chrom}.vcf.gz" for chrom in (13, 21, 22)]
        made = Workload(folder, files, REAL / "ncbiRefSeq_hg38.txt.gz")
    else:
        genotypes = folder / ("genotypes.rsv" if preset == "biobank" else "genotypes.pgen")
        made = Workload(folder, [genotypes], folder / "genes.txt", kinship)
    if made.pheno.exists():
        return made
    if name == "msprime":
        _write_genealogies(folder)
    if name in _TENTHS:
        PRESETS[name] = _TENTHS[name]
        simulate_files(folder, SimulateOptions(seed=7), preset=name)
        return made
    source = [*made.genotypes, "--genes", made.genes]
    if not made.genes.exists():
        source = ["--preset", preset, "--seed", 7]
    call(*RARESIEVE, "simulate", *source, *_SIMULATED.get(twist, ()), "--out", folder)
    if twist in ("covariates", "wide"):
        _widen(made.covar, 25 if twist == "covariates" else 30)
    if twist == "dosages":
        _blur(*made.genotypes)
    if twist == "gaps":
        _blank(made.pheno, 0.05)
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


def _blank(pheno: Path, share: float) -> None:
    table, rng = pl.read_csv(pheno, separator="\t"), np.random.default_rng(1)
    traits = (own.set(pl.Series(rng.random(len(own)) < share), None) for own in table[:, 1:])
    table.with_columns(traits).write_csv(pheno, separator="\t", null_value="NA")


def _blur(pgen: Path) -> None:
    """Moves each call a tenth of the way to about its variant's mean."""
    genotypes, rng = open_genotypes(pgen), np.random.default_rng(1)
    samples, count = genotypes.samples.height, genotypes.variants.height
    with PgenWriter(bytes(pgen), samples, count, nonref_flags=False, dosage_present=True) as writer:
        for variant in range(count):
            calls = genotypes.to_numpy([variant])[:, 0]
            guess = max(calls.mean(), 0.002) * rng.uniform(0, 2, samples)
            writer.append_dosages((0.9 * calls + 0.1 * guess.clip(0, 2)).astype(np.float32))
