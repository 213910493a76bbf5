"""Choosing samples."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import fdsel
from fdsel.numerics.spanning import most_uncertain


@pytest.mark.parametrize(("n", "p"), [(30, 2), (700, 3), (700, 40)])
def test_kennard_stone_by_its_definition(n, p):
    X = np.random.default_rng(p).normal(size=(n, p))
    apart = cdist(X, X)
    rows = sorted(np.unravel_index(apart.argmax(), apart.shape))
    while len(rows) < 12:
        rows.append(apart[rows].min(axis=0).argmax())
    assert fdsel.choose_samples(X + 1e6, 12).tolist() == rows
    assert fdsel.choose_samples(X, 7, measured=rows[:5]).tolist() == rows[5:]


def test_uncertainty_is_the_variance_after_the_earlier_choices():
    X, rows = np.random.default_rng(0).normal(size=(50, 4)), [7]
    while len(rows) < 9:
        variance = np.diag(X @ np.linalg.inv(np.eye(4) + X[rows].T @ X[rows]) @ X.T).copy()
        variance[rows] = 0
        rows.append(variance.argmax())
    assert most_uncertain([X], np.ones(50), 8, [7]).tolist() == rows[1:]


def test_a_model_takes_the_novel_sample_once_and_never_a_failed_scan(lab):
    amounts = lab.draw(40, 1)[0]
    amounts[[4, 5], 1] = 2.5
    amounts[5] = amounts[4]
    X, groups = lab.scan(amounts), np.r_[0:5, 4, 6:40]
    X.iloc[9] = 0.0
    rows = fdsel.choose_samples(X, 5, model=lab.model(), groups=groups).tolist()
    assert rows[0] == 4
    assert not {5, 9} & set(rows)
    assert 9 in fdsel.choose_samples(X, 5)
    assert 9 not in fdsel.choose_samples(X, 5, model=lab.model(), method="kennard-stone")


def test_a_classifier_asks_about_its_boundary(lab):
    X, model = lab.scan(lab.draw(200, 1)[0]), lab.model("classes")
    assert model.predict_proba(X)[fdsel.choose_samples(X, 5, model=model)].max(axis=1).mean() < 0.8


def test_bad_input():
    X = np.random.default_rng(0).normal(size=(6, 3))
    for options, message in [
        ({"count": 7}, "6 samples to choose from"),
        ({"count": 0}, "count must be"),
        ({"method": "uncertainty"}, "needs a fitted model"),
        ({"measured": [6]}, "from 0 to 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            fdsel.choose_samples(X, **options)


def test_a_mask_may_be_zeros_and_ones_and_goes_by_its_index():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 9)), np.arange(100, 130))
    rows = fdsel.choose_samples(X, 8)
    mask = pd.Series(np.isin(np.arange(30), rows[:4]).astype(int), X.index)
    for measured in (mask.to_numpy(), mask[::-1]):
        assert fdsel.choose_samples(X, 4, measured=measured).tolist() == rows[4:].tolist()


@pytest.mark.parametrize("with_model", [False, True])
def test_a_library_gives_the_samples_that_resemble_a_new_set(lab, with_model):
    amounts = lab.draw(200, 1)[0]
    amounts[:20, 1] += 2
    amounts[20:40, 3] += 2
    library, model = lab.scan(amounts[3:37]), lab.model() if with_model else None
    library = pd.concat([library, lab.scan(amounts[40:], 1)], ignore_index=True)
    new = lab.scan(amounts[[0, 1, 2, 37, 38, 39]], 2)
    rows = fdsel.choose_samples(library, 12, like=new, model=model)
    assert (rows < 34).mean() > 0.8
    assert min((rows < 17).sum(), (rows >= 17).sum()) >= 4  # both kinds get their share
    later = fdsel.choose_samples(library, 6, like=new, model=model, measured=rows[:6])
    assert later.tolist() == rows[6:].tolist()
    with pytest.raises(ValueError, match="In the samples to resemble"):
        fdsel.choose_samples(library, like=new.iloc[:, :5], model=model)
