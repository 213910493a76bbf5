"""What the user demands of a model. It is stored with the model, for `check`."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from fdsel.curves.options import check_range

USUAL_ERROR_RATIO = 2.0
_LARGEST = float(np.finfo(float).max)  # a model file cannot hold inf


@dataclass(frozen=True)
class Criteria:
    """The acceptance criteria of one response, as `evaluate` describes them. None is no demand."""

    max_error: float | None = None
    max_bias: float | None = None
    slope_range: tuple[float, float] | None = None
    min_recall: float | None = None
    lab_error: float | None = None
    max_error_ratio: float | None = None

    def __post_init__(self) -> None:
        for name in ("max_error", "max_bias", "lab_error", "max_error_ratio"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) <= _LARGEST):
                raise ValueError(f"{name} must be a finite number above 0; got {value!r}.")
        check_range("min_recall", self.min_recall or 0, 0, 1)
        ends = (0, 1) if self.slope_range is None else self.slope_range
        if np.shape(ends) != (2,) or not -_LARGEST <= ends[0] < ends[1] <= _LARGEST:
            raise ValueError(f"slope_range must be (low, high), such as (0.9, 1.1); got {ends!r}.")
        if self.max_error_ratio is not None and self.lab_error is None:
            raise ValueError("max_error_ratio (--max-error-ratio) needs lab_error (--lab-error).")

    def check_task(self, classify: bool) -> None:
        """Refuse criteria that the response's kind does not have."""
        for name, value in vars(self).items():
            if value is not None and (name == "min_recall") != classify:
                needed, given = ("numbers", "classes") if classify else ("classes", "numbers")
                raise ValueError(
                    f"{name} (--{name.replace('_', '-')}) is for {needed}, but the response holds "
                    f"{given}. Leave it out."
                )
