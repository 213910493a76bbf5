"""The results file, and the manual's tables that are made from it.

python benchmarks/results.py

A benchmark records its tables in results.json. A page shows one between the lines
`<!-- results: KEY -->` and `<!-- end -->`, and this script fills those in.
"""

import json
import os
import platform
import re
import sys
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pandas as pd

FILE = Path(__file__).with_name("results.json")
PAGES = sorted(FILE.parent.parent.glob("docs/**/*.md"))
_MARKED = re.compile(r"(<!-- results: (\S+) -->\n).*?(<!-- end -->)", re.S)
_NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?(e[-+]\d+)?")
_BRACKETED = re.compile(r"([\d.]+) \(([\d.]+)\)")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_WORDS = {"True": "yes", "False": "no"}
_TINY = Decimal("0.0001")  # smaller numbers are shown with a power of ten


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores, {named[1] if named else platform.machine()}"


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def record(key: str, command: str, table: pd.DataFrame) -> None:
    """Keep a table, with three significant digits. Its index becomes the first columns."""
    table = table.rename_axis([name or "" for name in table.index.names])
    table = table.reset_index(allow_duplicates=True).astype(object)
    results = json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else {}
    results[key] = {
        "command": command,
        "machine": f"{_machine()}, Python {sys.version_info[0]}.{sys.version_info[1]}",
        "date": date.today().isoformat(),
        "columns": [str(name) for name in table.columns],
        "rows": [" | ".join(map(_cell, row)) for row in table.to_numpy()],
    }
    text = json.dumps(dict(sorted(results.items())), indent=1, ensure_ascii=False)
    FILE.write_text(text + "\n", encoding="utf-8")


def _decimals(value: Decimal) -> int:
    return max(0, -int(value.as_tuple().exponent))


def _significant(value: Decimal) -> int:
    """The decimals that three significant digits reach, which is all that the file keeps."""
    return max(0, 2 - value.adjusted())


def _fixed(value: Decimal, decimals: int) -> str:
    rounded = value.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
    return f"{rounded if rounded else abs(rounded):,f}"


def _readable(cells: Sequence[str], padded_below: int = 100) -> list[str]:
    """A column whose numbers have the same decimals, as far as their digits allow.

    Each keeps two significant digits. Where they differ a hundredfold, as with rows in different
    units, none loses a digit. Numbers from `padded_below` get no zeros, as they may be rounded.
    """
    pairs = [_BRACKETED.fullmatch(cell) for cell in cells]
    if all(pairs):
        firsts, seconds = (_readable([pair[k] for pair in pairs if pair], 10) for k in (1, 2))
        return [f"{first} ({second})" for first, second in zip(firsts, seconds, strict=True)]
    numbers = {x: Decimal(x.replace(",", "")) for x in cells if _NUMBER.fullmatch(x)}
    sizes = [abs(x) for x in numbers.values() if _TINY <= abs(x) < 100]
    common = min(max(map(_decimals, sizes)), _significant(max(sizes))) if sizes else 0
    alike = not sizes or max(sizes) < 100 * min(sizes)

    def shown(value: Decimal) -> str:
        if 0 < abs(value) < _TINY:
            digits, power = _fixed(value.scaleb(-value.adjusted()), 1), str(value.adjusted())
            return f"{digits} \N{MULTIPLICATION SIGN} 10{power.translate(_SUPERSCRIPTS)}"
        if not value:
            return _fixed(value, common)
        kept = min(_decimals(value), _significant(value) - 1) if alike else _decimals(value)
        most = _significant(value) if abs(value) < padded_below else _decimals(value)
        return _fixed(value, min(max(common, kept), most))

    return [shown(numbers[x]) if x in numbers else _WORDS.get(x, x) for x in cells]


def _rule(cells: Sequence[str]) -> str:
    """Numbers are aligned on the right."""
    numeric = all(_NUMBER.fullmatch(x) or _BRACKETED.fullmatch(x) for x in cells if x)
    return "---:" if numeric else "---"


def filled(page: str) -> str:
    """The text of a page, with each of its tables as the results file has it."""
    results = json.loads(FILE.read_text(encoding="utf-8"))

    def table(found: re.Match[str]) -> str:
        own = results[found[2]]
        columns = list(zip(*(row.split(" | ") for row in own["rows"]), strict=True))
        rows = zip(*map(_readable, columns), strict=True)
        lines = [f"| {' | '.join(row)} |" for row in (own["columns"], *rows)]
        lines.insert(1, f"|{'|'.join(map(_rule, columns))}|")
        return "\n".join([found[1], *lines, "", f"From `{own['command']}`.", "", found[3]])

    return _MARKED.sub(table, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
