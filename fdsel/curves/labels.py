"""Column labels such as `850`, `X850`, `nm_850` or `850,5 nm` as positions on an axis."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fdsel.numerics.arrays import Array

_LABEL = re.compile(
    r"(?P<prefix>(?:\D*?[^\d\s+-][\s-]*?)??)"
    r"(?P<number>(?:^[+-])?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)"
    r"\s*(?P<suffix>\D*(?:-1|\^-1)?[)\]]?|[(\[]?1/cm[)\]]?)"
)


def split_label(label: Any) -> tuple[tuple[str, str], float] | None:
    """The text around a label's number, and the number; None if it has no single number."""
    if match := _LABEL.fullmatch(str(label).strip()):
        around = (match["prefix"].strip(), match["suffix"].strip())
        return around, float(match["number"].replace(",", "."))
    return None


def label_positions(labels: Sequence[Any] | Array) -> Array:
    """The number in each label that follows the commonest pattern, and NaN for the others."""
    try:
        return np.array([float(label) for label in labels])
    except (TypeError, ValueError):
        parts = [split_label(label) for label in labels]
    patterns = Counter(part[0] for part in parts if part).most_common(1)
    return np.array([part[1] if part and part[0] == patterns[0][0] else np.nan for part in parts])


def format_position(position: float) -> str:
    """A label that reads back as the same position."""
    return f"{position:.12g}"


def list_some(items: Sequence[Any] | Array, most: int = 5) -> str:
    """The first few items, for a message."""
    shown = [repr(item.item() if isinstance(item, np.generic) else item) for item in items[:most]]
    return ", ".join(shown) + (f" and {len(items) - most} more" if len(items) > most else "")


def near_matches(name: Any, names: Sequence[Any], kind: str = "columns") -> str:
    """A sentence that suggests what a mistyped name may have meant."""
    lowered = {str(known).lower(): known for known in names}
    if close := difflib.get_close_matches(str(name).lower(), lowered):
        return f"Did you mean {' or '.join(repr(lowered[match]) for match in close)}?"
    return f"The {kind} are {list_some(list(names), 12)}." if len(names) else "There are none."


def format_point(position: float) -> str:
    """A position for people to read."""
    return f"{position:.5g}" if abs(position) < 1e4 else f"{position:.7g}"
