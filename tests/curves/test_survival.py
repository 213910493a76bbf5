"""A survival response is refused everywhere, and nothing else is taken for one."""

import numpy as np
import pandas as pd
import pytest
from samples import CURVE_ESTIMATORS, TABLE_ESTIMATORS, mixtures
from sklearn.base import clone
from sklearn.utils import get_tags

import fdsel

X, Y = mixtures()
TIME, EVENT = np.round(10 * Y + 5, 1), np.arange(60) % 3 > 0
PAIRS = list(zip(EVENT, TIME, strict=True))
FORMS = {
    "records": np.array(PAIRS, [("event", "?"), ("time", "f8")]),
    "table": pd.DataFrame({"time": TIME, "status": EVENT + 1}),
    "dict": {"duration": TIME, "observed": EVENT},
    "pairs": PAIRS,
    "two arrays": (TIME, EVENT.astype(int)),
    "text": [f"{time}{'' if seen else '+'}" for seen, time in PAIRS],
}


@pytest.mark.parametrize("y", FORMS.values(), ids=FORMS)
def test_every_estimator_and_function_refuses_it(y):
    model = fdsel.LMDCRegressor(model="lm").fit(X, Y)
    estimators = [*CURVE_ESTIMATORS, *TABLE_ESTIMATORS]
    calls = [clone(x).fit for x in estimators if get_tags(x).target_tags.required]
    calls += [fdsel.make_pipeline(fdsel.SNV(), fdsel.LMDCClassifier()).fit, model.score]
    calls += [fdsel.dcor_curve, fdsel.dcor_test, fdsel.linearity_test, fdsel.study_design]
    for call in calls:
        with pytest.raises(ValueError, match="survival"):
            call(X, y)
    for job in (fdsel.evaluate, fdsel.stability, fdsel.importance, fdsel.check, fdsel.transfer):
        with pytest.raises(ValueError, match="survival"):
            job(model, X, y=y)


@pytest.mark.parametrize(
    "y",
    [
        np.column_stack([TIME, EVENT]),
        pd.DataFrame({"drying_time": TIME, "delta_e": Y}),
        np.array(["0", "1+", "2+", "3+"])[Y.argsort().argsort() // 15],
        tuple(Y),
    ],
)
def test_ordinary_responses_pass(y):
    assert fdsel.LMDCSelector().fit(X, y).points_.size
