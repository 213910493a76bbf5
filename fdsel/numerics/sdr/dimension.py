"""How many directions are real: a sequence of permutation tests."""

from collections.abc import Callable

import numpy as np

from fdsel.numerics.arrays import Array

MOST_DIMENSIONS = 10


def dimension_pvalues(
    scores: Array,
    kernel: Callable[[Array], Array],
    alpha: float,
    n_permutations: int,
    shuffle: Callable[[Array], Array],
) -> list[float]:
    """For d = 0, 1, ...: the p-value of "d directions suffice", up to the first above alpha.

    `scores` are the whitened data along the kernel's eigenvectors. Shuffling the rows of all but
    the first d keeps what those d say about the response and destroys the rest.
    """
    pvalues: list[float] = []
    observed = np.linalg.eigvalsh(kernel(scores))[::-1]
    for d in range(min(scores.shape[1], MOST_DIMENSIONS)):
        shuffled, exceeded, done = scores.copy(), 0, 0
        while done < n_permutations and 1 + exceeded <= max(10, alpha * (1 + n_permutations)):
            shuffled[:, d:] = shuffle(scores[:, d:])
            exceeded += np.linalg.eigvalsh(kernel(shuffled))[-1 - d] >= observed[d] - 1e-12
            done += 1
        pvalues.append(float(1 + exceeded) / (1 + done))
        if pvalues[-1] > alpha:
            break
    return pvalues
