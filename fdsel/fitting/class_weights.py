"""Making a rare class count."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from fdsel.curves.labels import near_matches
from fdsel.curves.options import check_choice, check_range
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.heads import ClassHead

ClassWeight = str | Mapping[Hashable, float] | None
_RARE = 1 / 3  # of the commonest class


def class_weights(
    option: ClassWeight, codes: Indices, classes: Array, counts: Array | None = None
) -> Array:
    """The weight of a sample of each class. "auto" is "balanced" if a class is rare.

    A class's size is the sum of its rows' `counts`.
    """
    labels, sizes = classes.tolist(), np.bincount(codes, counts, len(classes))
    sizes = np.where(sizes > 0, sizes, 1)
    if isinstance(option, Mapping):
        for label, weight in option.items():
            if label not in labels:
                hint = near_matches(label, labels, "classes")
                raise ValueError(f"class_weight names {label!r}, which is not in y. {hint}")
            check_range(f"The weight of class {label!r}", weight, 1e-300, 1e300)
        return np.array([option.get(label, 1.0) for label in labels], np.float64)
    if option is not None:
        check_choice("class_weight", option, ("auto", "balanced"))
    rare = sizes.min() < _RARE * sizes.max() * (1 - 1e-9)
    if option == "balanced" or (option == "auto" and rare):
        return sizes.mean() / sizes
    return np.ones(len(labels))


def weighted(
    head: ClassHead, option: ClassWeight, codes: Indices, counts: Array | None = None
) -> ClassHead:
    """The head with the weights of its decision.

    A model without features is not balanced, as it would then be guessing at random.
    """
    weights = class_weights(option, codes, head.classes, counts)
    if (weights == 1).all() or (isinstance(option, str) and not head.width):
        return head
    return replace(head, weights=weights)
