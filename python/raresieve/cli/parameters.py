"""The command line's parameters and their help. Names and defaults live in `raresieve.options`."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from raresieve import options
from raresieve.options import AssocOptions, Options

_GENOTYPES = "VCF, BCF or BGEN files, PLINK bed or PGEN files or prefixes, or a store."
_GENES = "Gene sets or coordinates. Default: those of --annotations, or of the VCF's CSQ or ANN."

Genotypes = Annotated[list[Path], Argument(help=_GENOTYPES, show_default=False)]
OwnGenotypes = Annotated[list[Path] | None, Argument(help=_GENOTYPES, show_default=False)]
Genes = Annotated[Path | None, Option(help=_GENES)]
Pheno = Annotated[Path, Option(help="A table of traits.")]
Covar = Annotated[Path | None, Option(help="A table of covariates.")]
Preset = Annotated[options.Preset | None, Option(help="The cohort to simulate.")]
Out = Annotated[Path, Option(help="The folder to write.")]
OptionalOut = Annotated[Path | None, Option(help="A folder to write the results to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]

# Each field's type on the command line, and its help.
_FIELDS: dict[str, tuple[Any, str]] = {
    "threads": (int, "At most this many. Default: RAYON_NUM_THREADS, or the CPUs allowed."),
    "memory": (float, "At most this many GiB. Genotypes that do not fit are streamed from disk."),
    "scratch": (Path, "For temporary files of --memory and --scheduler. Default: this folder."),
    "scheduler": (str, "The address of a Dask scheduler whose workers share the file system."),
    "seed": (int, "The seed of all random numbers."),
    "sample": (Path, "The sample file of BGEN files. Default: the one beside each."),
    "vcf_field": (options.VcfField, "Where a VCF has both. Default: GT, or DS with --min-info."),
    "bgen_ref": (options.BgenRef, "Which of a BGEN's alleles is REF."),
    "trait": (str, "Traits, with commas between. Default: all."),
    "covar_cols": (str, "Covariates and terms, such as 'age,age^2,age*sex'. Default: all."),
    "categorical": (str, "Covariates whose numbers are labels."),
    "id_col": (str, "The tables' ID column, if it has an unusual name."),
    "missing_code": (str, "The value that means missing; NA for none."),
    "family": (options.Family, "gaussian takes a trait with two values as quantitative."),
    "kinship": (Path, "Relatedness: a GRM, SAIGE's .mtx, KING's .kin0, a pedigree or a matrix."),
    "loco": (Path, "The _pred.list of regenie's step 1."),
    "pcs": (int, "Add so many principal components of the common variants as covariates."),
    "repeated": (options.Repeated, "Rows with one ID are visits; use their mean residual."),
    "region": (options.Region, "The part of a gene that counts."),
    "annotations": (Path, "Labels of variants: regenie's file, or a VCF with CSQ or ANN."),
    "masks": (str, "regenie's mask file, or masks such as 'lof,lof+missense,nonsynonymous'."),
    "sex": (str, "A table of sexes, for X and Y; or none to count everyone as diploid."),
    "keep": (Path, "Use only these samples."),
    "remove": (Path, "Leave out these samples."),
    "extract": (Path, "Use only these variants."),
    "exclude": (Path, "Leave out these variants."),
    "max_missing": (float, "Leave out variants with a larger share of missing calls."),
    "min_info": (float, "Leave out dosages with a lower imputation r2."),
    "max_maf": (str, "Only variants this rare are a gene's evidence. Commas give several caps."),
    "method": (options.Method, "The selection method."),
    "fdr": (float, "The false discovery rate of sieve."),
    "transform": (options.Transform, "rint: rank-normalise, with fitted weights."),
    "condition": (
        str,
        "auto: variants outside the genes compete; none; or a file of variants or genes.",
    ),
    "penalty": (options.Penalty, "Default: group-lasso; for isis2, composite-mcp."),
    "criterion": (options.Criterion, "How a fit is chosen on a penalized path."),
    "size": (int, "The number of genes wanted. For sis and isis1: 12."),
    "per_gene": (int, "C: the most variants that a gene is screened with."),
    "per_round": (int, "k0: the genes that isis2 adds in a round."),
    "max_rounds": (int, "Default: 10 for isis2, and 50 for sieve."),
    "within": (options.Within, "How a larger gene picks its C variants."),
    "size_correction": (bool, "Charge a gene for the number of ways to pick them."),
    "alpha": (float, "The lasso's share in the elastic net."),
    "tau": (float, "PeRC collapses a gene's variants with a lower MAF."),
    "ratio": (str, "PeRC's group, lasso and ridge penalties, relative to kappa."),
    "tests": (str, f"With commas between: {', '.join(options.TESTS)}."),
    "beta": (str, "The Beta density that weights burden, skat, skato and acatv."),
    "weights": (Path, "Your own weights for them: variant, weight."),
    "traits": (int, "How many independent traits."),
    "causal_genes": (int, "Causal genes of each trait."),
    "signal": (options.Signal, "Which variants of a causal gene have effects."),
    "strength": (float, "Each causal gene's sum of squares, in noise variances."),
    "noise": (options.Noise, "Normal, or t with three degrees of freedom."),
    "missing_rate": (float, "The share of missing calls in a preset."),
    "prevalence": (float, "Make the traits binary, with this share of cases."),
    "family_size": (int, "Make a preset of families: two parents and their children."),
    "heritability": (float, "The polygenic share of the noise in families."),
}
_IN_ASSOC = {
    "max_maf": (str, "Frequency caps, with commas between. Default: by test."),
    "condition": (str, "A file of variants or genes to condition on."),
}

Command = Callable[..., None]


def taking(
    *kinds: type[Options], only: tuple[str, ...] | None = None
) -> Callable[[Command], Command]:
    """Gives a command an option for each field of these classes. Its last parameter gets them."""
    known = _FIELDS | (_IN_ASSOC if AssocOptions in kinds else {})
    defaults = {f.name: f.default for kind in kinds for f in fields(kind)}
    # A command keeps its checkpoint in --out.
    defaults.pop("checkpoint", None)

    def parameter(name: str) -> inspect.Parameter:
        kind, text = known[name]
        annotation: Any = Annotated[kind, Option(f"--{name.replace('_', '-')}", help=text)]
        keyword = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(name, keyword, default=defaults[name], annotation=annotation)

    def extend(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *map(parameter, only or defaults)]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return extend
