"""A class that no fold could both learn and hold out."""

import numpy as np
import pytest
from samples import mixtures

import fdsel

ROWS = np.arange(90)
LATE = np.where(ROWS < 78, ROWS % 2, 2)  # the third class came last


def draw(labels, seed):
    spectra = mixtures(len(labels), 40, seed)[0]
    return spectra + 0.03 * np.cos(np.outer(2 * labels + 3, np.linspace(0, 3, 40)))


@pytest.mark.parametrize(
    "design",
    [
        {"groups": np.where(LATE == 2, -1, ROWS // 10)},
        {"groups": np.where(LATE == 2, 0, ROWS // 10)},
        {"groups": LATE == 2},
        {"time": ROWS},
    ],
    ids=["own batch", "shared batch", "beside one large batch", "series"],
)
def test_it_is_learnt_with_the_others(design):
    X = draw(LATE, 0)
    groups = fdsel.study_design(X, LATE.astype(str), **design)
    fitted = fdsel.LMDCClassifierCV(max_points=6, model="lm").fit(X, LATE, groups=groups)
    assert fitted.predict_proba(draw(LATE, 1))[ROWS, LATE].mean() > 0.9


def test_classes_that_are_just_the_batches_prove_nothing():
    with pytest.warns(UserWarning, match="No point"):
        fitted = fdsel.LMDCClassifierCV(max_points=6).fit(draw(LATE, 0), LATE, groups=LATE)
    assert not len(fitted.points_)
