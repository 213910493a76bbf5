"""`update`: the new model, and its comparison with the old."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import clone

import fdsel
from fdsel.cli import main
from fdsel.curves.stacking import stack_rows
from fdsel.persistence.document import schema
from fdsel.persistence.model_file import model_text
from fdsel.updating.candidates import choose

pytestmark = pytest.mark.filterwarnings("ignore:.*(new|[Ss]et aside|outlier):UserWarning")


@pytest.fixture(scope="module")
def old(lab):
    amounts, y = lab.draw(90, 0)
    return lab.scan(amounts), y


@pytest.fixture(scope="module")
def pls(old):
    return fdsel.PLSRegressorCV(pretreatment="none", n_components=6).fit(*old)


def season(lab, n=12, seed=1, scan="scan"):
    amounts, y = lab.draw(n, seed)
    return getattr(lab, scan)(amounts, seed), y


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def test_a_refit_is_the_stored_method_on_all_samples(lab, old, pls):
    (X, y), before = season(lab, scan="second"), model_text(pls)
    result = fdsel.update(pls, *old, X, y, action="refit", n_folds=12)
    whole = clone(pls).fit(pd.concat([old[0], X]), np.r_[old[1], y])
    assert result.model.predict(X) == pytest.approx(whole.predict(X))
    assert (result.status, model_text(pls)) == ("better", before)
    new = result.predictions.query("samples == 'new'")
    without_first = clone(pls).fit(pd.concat([old[0], X[1:]]), np.r_[old[1], y[1:]])
    assert new["new_prediction"].iloc[0] == pytest.approx(without_first.predict(X[:1])[0])
    figures = result.comparison.set_index("samples")
    assert figures.loc["new", "old_error"] == pytest.approx(rmse(pls, X, y))
    assert figures.loc["old", "old_error"] > rmse(pls, *old)  # those are held out too
    assert figures["count"].to_dict() == {"new": 12, "old": 90}
    assert (figures["lower"] < figures["new_error"] - figures["old_error"]).all()


def test_a_shift_of_the_references_alone_gets_a_bias_correction(lab, old, pls):
    (X, y), (later, y_later) = season(lab), season(lab, 50, 2)
    result = fdsel.update(pls, *old, X, y + 2)
    assert (result.action, result.status) == ("bias correction", "better")
    assert np.mean(result.model.predict(X) - y) == pytest.approx(2)
    assert rmse(result.model, later, y_later + 2) < 0.15
    assert "On the old samples it is worse" in result.verdict


def test_weighing_up_gives_both_seasons_one_weight(lab, old, pls):
    X, y = season(lab, 10, scan="second")
    weights = np.r_[np.ones(90), np.full(10, 9)]
    whole = clone(pls).fit(pd.concat([old[0], X]), np.r_[old[1], y], sample_weight=weights)
    result = fdsel.update(pls, *old, X, y, action="weighted refit")
    assert result.model.predict(X) == pytest.approx(whole.predict(X))


def test_samples_that_stay_harder_get_a_caution(lab, old, pls):
    X, y = season(lab)
    with pytest.warns(UserWarning, match="intervals may be too narrow"):
        fdsel.update(pls, *old, X, y + 0.3 * (-1) ** np.arange(12), n_folds=2)


def test_the_refit_gives_way_only_to_a_gain_of_one_standard_error():
    refit, units = np.full((4, 1), 5.0), np.arange(4)
    noise = np.array([[1.0], [-1], [1], [-1]])  # its mean has a standard error of 0.577
    for gain, chosen in ((0.57, "refit"), (0.58, "other")):
        assert choose({"refit": refit, "other": refit - gain + noise}, units, np.ones(4)) == chosen


def test_replicates_are_held_out_together_and_faults_are_named(lab, old, pls):
    amounts, y = lab.draw(10, 1)
    X, y = lab.scan(amounts.repeat(2, axis=0), 1), y.repeat(2)
    y[:2], y[2:4] = np.nan, y[2:4] + 30
    with pytest.warns(UserWarning, match=r"new row\(s\) 2(,| and) 3 as outliers"):
        result = fdsel.update(pls, *old, pd.concat([X, old[0][:1]]), np.r_[y, old[1][0]])
    assert "18 rows of 9 samples" in result.design
    assert "1 new row(s) repeat" in result.cautions[0]
    assert result.comparison["count"][0] == 8
    assert result.status == "undecided"
    assert rmse(result.model, *old) < 0.15


def test_the_file_keeps_its_ancestors_and_criteria(lab, old, pls, tmp_path):
    model, checksums = fdsel.evaluate(pls, *old, max_error=0.2, baseline=False).model, []
    X, y = old
    for seed in (1, 2):
        fdsel.save(model, path := tmp_path / "model.json")
        checksums.append(json.loads(path.read_text())["sha256"])
        X_new, y_new = season(lab, seed=seed)
        model = fdsel.update(fdsel.load(path), X, y, X_new, y_new, n_folds=2).model
        X, y = pd.concat([X, X_new]), np.r_[y, y_new]
    jsonschema.validate(document := json.loads(model_text(model)), schema())
    assert document["about"]["descends_from"] == model.lineage_["parent"].tolist() == checksums
    assert model.lineage_["old_samples"].tolist() == [90, 102]
    assert model.recipe_.heads[0].validated.criteria.max_error == 0.2
    assert not hasattr(model.fit(X, y), "lineage_")


@pytest.mark.parametrize("kind", ["lm", "filters", "forward"])
def test_the_points_can_be_kept(lab, kind):
    model, (amounts, y), (more, y_new) = lab.model(kind), lab.draw(90, 0), lab.draw(10, 1)
    old, new = (
        lab.given(kind, lab.scan(amounts), amounts, y),
        lab.given(kind, lab.second(more), more, y_new),
    )
    updated = fdsel.update(model, *old, *new, keep_points=True, action="refit", n_folds=2).model
    for name in ("points_", "channels_", "pretreatment_", "selected_"):
        assert np.array_equal(getattr(updated, name, 0), getattr(model, name, 0))
    assert rmse(updated, *new) < rmse(model, *new)


@pytest.mark.parametrize("kind", ["several", "classes", "scatter"])
def test_other_kinds_of_model(lab, kind):
    model, (amounts, y), (more, y_new) = lab.model(kind), lab.draw(90, 0), lab.draw(12, 1)
    old, new = (
        lab.given(kind, lab.scan(amounts), amounts, y),
        lab.given(kind, lab.second(more), more, y_new),
    )
    result = fdsel.update(model, *old, *new, n_folds=2)
    assert result.model.score(*new) >= model.score(*new)
    assert len(result.comparison.dropna()) == (4 if kind == "several" else 2)
    assert "descends_from" in model_text(result.model)


@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray, fdsel.as_curves, fdsel.to_xarray])
def test_rows_are_stacked_in_the_type_of_the_first(old, kind):
    X = old[0]
    stacked = stack_rows(kind(X[:5]), kind(X[5:9]) if kind is np.asarray else X.iloc[5:9, ::-1])
    assert type(stacked) is type(kind(X))
    assert np.array_equal(fdsel.to_xarray(stacked), X[:9])


def test_refusals(lab, old, pls):
    X, y = season(lab)
    for model, new, options, words in [
        (pls, (X[:2], y[:2]), {}, "only 2 new samples"),
        (pls, old, {}, "90 rows repeat old ones"),
        (pls, (X.iloc[:, 1:], y), {}, "In the new samples: X has 59"),
        (pls, (X, y[1:]), {}, "In the new samples"),
        (pls, (X, y), {"groups": np.arange(90)}, "both groups and groups_new"),
        (pls, (X, y), {"keep_points": True}, "no points of its own"),
        (fdsel.transfer(pls, X, y=y), (X, y), {}, "holds no method"),
        (fdsel.IdentityModel().fit(old[0]), (X, y), {}, "Fit it again"),
    ]:
        with pytest.raises(ValueError, match=words):
            fdsel.update(model, *old, *new, **options)


def test_two_seasons_by_command(lab, old, tmp_path, monkeypatch):
    def run(line, code=0):
        result = CliRunner().invoke(main, line.split())
        assert result.exit_code == code, result.output
        return result

    monkeypatch.chdir(tmp_path)
    for name, (X, y) in zip(
        "abc", [old, *(season(lab, 10, k, "second") for k in (1, 2))], strict=True
    ):
        X.assign(sample=[f"{name}{k}" for k in X.index], fat=y).to_csv(f"{name}.csv", index=False)
    run("fit a.csv --target fat --method pls --pretreatment none --leave-out a3=spilt --out first")
    assert "fdsel update" in run("check first b.csv", 3).stdout
    assert "replace an input" in run("update first a.csv b.csv --out first", 1).stderr
    assert "no sample" in run("update first a.csv b.csv --out x --leave-out b99", 1).stderr
    assert "it is better for fat" in run("update first a.csv b.csv --out second").stdout
    result = json.loads(run("update second a.csv b.csv c.csv --out third --json").stdout)
    assert [row["count"] for row in result["comparison"]] == [10, 99]
    assert {"a3", "b0", "c0"} - {*pd.read_csv("third/validation.csv")["sample"]} == {"a3"}
    parents = [json.loads(Path(x, "model.json").read_text())["sha256"] for x in ("first", "second")]
    assert fdsel.load("third/model.json").lineage_["parent"].tolist() == parents
    assert Path("third/equation.txt").exists()
    chosen = run("choose b.csv c.csv --like c.csv --count 10").stdout
    assert (chosen.count(",c"), chosen.count(",b")) == (10, 0)
