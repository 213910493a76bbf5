"""Updating a model with ten samples of the next period, and choosing from a library.

python benchmarks/updates.py [periods] [others] [library] --data FOLDER [--runs 5]
"""

import warnings

import numpy as np
import pandas as pd
from common import read_set, run_studies, show
from sklearn.base import clone

import fdsel

PERIODS = [("hemp", "protein", "year"), ("cassava_carotene", "tbc", "year")]
PERIODS += [("karly", "moisture", "datetime")]
INSTRUMENTS = [
    ("corn_m5", "corn_mp5", "oil"),
    ("corn_m5", "corn_mp6", "protein"),
    ("tablets_1", "tablets_2", "assay"),
    ("wheat_A1", "wheat_A3", "protein"),
    ("sugarcane_micronir_a", "sugarcane_micronir_b", "protein"),
]
PRODUCTS = [("tablet_nir", "active", "scale"), ("forages", "ndf", "type")]
RIVALS = ["old model", "refit", "bias correction"]


def with_labels(folder, name, target, column):
    X, y = read_set(folder, name, target)
    labels = pd.read_csv(folder / f"{name}.csv.gz", usecols=[column])[column][X.index]
    return X, y, labels.astype(str).str[:10]  # the day of a date


def trial(model, X, y, later, y_later, seed):
    """The mean squared errors on the samples that are left after ten are drawn."""
    new, test = np.split(np.random.default_rng(seed).permutation(len(later)), [10])
    X_new, y_new, truth = later.iloc[new], y_later.iloc[new], y_later.iloc[test].to_numpy()
    result = fdsel.update(model, X, y, X_new, y_new)
    refit = clone(model).fit(pd.concat([X, X_new]), np.r_[y, y_new])
    table, old = result.model.predict_table(later.iloc[test]), model.predict(later.iloc[test])
    predictions = {
        "old model": old,
        "refit": refit.predict(later.iloc[test]),
        "bias correction": old - np.mean(model.predict(X_new) - y_new),
        "update": table["prediction"].to_numpy(),
    }
    errors = {name: np.mean((x - truth) ** 2) for name, x in predictions.items()}
    covered = np.mean((table["lower"] <= truth) & (truth <= table["upper"]))
    print(seed, result.action, result.status, np.sqrt([*errors.values()]).round(3), flush=True)
    return errors | {"covered": covered}


def compare(cases, runs, key):
    """`cases` gives (data set, X, y, later X, later y)."""
    rows, names = [], []
    for name, X, y, *later in cases:
        print(name)
        model = fdsel.LMDCRegressorCV().fit(X, y)
        rows.append(pd.DataFrame(trial(model, X, y, *later, seed) for seed in range(runs)).mean())
        names.append(name)
    means = pd.DataFrame(rows, names)
    errors = np.sqrt(means[[*RIVALS, "update"]])
    errors.insert(3, "best of these in each period", errors[RIVALS].min(axis=1))
    logs = np.log(errors.div(errors["old model"], axis=0)).drop(columns="old model")
    logs["% in the 95% interval"] = 100 * means["covered"]
    table = logs.groupby(level=0, sort=False).mean()
    table.loc["all"] = logs.mean()
    table.iloc[:, :-1] = np.exp(table.iloc[:, :-1])
    show("Test RMSE over the old model's, as a geometric mean", table, key)


def periods(args):
    """Each year or day, after a model of all the earlier ones."""

    def cases():
        for name, target, column in PERIODS:
            X, y, labels = with_labels(args.data, name, target, column)
            for period in sorted(set(labels))[1:]:
                before, now = labels < period, labels == period
                yield name, X[before], y[before], X[now], y[now]

    compare(cases(), args.runs, "updates.periods")


def others(args):
    """Other samples on a second instrument; and each product, after a model of the others."""

    def cases():
        rng = np.random.default_rng(1)
        for first, second, target in INSTRUMENTS:
            (X, y), (Z, z) = (read_set(args.data / "transfer", x, target) for x in (first, second))
            old, new = np.split(rng.permutation(len(X)), [min(120, len(X) * 5 // 8)])
            Z = Z.set_axis(X.columns, axis=1)
            yield "a second instrument", X.iloc[old], y.iloc[old], Z.iloc[new], z.iloc[new]
        for name, target, column in PRODUCTS:
            X, y, labels = with_labels(args.data, name, target, column)
            for product in labels.unique():
                old, now = (
                    rng.permutation(np.flatnonzero(labels != product))[:150],
                    labels == product,
                )
                yield "another product", X.iloc[old], y.iloc[old], X[now], y[now]

    compare(cases(), args.runs, "updates.others")


def library(args):
    """PLS on 60 samples that resemble half of a product's, over PLS on 60 random ones."""
    ratios = {}
    for name, target, column in [*PRODUCTS, *PERIODS[:2]]:
        X, y, labels = with_labels(args.data, name, target, column)
        for product in labels.unique():
            new = (labels == product) & (np.arange(len(X)) % 2 == 0)
            pool, known, rng = X[~new], y[~new], np.random.default_rng(0)
            choices = [fdsel.choose_samples(pool, 60, like=X[new])]
            choices += [rng.permutation(len(pool))[:60] for _ in range(args.runs)]
            fits = (fdsel.PLSRegressorCV().fit(pool.iloc[x], known.iloc[x]) for x in choices)
            chosen, *random = (np.mean((fit.predict(X[new]) - y[new]) ** 2) for fit in fits)
            ratios[name, product] = np.log(chosen / np.median(random)) / 2
    table = np.exp(pd.Series(ratios).groupby(level=0).agg(["mean", "min", "max"]))
    show("Test RMSE over the median of random choices", table, "updates.library")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_studies(__doc__, [periods, others, library], runs=5)
