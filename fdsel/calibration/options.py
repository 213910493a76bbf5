"""The options of the tuned fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fdsel.calibration.choices import Option, with_leading_steps
from fdsel.calibration.filters.catalogue import (
    Candidates,
    Catalogue,
    Fixed,
    Widths,
    candidate_filters,
)
from fdsel.calibration.filters.optics import Bench
from fdsel.calibration.final_models import FAMILIES
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.types import Seed
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_weights import ClassWeight
from fdsel.preprocessing.spelling import DESPIKE, REGISTER

_FILTER_OPTIONS = ("bandwidth", "include", "noise", "catalogue")


@dataclass(frozen=True)
class TunedOptions:
    """See `LMDCRegressorCV` and `LMDCClassifierCV`."""

    pretreatment: Option
    points: ArrayLike | Mapping[str, ArrayLike] | None
    earlier_steps: tuple[BaseEstimator, ...]
    max_points: int | None
    model: str
    filter_instrument: bool
    bandwidth: Widths
    include: Fixed
    noise: float | None
    catalogue: Catalogue
    robust: bool
    store_path: bool
    progress: bool
    random_state: Seed
    n_jobs: int | None
    class_weight: ClassWeight = None

    def __post_init__(self) -> None:
        check_count("max_points", self.max_points, optional=True)
        check_choice("model", self.model, ("auto", *FAMILIES))
        if self.max_points is None and self.model != "auto":
            raise ValueError(
                f"max_points=None keeps the whole ensemble, so model={self.model!r} cannot apply. "
                "Leave model out, or give a number as max_points."
            )
        if self.max_points is None and self.filter_instrument:
            raise ValueError(
                "max_points=None uses the whole spectrum, which a filter instrument does not "
                "measure. Give the number of bands as max_points."
            )
        if self.points is not None and (self.max_points is None or self.filter_instrument):
            raise ValueError(
                "points cannot apply to max_points=None, which uses the whole spectrum, nor to a "
                "filter instrument, whose bands are fixed by include. Leave points out."
            )
        if self.filter_instrument and self.pretreatment not in ("auto", "none", "band means"):
            raise ValueError(
                "A filter instrument measures only its bands, so it has no spectrum to pretreat. "
                "Leave pretreatment out."
            )
        given = [name for name in _FILTER_OPTIONS if getattr(self, name) is not None]
        if given and not self.filter_instrument:
            raise ValueError(f"{given[0]} describes filters. Add filter_instrument=True.")

    def leading(self, data: CalibrationSet) -> tuple[CalibrationSet, "TunedOptions"]:
        """The set and the options from `with_leading_steps`. A filter can apply none."""
        if self.filter_instrument:
            return data, self
        # A line is asked for to get its equation, which a registration would prevent.
        steps = (DESPIKE,) if self.model == "lm" else (DESPIKE, REGISTER)
        data, pretreatment = with_leading_steps(data, self.pretreatment, self.earlier_steps, steps)
        return data, replace(self, pretreatment=pretreatment)

    def filters(self, data: CalibrationSet) -> Candidates | None:
        """The filters to choose from, if an instrument is to be designed."""
        if not (self.filter_instrument and self.max_points):
            return None
        options = {name: getattr(self, name) for name in _FILTER_OPTIONS}
        return candidate_filters(Bench(data.axis, data.allowed), self.max_points, **options)
