import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import mixtures
from scipy.signal import lfilter

from fdsel.curves.response import Response
from fdsel.study.find import find_design
from fdsel.study.rows import study_design

REFERENCES = {
    "exact": lambda z: z,
    "rounded": lambda z: (2 * z).round(),
    "classes": lambda z: np.where(z > 0, "high", "low"),
    "columns": lambda z: np.column_stack([z.round(), (z**2).round(1)]),
}


def scans(count=40, each=3, scatter=0.0, seed=0):
    """Shuffled scans of spectra with eight bands, a noise response, and each row's sample."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, 48)
    bands = np.exp(-(((t - np.linspace(0.1, 0.9, 8)[:, None]) / 0.05) ** 2))
    samples = rng.permutation(np.repeat(np.arange(count), each))
    X = (1 + rng.uniform(size=(count, 8)) @ bands)[samples]
    gain, offset, slope = scatter * rng.normal(size=(3, len(X), 1))
    X = X * (1 + gain) + 2 * offset + slope * t + 0.003 * rng.normal(size=X.shape)
    return X, rng.normal(size=count)[samples], pd.factorize(samples)[0]


def walks(n=150, seed=0):
    steps = np.random.default_rng(seed).normal(size=(n, 21)).cumsum(axis=0)
    return steps[:, 1:], steps[:, 0]


@pytest.mark.parametrize("scatter", [0, 0.2])
@pytest.mark.parametrize("reference", REFERENCES)
def test_replicates_are_found_from_the_values(reference, scatter):
    X, z, samples = scans(scatter=scatter)
    design = study_design(X, REFERENCES[reference](z))
    assert_array_equal(design.samples, samples)
    assert design.describe() == "120 rows of 40 samples (from close spectra with one reference)"


def test_replicates_are_found_among_many_rows():
    X, z, samples = scans(count=2200, each=2)
    found = study_design(X, REFERENCES["classes"](z)).samples
    assert pd.Series(found).groupby(samples).nunique().eq(1).mean() > 0.9
    assert pd.Series(samples).groupby(found).nunique().eq(1).mean() > 0.98


def test_independent_rows_are_left_alone_though_sorted_and_rounded():
    alarms = []
    for seed in range(10):
        for n in (20, 80, 300):
            X, y = mixtures(n, seed=seed)
            rows = np.argsort(y)
            for reference in REFERENCES.values():
                design = study_design(X.iloc[rows], reference((y[rows] - 5) / 3))
                alarms.append(design.describe() != f"{n} independent samples")
    assert np.mean(alarms) <= 0.02


def test_neither_units_nor_row_order_change_the_folds():
    X, y, _ = scans(scatter=0.1)
    y, rows = y.round(1), np.random.default_rng(1).permutation(120)

    def folds(X, y):
        return study_design(X, y).folds(y, 5, np.random.default_rng(0))

    assert_array_equal(folds(1e-150 * X[rows], 1e200 * y[rows]), folds(X, y)[rows])


@pytest.mark.parametrize(
    "form", ["s{}", "s{}_{a}", "s{}-{k}", "s{}.rep{k}", "{}{a}.spc", "{} ({k})"]
)
def test_names_hold_rows_together_and_average_them_only_if_the_spectra_agree(form):
    rng = np.random.default_rng(0)
    samples = np.repeat(np.arange(12), 3)
    names = [form.format(s, k=k % 3, a="abc"[k % 3]) for k, s in enumerate(samples)]
    X = pd.DataFrame(rng.normal(size=(36, 10)), index=names)
    y = rng.normal(size=12)[samples]
    different = study_design(X + y[:, None], y)
    assert different.replicates is None
    assert_array_equal(different.batches, samples)
    scans = X + 1.5 * rng.normal(size=(12, 10))[samples]
    assert_array_equal(study_design(scans, y).samples, samples)


def test_running_numbers_and_class_names_are_no_replicates():
    X, y = mixtures()
    lots = [f"lot{k // 6}_{k % 6}" for k in range(60)]
    assert study_design(X, y, names=lots).describe() == "60 independent samples"
    kinds = np.repeat(list("abcdef"), 10)
    for names in (kinds, [f"{kind}_{k}" for k, kind in enumerate(kinds)]):
        assert study_design(X, kinds, names=names).describe() == "60 independent samples"


def test_groups_are_samples_or_batches_by_their_references():
    X, y, samples = scans()
    assert study_design(X, y, samples).batches is None
    design = study_design(X, y, samples % 4)
    assert_array_equal(design.batches, samples % 4)
    assert_array_equal(design.samples, samples)


def test_a_group_of_one_class_is_a_sample_only_if_its_rows_are_alike():
    X, z, samples = scans()
    assert study_design(X, z > 0, samples).describe().startswith("120 rows of 40 samples")
    X, lots = scans(120, 1)[0], np.arange(120) // 4
    design = study_design(X, lots % 2 == 0, lots)
    assert design.describe() == "120 samples, in 30 batches (from the groups given)"


def test_a_duplicate_does_not_merge_two_groups():
    X, y = (np.array(data) for data in mixtures())
    X[30], y[30], lots = X[0], y[0], np.arange(60) // 20
    design = study_design(X, y, lots)
    assert_array_equal(design.batches, lots)
    assert design.n_samples == 60
    assert "1 sample(s) recur in another group" in design.describe()
    splits = design.splits(y, 5, np.random.default_rng(0))
    assert sorted(len(train) for train, _ in splits) == [39, 39, 40]
    assert not any({0, 30} & set(train) and {0, 30} & set(held) for train, held in splits)


def test_a_series_is_recognised_and_can_be_denied():
    assert all(study_design(*walks(seed=seed)).order is not None for seed in range(10))
    X, y = walks()
    assert study_design(X, y, series=False).independent
    rows = np.random.default_rng(0).permutation(150)
    assert study_design(X[rows], y[rows]).independent
    assert study_design(X[rows], y[rows], series=True).order is not None


def test_a_drift_is_noted_for_the_tests_and_leaves_the_folds_alone():
    columns = lfilter([1], [1, -0.45], np.random.default_rng(0).normal(size=(150, 21)), axis=0)
    X, y = columns[:, 1:], columns[:, 0]
    design, plain = study_design(X, y), study_design(X, y, series=False)
    assert "somewhat alike" in design.describe()
    assert_array_equal(design.take(slice(10, 20)).for_tests().order, np.arange(10, 20))
    assert_array_equal(*(x.folds(y, 5, np.random.default_rng(0)) for x in (design, plain)))
    rows = np.random.default_rng(0).permutation(150)
    assert plain.drift is None and study_design(X[rows], y[rows]).drift is None


@pytest.mark.parametrize("seed", range(5))
def test_a_sorted_file_is_a_series_only_if_the_spectra_drift(seed):
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, 30)
    y = np.sort(rng.lognormal(0, 0.7, 120))
    shifting = np.log1p(y)[:, None] * np.exp(-(((t - 0.4 - 0.01 * y[:, None]) / 0.2) ** 2))
    X = shifting + 0.002 * rng.normal(size=(120, 30))
    assert study_design(X, y).independent
    assert study_design(X + 0.02 * rng.normal(size=(120, 30)).cumsum(axis=0), y).order is not None


@pytest.mark.parametrize(
    ("scatter", "samples", "batches"), [(0.03, 25, 0), (0.3, 100, 25), (3, 100, 0)]
)
def test_near_identical_spectra_go_together_if_their_references_nearly_agree(
    scatter, samples, batches
):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(25), 4))
    X = mixtures(25)[0].to_numpy()[rows] + 1e-4 * rng.normal(size=(100, 24))
    design = study_design(X, rng.normal(size=25)[rows] + scatter * rng.normal(size=100))
    assert design.n_samples == samples
    assert (0 if design.batches is None else design.batches.max() + 1) == batches


def test_plateaus_are_batches():
    rng, lots = np.random.default_rng(0), np.arange(200) // 20
    columns = rng.normal(size=(10, 21))[lots] + 0.05 * rng.normal(size=(200, 21))
    design = study_design(columns[:, 1:], columns[:, 0])
    assert_array_equal(design.batches, lots)
    assert design.order is None


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M"])
def test_time_names_the_order(form):
    (X, y), rows = walks(), np.random.default_rng(0).permutation(150)
    days = pd.date_range("2024-01-01", periods=150)[rows]
    design = study_design(X[rows], y[rows], time=days.strftime(form) if form else days)
    assert_array_equal(design.order, rows)
    assert design.gap == study_design(X, y).gap > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": [1, 2]}, "time has 2"),
        ({"time": [1, 2, np.nan, 4]}, "missing in row 2"),
        ({"time": ["1", "2", "soon", "4"]}, "'soon' in row 2"),
        ({"time": ["1/2/2024", "2/1/2024", "3/1/2024", "4/1/2024"]}, "day or month first"),
        ({"time": [1, 1, 1, 1]}, "the same in every row"),
        ({"time": [1, 2, 3, 4], "series": False}, "Give only one"),
        ({"names": ["a"]}, "names has 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        study_design(*mixtures(4), **options)


def test_replicates_can_be_denied():
    X, y, _ = scans()
    assert study_design(X, y, replicates=False).n_samples == 120


@pytest.mark.parametrize("p", [0, 1, 3, 12])
@pytest.mark.parametrize("n", [1, 2, 5, 40])
def test_degenerate_data_stay_independent(n, p):
    rng = np.random.default_rng(0)
    codes = np.tile(rng.integers(3, size=(n, 1)), p).astype(float)
    for values in (np.zeros((n, p)), np.full((n, p), 0.1), codes if n == 40 else np.ones((n, p))):
        for y in (Response(np.arange(n) % 2, np.array(["a", "b"])), Response(np.arange(n) % 4.0)):
            assert find_design(values, y).describe() == f"{n} independent samples"


def test_finding_needs_neither_numba_nor_scikit_learn():
    code = "import sys, fdsel.study.find; print({'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
