"""How often a classifier flags a class that it never saw, and how often a genuine sample.

python benchmarks/unseen_classes.py --data FOLDER [left_out] [genuine]

FOLDER holds NAME.csv.gz for each of `SETS`.
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from common import read_set, run_studies, show, spectra
from scipy.stats import chi2
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

import fdsel

SETS = {"grapes": "variety", "olive_oil_mir": "country", "tablet_nir": "type"}
ALPHA = 0.05
SPLITS = 5


def _accepts(train: np.ndarray, new: np.ndarray, components: int) -> np.ndarray:
    """The score and orthogonal distances as scaled chi-squares, fitted by their moments."""
    pca = PCA(components, svd_solver="full").fit(train)
    rows = np.vstack([train, new])
    scores = pca.transform(rows)
    total, degrees = np.zeros(len(new)), 0
    for parts in (scores / pca.singular_values_, rows - pca.inverse_transform(scores)):
        own, others = np.split(np.sum(parts**2, axis=1), [len(train)])
        count = max(1, round(2 * own.mean() ** 2 / own.var(ddof=1)))
        total, degrees = total + count * others / own.mean(), degrees + count
    return total <= chi2.isf(ALPHA, degrees)


def dd_simca(train: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Which `new` spectra DD-SIMCA accepts, after SNV (Pomerantsev and Rodionova 2014).

    It has the most components, up to 10, that keep the cross-validated sensitivity within one
    standard error of its aim.
    """
    train, new, n = scale(train, axis=1), scale(new, axis=1), len(train)
    folds = list(KFold(10, shuffle=True, random_state=0).split(train))
    for components in range(min(10, n // 3), 0, -1):
        kept = sum(_accepts(train[a], train[b], components).sum() for a, b in folds)
        if kept / n >= 1 - ALPHA - np.sqrt(ALPHA * (1 - ALPHA) / n):
            break
    return _accepts(train, new, components)


def _trials(X: pd.DataFrame, y: np.ndarray, samples: np.ndarray) -> Iterator[dict[str, float]]:
    """Each class is left out in turn, and 70% of the samples of the others are trained on."""
    for seed in range(SPLITS):
        rng, train = np.random.default_rng(seed), np.zeros(len(y), bool)
        for label in np.unique(y):
            own = rng.permutation(np.unique(samples[y == label]))
            train |= np.isin(samples, own[: len(own) * 7 // 10])
        values = X.to_numpy()
        accepted = {label: dd_simca(values[train & (y == label)], values) for label in np.unique(y)}
        for label in np.unique(y):
            unseen = y == label
            rows, others = train & ~unseen, ~train & ~unseen
            model = fdsel.LMDCClassifier().fit(X[rows], y[rows], groups=samples[rows])
            flagged = model.predict_table(X)["none_of_these"].to_numpy()
            rejected = ~np.any([x for own, x in accepted.items() if own != label], axis=0)
            yield {
                "unseen, fdsel": flagged[unseen].mean(),
                "unseen, DD-SIMCA": rejected[unseen].mean(),
                "others, fdsel": flagged[others].mean(),
                "others, DD-SIMCA": rejected[others].mean(),
            }


def left_out(args: argparse.Namespace) -> None:
    """The % flagged of the class that was left out, and of the test samples of the others."""
    found = {}
    for name, label in SETS.items():
        X, y = read_set(args.data, name, label)
        table = pd.read_csv(args.data / f"{name}.csv.gz").loc[X.index]
        samples = table.get("sample", pd.util.hash_pandas_object(X, index=False))
        found[name] = pd.DataFrame(_trials(X, y.to_numpy(str), pd.factorize(samples)[0])).mean()
    show("A class left out", (100 * pd.DataFrame(found).T).round(1), "unseen_classes.left_out")


def _two_classes(n: int, scans: int, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """`n` samples of each. The scans of a sample differ by a tenth of its own noise."""
    X, samples = spectra(2 * n, 200, seed)[0], np.repeat(np.arange(2 * n), scans)
    X = X.iloc[samples] + np.outer(samples % 2, np.exp(-(((X.columns - 1500) / 20) ** 2)))
    return X + np.random.default_rng([1, seed]).normal(0, 5e-4, X.shape), samples % 2, samples


def genuine(args: argparse.Namespace) -> None:
    """The % of new simulated samples of the known classes that are flagged."""
    new, found = _two_classes(1000, 1, args.runs)[0], {}
    for n, scans in product((20, 50, 500), (1, 3)):
        rates = []
        for seed in range(args.runs):
            X, y, samples = _two_classes(n, scans, seed)
            model = fdsel.LMDCClassifier(max_points=2).fit(X.to_numpy(), y, groups=samples)
            rates.append(100 * model.predict_table(new.to_numpy())["none_of_these"].mean())
        found[n, scans] = {"mean": np.mean(rates), "median": np.median(rates), "most": max(rates)}
    table = pd.DataFrame(found).T.rename_axis(["samples per class", "scans"]).round(1)
    show("Genuine samples", table, "unseen_classes.genuine")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_studies(__doc__.splitlines()[0], [left_out, genuine], runs=20)
