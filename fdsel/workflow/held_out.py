"""The table of held-out predictions that `fdsel fit` writes."""

from collections.abc import Mapping

import pandas as pd

from fdsel.validation.outcome import Evaluation
from fdsel.workflow.inputs import Dataset

_COLUMNS = ("reference", "prediction", "lower", "upper", "flagged", "pls")


def held_out_table(
    results: Mapping[str, Evaluation], data: Dataset, groups: pd.Series | None
) -> pd.DataFrame:
    """One row for each scan of `data` that was held out, under its row number there.

    Further repeats get columns of their own, since their mean would flatter the error.
    """
    columns: dict[str, pd.Series] = {"fold": pd.Series(dtype=int)}
    for target, result in results.items():
        suffix = f"_{target}" if len(results) > 1 else ""
        for repeat, rows in result.predictions.set_index("row").groupby("repeat"):
            if repeat == 0:
                columns["fold"] = (rows["fold"] + 1).combine_first(columns["fold"])
                columns |= {name + suffix: rows[name] for name in _COLUMNS if name in rows}
            else:
                columns[f"repeat{repeat + 1}_prediction{suffix}"] = rows["prediction"]
    table = pd.DataFrame(columns)
    if flags := [f"flagged_{x}" for x in results if f"flagged_{x}" in table]:
        table["flagged"] = pd.concat(map(table.pop, flags), axis=1).eq(True).any(axis=1)
    table.insert(0, "sample", data.spectra.index[table.index])
    table.insert(1, "scan", data.scans[table.index])
    if groups is not None:
        table.insert(2, "group", groups.to_numpy()[table.index])
    return table.rename_axis(None)
