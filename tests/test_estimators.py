import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from raresieve import estimators

ALL = [getattr(estimators, name)() for name in estimators.__all__]


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(ALL)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
