"""A simulation as the files that `select` reads."""

from pathlib import Path

import polars as pl

from raresieve.annotation import AnnotationFiles
from raresieve.arrays import genes_from_labels
from raresieve.errors import InputError
from raresieve.genes import Genes
from raresieve.genotypes import Genotypes, Paths, join_shards, read_genotypes
from raresieve.io.output import Folder, write_tsv
from raresieve.io.plink import write_pgen
from raresieve.io.shard import Shard
from raresieve.options import Preset, ReadOptions, SimulateOptions, StudyOptions
from raresieve.runtime import Run, running
from raresieve.simulate.cohorts import PRESETS, pedigree, simulate_cohort
from raresieve.simulate.traits import Simulated, simulate_traits
from raresieve.store import write_store

_TRAIT_FILES = ("truth.tsv", "pheno.tsv", "covar.tsv")
_GENOTYPES = tuple(f"genotypes.{ending}" for ending in ("pgen", "pvar", "psam", "rsv"))
_COHORT_FILES = (*_GENOTYPES, "genes.txt", "pedigree.tsv")


def simulate_files(
    out: Path,
    options: SimulateOptions,
    *,
    preset: Preset | None = None,
    genotypes: Paths = (),
    genes: Path | None = None,
    overwrite: bool = False,
) -> Simulated:
    """A preset cohort with its traits, or else traits on the given genotypes and genes."""
    if bool(preset) == bool(genotypes) or bool(genotypes) != bool(genes):
        raise InputError("give either --preset, or genotypes and --genes")
    for name in ("missing_rate", "family_size"):
        options.refuse_unused(name, used=bool(preset), user="a --preset")
    owned = _TRAIT_FILES + (_COHORT_FILES if preset else ())
    with running(options.threads) as run, Folder(out, owned, overwrite).writing() as folder:
        if genes:
            annotation = AnnotationFiles(genes, StudyOptions())
            cohort = read_genotypes(genotypes, StudyOptions(), run)
            index = annotation.index(cohort, run)
        else:
            with run.stage("simulate", f"Simulating the {preset} cohort"):
                cohort, index = _write_cohort(folder, str(preset), options, run)
        with run.stage("simulate", "Simulating traits"):
            simulated = simulate_traits(cohort, index, options)
        ids = cohort.samples.select(["fid", "iid"] if cohort.roster.has_fid else "iid").rename(
            str.upper
        )
        # These are inputs, so IDs are written exactly as the genotypes have them.
        for name, table in (("pheno.tsv", simulated.traits), ("covar.tsv", simulated.covariates)):
            ids.hstack(table).write_csv(folder / name, separator="\t")
        write_tsv(simulated.truth, folder / "truth.tsv")
    return simulated


def _write_cohort(
    folder: Path, preset: str, options: SimulateOptions, run: Run
) -> tuple[Genotypes, Genes]:
    shards, labels = simulate_cohort(
        PRESETS[preset],
        run,
        seed=options.seed,
        missing_rate=options.missing_rate,
        family_size=options.family_size,
    )
    if preset == "biobank":
        write_store(shards, folder / "genotypes.rsv", run, overwrite=False)
        cohort = read_genotypes(folder / "genotypes.rsv", ReadOptions(), run)
    else:
        cohort = join_shards(list(shards), ReadOptions(), run)
        whole = Shard(cohort.calls, cohort.samples, cohort.variants, [])
        write_pgen(folder / "genotypes", whole, run)
    sets = pl.DataFrame({"gene": labels, "variant": cohort.variants["id"]})
    sets.write_csv(folder / "genes.txt", separator="\t", include_header=False)
    if options.family_size:
        families = pedigree(cohort.samples["iid"], options.family_size)
        families.write_csv(folder / "pedigree.tsv", separator="\t")
    return cohort, genes_from_labels(labels, cohort.sites)
