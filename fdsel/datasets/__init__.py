"""The tecator spectra, and seeded simulators with a known truth."""

from fdsel.datasets.simulate import (
    Simulation,
    make_impact_points,
    make_mixed_covariates,
    make_sdr_model,
    make_sparse_curves,
)
from fdsel.datasets.tecator import load_tecator

__all__ = [
    "Simulation",
    "load_tecator",
    "make_impact_points",
    "make_mixed_covariates",
    "make_sdr_model",
    "make_sparse_curves",
]
