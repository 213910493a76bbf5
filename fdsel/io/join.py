"""Reference values, joined to spectra by the one key that is clearly right."""

import re
from copy import copy
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.io import cells
from fdsel.io.options import ReadOptions, option
from fdsel.io.readers import ASD, OPUS
from fdsel.io.reference import decimal_of
from fdsel.io.spectra import NAME_WORD, Spectra, is_running
from fdsel.numerics.arrays import Indices

_EXTENSION = r"csv|tsv|txt|dat|prn|asc|dpt|xlsx?|sp[acg]?|j?dx|jcm|asd|sed|sig|mat|nc|hdr|sli"
KNOWN_EXTENSION = re.compile(rf"\.(?:{_EXTENSION})(?:\.gz)?$", re.IGNORECASE)
FILE_EXTENSION = re.compile(r"\.(?:[a-z]\w{0,5}|0\d\d)(?:\.gz)?$", re.IGNORECASE)
_NUMBERED_EXTENSION = re.compile(rf"\.\d+$|{FILE_EXTENSION.pattern}", re.IGNORECASE)
_COUNTER_TITLE = re.compile(r"(?<![a-z])(?:n[or°]?|num(?:ber)?|index|row|line)(?![a-z])|#")


@dataclass(frozen=True)
class _Key:
    """A column of the spectra (None for their row numbers) matched to one of the reference."""

    column: str | None
    title: str
    rows: Indices  # each spectrum's in the reference, or -1
    trusted: bool  # both columns look like names, and not like row numbers or measurements
    repeated: list[str]

    @property
    def count(self) -> int:
        return int(np.sum(self.rows >= 0))

    def contradicts(self, other: "_Key") -> bool:
        return bool(((self.rows != other.rows) & (self.rows >= 0) & (other.rows >= 0)).any())


def as_texts(column: pd.Series) -> list[str]:
    """macOS spells the accents in file names otherwise, and a column with a gap holds floats."""
    whole = (int(x) if isinstance(x, float) and x.is_integer() else x for x in column.tolist())
    return ["" if pd.isna(x) else " ".join(normalize("NFC", str(x)).split()) for x in whole]


def holds_names(title: str, column: pd.Series) -> bool:
    """Whether a column looks like names, and not like row numbers or measurements."""
    if is_running(column):
        titled = NAME_WORD.search(title) and title != "sample"  # which an untitled column is called
        return bool(titled) and not _COUNTER_TITLE.search(title.lower())
    words = (not cells.is_numeric(x) or x.startswith("00") for x in as_texts(column[:50]) if x)
    return bool(NAME_WORD.search(title)) or any(words)


def _extension(spectra: Spectra, name_title: str | None) -> re.Pattern[str]:
    """In mix0.5, .5 is no extension; but OPUS and ASD number their files so."""
    if name_title is None or "file" not in name_title.lower():
        return KNOWN_EXTENSION
    format = spectra.format or ""
    numbered = OPUS.name in format or ASD.name in format or not format.startswith("folder")
    return _NUMBERED_EXTENSION if numbered else FILE_EXTENSION


def _key(spectra: Spectra, name_title: str | None, table: pd.DataFrame, title: str) -> _Key:
    column = pd.Series(spectra.names) if name_title is None else spectra.table[name_title]
    names, keys, extension = (
        as_texts(column),
        as_texts(table[title]),
        _extension(spectra, name_title),
    )
    exact = {key: k for k, key in enumerate(keys) if key}
    bare = {KNOWN_EXTENSION.sub("", key): k for key, k in exact.items()}
    stems = (extension.sub("", name) for name in names)
    matches = (
        exact.get(x, bare.get(x, exact.get(y, -1))) for x, y in zip(names, stems, strict=True)
    )
    rows = np.fromiter(matches, int, len(names))
    used = {keys[k] for k in rows if k >= 0}
    repeated = [key for k, key in enumerate(keys) if key in used and exact[key] != k]
    same_title = title == name_title and not is_running(column) and not is_running(table[title])
    own_names = name_title is not None and (name_title == title or holds_names(name_title, column))
    named = own_names and holds_names(title, table[title])
    return _Key(name_title, title, rows, named or same_title, list(dict.fromkeys(repeated)))


def _candidates(spectra: Spectra, table: pd.DataFrame, asked: str | None) -> list[_Key]:
    others = [
        title
        for title, column in spectra.table.items()
        if column.dtype.kind != "f"
        and (NAME_WORD.search(title) or (title in table and column.is_unique))
    ]
    owns: list[str | None] = list(dict.fromkeys(filter(None, [spectra.name_column, *others])))
    if asked in spectra.table:
        owns = [asked]
    elif asked in table and not owns:
        owns = [None]
    titles = [asked] if asked and asked in table else list(table)
    keys = (_key(spectra, name_title, table, title) for name_title in owns for title in titles)
    return [key for key in keys if key.count]


def _is_unique_text(column: pd.Series) -> bool:
    texts = [text for text in as_texts(column) if text]
    distinct = 2 * len(set(texts)) > len(column) > 2
    return distinct and 2 * sum(not cells.is_numeric(text) for text in texts) > len(texts)


def _refuse_unmatched_names(
    spectra: Spectra, table: pd.DataFrame, best: _Key, keys: list[_Key]
) -> None:
    """Two counters always match. Where both tables have real names too, those must agree."""
    ours = [title for title, column in spectra.table.items() if _is_unique_text(column)]
    theirs = [title for title in table if _is_unique_text(table[title])]
    if ours and theirs and not any(k.title in theirs and 2 * k.count >= best.count for k in keys):
        mine, other = as_texts(spectra.table[ours[0]]), as_texts(table[theirs[0]])
        raise ValueError(
            f"Only its running number {best.title!r} matches. The names in {theirs[0]!r} "
            f"({list_some(other, 2)}) are not the spectra's {ours[0]!r} ({list_some(mine, 2)}). "
            "Spell them alike; or, if both tables really number the samples the same way, pass "
            f"{option('names', best.title)}."
        )


def _choose(spectra: Spectra, table: pd.DataFrame, asked: str | None) -> _Key:
    if not (keys := _candidates(spectra, table, asked)):
        if spectra.name_column is None:
            raise ValueError(
                "The spectra have no names to join it by. Name their column, or the column of this "
                f"table that numbers their rows from 1, as in {option('names', table.columns[0])}."
            )
        raise ValueError(
            f"None of its columns holds the sample names, such as {list_some(spectra.names, 3)}."
        )
    most = max(key.count for key in keys)
    trusted = [key for key in keys if key.trusted]
    contenders = trusted if any(2 * key.count >= most for key in trusted) else keys
    contenders = [key for key in contenders if not key.repeated] or contenders
    best = max(contenders, key=lambda key: (key.count, key.column == spectra.name_column))
    rivals = [
        key.title
        for key in contenders
        if key.contradicts(best) and (2 * key.count >= best.count or key.trusted > best.trusted)
    ]
    if not best.trusted and asked not in table and is_running(table[best.title]):
        # Row numbers match by chance, so a column of names that does not match is a warning.
        named = (x for x in table if x != best.title and NAME_WORD.search(x))
        rivals += [
            x for x in named if not any(k.title == x and not k.contradicts(best) for k in keys)
        ]
    if asked is None and is_running(table[best.title]):
        _refuse_unmatched_names(spectra, table, best, keys)
    if rivals:
        raise ValueError(
            f"Both {best.title!r} and {rivals[0]!r} could hold the sample names, such as "
            f"{list_some(spectra.names, 3)}. Choose one, as in {option('names', best.title)}."
        )
    if best.repeated:
        raise ValueError(f"It has several rows for {list_some(best.repeated)}. Keep one of each.")
    return best


def _unmatched(spectra: Spectra, table: pd.DataFrame, key: _Key) -> list[str]:
    names = spectra.names if key.column is None else as_texts(spectra.table[key.column])
    notes = []
    if lost := [name for name, row in zip(names, key.rows, strict=True) if row < 0]:
        notes.append(f"No reference row for {len(lost)} spectra: {list_some(lost, 20)}.")
    if unused := np.delete(table[key.title].to_numpy(), key.rows[key.rows >= 0]).tolist():
        notes.append(f"No spectrum for {len(unused)} reference row(s): {list_some(unused, 20)}.")
    return notes


def join_reference(spectra: Spectra, table: pd.DataFrame, options: ReadOptions) -> Spectra:
    """Spectra without a row in `table` get missing values."""
    key = _choose(spectra, table, options.names)
    matched, joined = key.rows >= 0, spectra.table.copy()
    decimal = decimal_of(table, options)
    for title in table:
        texts = np.where(matched, table[title].to_numpy()[key.rows], "")
        column = cells.typed_column(texts, decimal, options.thousands and title != key.title)
        if title not in joined:
            joined[title] = column
        elif title != key.title and as_texts(column[matched]) != as_texts(joined[title][matched]):
            if not is_running(table[title]):
                raise ValueError(f"The spectra have a column {title!r} too. Rename one of them.")
            joined[f"{title} (reference)"] = column
    by = "the spectra's row numbers" if key.column is None else f"the spectra's {key.column!r}"
    note = f"Joined the reference table by its column {key.title!r} and {by}."
    result = copy(spectra)
    result.table, result.notes = joined, (*spectra.notes, note, *_unmatched(spectra, table, key))
    return result
