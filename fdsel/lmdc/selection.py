"""The significant local maxima of the distance correlation curve (Ordóñez et al. 2018)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.options import check_count, check_level, check_range, generator
from fdsel.curves.response import Response
from fdsel.curves.types import Seed
from fdsel.dependence.curve import correlate
from fdsel.dependence.search import PointSearch, searched_response, searched_values
from fdsel.dependence.variables import response_variable
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.numerics.dcov import peaks


def _unit_free(response: Response) -> Response:
    """With each of several columns on the same scale."""
    return Response(standardize(response.values)) if response.values.ndim > 1 else response


@dataclass(frozen=True)
class PeakOptions:
    """The options of the search; see `LMDCSelector`."""

    min_dcor: float
    alpha: float
    max_points: int | None
    min_spacing: float
    smoothing: float
    n_permutations: int
    random_state: Seed
    n_jobs: int | None


class Peaks(NamedTuple):
    """The `positions` of the significant peaks, strongest first, on the curve `dcor`."""

    positions: Array
    table: pd.DataFrame
    dcor: Array
    threshold: float

    @property
    def findings(self) -> dict[str, object]:
        """Under the names of the estimators' attributes."""
        return {"peaks_": self.table, "dcor_": self.dcor, "threshold_": self.threshold}


def find_peaks(samples: CalibrationSet, options: PeakOptions) -> Peaks:
    """Correlate each point with the response, and keep the local maxima that are significant."""
    check_range("min_dcor", options.min_dcor, -1, 1)
    check_level("alpha", options.alpha)
    check_count("max_points", options.max_points, optional=True)
    check_count("n_permutations", options.n_permutations, 0)
    check_range("min_spacing", options.min_spacing, 0)
    check_range("smoothing", options.smoothing, 0)
    (values, share), response = searched_values(samples), _unit_free(searched_response(samples))
    variable = response_variable(response)
    axis, allowed = samples.axis, samples.allowed
    stretches = allowed_stretches(axis, allowed)
    dcor = shape = correlate(values, variable, options.n_jobs)
    usable = allowed & (dcor != 0)
    if options.smoothing:
        shape = peaks.smooth_curve(dcor, axis, options.smoothing, stretches, usable)
    maxima = peaks.local_maxima(shape, stretches, usable)
    maxima = maxima[dcor[maxima] >= options.min_dcor]

    search = PointSearch(values, usable, response, variable, samples.design, share=share)
    pvalues, critical = search.pvalues(
        maxima,
        dcor[maxima],
        alpha=options.alpha,
        n_permutations=options.n_permutations,
        rng=generator(options.random_state),
        n_jobs=options.n_jobs,
    )
    kept = np.flatnonzero(pvalues <= options.alpha)
    if options.min_spacing:
        kept = kept[peaks.keep_apart(axis[maxima[kept]], options.min_spacing)]
    kept = kept[: options.max_points]
    maxima = maxima[kept]
    start, end = axis[peaks.peak_extents(shape, maxima, stretches, usable)].T
    threshold = max(float(options.min_dcor), critical)
    table = pd.DataFrame(
        {
            "point": axis[maxima],
            "dcor": dcor[maxima],
            "pvalue": pvalues[kept],
            "start": start,
            "end": end,
        }
    )
    return Peaks(maxima, table, dcor, threshold)
