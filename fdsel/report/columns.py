"""The tables of a fitted model, in a reader's words."""

from collections.abc import Iterator

import pandas as pd

from fdsel.report.blocks import MOST_ROWS, Block, table, text

_NAMES = {"n_channels": "channels", "frequency": "refits"}
_MEANINGS = {
    "dcor": "distance correlation, from 0 (unrelated) to 1",
    "frequency": "the share of the folds' models that chose it too",
    "width": "the full width at half maximum",
    "loss": "about what the error would gain without the band",
    "drift": "how far the centre may move, with the model unchanged, before the error rises by a "
    "tenth",
    "size": "the number of scores or points",
    "edf": "effective degrees of freedom",
    "effect": "the standard deviation of the term's part in the prediction",
    "direction": "the point's weight in that direction",
    "start": "where its peak begins",
    "model": "lm is linear, gam additive, and gp a Gaussian process",
    "score": "the error that guided the tuning",
    "error": "the RMSE, or one minus the balanced accuracy",
}


def _name(column: str) -> str:
    if column.startswith("loss_"):  # a response's own name follows
        return column.replace("_", ": ", 1)
    return _NAMES.get(column, column.replace("_", " "))


def explained(label: str, frame: pd.DataFrame, most: int = MOST_ROWS) -> Iterator[Block]:
    """The table and its key, without p-values: after a selection they are no valid tests."""
    frame = frame[[column for column in frame if not column.endswith("pvalue")]]
    if "frequency" in frame:
        frame = frame.assign(frequency=frame["frequency"].map("{:.0%}".format))
    yield table(label, frame.rename(columns=_name), most=most)
    shown = frame.dropna(axis=1, how="all").columns
    key = [
        f"{_NAMES.get(name, name)}: {meaning}."
        for name, meaning in _MEANINGS.items()
        if any(column.startswith(name) for column in shown)
    ]
    yield text(" ".join(key), "quiet")
