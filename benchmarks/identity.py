"""Identity models and the classifiers' flag `none_of_these`, against DD-SIMCA.

python benchmarks/identity.py --data FOLDER [real] [bands] [foreign] [genuine] [left_out] [speed]

FOLDER holds NAME.csv.gz for each of `SETS`.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import best_time, read_set, run_studies, show, spectra
from scipy.stats import chi2
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

import fdsel

DESIGNED_ON = {
    "strawberry": "label",
    "olive_oil_mir": "country",
    "grapes": "variety",
    "tablet_nir": "type",
}
SETS = DESIGNED_ON | {"leaf_ely": "species", "forages": "type"}
ALPHA = 0.05
SPLITS = 5
FEWEST = 15  # samples of a class that is modelled
Margins = Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]  # from training and new spectra


def _margins(train: np.ndarray, new: np.ndarray, components: int) -> np.ndarray:
    """The score and orthogonal distances as scaled chi-squares, fitted by their moments."""
    pca = PCA(components, svd_solver="full").fit(train)
    rows = np.vstack([train, new])
    scores = pca.transform(rows)
    total, degrees = np.zeros(len(new)), 0
    for parts in (scores / pca.singular_values_, rows - pca.inverse_transform(scores)):
        inside, others = np.split(np.sum(parts**2, axis=1), [len(train)])
        count = max(1, round(2 * inside.mean() ** 2 / inside.var(ddof=1)))
        total, degrees = total + count * others / inside.mean(), degrees + count
    return chi2.isf(ALPHA, degrees) - total


def dd_simca(train: np.ndarray, new: np.ndarray) -> np.ndarray:
    """How far inside DD-SIMCA's limit the `new` spectra lie (Pomerantsev and Rodionova 2014).

    It works after SNV, with the most components, up to 10, that keep the cross-validated
    sensitivity within one standard error of its aim.
    """
    train, new, n = scale(train, axis=1), scale(new, axis=1), len(train)
    folds = list(KFold(10, shuffle=True, random_state=0).split(train))
    for components in range(min(10, n // 3), 0, -1):
        kept = sum(np.sum(_margins(train[a], train[b], components) >= 0) for a, b in folds)
        if kept / n >= 1 - ALPHA - np.sqrt(ALPHA * (1 - ALPHA) / n):
            break
    return _margins(train, new, components)


def _read(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The spectra, their classes, and a code that the scans of a sample share."""
    X, y = read_set(folder, name, SETS[name])
    table = pd.read_csv(folder / f"{name}.csv.gz").loc[X.index]
    samples = table.get("sample", pd.util.hash_pandas_object(X, index=False))
    return X, y.to_numpy(str), pd.factorize(samples)[0]


def _splits(y: np.ndarray, samples: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of each class in turn, and of the 70% of its samples that are trained on."""
    for label, seed in product(pd.unique(y[y != "other"]), (1, 2, 3)):
        members = np.random.default_rng(seed).permutation(pd.unique(samples[y == label]))
        if len(members) >= FEWEST:
            yield y == label, (y == label) & np.isin(samples, members[: len(members) * 7 // 10])


def _figures(margins: np.ndarray, genuine: np.ndarray) -> dict[str, float]:
    return {
        "sensitivity": np.mean(margins[genuine] >= 0),
        "specificity": np.mean(margins[~genuine] < 0),
        "AUC": roc_auc_score(genuine, margins),
    }


def _identity(train: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    return fdsel.IdentityModel().fit(train).decision_function(new)


def _score(folder: Path, name: str, margins: Margins) -> pd.Series:
    X, y, samples = _read(folder, name)
    runs = (
        _figures(margins(X[train], X[~train]), members[~train])
        for members, train in _splits(y, samples)
    )
    return pd.DataFrame(runs).mean()


def real(args: argparse.Namespace) -> None:
    """Each class is modelled alone, and tested on its other samples and on the other classes."""
    rows = {
        name: pd.concat(
            [
                _score(args.data, name, _identity),
                _score(args.data, name, dd_simca).add_prefix("DD-SIMCA "),
            ]
        )
        for name in SETS
    }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    show("One class at a time", table.round(3), "identity.real")


def bands(args: argparse.Namespace) -> None:
    """The means over the sets that the model was designed on, for other numbers of bands."""
    rows = {}
    for count in (32, 64, 128, 256):
        with patch("fdsel.identity.method.BANDS", count):
            rows[count] = pd.DataFrame(_score(args.data, x, _identity) for x in DESIGNED_ON).mean()
    show("The number of bands", pd.DataFrame(rows).T.round(3))


def foreign(args: argparse.Namespace) -> None:
    """The means over all sets, when 30% of the other classes' samples are given as foreign."""
    rows = []
    for name in SETS:
        X, y, samples = _read(args.data, name)
        known = np.random.default_rng(0).random(samples.max() + 1)[samples] < 0.3
        for members, train in [*_splits(y, samples)][::3]:
            test = ~train & (members | ~known)
            for given, count in product(("no", "yes"), (None, 6)):
                others = X[known & ~members] if given == "yes" else None
                model = fdsel.IdentityModel(max_points=count).fit(X[train], foreign=others)
                figures = _figures(model.decision_function(X[test]), members[test])
                rows.append(
                    {"set": name, "foreign": given, "bands": str(count or "all"), **figures}
                )
    by_set = pd.DataFrame(rows).groupby(["bands", "foreign", "set"]).mean()
    show(
        "With foreign samples",
        by_set.groupby(["bands", "foreign"]).mean().round(3),
        "identity.foreign",
    )


def _trials(X: pd.DataFrame, y: np.ndarray, samples: np.ndarray) -> Iterator[dict[str, float]]:
    """Each class is left out in turn, and 70% of the samples of the others are trained on."""
    for seed in range(SPLITS):
        rng, train = np.random.default_rng(seed), np.zeros(len(y), bool)
        for label in np.unique(y):
            members = rng.permutation(np.unique(samples[y == label]))
            train |= np.isin(samples, members[: len(members) * 7 // 10])
        values = X.to_numpy()
        accepted = {
            label: dd_simca(values[train & (y == label)], values) >= 0 for label in np.unique(y)
        }
        for label in np.unique(y):
            unseen = y == label
            rows, others = train & ~unseen, ~train & ~unseen
            model = fdsel.LMDCClassifier().fit(X[rows], y[rows], groups=samples[rows])
            flagged = model.predict_table(X)["none_of_these"].to_numpy()
            rejected = ~np.any([x for name, x in accepted.items() if name != label], axis=0)
            yield {
                "unseen, fdsel": flagged[unseen].mean(),
                "unseen, DD-SIMCA": rejected[unseen].mean(),
                "others, fdsel": flagged[others].mean(),
                "others, DD-SIMCA": rejected[others].mean(),
            }


def left_out(args: argparse.Namespace) -> None:
    """The % flagged of the class that was left out, and of the test samples of the others."""
    names = ("grapes", "olive_oil_mir", "tablet_nir")
    shares = {name: pd.DataFrame(_trials(*_read(args.data, name))).mean() for name in names}
    show("A class left out", (100 * pd.DataFrame(shares).T).round(1), "identity.left_out")


def _scans(n: int, scans: int, seed: int) -> np.ndarray:
    """Of `n` samples. The scans of a sample share all but their noise."""
    X = np.repeat(spectra(n, 200, seed)[0].to_numpy(), scans, axis=0)
    return X + np.random.default_rng([1, seed]).normal(0, 0.002, X.shape)


def genuine(args: argparse.Namespace) -> None:
    """The % of new simulated genuine samples that are rejected."""
    rows = {}
    for n, (design, scans) in product(
        (20, 50, 500), {"single": 1, "triplicates": 3, "triplicates, as groups": 3}.items()
    ):
        rates, groups = [], np.repeat(np.arange(n), scans) if "groups" in design else None
        for seed in range(args.runs):
            model = fdsel.IdentityModel().fit(_scans(n, scans, seed), groups=groups)
            rates.append(100 * np.mean(model.predict(_scans(500, 1, args.runs + seed)) < 0))
        rows[n, design] = {"mean": np.mean(rates), "90% of fits below": np.quantile(rates, 0.9)}
    table = pd.DataFrame(rows).T.rename_axis(["samples", "scans"]).round(1)
    show("Genuine samples", table, "identity.genuine")


def speed(args: argparse.Namespace) -> None:
    """A fit of 200 spectra of 1,000 channels."""
    X = spectra(200, 1000)[0]
    fits = {"fdsel": lambda: fdsel.IdentityModel().fit(X), "DD-SIMCA": lambda: dd_simca(X, X[:1])}
    show("A fit", pd.DataFrame({"seconds": {name: best_time(fit) for name, fit in fits.items()}}))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_studies(__doc__.splitlines()[0], [real, bands, foreign, genuine, left_out, speed], runs=200)
