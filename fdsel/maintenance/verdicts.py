"""From the tests of a check to its status, and to words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdsel.curves.labels import format_number, list_some
from fdsel.maintenance import accuracy
from fdsel.maintenance.accuracy import FEWEST, Scans
from fdsel.maintenance.outcome import FAILS, HOLDS, INCONCLUSIVE, MISSED, UNDECIDED, Finding
from fdsel.numerics.arrays import Array, root_mean_square
from fdsel.prediction.validated import NOT_VALIDATED, Validated

_AGAIN = "transfer the model with about ten standards, scanned before and after the change"
_WIDER = "Check it on 20 or more samples that span the calibrated range."


class Verdict(NamedTuple):
    """Of one response. An inconclusive one has a `reason` and a `remedy`.

    A failure has a `remedy` where the usual ones do not apply.
    `retests` are the tests without a sample that may be a typo.
    """

    status: str
    tests: Sequence[Finding] = ()
    reason: str = ""
    remedy: str = ""
    retests: Sequence[Finding] = ()


def _failed(tests: Sequence[Finding]) -> str:
    return ", ".join(test.test for test in tests if test.status == MISSED)


def _weighed(
    name: str, scans: Scans, known: Validated, tests: Sequence[Finding], numbers: bool
) -> Verdict:
    """A model holds only if it passes tests that a worthless one would not."""
    if _failed(tests):
        return Verdict(FAILS, tests)
    if (n := scans.design.n_samples) < FEWEST:
        return Verdict(INCONCLUSIVE, tests, f"{name} has only {n} reference sample(s).", _WIDER)
    follows = (accuracy.follows_numbers if numbers else accuracy.follows_classes)(scans)
    if not follows and known.useful is False:
        reason = f"Neither here nor in its validation does the model beat a guess at {name}."
        return Verdict(INCONCLUSIVE, tests, reason, "Fit a better model.")
    if not follows and not numbers:
        reason = f"The accuracy for {name} is within its limit, but shuffled labels could reach it."
        return Verdict(
            INCONCLUSIVE, tests, reason, "Check it on 20 or more samples of all classes."
        )
    if not follows:
        y = scans.means(scans.reference)
        sizes = (accuracy.number_figures(scans)["rmse"], root_mean_square(y - y.mean()))
        error, spread = (format_number(size, 3) for size in sizes)
        reason = (
            f"The error of {name}, {error}, is within its limits, but the references spread by "
            f"only {spread}, so shuffled ones could do as well."
        )
        return Verdict(INCONCLUSIVE, tests, reason, _WIDER)
    if open_tests := ", ".join(test.test for test in tests if test.status == UNDECIDED):
        reason = f"These samples leave acceptance criteria of {name} undecided: {open_tests}."
        return Verdict(INCONCLUSIVE, tests, reason, "Check it on more samples, from more batches.")
    return Verdict(HOLDS, tests)


def judge_classes(
    name: str, scans: Scans, classes: Array, known: Validated, alpha: float
) -> Verdict:
    """By the accuracy, and any least recall."""
    tests = accuracy.class_tests(name, scans, classes, known, alpha)
    return _weighed(name, scans, known, tests, False)


def judge_numbers(
    name: str, scans: Scans, labels: Array, known: Validated, alpha: float, in_order: bool
) -> Verdict:
    """With a gross error that may be a typo, the verdict must be the same without it."""
    if known.error is None:
        return Verdict(
            INCONCLUSIVE, (), f"The model has no validated error of {name}.", NOT_VALIDATED
        )
    tests = accuracy.number_tests(name, scans, known, alpha, in_order=in_order)
    gross, several = scans.gross, not tests[-1].passed
    if several or gross.all() or not gross.any():
        return _weighed(name, scans, known, tests, True)
    rest, named = scans.take(np.flatnonzero(~gross)), list_some(labels[gross].tolist())
    retests = accuracy.number_tests(
        f"{name} without {named}", rest, known, alpha, in_order=in_order
    )
    if not _failed(tests) or _failed(retests):
        return _weighed(name, scans, known, tests, True)._replace(retests=retests)
    reason = (
        f"The error of {name} is gross for {named}. With it the model fails ({_failed(tests)}); "
        "without it, no test fails."
    )
    remedy = "Verify that reference and its scan. If both are right, the model does not hold there."
    return Verdict(INCONCLUSIVE, tests, reason, remedy, retests)


def _remedy_for_failure(errors: Sequence[Finding], drifted: bool, tested: bool) -> str:
    if not errors:
        confirm = "" if tested else "Confirm it with reference values. "
        return f"{confirm}Look at the instrument. If it has changed for good, {_AGAIN}."
    if drifted:
        return (
            f"The spectra have moved too. Look at the instrument. If it has changed for good, "
            f"{_AGAIN}, or with these reference values. If it is the samples that have changed, "
            "add them with fdsel update."
        )
    failed = {x.test for x in errors}
    if failed & {"bias", "slope"} and not failed & {"SEP", accuracy.GROSS_ERRORS}:
        return (
            "The errors are systematic. Verify the reference method and the instrument; then "
            "transfer the model with these reference values, which corrects bias and slope. "
            "For a new season or product, add the samples with fdsel update."
        )
    return (
        "Verify the references and the sample preparation. If they are right, add such samples "
        "with fdsel update."
    )


def conclude(
    verdicts: Sequence[Verdict], drift: Sequence[Finding], spectra_decide: bool
) -> tuple[str, str, str]:
    """The status, the verdict and the remedy, from each response's and the spectra's tests."""
    errors = [x for v in verdicts if v.status == FAILS for x in v.tests if x.status == MISSED]
    moved = [x for x in drift if not x.passed]
    if failed := errors + (moved if spectra_decide else []):
        causes = ", ".join(f"{x.test} of {x.of}" for x in failed)
        own = next((v.remedy for v in verdicts if v.status == FAILS), "")
        remedy = own or _remedy_for_failure(errors, bool(moved), bool(verdicts))
        return FAILS, f"The model does not hold. Outside its limits: {causes}.", remedy
    if unsure := [v for v in verdicts if v.status == INCONCLUSIVE]:
        reasons, remedies = ([v.reason for v in unsure], [v.remedy for v in unsure])
        verdict = " ".join(["The check is inconclusive.", *reasons])
        return INCONCLUSIVE, verdict, " ".join(dict.fromkeys(remedies))
    remedy = "Keep using the model."
    if moved:
        remedy = "The spectra have moved, but not the errors. Look at the instrument; check soon."
    if any(x.is_criterion for v in verdicts for x in v.tests):
        return HOLDS, "The model holds, and meets its acceptance criteria.", remedy
    if verdicts:
        return HOLDS, "The model holds: its errors are as expected.", remedy
    return HOLDS, "The model holds as far as spectra can show: they have not drifted.", remedy
