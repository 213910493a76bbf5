import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel.curves.ranges import allowed_points

AXIS = np.linspace(850, 1050, 101)


@pytest.mark.parametrize("pair", [(1400, 1450), (3, 1), (900, np.nan), (900, np.inf), ("a", "b")])
@pytest.mark.parametrize("axis", [AXIS, np.geomspace(850, 1050, 30)])
def test_a_range_off_the_axis_is_refused(axis, pair):
    with pytest.raises(ValueError, match="runs from 850 to 1050"):
        allowed_points(axis, [pair])


def test_a_range_may_overhang_the_axis_or_lie_in_a_gap():
    assert allowed_points(AXIS, [(1050, 1400)]).sum() == 100
    assert allowed_points(np.r_[AXIS[:20], AXIS[60:]], [(900, 950)]).all()


def test_a_range_may_miss_the_points_that_a_selector_left(d2, fat):
    exclude = [(1045, 1050)]
    model = make_pipeline(
        fdsel.LMDCSelector(exclude=exclude, max_points=9), fdsel.LMDCSelector(exclude=exclude)
    )
    assert model.fit(d2, fat)[0].points_.max() < 1045
    assert len(model[1].points_)
