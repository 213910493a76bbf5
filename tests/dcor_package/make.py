"""Writes curve.json: data, and their distance correlations by the dcor package.

pip install dcor; python tests/dcor_package/make.py
"""

import json
from pathlib import Path

import dcor
import numpy as np

from fdsel.datasets import make_impact_points

if __name__ == "__main__":
    X, y, _ = make_impact_points(700, 8)
    columns, y = X.to_numpy().T.round(6), np.asarray(y).round(6)
    found = [float(dcor.u_distance_correlation_sqr(x, y, method="naive")) for x in columns]
    stored = {
        "version": dcor.__version__,
        "dcor": found,
        "y": y.tolist(),
        "columns": columns.tolist(),
    }
    Path(__file__).with_name("curve.json").write_text(json.dumps(stored) + "\n")
