"""Traits on any genotypes, and the scoring of a selection against their truth."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core
from raresieve.errors import InputError
from raresieve.genes import Genes
from raresieve.genotypes import Genotypes
from raresieve.options import SimulateOptions
from raresieve.runtime import running
from raresieve.simulate.cohorts import children_and_fathers
from raresieve.variants import variant_names
from raresieve.weights import Floats

SIGNALS = ("sparse", "burden", "mixed")
_RARE_MAF = 0.01
# A causal gene has at least this many rare alleles, and a rare variant with at least so many.
_GENE_MAC = 20
_VARIANT_MAC = 5
_TRUTH_SCHEMA = {"trait": pl.String, "gene": pl.String, "signal": pl.String, "index": pl.UInt32}


@dataclass(frozen=True)
class Simulated:
    #: A row for each sample and a column for each trait.
    traits: pl.DataFrame
    covariates: pl.DataFrame
    #: A row for each causal variant. `beta` is for a copy of `effect_allele`; the noise has sd 1.
    truth: pl.DataFrame


def simulate_traits(genotypes: Genotypes, genes: Genes, options: SimulateOptions) -> Simulated:
    rng = np.random.default_rng([options.seed, 1])
    sites, samples = genotypes.sites, genotypes.samples.height
    alt, called = (genotypes.variants[name].to_numpy() for name in ("alt_count", "called_alleles"))
    mac = np.minimum(alt, called - alt)
    maf = mac / np.maximum(called, 1)
    usable = sites["filter"].is_in(["PASS", "."]).to_numpy() & (called >= 1.8 * samples)
    rare = (usable & (mac > 0) & (maf < _RARE_MAF))[genes.variant]
    owner, members = genes.gene[rare], genes.variant[rare]
    enough = np.bincount(owner, mac[members]) >= _GENE_MAC
    eligible = np.flatnonzero(enough & (np.bincount(owner, mac[members] >= _VARIANT_MAC) > 0))
    count = 0 if options.signal == "null" else options.causal_genes
    if count > eligible.size:
        raise InputError(
            f"only {eligible.size} genes have enough rare alleles; lower --causal-genes"
        )

    age = np.round(rng.normal(55, 10, samples))
    sex, smoking = rng.integers(2, size=samples), rng.binomial(1, 0.25, samples)
    traits, rows = {}, []
    with running(options.threads) as run:
        cohort = _core.Cohort(run.core, genotypes.calls, np.ones(samples, dtype=bool))
    for number in range(options.traits):
        name = f"trait{number + 1}"
        heavy = options.noise == "heavy"
        noise = rng.standard_t(3, samples) / np.sqrt(3) if heavy else rng.normal(size=samples)
        if options.family_size:
            polygenic = _polygenic(samples, options.family_size, rng)
            noise = (
                np.sqrt(1 - options.heritability) * noise
                + np.sqrt(options.heritability) * polygenic
            )
        values = 0.02 * (age - 55) + 0.3 * sex + 0.4 * smoking + noise
        for place, gene in enumerate(rng.choice(eligible, count, replace=False).tolist()):
            signal = SIGNALS[place % 3] if options.signal == "all" else options.signal
            genetic = np.zeros(1)
            while np.linalg.norm(genetic) < 1e-9:  # Equal columns of opposite signs can cancel.
                chosen, effects = _effects(signal, members[owner == gene], mac, maf, rng)
                genetic = cohort.times(chosen, effects)
                genetic -= genetic.mean()
            scale = np.sqrt(options.strength) / np.linalg.norm(genetic)
            values += scale * genetic
            label = (name, genes.table["gene"][gene], signal)
            rows += [(*label, *pair) for pair in zip(chosen.tolist(), scale * effects, strict=True)]
        if options.prevalence:
            # The trait is a liability, and those with the most of it are the cases.
            values = (values > np.quantile(values, 1 - options.prevalence)).astype(int)
        traits[name] = values

    truth = pl.DataFrame(rows, {**_TRUTH_SCHEMA, "beta": pl.Float64}, orient="row")
    own = sites[truth["index"]]
    truth = truth.with_columns(
        *own.select("chrom", "pos", "ref", "alt"),
        variant=variant_names(own),
        effect_allele=own["alt"].zip_with(
            2 * own["alt_count"] <= own["called_alleles"], own["ref"]
        ),
    ).select(
        "trait", "gene", "signal", "variant", "chrom", "pos", "ref", "alt", "effect_allele", "beta"
    )
    covariates = pl.DataFrame({"age": age, "sex": sex, "smoking": smoking})
    return Simulated(pl.DataFrame(traits), covariates, truth)


def _polygenic(samples: int, family_size: int, rng: np.random.Generator) -> Floats:
    """Of variance 1. A child has its parents' mean, and half the variance of its own."""
    values, (children, fathers) = (
        rng.normal(size=samples),
        children_and_fathers(samples, family_size),
    )
    values[children] = (values[fathers] + values[fathers + 1]) / 2 + np.sqrt(0.5) * values[children]
    return values


def _effects(
    signal: str, rare: NDArray[np.uint32], mac: Floats, maf: Floats, rng: np.random.Generator
) -> tuple[NDArray[np.uint32], Floats]:
    """Causal variants and their relative effects, which are larger for rarer alleles."""
    if signal == "sparse":
        rare = rare[mac[rare] >= _VARIANT_MAC]
        size = min(int(rng.integers(1, 4)), rare.size)
    else:
        size = int(np.ceil((0.8 if signal == "burden" else 0.5) * rare.size))
    chosen = np.sort(rng.choice(rare, size, replace=False))
    signs = rng.choice([-1, 1], size if signal == "mixed" else 1)
    return chosen, -np.log10(maf[chosen]) * signs


def score(hits: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Adds to the selected genes `genes`, a gene with its ties, and `true`, if any is causal."""
    causal = set(truth.select("trait", "gene").iter_rows())
    signals = hits.with_columns(
        genes=pl.concat_str("gene", "tied_with", separator=",", ignore_nulls=True).str.split(",")
    )
    pairs = signals.select("trait", "genes").iter_rows()
    true = [any((trait, gene) in causal for gene in genes) for trait, genes in pairs]
    return signals.with_columns(true=pl.Series(true, dtype=pl.Boolean))
