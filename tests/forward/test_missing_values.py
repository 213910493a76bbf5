"""Forward models fill missing scalars and labels themselves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import output, target_for
from sklearn.base import clone

import fdsel

RNG = np.random.default_rng(0)
WHOLE = pd.DataFrame({"dose": RNG.normal(size=150), "site": RNG.choice(list("aab"), 150)})
Y = (2 * WHOLE["dose"] + 3 * (WHOLE["site"] == "b")).to_numpy() + 0.3 * RNG.normal(size=150)
HOLED = WHOLE.mask(RNG.random(WHOLE.shape) < 0.1)


@pytest.mark.parametrize("model", [fdsel.ForwardRegressor(), fdsel.ForwardClassifier()], ids=str)
def test_the_median_and_the_commonest_level_stand_in(model, tmp_path):
    filled, y = HOLED.fillna({"dose": HOLED["dose"].median(), "site": "a"}), target_for(model, Y)
    own = clone(model).fit(HOLED.assign(empty=np.nan), y)
    assert set(own.selected_) == {"dose", "site"}
    assert_allclose(output(own, HOLED), output(clone(model).fit(filled, y), filled))
    fdsel.save(own, tmp_path / "model.json")
    assert_allclose(output(fdsel.load(tmp_path / "model.json"), HOLED), output(own, HOLED))


def test_a_filled_row_is_flagged_and_its_interval_still_holds():
    table = fdsel.ForwardRegressor().fit(WHOLE, Y).predict_table(HOLED)
    holes, width = HOLED.isna().any(axis=1), table["upper"] - table["lower"]
    assert (table["rests_on_filling"] == holes).all()
    assert width[holes].min() > 2 * width[~holes].max()
    assert pd.Series(Y).between(table["lower"], table["upper"])[holes].mean() > 0.8
