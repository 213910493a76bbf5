"""How a validation gets at the students of a fold's fit, to trace the frontier with them.

They are too large to stay on the fitted model, and the fit may lie deep inside other libraries'
wrappers. So they are passed out through the context.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fdsel.calibration.whole_spectrum import Student

_students: ContextVar[dict[int, Student] | None] = ContextVar("students", default=None)


@contextmanager
def keeping_students() -> Iterator[dict[int, Student]]:
    """Collects the student of each response, from the first tuned fit within."""
    kept: dict[int, Student] = {}
    token = _students.set(kept)
    try:
        yield kept
    finally:
        _students.reset(token)


def offer_student(response: int, student: Student) -> None:
    """To whoever is `keeping_students`."""
    if (kept := _students.get()) is not None:
        kept.setdefault(response, student)
