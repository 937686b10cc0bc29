"""A trait's null model: its covariates, and the weights and the residual that they leave."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresieve.errors import TraitError
from raresieve.logistic import chances_of, fit_logistic
from raresieve.mixed import Spectrum, pql, reml
from raresieve.options import Transform
from raresieve.ranks import rank_normal
from raresieve.weights import Floats, Weights


@dataclass(frozen=True)
class Risks:
    """Of a binary trait."""

    #: 1 for a case, and 0 for a control.
    cases: Floats
    log_odds: Floats


@dataclass(frozen=True)
class NullModel:
    weights: Weights
    #: Orthonormal under the weights: the intercept, and then the covariates.
    basis: Floats
    #: Of the transformed trait, for selection. Of a binary trait, the working residual.
    residual: Floats
    #: Of the trait in its own units, for effect sizes.
    raw_residual: Floats
    #: What the intercept and the covariates fit: of the trait in its own units, or of its log odds.
    fitted: Floats
    risks: Risks | None = None
    #: For `run.json`.
    record: dict[str, Any] = field(default_factory=dict)
    #: With LOCO predictions: the model for each chromosome, and each variant's place among them.
    parts: tuple["NullModel", ...] = ()
    part_of: NDArray[np.uint32] | None = None

    @property
    def included(self) -> NDArray[np.bool_]:
        return self.weights.diagonal > 0

    @property
    def samples(self) -> int:
        return int(self.included.sum())

    @property
    def weighted_residual(self) -> Floats:
        return self.weights.times(self.residual)

    @property
    def chances(self) -> Floats | None:
        return None if self.risks is None else self.included * chances_of(self.risks.log_odds)

    def part(self, number: int) -> "NullModel":
        return self.parts[number] if self.parts else self

    def parts_of(self, variants: NDArray[np.uint32]) -> NDArray[np.uint32]:
        return np.zeros_like(variants) if self.part_of is None else self.part_of[variants]

    def over(self, analysed: NDArray[np.bool_]) -> "NullModel":
        """With a row for every sample, and a weight of 0 for those that are not analysed."""

        def spread(values: Floats) -> Floats:
            full = np.zeros((analysed.size, *values.shape[1:]))
            full[analysed] = values
            return full

        basis, residual, raw, fitted = map(
            spread, (self.basis, self.residual, self.raw_residual, self.fitted)
        )
        risks = self.risks and Risks(spread(self.risks.cases), spread(self.risks.log_odds))
        return NullModel(
            self.weights.over(analysed), basis, residual, raw, fitted, risks, self.record
        )

    def given(self, columns: Floats) -> "NullModel":
        """A quantitative trait with further covariates, and a residual of weighted variance 1."""
        null = self._on(self.weights, columns) if columns.size else self
        scale = np.sqrt(
            self.weights.times(self.included.astype(float)).sum()
            / (null.residual @ null.weighted_residual)
        )
        return replace(null, residual=scale * null.residual)

    def less(self, prediction: Floats) -> "NullModel":
        """A quantitative trait less a prediction in standard deviations of its residual."""
        left = self.weights.residual(prediction, self.basis)
        df = self.samples - self.basis.shape[1]
        own, raw = (r - left * np.sqrt(r @ r / df) for r in (self.residual, self.raw_residual))
        return replace(self, residual=own, raw_residual=raw)

    def without(self, samples: NDArray[np.intp]) -> "NullModel":
        """For a penalized fit to the other samples."""
        weights = self.weights.without(samples)
        return (
            replace(self, weights=weights) if self.risks else self._on(weights, self.basis[:, :0])
        )

    def _on(self, weights: Weights, columns: Floats) -> "NullModel":
        basis = weights.basis(np.hstack([self.basis[:, 1:], columns]))
        residual, raw = (weights.residual(r, basis) for r in (self.residual, self.raw_residual))
        return replace(self, weights=weights, basis=basis, residual=residual, raw_residual=raw)


def fit_null(
    trait: Floats, covariates: Floats, transform: Transform | None, kinship: Sequence[Spectrum] = ()
) -> NullModel:
    """Of a quantitative trait. With no transform at all, the residual keeps the trait's units."""
    weights = equal = Weights(np.ones(trait.size))
    basis = weights.basis(covariates)
    raw = transformed = weights.residual(trait - trait.mean(), basis)
    if np.linalg.norm(raw) <= 1e-5 * np.linalg.norm(trait - trait.mean()):
        raise TraitError("the covariates explain the trait completely")
    if transform == "rint":
        transformed, own = rank_normal(raw, covariates)
        weights = Weights(own) if np.ptp(own) else equal
    record: dict[str, Any] = {"weighted": weights is not equal}
    if kinship:
        weights, genetic, residual = reml(transformed, basis, weights.diagonal, kinship)
        weights = weights.scaled(trait.size / weights.times(np.ones(trait.size)).sum())
        record["variance_components"] = {"genetic": genetic, "residual": residual}
    if weights is not equal:
        basis = weights.basis(covariates)
    scale = raw.std() if transform == "none" else 1
    transformed, raw = (weights.residual(own, basis) for own in (transformed / scale, raw))
    return NullModel(weights, basis, transformed, raw, trait - raw, record=record)


def fit_binary_null(
    cases: Floats,
    covariates: Floats,
    offset: Floats | None = None,
    kinship: Sequence[Spectrum] = (),
) -> NullModel:
    design = Weights(np.ones(cases.size)).basis(covariates)
    offset = np.zeros(cases.size) if offset is None else offset
    fitted, corrected = fit_logistic(cases, design, offset)
    record: dict[str, Any] = {"weighted": False, "firth": corrected}
    if kinship:
        # PQL would take a corrected coefficient back to infinity, so those stay as they are.
        components, fixed, offset = pql(
            cases, design[:, :1] if corrected else design, fitted, kinship
        )
        fitted, record["variance_components"] = fitted + fixed, {"genetic": components.genetic}
    chances = chances_of(fitted + offset)
    variances = chances * (1 - chances)
    weights = components.weights if kinship else Weights(variances)
    basis = weights.basis(covariates)
    residual = weights.residual((cases - chances) / variances + offset * bool(kinship), basis)
    return NullModel(
        weights, basis, residual, residual, fitted, Risks(cases, fitted + offset), record
    )
