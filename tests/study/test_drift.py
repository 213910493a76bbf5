"""A drift beside batches, or under a response with a long memory."""

import numpy as np
import pytest
from scipy.signal import lfilter

import fdsel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = np.arange(120)


def unrelated(seed, in_x, in_y):
    noise = np.random.default_rng(seed).normal(size=(120, 21))
    return lfilter([1], [1, -in_x], noise[:, 1:], axis=0), lfilter([1], [1, -in_y], noise[:, 0])


@pytest.mark.parametrize(
    ("in_x", "in_y", "groups"), [(0.6, 0.5, ROWS % 40), (0.6, 0.5, ROWS // 60), (0.2, 0.85, None)]
)
def test_a_drift_is_not_taken_for_a_signal(in_x, in_y, groups):
    def selects(X, y):
        return len(fdsel.LMDCSelector().fit(X, y, groups=groups).points_) > 0

    sets = [unrelated(seed, in_x, in_y) for seed in range(60)]
    assert sum(selects(X, y) for X, y in sets) <= 4
    assert all(selects(X, y + 2 * X[:, 4]) for X, y in sets[:10])


def test_batch_effects_alone_are_no_drift():
    rng, lots = np.random.default_rng(0), ROWS // 12
    columns = rng.normal(size=(10, 21))[lots] + rng.normal(size=(120, 21))
    assert fdsel.study_design(columns[:, 1:], columns[:, 0], lots).drift is None


def test_a_design_is_not_overridden_in_silence():
    X, y = unrelated(0, 0, 0)
    for option in ({"series": True}, {"replicates": False}):
        with pytest.raises(ValueError, match="already fixes"):
            fdsel.study_design(X, y, fdsel.study_design(X, y), **option)
