"""How often an identity model accepts genuine samples and rejects foreign ones, when held out."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from fdsel.identity.estimator import IdentityModel
from fdsel.identity.method import acceptance, library_splits
from fdsel.numerics.arrays import Indices
from fdsel.study.design import StudyDesign


def cross_validate(
    model: IdentityModel, X: pd.DataFrame, codes: Indices, design: StudyDesign
) -> pd.DataFrame:
    """`predict_table` of each row, by a copy of the fitted model that never saw it.

    `codes` are positions among its classes. The foreign rows have -1, come last, and are no part of
    the `design`. Each fold sets its own limits, so they are tested too.
    """
    parts = []
    for train, held in library_splits(codes, design):
        genuine, foreign = train[codes[train] >= 0], train[codes[train] < 0]
        fold = clone(model).fit(
            X.iloc[genuine],
            model.classes_[codes[genuine]],
            replace(design.take(genuine), refit=True),
            foreign=X.iloc[foreign] if len(foreign) else None,
        )
        parts.append(fold.predict_table(X.iloc[held]).set_axis(held))
    return pd.concat(parts).sort_index()


def confusion_of(model: IdentityModel, table: pd.DataFrame, codes: Indices) -> pd.DataFrame:
    """From a `predict_table`, a table like the model's `confusion_`."""
    names = [f"pvalue_{x}" for x in model.classes_] if len(model.classes_) > 1 else ["pvalue"]
    pvalues = table.reindex(columns=names).to_numpy()
    accepted = np.where(np.isnan(pvalues), np.nan, pvalues >= model.alpha)
    return acceptance(accepted, codes, model.classes_)
