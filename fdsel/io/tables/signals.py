"""Which columns are spectra, where an instrument writes its detector's signals beside them."""

import re

import numpy as np

from fdsel.curves.labels import list_some, near_matches
from fdsel.io import units
from fdsel.io.cells import Row
from fdsel.io.options import ReadOptions, option
from fdsel.io.tables.strays import SUMMARY
from fdsel.numerics.arrays import Array

_WORD = re.compile(r"[^\W_]+")
_DARK = {"dark", "background", "bkg"}
_WHITE = {"reference", "ref", "white", "blank"}
_SUPPORT = _DARK | _WHITE | {"raw", "noise", "error", "sd", "std", "stdev", "uncertainty"}
_RAW = {"sample", "target", "tgt", "signal", "intensity", "counts", "count", "dn", "scope", "rad"}
_RESULT = {"processed", "corrected", "result", "value", "ratio"}
_FILLERS = {"norm", "current", "spectrum", "scan", "data", "unitless", "a", "u", "au", "adc", "of"}


def _role(title: str) -> str:
    """One of "result", "support" and "raw", or "" for a title that may name a sample."""
    words, unit = set(_WORD.findall(title.lower())), units.signal_unit(title)
    if words and words <= _SUPPORT | _RAW | _RESULT | _FILLERS:
        if words & _RESULT and not words & (_SUPPORT - _DARK):
            return "result"
        return "support" if words & _SUPPORT else "raw"
    if unit not in (None, "counts"):
        return "support" if words & {"sd", "std", "stdev", "error"} else "result"
    if words & (_DARK | _WHITE) and words & (_RAW - {"sample"}):
        return "support"
    return "raw" if words & (_RAW - {"sample"}) else ""


def _is_ratio(values: Array) -> bool:
    """Whether the last of three columns is the ratio of the others, perhaps in percent."""
    first, second, last = values.T
    with np.errstate(all="ignore"):
        ratios = [scale * x for x in (first / second, second / first) for scale in (1, 100)]
        close = (np.abs(ratio - last) < 0.005 * np.abs(last) for ratio in ratios)
        varies = np.ptp(first / second) > 0.05 * np.abs(first / second).max()
    return len(last) >= 8 and bool(varies) and any(np.mean(rows) > 0.9 for rows in close)


def _choose_one(titles: Row, suggested: int) -> ValueError:
    return ValueError(
        f"The columns {list_some(titles)} are different signals. Choose one, as in "
        f"{option('signal', titles[suggested])}, or pass {option('samples', 'columns')} if each is "
        "a sample."
    )


def _by_role(titles: Row, all_samples: bool) -> list[int]:
    roles, everything = list(map(_role, titles)), list(range(len(titles)))
    results, others = ([k for k in everything if roles[k] == role] for role in ("result", ""))
    kinds = {units.signal_unit(titles[k]) for k in results}
    support = [set(_WORD.findall(titles[k].lower())) for k in everything if roles[k] == "support"]
    if len(kinds - {None}) > 1 and not all_samples:
        raise _choose_one(titles, results[0])
    if results and not others:
        if len(kinds) > 1 and not all_samples:
            raise _choose_one(titles, results[0])
        return results if len(results) == 1 or not all_samples else everything
    if all_samples or not support:
        return everything
    calibrates = any(words & _DARK for words in support) and any(x & _WHITE for x in support)
    if not others or results:
        raw = [k for k in everything if roles[k] == "raw"]
        raise _choose_one(titles, (results or raw or everything)[0])
    return [k for k in everything if roles[k] != "support"] if calibrates else everything


def signal_columns(
    labels: Row, titles: Row, values: Array, options: ReadOptions, notes: list[str]
) -> list[int]:
    """`titles` are the `labels` with their units, and `values` has a column for each."""
    if (asked := options.signal) is not None:
        if not (chosen := [k for k, x in enumerate(labels) if asked in (x, titles[k])]):
            raise ValueError(f"There is no column {asked!r}. {near_matches(asked, labels)}")
    elif len(labels) == 3 and not any(labels) and not options.samples and _is_ratio(values):
        notes.append("Read the last column, which is the ratio of the two before it.")
        return [2]
    else:
        chosen = _by_role(titles, options.samples == "columns") if len(labels) > 1 else [0]
        while len(chosen) > 2 and SUMMARY.fullmatch(labels[chosen[-1]]):
            chosen.pop()
        odd = [labels[k] for k in chosen if _role(titles[k]) == "support"]
        if odd and len(chosen) > 1 and not options.samples:
            notes.append(f"Read {list_some(odd)} as sample(s). Delete any that is a background.")
    if left := [labels[k] for k in np.setdiff1d(np.arange(len(labels)), chosen)]:
        read = list_some([labels[k] for k in chosen], 3)
        notes.append(f"Read {read}, and left out {list_some(left)}.")
    return chosen
