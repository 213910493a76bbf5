"""Data and estimators that several test files share."""

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_outlier_detector

import fdsel

CURVE_TRANSFORMERS = [
    fdsel.Derivative(),
    fdsel.SNV(),
    fdsel.MSC(),
    fdsel.Absorbance(),
    fdsel.Despike(),
    fdsel.Detrend(),
    fdsel.EMSC(),
    fdsel.Baseline(),
    fdsel.Normalize(),
    fdsel.Splice(),
    fdsel.Register(),
]
CURVE_ESTIMATORS = [
    *CURVE_TRANSFORMERS,
    fdsel.Resample(),
    fdsel.BasisExpansion(),
    fdsel.LMDCSelector(),
    fdsel.RecursiveLMDCSelector(),
    fdsel.LMDCRegressor(n_bootstrap=199),
    fdsel.LMDCClassifier(),
    fdsel.LMDCRegressorCV(max_points=4),
    fdsel.LMDCClassifierCV(max_points=4),
    fdsel.PLSRegressorCV(max_components=5),
    fdsel.IdentityModel(),
    fdsel.DirectionalRegression(),
    fdsel.SlicedInverseRegression(),
    fdsel.SlicedAverageVariance(),
]
TABLE_ESTIMATORS = [
    fdsel.AdditiveRegressor(),
    fdsel.AdditiveClassifier(),
    fdsel.ForwardRegressor(),
    fdsel.ForwardClassifier(),
]


def name_of(estimator):
    return type(estimator).__name__


def mixtures(n=60, p=24, seed=0, noise=0.05):
    """Spectra of three overlapping bands on a baseline, and the amount of the middle one."""
    rng, axis = np.random.default_rng(seed), np.linspace(1000, 1000 + 4 * (p - 1), p)
    t = np.linspace(0, 1, p)
    bands = np.exp(-(((t - np.array([[0.2], [0.5], [0.75]])) / 0.1) ** 2))
    amounts = rng.uniform(size=(n, 3))
    values = 1 + amounts @ bands + 0.1 * rng.normal(size=(n, 1)) + 0.01 * rng.normal(size=(n, p))
    return pd.DataFrame(values, columns=axis), 10 * amounts[:, 1] + noise * rng.normal(size=n)


def target_for(estimator, y):
    labelled = is_classifier(estimator) or is_outlier_detector(estimator)
    return np.where(y > np.median(y), "high", "low") if labelled else y


def output(model, X):
    """The numbers that a fitted estimator gives."""
    for method in ("predict_proba", "score_samples", "predict"):
        if hasattr(model, method):
            return np.asarray(getattr(model, method)(X))
    result = model.transform(X)
    return result.data_matrix[..., 0] if hasattr(result, "data_matrix") else np.asarray(result)


def dcor_by_definition(a, b):
    """From two distance matrices."""

    def centered(d):
        n = len(d)
        u = d - d.sum(0) / (n - 2) - d.sum(1)[:, None] / (n - 2) + d.sum() / ((n - 1) * (n - 2))
        return u - np.diag(np.diag(u))

    a, b = centered(a), centered(b)
    spread = np.sqrt((a * a).sum() * (b * b).sum())
    return (a * b).sum() / spread if spread > 1e-9 else 0.0
