"""Matplotlib plots. Each draws on `ax`, or on a new figure, and returns the axes.

`plot_effects` makes its own figure, and returns a list of them.
"""

from fdsel.plotting.control import plot_control
from fdsel.plotting.curves import plot_dcor, plot_regression_vector, plot_spectra, plot_stability
from fdsel.plotting.directions import plot_directions, plot_loadings, plot_response, plot_scores
from fdsel.plotting.effect_test import plot_effect_test
from fdsel.plotting.effects import plot_beta, plot_effect, plot_effects
from fdsel.plotting.exploring import plot_influence, plot_pca, plot_pretreated
from fdsel.plotting.forward import plot_covariate_stability, plot_forward_path
from fdsel.plotting.frontier import plot_frontier
from fdsel.plotting.identity import plot_acceptance
from fdsel.plotting.places import plot_importance
from fdsel.plotting.pls import plot_components, plot_selectivity_ratio, plot_vip
from fdsel.plotting.validation import (
    plot_confusion,
    plot_error_curve,
    plot_predicted,
    plot_residuals,
)

__all__ = [
    "plot_acceptance",
    "plot_beta",
    "plot_components",
    "plot_confusion",
    "plot_control",
    "plot_covariate_stability",
    "plot_dcor",
    "plot_directions",
    "plot_effect",
    "plot_effect_test",
    "plot_effects",
    "plot_error_curve",
    "plot_forward_path",
    "plot_frontier",
    "plot_importance",
    "plot_influence",
    "plot_loadings",
    "plot_pca",
    "plot_predicted",
    "plot_pretreated",
    "plot_regression_vector",
    "plot_residuals",
    "plot_response",
    "plot_scores",
    "plot_selectivity_ratio",
    "plot_spectra",
    "plot_stability",
    "plot_vip",
]
