"""The command line's parameters and their help. Defaults live in `raresieve.options`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from raresieve import options

_GENOTYPES = "VCF files, PLINK bed or PGEN files or prefixes, or a store."
_GENES = "A SetID list (gene, variant) or a UCSC gene table."

Genotypes = Annotated[list[Path], Argument(help=_GENOTYPES, show_default=False)]
OwnGenotypes = Annotated[list[Path] | None, Argument(help=_GENOTYPES, show_default=False)]
Genes = Annotated[Path, Option(help=_GENES)]
OwnGenes = Annotated[Path | None, Option(help=_GENES)]
Pheno = Annotated[Path, Option(help="A table of traits.")]
Trait = Annotated[str | None, Option(help="Traits, with commas between. Default: all.")]
Covar = Annotated[Path | None, Option(help="A table of covariates.")]
CovarCols = Annotated[str | None, Option(help="Covariates, with commas between. Default: all.")]
Categorical = Annotated[str | None, Option(help="Covariates whose numbers are labels.")]
IdCol = Annotated[str | None, Option(help="The tables' ID column, if it has an unusual name.")]
MissingCode = Annotated[str | None, Option(help="The value that means missing; NA for none.")]
Region = Annotated[options.Region, Option(help="The part of a gene with coordinates that counts.")]
MaxMissing = Annotated[float, Option(help="Leave out variants with more missing calls.")]
MaxMaf = Annotated[float | None, Option(help="Only variants this rare are a gene's evidence.")]

Method = Annotated[options.Method, Option(help="The selection method.")]
Fdr = Annotated[float, Option(help="The false discovery rate of sieve.")]
Transform = Annotated[options.Transform, Option(help="rint: rank-normalise, with fitted weights.")]
Condition = Annotated[
    str,
    Option(help="auto: variants outside the genes compete; none; or a file of variants or genes."),
]
Penalty = Annotated[
    options.Penalty | None, Option(help="Default: group-lasso; for isis2, composite-mcp.")
]
Criterion = Annotated[options.Criterion, Option(help="How a fit is chosen on a penalized path.")]
Size = Annotated[int | None, Option(help="The number of genes wanted. For sis and isis1: 12.")]
PerGene = Annotated[int, Option(help="C: the most variants that a gene is screened with.")]
PerRound = Annotated[int, Option(help="k0: the genes that isis2 adds in a round.")]
MaxRounds = Annotated[int | None, Option(help="Default: 10 for isis2, and 50 for sieve.")]
Within = Annotated[options.Within, Option(help="How a larger gene picks its C variants.")]
SizeCorrection = Annotated[
    bool, Option("--size-correction", help="Charge a gene for the number of ways to pick them.")
]
Alpha = Annotated[float, Option(help="The lasso's share in the elastic net.")]
Tau = Annotated[float, Option(help="PeRC collapses a gene's variants with a lower MAF.")]
Ratio = Annotated[str, Option(help="PeRC's group, lasso and ridge penalties, relative to kappa.")]

Tests = Annotated[str, Option(help=f"With commas between: {', '.join(options.TESTS)}.")]
MaxMafs = Annotated[
    str | None, Option(help="Frequency caps, with commas between. Default: by test.")
]
Given = Annotated[str, Option(help="A file of variants or genes to condition on.")]
Beta = Annotated[str, Option(help="The Beta density that weights burden, skat, skato and acatv.")]
Weights = Annotated[Path | None, Option(help="Your own weights for them: variant, weight.")]

Preset = Annotated[options.Preset | None, Option(help="The cohort to simulate.")]
Traits = Annotated[int, Option(help="How many independent traits.")]
CausalGenes = Annotated[int, Option(help="Causal genes of each trait.")]
Signal = Annotated[options.Signal, Option(help="Which variants of a causal gene have effects.")]
Strength = Annotated[float, Option(help="Each causal gene's sum of squares, in noise variances.")]
Noise = Annotated[options.Noise, Option(help="Normal, or t with three degrees of freedom.")]
MissingRate = Annotated[float, Option(help="The share of missing calls in a preset.")]

Out = Annotated[Path, Option(help="The folder to write.")]
OptionalOut = Annotated[Path | None, Option(help="A folder to write the results to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]
Threads = Annotated[
    int | None, Option(help="At most this many. Default: RAYON_NUM_THREADS, or the CPUs allowed.")
]
Seed = Annotated[int, Option(help="The seed of all random numbers.")]
