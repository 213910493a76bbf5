from typing import ClassVar

import joblib
import numpy as np
import pytest
from samples import mixtures
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fdsel
from fdsel.study.design import StudyDesign

X, Y = (np.array(data) for data in mixtures())
X[:, 0] = LOTS = np.arange(60) % 6


class Spy(RegressorMixin, BaseEstimator):
    """Notes whether each fit got the right batches, and whether it is asked about those."""

    fits: ClassVar = []
    leaks: ClassVar = []

    def fit(self, X, y, groups=None):
        self.lots_, self.memory_ = set(X[:, 0]), get_config()["working_memory"]
        right = isinstance(groups, StudyDesign) and len(self.lots_) == groups.batches.max() + 1
        self.fits.append(right and len(set(zip(X[:, 0], groups, strict=True))) == len(self.lots_))
        return self

    def predict(self, X):
        self.leaks.append(bool(self.lots_ & set(X[:, 0])))
        return np.zeros(len(X))


WRAPPED = {
    "bare": Spy(),
    "pipeline": make_pipeline(FunctionTransformer(), Spy()),
    "target": TransformedTargetRegressor(make_pipeline(Spy())),
    "search": GridSearchCV(Spy(), {}, cv=2),
    "own splitter": GridSearchCV(Spy(), {}, cv=GroupKFold(2)),
    "swapped in": GridSearchCV(Pipeline([("last", Spy())]), {"last": [Spy()]}),
    "nested": MultiOutputRegressor(
        make_pipeline(GridSearchCV(TransformedTargetRegressor(Spy()), {}))
    ),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", WRAPPED)
def test_the_design_reaches_a_wrapped_model(name, routing):
    y = np.column_stack([Y, -Y]) if name == "nested" else Y
    Spy.fits.clear()
    Spy.leaks.clear()
    with config_context(enable_metadata_routing=routing):
        fdsel.evaluate(WRAPPED[name], X, y, LOTS, n_folds=2, n_repeats=1, baseline=False)
    assert len(Spy.fits) >= 3
    assert all(Spy.fits)
    assert sum(Spy.leaks) == y.ndim  # only the calibration error is of rows trained on


def test_a_step_that_refuses_routing_does_not_cut_off_the_others():
    class Notes(fdsel.SNV):
        def fit(self, X, y=None, groups=None):
            self.groups_ = groups
            return super().fit(X)

    model = make_pipeline(Notes(), AdaBoostRegressor(n_estimators=3, random_state=0))
    result = fdsel.evaluate(model, X, Y, LOTS, n_repeats=1, baseline=False)
    assert list(result.model[0].groups_) == list(LOTS)


def test_a_search_may_swap_out_the_step_that_takes_groups():
    steps = Pipeline([("first", fdsel.SNV()), ("last", Ridge())])
    search = GridSearchCV(steps, {"first": [fdsel.SNV(), "passthrough"]}, error_score="raise")
    result = fdsel.evaluate(search, X, Y, LOTS, n_folds=2, n_repeats=1, baseline=False)
    assert [model.n_splits_ for model in result.fold_models] == [3, 3]


def test_workers_get_the_callers_config():
    with config_context(working_memory=77), joblib.parallel_config("threading"):
        result = fdsel.evaluate(Spy(), X, Y, LOTS, baseline=False, n_jobs=2)
    assert {model.memory_ for model in result.fold_models} == {77}


def test_stability_draws_whole_batches():
    class Selector(fdsel.LMDCSelector):
        sizes: ClassVar = []

        def fit(self, X, y, groups=None):
            self.sizes.append(set(np.bincount(groups.batches)))
            return super().fit(X, y)

    fdsel.stability(Selector(), X, Y, LOTS, n_resamples=3)
    assert Selector.sizes == [{10}] * 4
