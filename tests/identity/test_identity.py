"""An identity model accepts genuine samples at the rate it promises, and explains the rest."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from samples import mixtures
from scipy import stats

import fdsel
from fdsel.fitting.class_modelling import with_limit
from fdsel.identity.outliers import FAR
from fdsel.study.design import StudyDesign

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
AXIS = mixtures(1, 48)[0].columns.to_numpy()


def draw(n, seed, band=0.0, at=1176):
    """Genuine spectra, or with a further band of that height."""
    return mixtures(n, 48, seed)[0] + band * np.exp(-(((AXIS - at) / 5) ** 2))


X, NEW, FOREIGN = draw(60, 0), draw(500, 1), draw(40, 2, 0.3)


@pytest.fixture(scope="module")
def model():
    return fdsel.IdentityModel().fit(X)


def rejected(model, X):
    return np.mean(model.predict(X) == -1)


@pytest.mark.parametrize("alpha", [0.05, 0.2])
def test_alpha_is_the_share_of_genuine_samples_rejected(alpha):
    fits = [fdsel.IdentityModel(alpha=alpha).fit(draw(40, seed)) for seed in range(10, 22)]
    assert np.mean([rejected(x, NEW) for x in fits]) == pytest.approx(alpha, rel=0.4)
    table = fits[0].predict_table(NEW)
    assert ((table["pvalue"] >= alpha) == table["accepted"]).all()
    assert ((fits[0].decision_function(NEW) >= 0) == table["accepted"]).all()


@pytest.mark.parametrize("law", [stats.lognorm(0.3), stats.pareto(3)], ids=["normal", "heavy"])
def test_many_held_out_distances_give_the_pvalues_of_their_law(law):
    distances = law.rvs(5000, random_state=0)
    fitted = with_limit(0, (), distances, StudyDesign(np.arange(5000)), 0.05)
    chances = np.array([0.5, 0.2, 0.05, 0.01])
    assert_allclose(fitted.pvalue(law.isf(chances) / fitted.limit), chances, rtol=0.25)


@pytest.mark.parametrize("told", [True, False])
def test_triplicates_do_not_tighten_the_limit(told):
    rows, rng = np.repeat(np.arange(24), 3), np.random.default_rng(0)
    single = fdsel.IdentityModel().fit(X[:24])
    scans = X.to_numpy()[rows] + rng.normal(0, 0.001, (72, 48))
    order = rng.permutation(72)
    fitted = fdsel.IdentityModel().fit(scans[order], groups=rows[order] if told else None)
    assert fitted.figures_["samples"].item() == 24
    assert rejected(fitted, NEW.to_numpy()) == pytest.approx(rejected(single, NEW), abs=0.04)


def test_loose_repeats_in_adjacent_rows_are_held_out_together():
    def scans(n, seed):
        noise = np.random.default_rng(seed).normal(0, 0.015, (2 * n, 48))
        return np.repeat(draw(n, seed).to_numpy(), 2, axis=0) + noise

    told = fdsel.IdentityModel().fit(scans(25, 3), groups=np.repeat(np.arange(25), 2))
    untold = fdsel.IdentityModel().fit(scans(25, 3))
    assert untold.figures_["effective_samples"].item() < 50
    assert rejected(untold, scans(200, 4)) < rejected(told, scans(200, 4)) + 0.05


@pytest.mark.filterwarnings("ignore:Too few samples")
def test_batches_do_not_tighten_the_limit():
    def lots(count, seed):
        shifts = np.random.default_rng([1, seed]).normal(0, 0.02, (count, 48))
        return draw(15 * count, seed) + np.repeat(shifts, 15, axis=0)

    batches, new = np.repeat(np.arange(8), 15), lots(40, 6)
    assert rejected(fdsel.IdentityModel().fit(lots(8, 5), groups=batches), new) < 0.15
    assert (
        rejected(fdsel.IdentityModel().fit(lots(8, 5), groups=StudyDesign(np.arange(120))), new)
        > 0.9
    )


def test_it_says_when_there_are_too_few_samples():
    with pytest.warns(UserWarning, match="takes 99 independent samples, and genuine has 60"):
        assert "Too few" in fdsel.IdentityModel(alpha=0.01).fit(X).summary()
    with pytest.raises(ValueError, match="at least 5"):
        fdsel.IdentityModel().fit(X[:4])


def test_a_rejection_is_explained(model):
    table, parts = model.predict_table(FOREIGN), model.contributions(FOREIGN)
    assert (table["prediction"] == "rejected").all() and table["flagged"].all()
    assert (table["differs_at"] - 1176).abs().max() <= 4 and (table["pvalue"] < 0.001).all()
    assert table["reason"].str.contains(r"\(Q\), most of all near 11[78]").all()
    assert_allclose(table["t2"] + table["q"], table["distance"] ** 2)
    assert_allclose(parts.sum(axis=1), table["distance"] ** 2)
    extreme = X.mean() + 12 * (X[:10] - X.mean())
    assert (model.predict_table(extreme)["t2"] > 1).all()


def test_a_row_with_a_hole_is_not_accepted(model):
    table = model.predict_table(X[:2].mask(np.arange(96).reshape(2, 48) == 3))
    assert table["accepted"].tolist() == [False, True]
    assert table["reason"].tolist() == ["it has missing values", "within the limit"]


def test_a_foreign_sample_among_the_genuine_is_set_aside():
    mixed = pd.concat([X, FOREIGN[:1]], ignore_index=True)
    with pytest.warns(UserWarning, match="Set aside 1 row"):
        fitted = fdsel.IdentityModel().fit(mixed)
    assert (fitted.outliers_.tolist(), fitted.outlier_reasons_) == ([60], [FAR])
    assert rejected(fitted, FOREIGN) == 1
    kept = fdsel.IdentityModel(robust=False).fit(mixed)
    assert kept.decision_function(FOREIGN).mean() > fitted.decision_function(FOREIGN).mean() / 2


def test_foreign_samples_pass_through_a_pipeline():
    chain = fdsel.make_pipeline(fdsel.SNV(), fdsel.IdentityModel())
    chain.fit(X[:20], foreign=NEW[:20])
    assert chain[-1].figures_["specificity"].item() < 0.3  # untreated, all would be rejected


def test_a_library_gives_none_one_or_several_classes():
    rows = pd.concat([X, draw(40, 7), FOREIGN, draw(3, 8, -1)], ignore_index=True)
    with pytest.warns(UserWarning, match="No model for 'rare'"):
        library = fdsel.IdentityModel().fit(
            rows, np.repeat(["a", "twin", "b", "rare"], [60, 40, 40, 3])
        )
    tables = [library.predict_table(x) for x in (draw(50, 9, 0.3, 1010), draw(50, 9, 0.3), NEW)]
    assert [table["matches"].median() for table in tables] == [0, 1, 2]
    assert tables[1]["prediction"].mode().item() == "b" and (tables[1]["nearest"] == "b").all()
    assert library.confusion_.loc["twin", "a"] > 0.8 and library.confusion_.loc["b", "a"] == 0
    assert "model of a also accepts" in library.summary() and "of b" not in library.summary()
    assert (library.contributions(FOREIGN, "a").idxmax(axis=1) - 1176).abs().max() <= 4


def test_foreign_samples_choose_the_region():
    def noisy(n, seed, band=0.0):
        return draw(n, seed, band) + np.random.default_rng(seed).normal(0, 0.3, (n, 48)) * (
            AXIS < 1090
        )

    fitted, new = (
        fdsel.IdentityModel().fit(noisy(40, 0), foreign=noisy(40, 3, 0.1)),
        noisy(200, 4, 0.1),
    )
    assert fitted.channels_.min() > 1090 and fitted.channels_.max() > 1180
    assert rejected(fitted, new) > rejected(fdsel.IdentityModel().fit(noisy(40, 0)), new) + 0.5
    assert fitted.figures_["specificity"].item() == pytest.approx(rejected(fitted, new), abs=0.2)


def test_obvious_foreign_samples_leave_the_whole_axis():
    assert len(fdsel.IdentityModel().fit(X[:20], foreign=FOREIGN).bands_) == 48


def test_a_choice_of_bands_does_not_flatter_the_figures():
    """The "foreign" samples are genuine, so all that a search finds in them is chance."""
    fits = [
        fdsel.IdentityModel(max_points=6).fit(draw(30, k), foreign=draw(8, k + 50))
        for k in range(20, 26)
    ]
    assert np.mean([x.figures_["specificity"].item() for x in fits]) < 0.2
    assert np.mean([rejected(x, NEW) for x in fits]) < 0.09


def test_a_few_bands_do_the_job():
    fitted = fdsel.IdentityModel(max_points=3, exclude=[(1000, 1020)]).fit(X, foreign=FOREIGN)
    assert 1176 in fitted.points_ and len(fitted.channels_) == 3
    assert rejected(fitted, draw(50, 9, 0.3)[fitted.channels_]) == 1
    assert rejected(fitted, NEW) < 0.12


def test_a_cube_is_judged_like_its_rows(model):
    rows = pd.concat([NEW[:6], FOREIGN[:6]])
    cube = xr.DataArray(rows.to_numpy().reshape(3, 4, -1).copy(), {"nm": AXIS}, ("y", "x", "nm"))
    cube[0, 0] = np.nan
    assert_allclose(model.predict(cube).to_numpy().ravel(), [np.nan, *model.predict(rows)[1:]])
    maps, table = model.predict_table(cube), model.predict_table(rows)
    for name in ("pvalue", "differs_at", "accepted"):
        assert_allclose(maps[name].to_numpy().ravel()[1:], table[name][1:])


def test_a_saved_pipeline_gives_the_same(tmp_path):
    pipeline = fdsel.make_pipeline(fdsel.MSC(), fdsel.IdentityModel()).fit(X)
    fdsel.save(pipeline, tmp_path / "model.json")
    loaded = fdsel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.predict_table(FOREIGN), pipeline.predict_table(FOREIGN))
    assert rejected(loaded, FOREIGN) == 1 and rejected(loaded, NEW) < 0.12


@pytest.mark.parametrize("paired", [True, False])
def test_it_is_checked_and_transferred(model, paired):
    def second(X):
        return X + 0.2 * np.sin(AXIS / 9)

    assert fdsel.check(model, NEW[:40]).holds
    assert fdsel.check(model, second(NEW[:40])).status == "fails"
    moved = fdsel.transfer(model, second(X[:12]), source=X[:12] if paired else None)
    assert fdsel.check(moved, second(NEW[:40])).holds
    assert rejected(moved, second(FOREIGN)) == 1


def test_a_check_tests_the_class_that_each_sample_claims():
    labels = np.repeat(["a", "b"], [60, 40])
    library = fdsel.IdentityModel().fit(pd.concat([X, FOREIGN], ignore_index=True), labels)
    assert fdsel.check(library, NEW[:30], ["a"] * 30).holds
    wrong = fdsel.check(library, NEW[:30], ["b"] * 30)
    assert wrong.status == "fails" and "genuine" in wrong.remedy
    assert wrong.figures.to_dict("records") == [{"samples": 30, "accepted": 0}]
    with pytest.raises(ValueError, match="none of the model's classes"):
        fdsel.check(library, NEW[:30], ["a"] * 29 + ["c"])


def test_the_acceptance_plot_draws_the_limit(model):
    ax = fdsel.plotting.plot_acceptance(model, pd.concat([NEW[:30], FOREIGN]))
    assert [x.get_text() for x in ax.get_legend().texts] == ["genuine", "rejected", "limit"]
    edge = ax.lines[-1].get_xydata()
    assert_allclose(np.expm1(edge).sum(axis=1), 1)
