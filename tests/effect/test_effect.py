"""`effect_test`, against definitions and small seeded runs of its benchmark."""

import json
from itertools import product

import effects
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import stats

import fdsel
from fdsel.cli import main
from fdsel.numerics.arrays import basis_beyond
from fdsel.numerics.regression.max_t import Draws, Scores

RNG, N = np.random.default_rng(0), 48
TABLE = pd.DataFrame(
    {
        "age": RNG.normal(size=N),
        "arm": np.resize(["on", "off"], N),
        "site": pd.Categorical(RNG.choice(list("abc"), N), list("cab")),
        "subject": np.arange(N) // 6,
    }
)
TABLE["dose"] = TABLE["age"] + RNG.normal(size=N)
NOISE = effects.smooth(N, RNG)
X = NOISE + np.outer(TABLE["dose"], 2 * effects.BUMP) + np.outer(TABLE["age"], effects.AXIS < 0.2)


def ols(y, *columns):
    return sm.OLS(y, np.column_stack([np.ones(len(y)), *columns]), missing="drop").fit()


def test_the_region_is_the_dose_s_and_not_the_confounder_s():
    assert len(fdsel.effect_test(X, TABLE, "dose", argvals=effects.AXIS).regions) > 1
    result = fdsel.effect_test(X, TABLE, "dose", adjust="age", argvals=effects.AXIS)
    ((start, end, point, pvalue),) = result.regions.to_numpy()
    assert 0.45 < start < point < end < 0.75
    assert pvalue == result.pvalue == 0.001
    assert ((result.pvalues <= 0.05) == (result.statistic > result.threshold)).all()
    assert (result.pvalues[result.effect["lower"].to_numpy() > 0] <= 0.05).all()


def test_each_point_is_least_squares_on_the_rows_that_it_has():
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)[:, ::10]
    holed[:, 0] = np.nan
    result = fdsel.effect_test(holed, TABLE, "dose", adjust=["age"], n_permutations=19)
    assert result.pvalues[0] == 1 and result.effect.iloc[0].isna().all()
    for k in range(1, 5):
        fit = ols(holed[:, k], TABLE["age"], TABLE["dose"])
        squared = fit.tvalues[-1] ** 2
        assert result.effect["effect"][k] == pytest.approx(fit.params[-1])
        expected = (fit.df_resid + 1) * squared / (squared + fit.df_resid)
        assert float(result.statistic[k]) == pytest.approx(expected)


def test_one_point_gets_the_t_test_and_its_interval():
    result = fdsel.effect_test(NOISE[:, :1], TABLE, "dose", adjust="age", n_permutations=9999)
    fit = ols(NOISE[:, 0], TABLE["age"], TABLE["dose"])
    assert result.pvalue == pytest.approx(fit.pvalues[-1], abs=0.02)
    assert_allclose(result.effect.iloc[0, 1:], fit.conf_int()[-1], atol=0.1 * fit.bse[-1])


def test_a_factor_s_levels_are_compared_with_its_first():
    result = fdsel.effect_test(X, TABLE, "site", n_permutations=19)
    means = pd.DataFrame(X).groupby(TABLE["site"], observed=True).mean()
    assert result.contrasts == ("a - c", "b - c")
    assert_allclose(result.effect.loc["b - c", "effect"], means.loc["b"] - means.loc["c"])


def test_a_paired_design_gets_the_exact_test_of_the_largest_paired_t():
    signs = np.where(TABLE["arm"] == "on", 1.0, -1.0)
    curves = NOISE + np.outer(signs, 0.7 * effects.BUMP)
    differences = (curves * signs[:, None]).reshape(8, 6, -1).mean(axis=1)
    flipped = np.array(list(product([1, -1], repeat=8)))[:, :, None] * differences
    sizes = np.abs(stats.ttest_1samp(flipped, 0, axis=1).statistic)
    expected = np.mean(sizes.max(axis=1)[:, None] >= sizes[0] - 1e-9, axis=0)
    assert_allclose(fdsel.effect_test(curves, TABLE, "arm", groups="subject").pvalues, expected)


def test_a_flip_is_the_cluster_robust_t_of_a_refit():
    units, known = TABLE["subject"].to_numpy(), np.column_stack([np.ones(N), TABLE["age"]])
    draws, tested = Draws.of(N, units, 5, np.random.default_rng(0)), TABLE[["dose"]].to_numpy()
    statistics = Scores(X[:, :1], tested, basis_beyond(known), units).statistics(draws, slice(6))
    residuals = sm.OLS(X[:, 0], known).fit().resid
    for signs, statistic in zip(draws.patterns, statistics[:, 0], strict=True):
        fit = sm.OLS(signs[units] * residuals, np.hstack([known, tested])).fit(
            cov_type="cluster", cov_kwds={"groups": units, "use_correction": False}
        )
        assert statistic == pytest.approx(1 / (fit.tvalues[-1] ** -2 + 1 / 8))


@pytest.mark.parametrize("design", ["a confounder", "random walks", "16 subjects, own slopes"])
def test_the_level_and_the_band_hold(design):
    alarms = misses = 0
    for seed in range(40):
        curves, table, groups = effects.unrelated(design, np.random.default_rng(seed))
        result = fdsel.effect_test(
            curves, table, "dose", adjust="age", groups=groups, n_permutations=99
        )
        alarms += result.pvalue <= 0.05
        misses += (result.effect["lower"] * result.effect["upper"] > 0).any()
    assert max(alarms, misses) <= 5


@pytest.mark.parametrize("design", [{}, {"groups": np.arange(N) // 3}, {"time": np.arange(N) // 2}])
def test_distance_correlation_finds_what_a_line_misses(design):
    dose = np.random.default_rng(0).permutation(np.linspace(-2, 2, N))
    curves = NOISE + np.outer(dose**2, 3 * effects.BUMP)
    options = {"groups": fdsel.study_design(curves, dose, **design), "n_permutations": 99}
    linear, bent = (
        fdsel.effect_test(curves, {"dose": dose}, "dose", method=method, **options)
        for method in ("linear", "dcor")
    )
    assert linear.pvalue > 0.05
    assert abs(bent.regions["point"].item() - 29.4) < 4
    if not design:
        assert_allclose(bent.statistic, fdsel.dcor_curve(curves, dose), atol=1e-9)


def test_replicates_and_units_change_nothing():
    rows, expected = np.repeat(np.arange(N), 3), fdsel.effect_test(X, TABLE, "dose", adjust="age")
    scans = X[rows] + np.tile([-0.01, 0, 0.01], N)[:, None]
    result = fdsel.effect_test(scans * 1e-200, TABLE.iloc[rows], "dose", adjust="age", groups=rows)
    assert_allclose(result.pvalues, expected.pvalues)
    assert_allclose(result.effect * 1e200, expected.effect)


def test_the_table_is_matched_by_name():
    names = [f"p{k}" for k in range(N)]
    result = fdsel.effect_test(pd.DataFrame(X, names), TABLE.set_axis(names)[::-1], "dose")
    assert_allclose(result.effect, fdsel.effect_test(X, TABLE, "dose").effect)


@pytest.mark.parametrize(
    ("of", "options", "message"),
    [
        ("Dose", {}, "Did you mean 'dose'"),
        ("dose", {"adjust": "dose"}, "Take it out of adjust"),
        ("twice", {"adjust": "age"}, "cannot be told from"),
        ("half", {"groups": np.arange(N) // 12}, "needs 6 or more"),
        ("one", {}, "constant"),
        ("dose", {"n_permutations": 10}, "at least 19"),
    ],
)
def test_bad_input_is_refused(of, options, message):
    table = TABLE.assign(twice=2 * TABLE["age"], half=np.arange(N) < 24, one=1)
    with pytest.raises(ValueError, match=message):
        fdsel.effect_test(X, table, of, **options)


def test_distance_correlation_refuses_holes():
    with pytest.raises(ValueError, match="Resample"):
        fdsel.effect_test(np.where(X > 3, np.nan, X), TABLE, "dose", method="dcor")


def test_the_command_gives_the_function_s_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = TABLE.assign(age=TABLE["age"].mask(TABLE.index == 0))
    pd.concat([table, pd.DataFrame(X).add_prefix("t")], axis=1).to_csv("data.csv", index=False)
    command = "effect data.csv --of dose --adjust age --adjust subject --factor subject"
    run = CliRunner().invoke(main, f"{command} --out out.csv --plot out.svg --json")
    assert run.exit_code == 0, run.output
    table = TABLE[1:].astype({"subject": "category"})
    expected = fdsel.effect_test(X[1:], table, "dose", adjust=["age", "subject"])
    assert json.loads(run.stdout)["regions"] == expected.regions.to_dict("records")
    assert "Left out 1 of 48 rows" in run.stderr
    assert_allclose(pd.read_csv("out.csv")[["effect", "lower", "upper"]], expected.effect)
    assert "effect of dose" in (tmp_path / "out.svg").read_text(encoding="utf-8")
    assert "replace an input" in CliRunner().invoke(main, f"{command} --out data.csv").output
