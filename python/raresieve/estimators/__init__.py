"""Group ISIS, the group penalties and PeRC as scikit-learn estimators and feature selectors."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError(
        "raresieve.estimators needs scikit-learn: pip install 'raresieve[estimators]'",
        name="sklearn",
    )

from raresieve.estimators.isis import GroupISIS, GroupISISClassifier
from raresieve.estimators.penalized import (
    GroupPenalized,
    GroupPenalizedClassifier,
    PeRC,
    PeRCClassifier,
)

__all__ = [
    "GroupISIS",
    "GroupISISClassifier",
    "GroupPenalized",
    "GroupPenalizedClassifier",
    "PeRC",
    "PeRCClassifier",
]
