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
from datetime import date
from pathlib import Path

import pandas as pd

FILE = Path(__file__).with_name("results.json")
PAGES = sorted(FILE.parent.parent.glob("docs/*.md"))
_MARKED = re.compile(r"(<!-- results: (\S+) -->\n).*?(<!-- end -->)", re.S)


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


def filled(page: str) -> str:
    """The text of a page, with each of its tables as the results file has it."""
    results = json.loads(FILE.read_text(encoding="utf-8"))

    def table(found: re.Match[str]) -> str:
        own = results[found[2]]
        lines = [f"| {row} |" for row in (" | ".join(own["columns"]), *own["rows"])]
        lines.insert(1, "|" + "---|" * len(own["columns"]))
        return "\n".join([found[1], *lines, "", f"From `{own['command']}`.", "", found[3]])

    return _MARKED.sub(table, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
