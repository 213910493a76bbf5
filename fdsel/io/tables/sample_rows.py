"""Which rows under a header of positions are samples. One whose scan is empty still is."""

import re

import numpy as np

from fdsel.io import cells
from fdsel.io.options import ReadOptions
from fdsel.io.tables.body import Body
from fdsel.numerics.arrays import Array, Indices, Mask

_SETTING = 4  # the most cells that a setting such as "Range,900,1090,nm" fills
_LETTERS, _DIGITS = re.compile(r"[^\W\d_]+"), re.compile(r"\d+")


def _shape(cell: str) -> str:
    """The same for leaf_7 and stem_12, and for all numbers."""
    if cells.is_numeric(cell) or cell in cells.MISSING:
        return "0"
    return _DIGITS.sub("0", _LETTERS.sub("a", cell))


def _like_samples(body: Body, asked: Mask, sound: Mask) -> Mask:
    """Which of the `asked` rows have names and other cells like those of the `sound` ones."""
    like_sample = np.zeros(len(asked), bool)
    if asked.any():
        some = body.texts[np.flatnonzero(sound)[-cells.PEEK :]]
        shapes = [set(map(_shape, filter(None, column))) for column in some.T]
        for at in np.flatnonzero(asked).tolist():
            pairs = zip(body.texts[at], shapes, strict=True)
            alike = all(not cell or _shape(cell) in known for cell, known in pairs)
            like_sample[at] = alike and 0 not in body.stray(at)
    return like_sample


def _sparse_end(body: Body, written: Array) -> int:
    """Where the last rows start that are far emptier than the spectra, as settings are."""
    count, width = body.values.shape

    def cells_in(at: int) -> int:
        return int(written[at] + np.isfinite(body.values[at]).sum() + len(body.stray(at)))

    start, most = count, max(_SETTING, (width + len(body.text_columns)) // 10)
    while start > max(count - cells.PEEK, 0) and cells_in(start - 1) <= most:
        start -= 1
    if start in (0, count):
        return count
    usual = np.median([cells_in(at) for at in range(0, start, 1 + start // 50)])
    return count if usual < max(2 * _SETTING - 2, width / 2) else start


def _settings(body: Body, start: int, measured: Mask, written: Array, scans: Mask) -> Mask:
    """The rows from `start` on that hold settings. None of the `scans` is the first of them."""
    is_setting, width = np.zeros(len(measured), bool), body.values.shape[1]
    for at in (at for at in range(start, len(is_setting)) if not scans[at]):
        parted = body.rows[at] > body.rows[at - 1] + 1 and (np.diff(body.rows[:at]) == 1).all()
        remark = not measured[at] and (written[at] < 2 or body.sizes[at] < width)
        more = at < len(is_setting) - 1  # only the last row can be short because the file was cut
        apart = (parted and (more or measured[at])) or (more and body.sizes[at] < width)
        if remark or apart or body.stray(at):
            is_setting[at:] = True
            break
    # A last sample that lacks its spectrum is still a sample.
    lacks = ~measured & (written > max(2, len(body.text_columns) - 1))
    return is_setting & ~lacks


def _labels_again(body: Body, axis: Array) -> Mask:
    again = body.values[:, 0] == axis[0]
    again[again] = (body.values[again] == axis).all(axis=1)
    if len(axis) < 3:  # so few counts can equal their labels by chance
        titles = [body.format.header[k] for k in body.text_columns]
        again &= bool(titles) and (body.texts == np.array(titles, object)).all(axis=1)
    for at, row in body.odd.items():
        again[at] |= all(row[k : k + 1] == [body.format.header[k]] for k in body.number_columns)
    return again


def sample_rows(body: Body, axis: Array, options: ReadOptions, notes: list[str]) -> Indices:
    """Their places in the body. The notes list the others."""
    values, written = body.values, (body.texts != "").sum(axis=1)
    measured = ~np.isnan(values[:, 0])
    measured[~measured] = ~np.isnan(values[~measured]).all(axis=1)
    wordy = np.zeros(len(values), bool)  # a few words on an otherwise empty row are a remark
    wordy[[at for at in body.odd if len(body.stray(at)) > len(axis) / 2]] = True
    start, full = _sparse_end(body, written), body.sizes > body.number_columns[-1]
    last = np.arange(len(values)) >= start
    alike = _like_samples(body, ~measured | last, measured & ~last)
    if options.keep_spoiled:  # a remark that is taken for a scan only adds a flagged row
        scans = alike | full
    else:
        over_settings = last & (np.cumsum(measured) < measured.sum())
        scans = ~measured & full & ((alike & ~over_settings) | (options.joined & (written > 0)))
    settings, again = _settings(body, start, measured, written, scans), _labels_again(body, axis)
    body.leave_out(settings, "text below the spectra", notes)
    used = ~settings & ~again
    if options.keep_spoiled:
        body.spoil((measured | wordy) & used, notes)
    else:
        body.check((measured | wordy) & used)
    keep = (measured | (written > 1) | scans) & used
    body.leave_out(used & ~keep, "text without a spectrum", notes)
    body.leave_out(again, "the labels again", notes)
    if not (keep & measured).any():
        raise ValueError(f"No spectrum follows the labels in row {body.format.skip}.")
    return np.flatnonzero(keep)


def empty_scans(body: Body, rows: Indices, table: bool) -> Indices:
    """Before which of the `rows` an empty row stands for a scan, once for each.

    With a `table` of other columns, or above a footer, empty rows at the end are only padding.
    """
    places = np.searchsorted(body.rows[rows], body.empty)
    return places[places < len(rows)] if table or rows[-1] < len(body.rows) - 1 else places
