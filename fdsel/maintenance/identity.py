"""The check of an identity model, whose new samples are all taken to be genuine."""

import numpy as np

from fdsel.curves.labels import list_some
from fdsel.maintenance import accuracy
from fdsel.maintenance.accuracy import Scans
from fdsel.maintenance.batch import Batch
from fdsel.maintenance.outcome import FAILS, HOLDS, INCONCLUSIVE
from fdsel.maintenance.verdicts import Verdict
from fdsel.numerics.arrays import Array
from fdsel.prediction.identity import IdentityHead
from fdsel.study.design import StudyDesign

_REMEDY = (
    "Verify that the samples are genuine. If they are, and the instrument has changed, transfer "
    "the model; otherwise fit it again with such samples."
)


def identity_scans(batch: Batch, claimed: Array, design: StudyDesign) -> Scans:
    """A scan is right if its `claimed` class accepts it; without any claims, if some class does.

    A label that is none of the classes is refused, since nothing could test its claim.
    """
    distances = batch.recipe.mean(batch.features)
    nearest = distances.argmin(axis=1)
    if (unknown := claimed < 0).any():
        raise ValueError(
            f"The label of sample {list_some(batch.labels[unknown].tolist())} is none of the "
            "model's classes. Correct it, or empty it to leave that sample out. A check takes "
            "genuine samples; to see whether foreign ones are rejected, predict them."
        )
    claimed = nearest * 1.0 if np.isnan(claimed).all() else claimed
    accepted = distances[np.arange(len(batch)), np.nan_to_num(claimed).astype(np.intp)] <= 1
    expected = np.full(len(batch), batch.recipe.heads[0].validated.error)
    return Scans(claimed, nearest, expected, accepted, design)


def identity_figures(scans: Scans) -> dict[str, float]:
    """The share `accepted` is no accuracy, since another class may accept the sample too."""
    figures = accuracy.class_figures(scans)
    return {"samples": figures["samples"], "accepted": figures["accuracy"]}


def judge_identity(name: str, scans: Scans, head: IdentityHead, alpha: float) -> Verdict:
    """By the share of the genuine samples that it accepts."""
    test = accuracy.class_tests(name, scans, head.classes, head.validated, alpha)[-1]
    test = test._replace(test="share accepted")
    if not test.passed:
        return Verdict(FAILS, [test], remedy=_REMEDY)
    if (count := scans.design.n_samples) < accuracy.FEWEST:
        reason = f"There are only {count} genuine sample(s)."
        return Verdict(INCONCLUSIVE, [test], reason, "Check it on 20 or more.")
    return Verdict(HOLDS, [test])
