"""Which columns are spectra, where an instrument writes its detector's signals beside them."""

import re
from itertools import permutations

import numpy as np

from fdsel.curves.labels import list_some, near_matches
from fdsel.io import units
from fdsel.io.cells import Row
from fdsel.io.options import ReadOptions, option
from fdsel.io.tables.strays import SUMMARY
from fdsel.numerics.arrays import Array

_WORD = re.compile(r"[^\W_]+")
_DARK = {"dark", "background", "bkg", "bkgd", "bckg"}
_REFERENCE = {"reference", "ref"}
_WHITE = _REFERENCE | {"white", "blank"}
_SUPPORT = _DARK | _WHITE | {"raw", "noise", "error", "sd", "std", "stdev", "uncertainty"}
_RAW = {"sample", "target", "tgt", "signal", "intensity", "counts", "count", "dn", "scope", "rad"}
_RESULT = {"processed", "corrected", "result", "value", "ratio"}
_FILLERS = {"norm", "current", "spectrum", "scan", "data", "unitless", "a", "u", "au", "adc", "of"}
# These also name samples, so they count only where every column is a signal.
_SHORT = {
    **dict.fromkeys(("d", "dk", "drk", "bg", "bk", "bkgr"), "dark"),
    **dict.fromkeys(("r", "rf", "w", "wr", "wht", "i0", "io"), "reference"),
    **dict.fromkeys(("s", "i", "sa", "sm", "sam", "samp", "smp", "smpl", "sig", "cts"), "sample"),
    **dict.fromkeys(("p", "t", "a", "proc", "trans", "tr"), "result"),
}
MOST_SIGNALS = 6


def _words(title: str) -> set[str]:
    return set(_WORD.findall(title.lower()))


def _role(title: str) -> str:
    """One of "result", "support" and "raw", or "" for a title that may name a sample."""
    words, unit = _words(title), units.signal_unit(title)
    if words and words <= _SUPPORT | _RAW | _RESULT | _FILLERS:
        if words & _RESULT and not words & (_SUPPORT - _DARK):
            return "result"
        return "support" if words & _SUPPORT else "raw"
    if unit not in (None, "counts"):
        return "support" if words & {"sd", "std", "stdev", "error"} else "result"
    if words & (_DARK | _WHITE) and words & (_RAW - {"sample"}):
        return "support"
    return "raw" if words & (_RAW - {"sample"}) else ""


def _calibrates(titles: Row) -> bool:
    """Whether there are both a dark and a white signal."""
    support = [_words(title) for title in titles if _role(title) == "support"]
    return any(words & _DARK for words in support) and any(words & _WHITE for words in support)


def _spelled_out(titles: Row) -> Row:
    """With "dark" for D and for Dark 2, where the other titles bear that out."""
    bare = [re.sub(r"\d+", "", title) for title in titles]
    if _calibrates(bare):
        titles = [x if _role(x) == "support" else y for x, y in zip(bare, titles, strict=True)]
    full = [_SHORT.get(re.sub(r"[(\[].*|\.", "", x).strip().lower(), x) for x in titles]
    roles = list(map(_role, full))
    if not (all(roles) and "support" in roles):
        return titles
    # R, S and T may be just letters, so a lone one is a result only beside dark and white.
    return [
        y if x == "result" and len(y) == 1 and not _calibrates(full) else x
        for x, y in zip(full, titles, strict=True)
    ]


def are_signals(titles: Row) -> bool:
    """Whether they are the few signals of one scan, such as Dark, Reference and Sample."""
    roles = list(map(_role, _spelled_out(titles)))
    return 2 < len(titles) <= MOST_SIGNALS and all(roles) and "support" in roles


def _computed(values: Array, titled: bool) -> int | None:
    """The column that is (sample - dark) / (reference - dark), in percent or as an absorbance.

    Transmittances of a dilution series are ratios of each other too, so `titled` ones need counts.
    """
    values = values[np.isfinite(values).all(axis=1)]
    count, columns = values.shape[1], np.c_[values, np.zeros(len(values))].T
    if len(values) < 8 or not 2 < count < MOST_SIGNALS:
        return None
    derived = set()
    for sample, reference, dark in permutations(range(count + 1), 3):
        light = columns[reference] - columns[dark]
        ratio = (columns[sample] - columns[dark]) / light
        known = (light[light != 0], ratio[light != 0])
        if count in (sample, reference) or len(known[0]) < 8 or np.median(known[1]) > 2:
            continue
        if titled and np.median(known[0]) <= units.HIGHEST_PERCENT:
            continue
        if all(np.std(x) > 0.01 * np.median(np.abs(x)) for x in known):  # or any pair would do
            results = np.array([ratio, 100 * ratio, -np.log10(ratio)])[:, None]
            close = (np.abs(results - columns) < 0.005 * np.abs(columns)).mean(axis=2) > 0.75
            derived |= set(np.flatnonzero(close.any(axis=0)).tolist()) - {sample, reference, dark}
    return max(derived, default=None)


def _choose_one(titles: Row, suggested: int, way: str) -> ValueError:
    return ValueError(
        f"The {way} {list_some(titles)} are different signals. Choose one, as in "
        f"{option('signal', titles[suggested])}, or pass {option('samples', way)} if each is "
        "a sample."
    )


def _by_role(titles: Row, values: Array, way: str) -> list[int]:
    full, everything = _spelled_out(titles), list(range(len(titles)))
    roles = list(map(_role, full))
    results, raw, others = ([k for k in everything if roles[k] == x] for x in ("result", "raw", ""))
    if len({units.signal_unit(full[k]) for k in results} - ({None} if others else set())) > 1:
        raise _choose_one(titles, results[0], way)
    if results and not others:
        return results
    if (computed := _computed(values, any(titles))) is not None:
        return [computed]
    if "support" not in roles:
        return everything
    if not others or results or any(_words(full[k]) <= _RAW | _FILLERS for k in raw):
        raise _choose_one(titles, (results or raw or everything)[0], way)
    # Alone, "white", "blank" and "raw" are as likely to be samples.
    instrument = any(
        _words(full[k]) & (_DARK | _REFERENCE) for k in everything if roles[k] == "support"
    )
    return [k for k in everything if roles[k] != "support"] if instrument else everything


def signal_columns(
    labels: Row,
    titles: Row,
    values: Array,
    options: ReadOptions,
    notes: list[str],
    way: str = "columns",
) -> list[int]:
    """`titles` are the `labels` with their units, and `values` has a column for each."""
    if (asked := options.signal) is not None:
        if not (chosen := [k for k, x in enumerate(labels) if asked in (x, titles[k])]):
            raise ValueError(f"There is no signal {asked!r}. {near_matches(asked, labels, way)}")
    else:
        chosen = list(range(len(labels)))
        if options.samples == way:
            roles = list(map(_role, titles))
            lone = all(roles) and roles.count("result") == 1
            chosen = [roles.index("result")] if lone else chosen
        elif len(labels) > 1:
            chosen = _by_role(titles, values, way)
        while len(chosen) > 2 and SUMMARY.fullmatch(labels[chosen[-1]]):
            chosen.pop()
        odd = [labels[k] for k in chosen if _role(titles[k]) == "support"]
        if odd and len(chosen) > 1 and not options.samples:
            notes.append(f"Read {list_some(odd)} as sample(s). Delete any that is a background.")
    names = [label or f"signal {k + 1}" for k, label in enumerate(labels)]
    if left := [names[k] for k in np.setdiff1d(np.arange(len(labels)), chosen)]:
        read = list_some([names[k] for k in chosen], 3)
        doubt = asked is None and not _role(titles[chosen[0]]) and not SUMMARY.fullmatch(left[0])
        keep = f" If they are samples, pass {option('samples', way)}." if doubt else ""
        notes.append(f"Read {read}, and left out {list_some(left)}.{keep}")
    return chosen


def unit_of(titles: Row, stated: str | None, beside: bool) -> str | None:
    """The unit that the file has `stated` is that of its result, and not of counts `beside` it."""
    named = {units.signal_unit(title) for title in titles}
    titled = named.pop() if len(named) == 1 else None
    counts = titled == "counts" or (
        beside and _role(_SHORT.get(titles[0].lower(), titles[0])) in ("raw", "support")
    )
    return titled if counts else stated or titled
