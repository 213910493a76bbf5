"""A run of each kind, with long and non-Latin names."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from samples import mixtures

from fdsel.workflow.fit import fit_file
from fdsel.workflow.request import Request

FAT = "粗脂肪含量 占干物质的百分比 索氏抽提法 Содержание жира <b>$x$"
WATER = "water_by_karl_fischer_percent_of_wet_weight_laboratory_B_2024"
SITE = "موقع أخذ العينة"
KINDS = {
    "regression": ([FAT], "cv", {"max_points": 3, "model": "lm"}),
    "classes": (["grade"], "lmdc", {}),
    "several": ([FAT, WATER], "cv", {"max_points": 2, "model": "lm"}),
    "filters": ([FAT], "cv", {"max_points": 2, "filter_instrument": True, "bandwidth": [8]}),
    "forward": (["yield"], "forward", {"covariates": [SITE, "dose"], "derivative": 0}),
    "sdr": ([FAT, "yield"], "sdr", {"derivative": 1}),
    "pls": ([FAT], "pls", {}),
}


def _table():
    X, y = mixtures(60)
    rng, site = np.random.default_rng(0), np.arange(60) % 3
    dose = rng.normal(size=60)
    columns = {
        "name": [f"<script>试样{k}" for k in range(60)],
        FAT: y + 30 * (np.arange(60) == 7),
        WATER: np.where(np.arange(60) % 10 == 3, np.nan, 1e5 - 1e-2 * y),
        "grade": np.where(y > 5, WATER, FAT),
        SITE: np.array([FAT, WATER, "<i>"])[site],
        "dose": dose,
        "yield": 1e3 * (y / y.std() + site + dose + 0.1 * rng.normal(size=60)),
    }
    return pd.DataFrame(columns).join(X.rename(columns="{:g} nm".format))


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """Gives the run and the page of one of `KINDS`."""
    folder = tmp_path_factory.mktemp("reports")
    _table().to_csv(folder / "data.csv", index=False)

    @cache
    def fit(kind):
        targets, method, options = KINDS[kind]
        quick = {"folds": 2, "repeats": 1, "jobs": 1, "out": folder / kind}
        request = Request(
            {"names": "name"}, folder / "data.csv", targets, method, **quick, **options
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            run = fit_file(request, lambda text: None)[0]
        return run, (folder / kind / "report.html").read_text(encoding="utf-8")

    return fit


@pytest.fixture(params=KINDS)
def report(request, fitted):
    return fitted(request.param)
