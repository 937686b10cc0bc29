"""The commands. Each imports what it needs late, so that `--help` is quick."""

import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import raresieve
from raresieve.cli import parameters as p
from raresieve.cli.display import print_table, showing_progress
from raresieve.options import AssocOptions, Options, SelectOptions, SimulateOptions, StudyOptions

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_SHOWN = ["trait", "gene", "chrom", "n_variants", "log10p", "log10p_cond", "tied_with"]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"raresieve {raresieve.__version__}")
        raise typer.Exit


def _cap_threads(options: Options) -> None:
    """polars and BLAS size their pools once, when they are imported."""
    if threads := options.threads or os.environ.get("RAYON_NUM_THREADS", "").lstrip("0"):
        os.environ["POLARS_MAX_THREADS"] = str(threads)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the independent genes behind a trait, and the variants that drive them."""


@app.command()
def select(
    context: typer.Context,
    genotypes: p.Genotypes,
    genes: p.Genes,
    pheno: p.Pheno,
    out: p.Out,
    trait: p.Trait = None,
    covar: p.Covar = None,
    covar_cols: p.CovarCols = None,
    categorical: p.Categorical = None,
    id_col: p.IdCol = None,
    missing_code: p.MissingCode = None,
    region: p.Region = StudyOptions.region,
    max_missing: p.MaxMissing = StudyOptions.max_missing,
    max_maf: p.MaxMaf = None,
    method: p.Method = SelectOptions.method,
    fdr: p.Fdr = SelectOptions.fdr,
    transform: p.Transform = SelectOptions.transform,
    condition: p.Condition = str(SelectOptions.condition),
    penalty: p.Penalty = None,
    criterion: p.Criterion = SelectOptions.criterion,
    size: p.Size = None,
    per_gene: p.PerGene = SelectOptions.per_gene,
    per_round: p.PerRound = SelectOptions.per_round,
    max_rounds: p.MaxRounds = None,
    within: p.Within = SelectOptions.within,
    size_correction: p.SizeCorrection = False,
    alpha: p.Alpha = SelectOptions.alpha,
    tau: p.Tau = SelectOptions.tau,
    ratio: p.Ratio = str(SelectOptions.ratio),
    threads: p.Threads = None,
    seed: p.Seed = SelectOptions.seed,
    overwrite: p.Overwrite = False,
    no_report: p.NoReport = False,
) -> None:
    """Select the genes behind each trait, all genes jointly."""
    result = _analyse(context.params, SelectOptions, "select")
    print_table(_SHOWN, result.hits.select(_SHOWN).iter_rows())


@app.command()
def assoc(
    context: typer.Context,
    genotypes: p.Genotypes,
    pheno: p.Pheno,
    out: p.Out,
    genes: p.OwnGenes = None,
    tests: p.Tests = str(AssocOptions.tests),
    trait: p.Trait = None,
    covar: p.Covar = None,
    covar_cols: p.CovarCols = None,
    categorical: p.Categorical = None,
    id_col: p.IdCol = None,
    missing_code: p.MissingCode = None,
    region: p.Region = StudyOptions.region,
    max_missing: p.MaxMissing = StudyOptions.max_missing,
    max_maf: p.MaxMafs = None,
    transform: p.Transform = AssocOptions.transform,
    condition: p.Given = str(AssocOptions.condition),
    beta: p.Beta = str(AssocOptions.beta),
    weights: p.Weights = None,
    threads: p.Threads = None,
    seed: p.Seed = AssocOptions.seed,
    overwrite: p.Overwrite = False,
    no_report: p.NoReport = False,
) -> None:
    """Test one gene or one variant at a time."""
    top = _analyse(context.params, AssocOptions, "associate").top(10)
    print_table(top.columns, top.iter_rows())


def _analyse(arguments: dict[str, Any], kind: type[Options], function: str) -> Any:
    """Reads the study, calls the package's function of that name on it, and writes the result."""
    reading, fitting = StudyOptions.pick({**arguments, "max_maf": None}), kind.pick(arguments)
    _cap_threads(fitting)
    from raresieve.results import result_folder
    from raresieve.runtime import log

    out, overwrite = arguments["out"], arguments["overwrite"]
    result_folder(out, overwrite=overwrite).check()
    files = {name: arguments[name] for name in ("genotypes", "genes", "pheno", "covar")}
    with showing_progress():
        study = raresieve.Study.from_files(**files, **asdict(reading))
        result = getattr(raresieve, function)(study, **asdict(fitting))
        result.write(out, overwrite=overwrite, report=not arguments["no_report"])
        for line in result.summary():
            log.info("%s", line)
        log.info("Results are in %s", out)
    return result


@app.command("import")
def import_(
    genotypes: p.Genotypes, out: p.Out, threads: p.Threads = None, overwrite: p.Overwrite = False
) -> None:
    """Read genotypes once into a store, which later runs open at once."""
    _cap_threads(Options(threads=threads))
    from raresieve.genotypes import read_shards
    from raresieve.runtime import running
    from raresieve.store import write_store

    with showing_progress(), running(threads) as run:
        entries = write_store(read_shards(genotypes, run), out, run, overwrite=overwrite)
    rows = [(e["sources"][0]["path"], e["samples"]["rows"], e["variants"]["rows"]) for e in entries]
    print_table(["source", "samples", "variants"], rows)


@app.command()
def simulate(
    context: typer.Context,
    out: p.Out,
    genotypes: p.OwnGenotypes = None,
    genes: p.OwnGenes = None,
    preset: p.Preset = None,
    traits: p.Traits = SimulateOptions.traits,
    causal_genes: p.CausalGenes = SimulateOptions.causal_genes,
    signal: p.Signal = SimulateOptions.signal,
    strength: p.Strength = SimulateOptions.strength,
    noise: p.Noise = SimulateOptions.noise,
    missing_rate: p.MissingRate = SimulateOptions.missing_rate,
    threads: p.Threads = None,
    seed: p.Seed = SimulateOptions.seed,
    overwrite: p.Overwrite = False,
) -> None:
    """Simulate a cohort with traits, or traits on your own genotypes."""
    options = SimulateOptions.pick(context.params)
    _cap_threads(options)
    from raresieve.simulate import simulate_files

    with showing_progress():
        simulated = simulate_files(
            out, options, preset=preset, genotypes=genotypes or (), genes=genes, overwrite=overwrite
        )
    causal = simulated.truth.group_by("trait", "gene", "signal", maintain_order=True).len()
    print_table(["trait", "gene", "signal", "causal_variants"], causal.iter_rows())


@app.command()
def demo(
    out: p.OptionalOut = None,
    threads: p.Threads = None,
    seed: p.Seed = SimulateOptions.seed,
    overwrite: p.Overwrite = False,
    no_report: p.NoReport = False,
) -> None:
    """Simulate a small exome study, select its genes, and compare with the truth."""
    options = SimulateOptions(threads=threads, seed=seed)
    _cap_threads(options)
    from raresieve.results import result_folder
    from raresieve.simulate import score, simulate_files

    if out:
        result_folder(out, overwrite=overwrite).check()
    with showing_progress(), tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        truth = simulate_files(folder, options, preset="mini").truth
        study = raresieve.Study.from_files(
            folder / "genotypes.pgen",
            genes=folder / "genes.txt",
            pheno=folder / "pheno.tsv",
            covar=folder / "covar.tsv",
            threads=threads,
        )
        result = raresieve.select(study, seed=seed)
    if out:
        result.write(out, overwrite=overwrite, report=not no_report)

    hits = score(result.hits, truth)
    causal = set(truth["gene"])
    missed = causal - {gene for genes in hits["genes"] for gene in genes}
    rows = [
        (hit["gene"], "found" if hit["true"] else "false", hit["log10p_cond"], hit["tied_with"])
        for hit in hits.iter_rows(named=True)
    ]
    evidence = dict(result.genes.select("gene", "log10p_cond").iter_rows())
    rows += [(gene, "missed", evidence[gene], None) for gene in sorted(missed)]
    print_table(["gene", "outcome", "log10p_cond", "tied_with"], rows)
    print(
        f"\nFound {len(causal) - len(missed)} of {len(causal)} true genes among "
        f"{result.genes.height:,}, with {hits.filter(true=False).height} false. "
        f"Significant alone, but only by sharing carriers: {result.genes['explained_by'].count()}."
    )
