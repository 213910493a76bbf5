"""What spikes cost the default fit, and what despiking costs spectra that have none.

python benchmarks/pretreatments.py spikes --data FOLDER

The folder holds emulsion_raman.csv.gz, wine_nmr.csv.gz and corn.csv.gz.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from common import read_set, run_studies, show

import fdsel

# The data, the response and the number of training rows.
TASKS = [
    ("emulsion_raman", "pufa_fat", 48),
    ("emulsion_raman", "pufa_total", 48),
    ("wine_nmr", "ethanol", 28),
    ("wine_nmr", "glycerol", 28),
    ("wine_nmr", "malic_acid", 28),
    ("corn", "oil", 56),
]


def with_spikes(X: pd.DataFrame) -> pd.DataFrame:
    """In 30% of the spectra, 1 to 3 channels wide, and 0.2 to 5 times as high as the spectrum."""
    rng, values = np.random.default_rng(0), X.to_numpy(float).copy()
    for row in rng.permutation(len(X))[: round(0.3 * len(X))]:
        start, width = rng.integers(X.shape[1] - 2), rng.integers(1, 4)
        height = np.ptp(values[row]) * 5 ** rng.uniform(-1, 1)
        values[row, start : start + width] += height * rng.uniform(0.3, 1, width)
    return pd.DataFrame(values, X.index, X.columns)


def spikes(args: argparse.Namespace) -> None:
    """Test RMSEs, and whether the default fit chose to despike."""
    warnings.simplefilter("ignore", UserWarning)
    rows = {}
    for name, target, count in TASKS:
        X, y = read_set(args.data, name, target)
        row = rows[f"{name}, {target}"] = {}
        for title, spectra, pretreatment in (
            ("clean", X, "auto"),
            ("clean, despiking forced", X, "despike, auto"),
            ("with spikes", with_spikes(X), "auto"),
        ):
            model = fdsel.LMDCRegressorCV(pretreatment=pretreatment).fit(spectra[:count], y[:count])
            row[title] = np.sqrt(np.mean((model.predict(spectra[count:]) - y[count:]) ** 2))
            if pretreatment == "auto":
                row[f"{title}: despiked"] = "yes" if "despike" in model.pretreatment_ else "no"
    show("Test RMSE", pd.DataFrame.from_dict(rows, orient="index"), "pretreatments.spikes")


if __name__ == "__main__":
    run_studies(__doc__, [spikes])
