import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold

from fdsel import LMDCRegressor, study_design
from fdsel.curves.response import Response
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.study.design import StudyDesign
from fdsel.study.find import find_design
from fdsel.study.shuffles import shuffler


def batched(batches):
    return StudyDesign(np.arange(len(batches)), np.asarray(batches))


@pytest.mark.parametrize("sizes", [(30, 30), (5, 20, 35), (40, 3, 3, 3, 3, 3, 3)])
def test_folds_keep_batches_whole_and_none_is_empty(sizes):
    batches, rng = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    folds = batched(batches).folds(rng.normal(size=len(batches)), 5, rng)
    assert set(folds) == set(range(min(5, len(sizes))))
    assert len(set(zip(batches, folds, strict=True))) == len(sizes)


def test_a_rare_class_is_spread_over_the_folds():
    batches, y = np.arange(200) // 10, np.zeros(200, int)
    y[[0, 10, 20]] = 1
    for seed in range(10):
        rng = np.random.default_rng(seed)
        folds = batched(batches).folds(Response(y, np.array([0, 1])), 3, rng)
        assert len(set(folds[y == 1])) == 3


def test_a_series_is_held_out_in_runs_with_a_gap():
    order = np.random.default_rng(0).permutation(100)
    design = StudyDesign(np.arange(100), order=order, gap=4)
    train, held = design.splits(order, 5, np.random.default_rng(0))[2]
    assert sorted(order[held]) == list(range(40, 60))
    assert sorted(order[train]) == [*range(36), *range(64, 100)]
    inner = design.take(train).splits(order[train], 2, np.random.default_rng(0))
    assert [len(rows) for rows, _ in inner] == [36, 36]  # the hole is gap enough
    wide = StudyDesign(np.arange(100), order=order, gap=90)
    assert min(len(rows) for rows, _ in wide.splits(order, 5, np.random.default_rng(0))) >= 26


def test_a_design_serves_as_group_labels():
    design = batched(np.arange(12) // 3)
    assert_array_equal(np.asarray(design), np.arange(12) // 3)
    assert_array_equal(design[np.array([11, 0, 1]), ...].batches, [0, 1, 1])
    assert find_design(np.empty((12, 0)), Response(np.arange(12.0)), design) is design
    assert [len(held) for _, held in GroupKFold(4).split(np.zeros(12), groups=design)] == [3] * 4


def dependent(kind, rng):
    """Unrelated x and y, and their design."""
    noise = rng.normal(size=(60, 6))
    if kind == "series":
        columns, options = noise.cumsum(axis=0), {"series": True}
    else:
        batches = rng.permutation(60) % {"many batches": 20}.get(kind, 4)
        effects = 0 if kind == "labels" else 1.5 * rng.normal(size=(20, 6))[batches]
        columns, options = noise + effects, {"groups": batches}
    x, y = columns[:, 1:], columns[:, 0]
    return x, y, find_design(x, Response(y), **options)


@pytest.mark.parametrize("kind", ["few batches", "many batches", "series"])
def test_shuffles_hold_the_error_rate_where_plain_ones_fail(kind):
    def alarm(x, y, design):
        shuffle, response = shuffler(design, y[:, None], rng, x), vector_variable(y)
        found = [dcor_columns(z, response).max() for z in (x, *(shuffle(x) for _ in range(9)))]
        return np.argmax(found) == 0  # 10% under the null

    rng = np.random.default_rng(0)
    cases = [dependent(kind, rng) for _ in range(60)]
    plain = [alarm(x, y, StudyDesign(np.arange(60))) for x, y, _ in cases]
    assert np.mean([alarm(*case) for case in cases]) <= 0.22 < 0.35 <= np.mean(plain)


@pytest.mark.parametrize("kind", ["few batches", "series"])
def test_shuffles_keep_means_and_covariances(kind):
    rng = np.random.default_rng(0)
    x, y, design = dependent(kind, rng)
    drawn = shuffler(design, y[:, None], rng, x)(x)
    assert not np.allclose(drawn, x)
    assert np.allclose(drawn.mean(axis=0), x.mean(axis=0))
    assert np.allclose(np.cov(drawn.T), np.cov(x.T))


@pytest.mark.parametrize(
    ("kind", "low", "high"), [("labels", 54, 60), ("few batches", 4, 20), ("series", 3, 12)]
)
def test_effective_samples(kind, low, high):
    rng = np.random.default_rng(0)
    cases = [dependent(kind, rng) for _ in range(9)]
    assert low <= np.median([design.effective_samples(x, y) for x, y, design in cases]) <= high


def test_a_fold_of_a_validation_does_not_repeat_the_warnings():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 12)), rng.normal(size=40)
    design = study_design(X, y)
    with pytest.warns(UserWarning, match="No point"):
        LMDCRegressor().fit(X, y, groups=design)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        LMDCRegressor().fit(X, y, groups=replace(design, refit=True))
