"""Exomes from coalescent genealogies: a check on the simulator that the product ships."""

import numpy as np
import polars as pl
from scipy import sparse

import raresieve as rs
from raresieve.arrays import genotypes_from_array
from raresieve.runtime import running

SAMPLES = 5000
REGIONS = 400
GENES_PER_REGION = 5
# Each gene has its exons in a stretch of this many bases.
STRETCH = 10_000


def simulate_genealogies(seed: int = 1) -> tuple[rs.Genotypes, list[str]]:
    """Genotypes and each variant's gene. Recent growth leaves about 10% of variants common."""
    import msprime

    rng = np.random.default_rng(seed)
    history = msprime.Demography()
    history.add_population(initial_size=500_000, growth_rate=0.02)
    history.add_population_parameters_change(time=196, initial_size=10_000, growth_rate=0)
    blocks, genes = [], []
    for region in range(REGIONS):
        ancestry_seed, mutation_seed = rng.integers(1, 2**31, 2)
        trees = msprime.sim_ancestry(
            SAMPLES,
            demography=history,
            sequence_length=GENES_PER_REGION * STRETCH,
            recombination_rate=1e-8,
            random_seed=ancestry_seed,
        )
        coding_share = np.minimum(0.075 * rng.lognormal(size=GENES_PER_REGION), 1)
        rates = msprime.RateMap(
            position=np.arange(GENES_PER_REGION + 1) * STRETCH, rate=1.25e-8 * coding_share
        )
        trees = msprime.sim_mutations(
            trees, rate=rates, discrete_genome=False, random_seed=mutation_seed
        )
        haplotypes = (trees.genotype_matrix() > 0).astype(np.uint8)
        blocks.append(sparse.csc_array((haplotypes[:, ::2] + haplotypes[:, 1::2]).T))
        own = region * GENES_PER_REGION + (trees.sites_position // STRETCH).astype(int)
        genes += [f"GENE{gene}" for gene in own]
    with running(None) as run:
        made = genotypes_from_array(sparse.hstack(blocks), run)
    variants = made.variants.with_columns(
        id="v" + pl.col("id"), chrom=pl.lit("1"), ref=pl.lit("A"), alt=pl.lit("C")
    )
    samples = made.samples.with_columns(iid="S" + pl.col("iid"))
    return rs.Genotypes(made.calls, samples, variants), genes
