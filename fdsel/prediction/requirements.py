"""How the parts of a recipe from a file refuse what does not fit."""

from fdsel.numerics.arrays import Indices


def require(condition: object, complaint: str) -> None:
    """Refuse a recipe whose parts do not fit together."""
    if not condition:
        raise ValueError(complaint)


def within(positions: Indices, size: int) -> bool:
    """Whether all are indices into `size` things."""
    return bool(((positions >= 0) & (positions < size)).all())
