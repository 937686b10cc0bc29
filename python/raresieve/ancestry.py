"""Principal components of the common variants."""

import numpy as np
from numpy.typing import NDArray

from raresieve.cohort import Cohort
from raresieve.covariates import Covariates
from raresieve.errors import InputError
from raresieve.genotypes import Genotypes
from raresieve.options import StudyOptions
from raresieve.runtime import Run, log

MIN_MAF = 0.05
MAX_VARIANTS = 100_000
#: Linkage is judged in so many samples.
_JUDGES = 1024
#: Further vectors in each block, and the most blocks.
_SPARE = 4
_BLOCKS = 12
#: A component is settled when its residual is under this share of its eigenvalue.
_SETTLED = 1e-3


def principal_components(
    genotypes: Genotypes,
    samples: NDArray[np.bool_],
    usable: NDArray[np.bool_],
    options: StudyOptions,
    run: Run,
) -> Covariates:
    """Among these samples and from these variants, by block Lanczos."""
    count, size = options.pcs, int(samples.sum())
    chosen = Cohort(genotypes, samples)
    cohort, (_, maf, called, *_) = chosen.core, chosen.counts(run)
    common = np.flatnonzero(
        usable & (maf >= MIN_MAF) & (called >= (1 - options.max_missing) * size)
    )
    # Samples are taken by ID, so that their order in the files changes nothing.
    order = genotypes.roster.labels().arg_sort().to_numpy()
    order = order[samples[order]]
    variants = cohort.unlinked(run.core, _spaced(common, MAX_VARIANTS), _spaced(order, _JUDGES))
    if min(variants.size, size - 1) < 2 * count:
        raise InputError(
            f"--pcs {count} needs twice as many samples, and as many unlinked variants with a MAF "
            f"of 5% or more; there are {size:,} and {variants.size:,}"
        )
    log.info("Finding %d principal components from %s variants", count, f"{variants.size:,}")

    def times(block: NDArray[np.float64]) -> NDArray[np.float64]:
        spread = np.zeros((samples.size, block.shape[1]))
        spread[order] = block
        product = cohort.relationship_times(run.core, variants, spread)[order]
        return np.asarray(product - product.mean(axis=0))

    block = np.random.default_rng(1).normal(size=(size, count + _SPARE))
    block = times(block - block.mean(axis=0))
    basis, images = np.empty((size, 0)), np.empty((size, 0))
    for _ in range(_BLOCKS):
        scale = np.linalg.norm(block)
        for _ in range(2):  # A second pass removes the rounding error of the first.
            block = block - basis @ (basis.T @ block)
        directions, sizes, _ = np.linalg.svd(block, full_matrices=False)
        directions = directions[:, sizes > 1e-9 * scale]
        block = times(directions)
        basis, images = np.hstack([basis, directions]), np.hstack([images, block])
        values, vectors = np.linalg.eigh(basis.T @ images)
        values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
        components = basis @ vectors
        if np.all(
            np.linalg.norm(images @ vectors - components * values, axis=0) < _SETTLED * values
        ):
            break
    full = np.full((samples.size, components.shape[1]), np.nan)
    full[order] = components
    return Covariates([f"computed PC{k + 1}" for k in range(full.shape[1])], full)


def _spaced(items: NDArray[np.integer], most: int) -> NDArray[np.uint32]:
    return items[:: max(1, -(-items.size // most))].astype(np.uint32)
