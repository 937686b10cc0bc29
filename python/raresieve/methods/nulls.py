"""One trait's null model, from all that the study has for it."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import TraitError
from raresieve.methods.conditioning import fittable
from raresieve.null_model import NullModel, fit_binary_null, fit_null
from raresieve.options import Transform
from raresieve.runtime import Run
from raresieve.study import Study
from raresieve.traits import MIN_DF, Trait
from raresieve.weights import Floats


def trait_null(study: Study, trait: Trait, transform: Transform, run: Run) -> NullModel:
    kinship = run.reuse(
        "spectra",
        trait.cohort,
        lambda: study.kinship.spectra(trait.analysed) if study.kinship else [],
    )
    if trait.cases is None:
        plain = fit_null(trait.values, trait.covariates, transform, kinship).over(trait.analysed)

    def fit(prediction: Floats | None) -> NullModel:
        if trait.cases is not None:
            return fit_binary_null(trait.values, trait.covariates, prediction, kinship).over(
                trait.analysed
            )
        if prediction is None:
            return plain
        spread = np.zeros(trait.analysed.size)
        spread[trait.analysed] = prediction
        return plain.less(spread)

    if not trait.predictions:
        return fit(None)
    # Each chromosome's own share is in all the predictions but one.
    whole = fit(np.sum([*trait.predictions.values()], axis=0) / max(len(trait.predictions) - 1, 1))
    chrom = study.genotypes.sites["chrom"]
    present = [name for name in trait.predictions if name in chrom]
    part_of = chrom.replace_strict(
        present, range(1, len(present) + 1), default=0, return_dtype=pl.UInt32
    )
    parts = whole, *(fit(trait.predictions[name]) for name in present)
    return replace(whole, parts=parts, part_of=part_of.to_numpy())


def ranked_beside(study: Study, trait: Trait, genetic: Floats, run: Run) -> NullModel:
    """Only what the genetic fit leaves is rank-normalised, so that large effects still add up."""
    left = replace(trait, values=trait.values - genetic[trait.analysed])
    rest = trait_null(study, left, "rint", run)
    genetic = rest.weights.residual(genetic * trait.analysed, rest.basis)
    scale = rest.residual[trait.analysed].std() / rest.raw_residual[trait.analysed].std()
    return replace(
        rest,
        residual=rest.residual + scale * genetic,
        raw_residual=rest.raw_residual + genetic,
        record=rest.record | {"ranked_beside_genes": True},
    )


def as_covariates(
    study: Study, trait: Trait, null: NullModel, forced: NDArray[np.uint32] | None, run: Run
) -> NullModel:
    """The null model given the variants. A quantitative trait's residual gets a variance of 1."""
    calls = study.genotypes.to_numpy([] if forced is None else fittable(trait, forced))
    columns = np.nan_to_num(calls - np.nanmean(calls[trait.analysed], axis=0))
    if null.risks is None:
        null = replace(null.given(columns), parts=tuple(part.given(columns) for part in null.parts))
    elif columns.size:
        wider = np.hstack([trait.covariates, columns[trait.analysed]])
        null = trait_null(study, replace(trait, covariates=wider), "none", run)
    if null.samples - null.basis.shape[1] < MIN_DF:
        raise TraitError(f"{null.samples} samples are too few for the variants of --condition")
    return null
