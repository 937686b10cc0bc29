"""The commands. Each imports what it needs late, so that `--help` is quick."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import raresieve
from raresieve.cli import parameters as p
from raresieve.cli.display import print_table, showing_progress
from raresieve.options import (
    RESOURCES,
    AssocOptions,
    Options,
    ReadOptions,
    SelectOptions,
    SimulateOptions,
    StudyOptions,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
#: In the result folder, until the run is whole.
_UNFINISHED = "unfinished"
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
@p.taking(StudyOptions, SelectOptions)
def select(
    genotypes: p.Genotypes,
    pheno: p.Pheno,
    out: p.Out,
    genes: p.Genes = None,
    covar: p.Covar = None,
    overwrite: p.Overwrite = False,
    no_report: p.NoReport = False,
    **options: Any,
) -> None:
    """Select the genes behind each trait, all genes jointly."""
    files = _Files(genotypes, genes, pheno, covar, out, overwrite)
    with _analysis("select", SelectOptions, files, options) as result:
        _finish(result, files, report=not no_report)
    print_table(_SHOWN, result.hits.select(_SHOWN).iter_rows())


@app.command()
@p.taking(StudyOptions, AssocOptions)
def assoc(
    genotypes: p.Genotypes,
    pheno: p.Pheno,
    out: p.Out,
    genes: p.Genes = None,
    covar: p.Covar = None,
    overwrite: p.Overwrite = False,
    no_report: p.NoReport = False,
    **options: Any,
) -> None:
    """Test one gene or one variant at a time."""
    files = _Files(genotypes, genes, pheno, covar, out, overwrite)
    with _analysis("associate", AssocOptions, files, options) as result:
        _finish(result, files, report=not no_report)
    top = result.top(10)
    print_table(top.columns, top.iter_rows())


@app.command()
@p.taking(StudyOptions, SelectOptions)
def check(
    genotypes: p.Genotypes,
    pheno: p.Pheno,
    genes: p.Genes = None,
    covar: p.Covar = None,
    out: p.OptionalOut = None,
    overwrite: p.Overwrite = False,
    **options: Any,
) -> None:
    """Show what select would use and leave out, without fitting anything."""
    files = _Files(genotypes, genes, pheno, covar, out, overwrite)
    with _analysis("check", SelectOptions, files, options) as checked:
        if out:
            checked.write(out, overwrite=overwrite)
    print_table(checked.counts.columns, checked.counts.iter_rows())
    if (reasons := checked.reasons).height:
        print()
        print_table(reasons.columns, reasons.iter_rows())


@app.command()
@p.taking(Options)
def report(
    folder: Annotated[Path, typer.Argument(help="A folder that select or assoc wrote.")],
    out: Annotated[Path | None, typer.Option(help="Another folder to write it to.")] = None,
    overwrite: p.Overwrite = False,
    **options: Any,
) -> None:
    """Redraw report.html from the tables of a result folder."""
    _cap_threads(Options(**options))
    from raresieve.results import redraw_report

    print(redraw_report(folder, out, overwrite=overwrite))


class _Files(NamedTuple):
    genotypes: list[Path]
    genes: Path | None
    pheno: Path
    covar: Path | None
    out: Path | None
    overwrite: bool


@contextmanager
def _analysis(
    function: str, kind: type[Options], files: _Files, options: dict[str, Any]
) -> Iterator[Any]:
    """Reads the study, and gives the result of the package's function of that name on it."""
    reading, fitting = StudyOptions.pick({**options, "max_maf": None}), kind.pick(options)
    _cap_threads(fitting)
    from raresieve.methods.checkpoints import discard
    from raresieve.results import result_folder

    if files.out:
        result_folder(files.out, overwrite=files.overwrite).check()
    with showing_progress():
        study = raresieve.Study.from_files(
            files.genotypes,
            genes=files.genes,
            pheno=files.pheno,
            covar=files.covar,
            **asdict(reading),
        )
        resumable = files.out and len(study.traits) > 1 and function != "check"
        checkpoint = files.out / _UNFINISHED if files.out and resumable else None
        yield getattr(raresieve, function)(study, **asdict(fitting) | {"checkpoint": checkpoint})
    if checkpoint:
        discard(checkpoint)


def _finish(result: Any, files: _Files, *, report: bool) -> None:
    from raresieve.runtime import log

    result.write(files.out, overwrite=files.overwrite, report=report)
    for line in result.summary():
        log.info("%s", line)
    log.info("Results are in %s", files.out)


@app.command("import")
@p.taking(ReadOptions, only=("sample", "vcf_field", *RESOURCES))
def import_(
    genotypes: p.Genotypes, out: p.Out, overwrite: p.Overwrite = False, **options: Any
) -> None:
    """Read genotypes once into a store, which later runs open at once."""
    _cap_threads(ReadOptions(**options))
    with showing_progress():
        entries = raresieve.make_store(genotypes, out, overwrite=overwrite, **options)
    rows = [(e["sources"][0]["path"], e["samples"]["rows"], e["variants"]["rows"]) for e in entries]
    print_table(["source", "samples", "variants"], rows)


@app.command()
@p.taking(SimulateOptions)
def simulate(
    out: p.Out,
    genotypes: p.OwnGenotypes = None,
    genes: p.Genes = None,
    preset: p.Preset = None,
    overwrite: p.Overwrite = False,
    **given: Any,
) -> None:
    """Simulate a cohort with traits, or traits on your own genotypes."""
    options = SimulateOptions(**given)
    _cap_threads(options)
    from raresieve.simulate import simulate_files

    with showing_progress():
        simulated = simulate_files(
            out, options, preset=preset, genotypes=genotypes or (), genes=genes, overwrite=overwrite
        )
    causal = simulated.truth.group_by("trait", "gene", "signal", maintain_order=True).len()
    print_table(["trait", "gene", "signal", "causal_variants"], causal.iter_rows())


@app.command()
@p.taking(SimulateOptions, only=("threads", "seed"))
def demo(
    out: p.OptionalOut = None,
    overwrite: p.Overwrite = False,
    no_report: p.NoReport = False,
    **given: Any,
) -> None:
    """Simulate a small exome study, select its genes, and compare with the truth."""
    options = SimulateOptions(**given)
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
            threads=options.threads,
        )
        result = raresieve.select(study, seed=options.seed)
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
