"""What the report and the command say."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

import fdsel
from fdsel.cli.outcome import as_text
from fdsel.curves.labels import format_number
from fdsel.plotting.chart import Chart, ChartAxis, Line
from fdsel.report.check_page import render_check
from fdsel.report.drawing import drawing
from fdsel.report.page import render_report


def section(html, name):
    return BeautifulSoup(html, "html.parser").find(id=name)


def rows(part, label):
    found = part.find(attrs={"aria-label": label, "role": "region"}).find_all("tr")
    return [[cell.text for cell in row.find_all(["th", "td"])] for row in found]


def labels(part):
    return [(x.select_one(".x.label").text, x.select_one(".y.label").text) for x in part("figure")]


def test_every_kind_answers_the_questions_in_order(report):
    run, html = report
    order = ["verdict", "accuracy", "needs", "spectra", "samples", "tuning", "record"]
    assert re.findall(r'<section id="(\w+)"', html) == order
    assert not re.search("p.?value", html)
    assert "wavelength (nm)" in dict(labels(section(html, "needs")))
    assert "position on the axis" not in html
    assert "Influence" in section(html, "samples").text
    record = section(html, "record").text
    for fact in (*run.settings.values(), run.first.design.describe(), fdsel.__version__):
        assert fact in record


def test_the_figures_are_those_of_the_validation(fitted):
    run, html = fitted("regression")
    (target,), accuracy = run.results, section(html, "accuracy")
    ours, theirs = rows(accuracy, "Figures of merit")[1][1:3]
    assert [float(ours), float(theirs)] == pytest.approx(
        [run.first.rmse, run.first.pls["rmse"]], rel=1e-3
    )
    across = [f"reference {target}", f"predicted {target}", "scan, in the order given"]
    assert [x for x, _ in labels(accuracy)] == across
    assert "number of points" in dict(labels(section(html, "needs")))


def test_a_gross_error_is_named(fitted):
    html = fitted("regression")[1]
    name, reason = rows(section(html, "samples"), "Flagged samples")[1]
    assert name == "<script>试样7"
    assert "the reference value is far from" in reason
    assert name in [x.text for x in section(html, "samples")("title")]
    assert rows(section(html, "record"), "Rows left out")[1][1:] == ["1", name]


def test_rows_that_were_not_used_are_listed(fitted):
    run = replace(fitted("pls")[0], left_out={"no reference value": ["a", "b"]})
    listed = rows(section(render_report(run), "record"), "Rows left out")
    assert listed[1] == ["no reference value", "2", "a, b"]


def test_several_responses_have_one_table(fitted):
    run, html = fitted("several")
    head, *found = rows(section(html, "verdict"), "Overview")
    columns = dict(zip(head, zip(*found, strict=True), strict=True))
    assert columns["response"] == tuple(run.results)
    assert columns["samples"] == ("60", "54")
    points = [len(part.points_) for part in run.model.estimators_.values()]
    assert [*map(int, columns["points"])] == points
    lines = as_text(run, []).splitlines()
    assert sum("RMSE of PLS" in line for line in lines) == 1
    assert len(lines) < 22


def test_a_useless_response_is_named_first(fitted):
    run = fitted("several")[0]
    (first, good), (second, bad) = run.results.items()
    run = replace(
        run, results={first: replace(good, useful=True), second: replace(bad, useful=False)}
    )
    verdict = section(render_report(run), "verdict")
    assert verdict["class"] == ["bad"]
    assert verdict.p.text.startswith(f"Not for {second},")
    assert as_text(run, []).strip().startswith(f"Not for {second},")


def test_the_confusion_matrix(fitted):
    run, html = fitted("classes")
    shown = [row[1:-1] for row in rows(section(html, "accuracy"), "Confusion matrix")[1:]]
    assert np.array(shown, float).tolist() == run.first.confusion.to_numpy().tolist()


def test_forward_terms_and_directions(fitted):
    run, html = fitted("forward")
    terms = [row[0] for row in rows(section(html, "needs"), "What was chosen")[1:]]
    assert terms == run.chooser.selected_
    drawn = labels(section(html, "needs"))
    assert {("dose", "effect"), ("wavelength (nm)", "beta(t) of spectrum")} <= set(drawn)
    assert ("share of refits", "covariate") in labels(section(html, "tuning"))
    drawn = labels(section(fitted("sdr")[1], "needs"))
    assert ("score on direction 1", "standardised response") in drawn


def test_holes_are_counted(fitted):
    run = fitted("pls")[0]
    X, y = run.spectra.copy(), run.y.iloc[:, 0]
    X.iloc[:12, 5:11] = np.nan
    model = fdsel.make_pipeline(fdsel.Resample(), fdsel.LMDCRegressor(model="lm"))
    result = fdsel.evaluate(model, X, y, n_folds=2, n_repeats=1, baseline=False)
    checks = result.model.predict_table(X)
    run = replace(run, method="lmdc", spectra=X, X=X, results={y.name: result}, checks=checks)
    html = render_report(run)
    assert re.search(r"\b5% of the values .* in 12 of the 60", section(html, "verdict").text)
    assert not re.search(r"\bnan\b", html)


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (1350.4, 3, "1350"),
        (999.7, 3, "1000"),
        (-149_812.0, 4, "-149812"),
        (9.3912e-5, 4, "0.00009391"),
        (0.5, 4, "0.5"),
        (0.0, 4, "0"),
        (3e-12, 4, "3e-12"),
    ],
)
def test_a_number_has_no_exponent_unless_it_is_extreme(value, digits, text):
    assert format_number(value, digits) == text


def test_a_miss_shows_in_values_with_a_large_offset(fitted):
    run = fitted("pls")[0]
    y = 1.333 + 1e-5 * run.y.iloc[:, 0]
    result = fdsel.evaluate(fdsel.PLSRegressorCV(), run.X, y, n_repeats=1, baseline=False)
    pages = [
        section(render_report(replace(run, results={y.name: result})), "samples"),
        section(render_check(fdsel.check(result.model, run.X, y), "", [], {}), "samples"),
    ]
    for page in pages:
        assert re.search(r"1\.3333[67]", page.text)


def test_a_long_line_keeps_its_peaks_and_gaps():
    x, y = np.arange(20_000.0), np.zeros(20_000)
    y[[7_001, 15_003, 10_000]] = 1, -1, np.nan
    path = drawing(Chart(ChartAxis("x"), ChartAxis("y", -1, 1), [Line(x, y)])).strokes[0].path
    runs = [np.array(re.findall(r"-?\d+", run), int) for run in path.split("M")[1:]]
    heights = [run[1::2].cumsum() for run in runs]
    assert [(own.min(), own.max()) for own in heights] == [(0, 500), (500, 1000)]
    assert len(path) < 5_000


def test_neither_matplotlib_nor_its_settings_take_part():
    script = (
        "import sys, fdsel.workflow.fit, fdsel.report.check_page;"
        "print({'matplotlib', 'openpyxl.styles'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_page_is_the_same_each_time(fitted, monkeypatch):
    run, html = fitted("regression")
    for name in ("matplotlib", *(x for x in sys.modules if x.startswith("matplotlib."))):
        monkeypatch.setitem(sys.modules, name, None)
    assert html.startswith(render_report(run))


def test_the_tuned_model_s_points_are_explained_by_their_regions(fitted):
    page = fitted("regression")[1]
    assert "The region around each point" in page
    assert "as a stand-in" in page
    assert "distance correlation" not in page
    assert fitted("several")[1].count("Which regions matter") == 2
    assert "distance correlation" in fitted("classes")[1]
