"""Linear maps from one instrument's curves to another's, learnt from standards measured on both.

Each has a local part, in which a channel depends on its neighbours alone, and may go on to
predict what differences are left from the whole curve.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d

from fdsel.numerics.arrays import Array
from fdsel.numerics.pca import principal_axes

PIECEWISE = "piecewise"
# Widths are standard deviations, as shares of the axis.
_FINEST, _BROADEST, _WINDOW = 0.005, 0.02, 0.2
_LOCAL_RIDGE = 0.1
_MOST_EFFECTS, _MOST_COMPONENTS = 15, 30
_NOISE_RIDGES = {"mild": 10.0, "full": 1.0}


class Correction(NamedTuple):
    """old + (x - new) @ (local' + probes @ effects), where `old` and `new` are mean curves."""

    old: Array
    new: Array
    local: sparse.csr_array
    probes: Array
    effects: Array

    @property
    def gain(self) -> float:
        """By what factor the local part multiplies a usual channel."""
        return float(np.median(np.abs(self.local.sum(axis=1)))) or 1.0

    def apply(self, values: Array) -> Array:
        """The curves as the old instrument would have measured them."""
        centered = values - self.new
        return self.old + (self.local @ centered.T).T + centered @ self.probes @ self.effects


def _smooth(values: Array, width: float) -> Array:
    """Along the last dimension. Three moving averages make nearly a Gaussian, in linear time."""
    for _ in range(3):
        values = uniform_filter1d(values, 2 * round(width * values.shape[-1]) + 1, mode="reflect")
    return values


def bands(values: Array) -> Array:
    """Without the noise, and without the baseline, which changes with each packing of a sample."""
    finest = _smooth(values, _FINEST)
    return finest - _smooth(finest, max(_BROADEST, 1 / values.shape[-1]))


def gain_between(old: Array, new: Array, smooth: bool) -> float:
    """The ratio of the curves' sizes; if they are `smooth`, of their slopes along the axis."""
    if smooth:
        old, new = (np.diff(_smooth(values, 2 * _FINEST)) for values in (old, new))
    above, below = float(np.linalg.norm(old)), float(np.linalg.norm(new))
    return above / below if above and below else 1.0


def _piecewise(old: Array, new: Array, slope: sparse.csr_array | None) -> sparse.csr_array:
    """A gain, a shift of the axis and a change of resolution, which all vary slowly along it.

    To first order these add multiples of the curve, of its slope and of its curvature. That is
    piecewise direct standardisation (Wang, Veltkamp and Kowalski 1991), with three coefficients to
    a window.
    """
    terms = [sparse.eye_array(old.shape[1], format="csr")]
    design, rest = new[None], old - new
    if slope is not None:
        terms += [slope, slope @ slope]
        design, rest = bands(np.array([(term @ new.T).T for term in terms])), bands(rest)
    window, ridge = (0.0, 1e-9) if slope is None else (_WINDOW, _LOCAL_RIDGE)
    gram = _smooth(np.einsum("inp,jnp->ijp", design, design), window).T
    moments = _smooth(np.einsum("inp,np->ip", design, rest), window).T
    sizes = np.einsum("pii->i", gram) / len(gram)
    gram = gram + np.diag(np.where(sizes > 0, ridge * sizes, 1.0))
    slopes = np.linalg.solve(gram, moments[..., None])[..., 0].T
    return sum(
        (sparse.diags_array(c) @ term for c, term in zip(slopes, terms, strict=True)), terms[0]
    )


def _ridge_paths(points: Array, targets: Array, penalties: Sequence[float]) -> list[Array]:
    """The slopes of the targets on the leading components of the points, for each penalty."""
    axes, singular = principal_axes(points, _MOST_COMPONENTS)
    moments = (points @ axes).T @ targets
    return [axes / (singular**2 + penalty) @ moments for penalty in penalties]


def _noise_filters(
    differences: Array, effects: Array, metric: Array
) -> Iterator[tuple[str, Array]]:
    """Ways to tell from a curve how much of each of the `effects` to add.

    The differences are noise, and the features of the calibration set are the signal: the Wiener
    filter drops what is large against the calibration's spread in its direction.
    """
    if metric.size:
        penalties = [len(differences) * ridge for ridge in _NOISE_RIDGES.values()]
        paths = _ridge_paths(-differences @ metric, differences @ effects, penalties)
        for strength, probes in zip(_NOISE_RIDGES, paths, strict=True):
            yield f"{strength} noise filter", metric @ probes


def candidates(
    old: Array, new: Array, slope: sparse.csr_array | None, metric: Array
) -> dict[str, Correction]:
    """Every correction, by name. `metric` takes curves to the model's whitened features."""
    means = old.mean(axis=0), new.mean(axis=0)
    old, new, size = old - means[0], new - means[1], old.shape[1]
    gain = gain_between(old, new, slope is not None)
    locals_ = {
        "offset and gain": gain * sparse.eye_array(size, format="csr"),
        PIECEWISE: gain * _piecewise(old, gain * new, slope),
    }
    corrections = {}
    for name, local in locals_.items():
        corrections[name] = Correction(*means, local, np.zeros((size, 0)), np.zeros((0, size)))
        differences = old - (local @ new.T).T
        effects = principal_axes(differences, _MOST_EFFECTS)[0]
        for further, probes in _noise_filters(differences, effects, metric):
            corrections[f"{name}, {further}"] = Correction(
                *means, local, local.T @ probes, effects.T
            )
    return corrections


def blend(corrections: Sequence[Correction], weights: Array) -> Correction:
    """Their weighted mean, as one."""
    pairs = list(zip(weights.tolist(), corrections, strict=True))
    local = sum(
        (weight * part.local for weight, part in pairs[1:]), pairs[0][0] * pairs[0][1].local
    )
    probes = np.hstack([weight * part.probes for weight, part in pairs])
    effects = np.vstack([part.effects for part in corrections])
    if len(effects):
        axes = principal_axes(effects, len(effects))[0]
        probes, effects = probes @ (effects @ axes), axes.T
    return corrections[0]._replace(local=local, probes=probes, effects=effects)
