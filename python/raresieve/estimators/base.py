"""What the estimators share: the columns of X, the kind of trait, and a linear prediction."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from raresieve import arrays
from raresieve.errors import InputError
from raresieve.options import Family
from raresieve.runtime import log
from raresieve.traits import is_binary
from raresieve.weights import Floats

_ACCEPTED = {"accept_sparse": ["csc", "csr"], "ensure_all_finite": "allow-nan"}


class Data(NamedTuple):
    #: A `numeric_matrix`, without the covariates.
    variants: Any
    names: list[str]
    #: Each variant's gene.
    genes: list[Any]
    covariates: Floats
    #: A binary trait has 1 for a case and 0 for a control.
    trait: Floats
    binary: bool


class Fitted(NamedTuple):
    coef: Floats
    #: Of each variant. A missing call takes it.
    means: Floats
    covariate_coef: Floats
    intercept: float
    selected: list[Any]


# A dataclass's `__init__` only stores its arguments, which is what scikit-learn asks for.
@dataclass(repr=False, eq=False)
class GeneModel(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    groups: Any = None
    _: KW_ONLY
    covariates: Any = None
    seed: int = 1
    threads: int | None = None

    @abstractmethod
    def _trait(self, y: NDArray[Any]) -> tuple[Floats, bool]:
        """As `Data` has it, and whether it is binary."""

    @abstractmethod
    def _fit(self, data: Data) -> Fitted: ...

    def fit(self, X: Any, y: Any) -> Self:
        """`X` is samples x columns, dense or sparse, with NaN for a missing call."""
        arrays.require_same_index(X, y)
        X, y = validate_data(self, X, y, ensure_min_samples=2, **_ACCEPTED)
        X = arrays.numeric_matrix(X)
        names = getattr(self, "feature_names_in_", None)
        names = [f"x{k}" for k in range(X.shape[1])] if names is None else names.tolist()
        self._fixed = _covariate_mask(self.covariates, names)
        covariates = _covariates(X, self._fixed)
        own = np.flatnonzero(~self._fixed)
        genes = _genes(self.groups, names, own)
        # A slice of an array needs no copy.
        adjacent = own[-1] - own[0] < own.size
        columns = slice(own[0], own[-1] + 1) if adjacent else own
        variants = X[:, columns] if self._fixed.any() else X
        fitted = self._fit(
            Data(variants, [names[k] for k in own.tolist()], genes, covariates, *self._trait(y))
        )
        self.coef_, self._means = np.zeros((2, X.shape[1]))
        self.coef_[own], self.coef_[self._fixed] = fitted.coef, fitted.covariate_coef
        self._means[own] = fitted.means
        self.intercept_, self.selected_ = float(fitted.intercept), fitted.selected
        return self

    def _linear(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_ACCEPTED)
        used = np.flatnonzero(self._get_support_mask())
        columns = arrays.take_columns(X, used)
        _covariates(columns, self._fixed[used])
        filled = arrays.filled(columns, self._means[used])
        return np.asarray(self.intercept_ + filled @ self.coef_[used])

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.asarray((self.coef_ != 0) | self._fixed)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class Regressor(RegressorMixin, GeneModel):  # type: ignore[misc]
    family: Family = "auto"

    def _trait(self, y: NDArray[Any]) -> tuple[Floats, bool]:
        if self.family not in ("auto", "gaussian"):
            raise InputError("family must be auto or gaussian")
        y = y.astype(float)
        binary = is_binary(y) and self.family == "auto"
        self.family_, self._range = "binomial" if binary else "gaussian", (y.min(), y.max())
        return (y == y.max()).astype(float) if binary else y, binary

    def predict(self, X: Any) -> Floats:
        """The expected trait. For one of 0 and 1, that is the chance of a 1."""
        linear = self._linear(X)
        if self.family_ == "gaussian":
            return linear
        low, high = self._range
        return np.asarray(low + (high - low) * expit(linear))


class Classifier(ClassifierMixin, GeneModel):  # type: ignore[misc]
    def _trait(self, y: NDArray[Any]) -> tuple[Floats, bool]:
        check_classification_targets(y)
        self.classes_, cases = np.unique(y, return_inverse=True)
        if (count := self.classes_.size) != 2:
            found = "one class" if count == 1 else f"{count} classes"
            raise InputError(f"Only binary classification is supported, but y has {found}")
        return cases.astype(float), True

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second of `classes_`."""
        return self._linear(X)

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(expit(np.outer(self._linear(X), [-1, 1])))

    def predict(self, X: Any) -> NDArray[Any]:
        cases = self._linear(X) > 0
        return np.asarray(self.classes_[cases.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def as_dosages(matrix: Any) -> tuple[Any, Floats, Floats]:
    """The columns less their lows, times their factors. Only those outside 0 to 2 are changed."""
    values, count = arrays.stored(matrix), matrix.shape[1]
    lows, factors = np.zeros(count), np.ones(count)
    extremes = (f.reduce(values, axis=None, initial=0) for f in (np.fmin, np.fmax))
    if all(0 <= extreme <= 2 for extreme in extremes):
        return matrix, lows, factors
    known = arrays.filled(matrix, arrays.column_means(matrix)).astype(float)
    least, most = known.min(axis=0), known.max(axis=0)
    if sparse.issparse(matrix):
        least, most = np.minimum(least.toarray().ravel(), 0), most.toarray().ravel()
        if least.any():
            raise InputError("sparse X has negative values; a missing call must be NaN")
    others = (least < 0) | (most > 2)
    message = "%d columns are not genotypes, and are rescaled to run from 0 to 2. A missing call "
    log.warning(message + "must be NaN, and a covariate be named in `covariates`", others.sum())
    lows[others], factors[others] = (
        least[others],
        2 / np.where(most > least, most - least, 1)[others],
    )
    values = (values - arrays.per_value(matrix, lows)) * arrays.per_value(matrix, factors)
    return arrays.with_values(matrix, values.clip(0, 2)), lows, factors


def from_dosages(fitted: Fitted, lows: Floats, factors: Floats) -> Fitted:
    """A fit to `as_dosages`, in the columns' own units."""
    coef, means = fitted.coef * factors, fitted.means / factors + lows
    return fitted._replace(coef=coef, means=means, intercept=fitted.intercept - float(coef @ lows))


def _covariate_mask(covariates: Any, names: list[str]) -> NDArray[np.bool_]:
    chosen = np.atleast_1d([] if covariates is None else covariates)
    mask = np.zeros(len(names), dtype=bool)
    if chosen.ndim > 1 or (chosen.size and chosen.dtype.kind == "f"):
        raise InputError("covariates names columns of X, by name, number or mask; put them in X")
    if chosen.dtype.kind in "OU":
        if unknown := [name for name in chosen.tolist() if name not in names]:
            raise InputError(f"covariates: X has no column '{unknown[0]}'")
        chosen = np.array([names.index(name) for name in chosen.tolist()])
    try:
        mask[chosen if chosen.size else []] = True
    except IndexError as error:
        raise InputError(f"covariates: {error}") from None
    if mask.all():
        raise InputError("every column of X is a covariate")
    return mask


def _covariates(matrix: Any, mask: NDArray[np.bool_]) -> Floats:
    columns = arrays.take_columns(matrix, np.flatnonzero(mask))
    if np.isnan(arrays.stored(columns)).any():
        raise InputError("a covariate has missing values; impute them, or leave those samples out")
    return np.asarray(columns.toarray() if sparse.issparse(columns) else columns)


def _genes(groups: Any, names: list[str], own: NDArray[np.intp]) -> list[Any]:
    """The gene of each of the columns `own`. One with no label is a gene, under its own name."""
    by_name = hasattr(groups, "iloc") and all(isinstance(key, str) for key in groups.index)
    if groups is None or by_name or isinstance(groups, Mapping):
        known = {} if groups is None else dict(groups.items())
        if groups is not None and known.keys().isdisjoint(names):
            raise InputError("groups maps columns to genes, but names no column of X")
        labels = [known.get(names[k]) for k in own.tolist()]
    else:
        labels = groups.tolist() if hasattr(groups, "tolist") else list(groups)
        if len(labels) == len(names):
            labels = [labels[k] for k in own.tolist()]
        elif len(labels) != own.size:
            raise InputError(f"groups has {len(labels)} labels, but X has {own.size} variants")
    gaps = arrays.gene_labels(labels, own.size).is_null().to_list()
    return [names[k] if gap else x for k, x, gap in zip(own.tolist(), labels, gaps, strict=True)]
