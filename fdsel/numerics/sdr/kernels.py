"""The kernel matrices of SIR, SAVE and directional regression.

Each takes centred X, a `whitening` that gives X @ whitening the identity covariance, and slicings.
The kernel is in those whitened coordinates, averaged over all ways to slice. Under `weights`, X is
centred and whitened by them too, and a slice's size is their sum.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse

from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.sdr.slicing import Slicing

Kernel = Callable[[Array, Array, Sequence[Slicing], Array | None], Array]
_SMALL = 50_000  # values; below this, copying rows beats building a sparse matrix


def _atoms(slicing: Slicing) -> Indices:
    """The cuts of the finest slices, whose sums add up to those of every other."""
    cuts = slicing.cuts
    return cuts[0] if len(cuts) == 1 else np.unique(np.concatenate(cuts))


def _per_slice(sums: Array, atoms: Indices, cuts: Indices) -> Array:
    return sums if len(cuts) == len(atoms) else np.add.reduceat(sums, atoms.searchsorted(cuts[:-1]))


def _sizes(slicing: Slicing, cuts: Indices, weights: Array | None) -> Array:
    if weights is None:
        return cuts[1:] - cuts[:-1]
    return np.add.reduceat(weights[slicing.order], cuts[:-1])


def _atom_sums(X: Array, order: Indices, atoms: Indices, weights: Array | None) -> Array:
    X = X if weights is None else X * weights[:, None]
    if X.size < _SMALL:
        return np.add.reduceat(X.take(order, axis=0), atoms[:-1])
    return sparse.csr_array((np.ones(len(X)), order, atoms)).tocsc() @ X


def _moments(
    X: Array, whitening: Array, slicings: Sequence[Slicing], weights: Array | None
) -> Iterator[tuple[Array, Array, Array]]:
    """For each way to slice: the size, mean and second moment of every slice."""
    if whitening.shape[1] < X.shape[1]:
        X, whitening = X @ whitening, np.eye(whitening.shape[1])
    rooted = X if weights is None else X * np.sqrt(weights)[:, None]
    for slicing in slicings:
        atoms = _atoms(slicing)
        parts = (rooted.take(rows, axis=0) for rows in np.split(slicing.order, atoms[1:-1]))
        squares = whitening.T @ np.array([part.T @ part for part in parts]) @ whitening
        sums = _atom_sums(X, slicing.order, atoms, weights) @ whitening
        for cuts in slicing.cuts:
            sizes = _sizes(slicing, cuts, weights)
            means = _per_slice(sums, atoms, cuts) / sizes[:, None]
            yield sizes, means, _per_slice(squares, atoms, cuts) / sizes[:, None, None]


def _weighted_squares(matrices: Array, weights: Array) -> Array:
    """The weighted sum of the squares of symmetric matrices."""
    stacked = (matrices * np.sqrt(weights)[:, None, None]).reshape(-1, matrices.shape[2])
    return stacked.T @ stacked


def sir_kernel(
    X: Array, whitening: Array, slicings: Sequence[Slicing], weights: Array | None = None
) -> Array:
    """The covariance of the slice means (Li 1991)."""
    rows = []
    for slicing in slicings:
        atoms = _atoms(slicing)
        sums = _atom_sums(X, slicing.order, atoms, weights) @ whitening
        for cuts in slicing.cuts:
            sizes = _sizes(slicing, cuts, weights)
            rows.append(_per_slice(sums, atoms, cuts) / np.sqrt(sizes)[:, None])
    stacked = np.concatenate(rows)
    return stacked.T @ stacked / (sizes.sum() * len(rows))


def save_kernel(
    X: Array, whitening: Array, slicings: Sequence[Slicing], weights: Array | None = None
) -> Array:
    """The mean of (I - the covariance within a slice)^2 (Cook and Weisberg 1991)."""
    kernels = []
    for sizes, means, seconds in _moments(X, whitening, slicings, weights):
        unbiased = (sizes / np.maximum(sizes - 1, np.minimum(sizes / 2, 1)))[:, None, None]
        spread = (seconds - means[:, None] * means[:, :, None]) * unbiased
        kernels.append(
            _weighted_squares(np.eye(means.shape[1]) - spread, sizes * (sizes > 1) / sizes.sum())
        )
    return np.mean(kernels, axis=0)


def dr_kernel(
    X: Array, whitening: Array, slicings: Sequence[Slicing], weights: Array | None = None
) -> Array:
    """2 sum p_h S_h^2 + 2 M^2 + 2 trace(M) M - 2 I, where M is the SIR kernel.

    It is the kernel of Li and Wang (2007) in the form of Kim and Yoo (2021, eq. 2.4).
    """
    kernels = []
    for sizes, means, seconds in _moments(X, whitening, slicings, weights):
        shares = sizes / sizes.sum()
        sir = (means.T * shares) @ means
        kernels.append(_weighted_squares(seconds, shares) + sir @ sir + sir.trace() * sir)
    return 2 * (np.mean(kernels, axis=0) - np.eye(whitening.shape[1]))
