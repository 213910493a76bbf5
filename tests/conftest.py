import json
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import fdsel

# Scripts, not tests. One imports dcor, whose compile cache aborts workers that fill it together.
collect_ignore_glob = ["*/make.py"]

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """Outputs of fda.usc on tecator."""
    return json.loads((Path(__file__).parent / "tecator.json").read_text())


@pytest.fixture(scope="session")
def tecator():
    return fdsel.datasets.load_tecator()


@pytest.fixture(scope="session")
def fat(tecator):
    return tecator.table["fat"]


@pytest.fixture(scope="session")
def d2(tecator):
    return fdsel.Derivative(order=2).fit_transform(tecator.curves)
