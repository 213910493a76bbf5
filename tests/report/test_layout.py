"""The pages in a browser: on a laptop, on a small phone and on paper."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fdsel
from fdsel.plotting.chart import Bars, Chart, ChartAxis, Dots, Line
from fdsel.report.blocks import Section, figures, render_page, text
from fdsel.report.check_page import render_check

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FAULTS = Path(__file__).with_name("faults.js").read_text()
VIEWS = ((1280, "screen"), (320, "screen"), (673, "print"))  # the last is A4 within its margins


@pytest.fixture(scope="module")
def page():
    if BROWSER is None:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER).new_page()


def faults(page, html):
    page.set_content(html)
    found = []
    for width, media in VIEWS:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        found += [f"{width}: {fault}" for fault in page.evaluate(FAULTS)]
    return found


def page_of(*charts):
    return render_page("", "", [Section("all", "", [figures(("", chart) for chart in charts)])])


def test_no_label_overlaps_or_is_clipped_and_every_axis_is_named(page, report):
    assert faults(page, report[1]) == []
    assert page.locator("figure").count() >= 4
    assert page.locator("script, b, img").count() == 0


def test_the_page_of_a_check(page, fitted):
    run = fitted("regression")[0]
    times = pd.date_range("2025-03-01 08:30", periods=len(run.y), freq="h")
    result = fdsel.check(run.model, run.X * 1.5, run.y.iloc[:, 0], time=times)
    assert faults(page, render_check(result, "A check", [], {})) == []
    assert page.locator("figure").count() == 2
    assert "2025-03-01 08:30" in page.inner_text("#tests")


def test_a_figure_stays_after_a_name_in_arabic(page):
    page.set_content(render_page("", "", [Section("all", "", [text("Recall: صنف أبيض 98%.")])]))
    left = """([p, letter]) => {
        const walker = document.createTreeWalker(p, NodeFilter.SHOW_TEXT), range = new Range();
        while (!walker.nextNode().data.includes(letter));
        const at = walker.currentNode.data.indexOf(letter);
        range.setStart(walker.currentNode, at), range.setEnd(walker.currentNode, at + 1);
        return range.getBoundingClientRect().left;
    }"""
    paragraph = page.locator("section p").element_handle()
    places = [page.evaluate(left, [paragraph, letter]) for letter in "ضص9%"]
    assert places == sorted(places)


def test_scales_of_any_size(page):
    rng, charts = np.random.default_rng(0), []
    for _ in range(25):
        size = 10.0 ** rng.integers(-12, 12, (2, 1))
        x, y = size * (rng.choice([0, -1, 30, -1e4], (2, 1)) + rng.normal(size=(2, 5)))
        charts += [
            Chart(ChartAxis("x"), ChartAxis("y"), [Dots(x, y)]),
            Chart(
                ChartAxis("x", log=True),
                ChartAxis("y"),
                [Dots(np.abs(x) ** [0, 1, 1, 1, 1], 0 * y)],
            ),
            Chart(
                ChartAxis("x"), ChartAxis("y", names=["名" * 30, "b"]), [Bars(x[:2], np.arange(2))]
            ),
        ]
    assert faults(page, page_of(*charts)) == []


def test_a_mark_lies_where_its_labels_say(page):
    x, y = np.array([0, 10, 20]), np.array([-3, 5, 1])
    page.set_content(
        page_of(Chart(ChartAxis("x"), ChartAxis("y"), [Line(x, y), Dots(x[[1]], y[[2]] - 1)]))
    )
    middle = "x => (b => [b.x + b.width / 2, b.y + b.height / 2])(x.getBoundingClientRect())"
    across, up = (
        page.locator(f".{axis}.ticks").get_by_text(tick, exact=True).evaluate(middle)
        for axis, tick in (("x", "10"), ("y", "0"))
    )
    assert page.locator("path.dot").evaluate(middle) == pytest.approx([across[0], up[1]], abs=1.5)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("left: var(--at)", "left: 50%", "overlap"),
        ("right: .4em", "right: 4em", "clipped"),
        (">height<", "><", "unnamed y"),
    ],
)
def test_faults_are_found(page, old, new, fault):
    html = page_of(Chart(ChartAxis("x"), ChartAxis("height"), [Dots(np.arange(5), np.arange(5))]))
    assert any(fault in line for line in faults(page, html.replace(old, new)))
