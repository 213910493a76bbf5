"""Subjects whose visits have times are still subjects."""

import numpy as np
import pandas as pd
import pytest

import fdsel

SUBJECTS, VISITS = np.repeat(np.arange(16), 6), np.tile(np.arange(6), 16)


def unrelated(seed):
    rng = np.random.default_rng(seed)
    curves = 0.3 * rng.normal(size=(96, 12)).cumsum(axis=1) + rng.normal(size=(16, 1))[SUBJECTS]
    return pd.DataFrame(curves, columns=np.arange(12.0)), rng.normal(size=16)[SUBJECTS]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("time", [VISITS, VISITS + 20 * (SUBJECTS // 8), SUBJECTS // 8])
def test_subjects_of_one_mean_time_are_not_taken_for_independent_rows(time):
    effects = points = 0
    for curves, x in map(unrelated, range(25)):
        design = fdsel.study_design(curves, x, SUBJECTS, time=time)
        result = fdsel.effect_test(curves, {"x": x}, "x", groups=design, n_permutations=99)
        effects += result.pvalue <= 0.05
        points += len(fdsel.RecursiveLMDCSelector().fit(curves, x, design).points_) > 0
    assert effects <= 4 and points <= 4


def test_visits_are_validated_by_subject():
    curves, x = unrelated(0)
    design = fdsel.study_design(curves, x, SUBJECTS, time=VISITS)
    assert "time runs within the batches" in design.describe()
    splits = design.splits(x, 4, np.random.default_rng(0))
    assert [(len(train), len(set(SUBJECTS[held]))) for train, held in splits] == [(72, 4)] * 4
