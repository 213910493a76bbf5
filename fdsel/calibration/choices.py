"""From the option `pretreatment` to the pretreatments that a fit may choose among."""

from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.calibration.pretreatment import (
    Pretreated,
    Pretreatment,
    Settings,
    prepare,
    usual_settings,
)
from fdsel.calibration.shifts import gains_by_registration
from fdsel.calibration.spikes import has_spikes
from fdsel.estimator.routing import fit_with_groups
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, Mask
from fdsel.numerics.threads import single_blas
from fdsel.prediction.linear_steps import taking
from fdsel.prediction.steps import Step, apply_steps
from fdsel.preprocessing.absorbance import Absorbance, refuse_absorbance
from fdsel.preprocessing.derivative import Derivative
from fdsel.preprocessing.despike import Despike
from fdsel.preprocessing.detrend import EMSC
from fdsel.preprocessing.normalize import Normalize
from fdsel.preprocessing.register import Register
from fdsel.preprocessing.scatter import MSC, SNV
from fdsel.preprocessing.spelling import AUTO, DESPIKE, REGISTER, NamedStep, read_steps

Value = TypeVar("Value")
Choices = str | Sequence[str]
Option = Choices | Mapping[str, Choices]
Plan = tuple[NamedStep, ...]
_LEADING: dict[str, tuple[type, Callable[[CalibrationSet], bool]]] = {
    DESPIKE: (Despike, lambda x: has_spikes(x.values, x.response, x.axis, x.allowed)),
    REGISTER: (Register, gains_by_registration),
}


def for_response(option: Value | Mapping[str, Value], name: str, data: CalibrationSet) -> Value:
    """An option's value for the set's one response. A dict has a value for each, by its name."""
    if not isinstance(option, Mapping):
        return option
    if data.names[0] is None and len(option) == 1:
        return next(iter(option.values()))
    if data.names[0] not in option:
        raise ValueError(
            f"{name} has no value for the response {data.names[0] or 'y'!r}, only for "
            f"{list(option)}. Name every column of y, or give one value for all."
        )
    return option[str(data.names[0])]


def read_plans(option: object) -> list[Plan]:
    """The steps of each choice. A semicolon separates choices, as the items of a list do."""
    texts = [option] if isinstance(option, str) else option
    if not (isinstance(texts, list | tuple) and texts and all(isinstance(x, str) for x in texts)):
        raise ValueError(
            "pretreatment must be a text such as 'auto', 'none' or 'snv, first derivative 15', or "
            f"a list of them to choose from; got {option!r}."
        )
    return [read_steps(part) for text in texts for part in text.strip("; ").split(";")]


def _automatic(before: Plan, earlier: Sequence[BaseEstimator], size: int) -> list[Settings]:
    """The usual candidates after those steps, less any that would repeat one."""
    done = [*earlier, *(step.transformer() for step in before)]
    scatter = any(isinstance(step, SNV | MSC | EMSC | Normalize) for step in done)
    orders = [step.order for step in done if isinstance(step, Derivative)]
    return [
        settings
        for settings in usual_settings(size, before)
        if not (scatter and settings.snv)
        and not (orders and settings.degree and (max(orders) or not settings.order))
    ]


def _pinned(plan: Plan, axis: Array) -> Settings:
    window, order, degree = 1, 0, 0
    if plan and isinstance(last := plan[-1].transformer(), Derivative):
        last.set_params(argvals=axis).fit(axis[None])  # it checks its numbers
        plan, window, order, degree = plan[:-1], last.window, last.order, last.degree or 0
    snv = bool(plan) and plan[-1].name == "SNV"
    return Settings(snv, window, order, degree, plan[: len(plan) - snv])


def _fitted(
    plan: Plan, values: Array, axis: Array, allowed: Mask, weights: Array | None = None
) -> tuple[Step, ...]:
    """The steps from a spectrum to its treated, allowed channels."""
    steps: tuple[Step, ...] = ()
    while plan and plan[0].name in _LEADING:
        steps += (_on_whole_axis(plan[0], values, axis, allowed, weights),)
        values, plan = steps[-1].apply(values), plan[1:]
    steps += (taken := taking(np.flatnonzero(allowed), len(axis)))
    values = apply_steps(taken, values)
    for k, named in enumerate(plan, 1):
        transformer = named.transformer().set_params(argvals=axis[allowed])
        fit_with_groups(transformer, values, None, None, weights)
        steps += (learnt := transformer.recipe_.features[0].steps)
        values = apply_steps(learnt, values) if k < len(plan) else values
    return steps


def _on_whole_axis(
    named: NamedStep, values: Array, axis: Array, allowed: Mask, weights: Array | None
) -> Step:
    """So that the checks of the curves can stand behind it."""
    if isinstance(transformer := named.transformer(), Register):
        return transformer.step_for(values, axis, allowed, weights)
    return cast(Despike, transformer).step_for(values, axis, allowed)


def _is_open_to(name: str, plan: Plan) -> bool:
    names = [step.name for step in plan]
    return AUTO in names and name not in names


def _with_step(name: str, place: int, choices: Choices) -> list[str]:
    plans = [
        (*x[:place], NamedStep(name), *x[place:]) if _is_open_to(name, x) else x
        for x in read_plans(choices)
    ]
    return [", ".join(map(str, plan)) or "none" for plan in plans]


@single_blas()
def with_leading_steps(
    data: CalibrationSet,
    option: Option,
    earlier: Sequence[BaseEstimator] = (),
    automatic: Sequence[str] = (DESPIKE,),
) -> tuple[CalibrationSet, Option]:
    """The set after any despiking and registration that every choice starts with; and the option.

    "auto" gets each of the `automatic` steps where the data call for it. This comes before the
    search for outliers, which would set the spiked and the shifted rows aside.
    """

    def plans() -> list[Plan]:
        each = option.values() if isinstance(option, Mapping) else [option]
        return [plan for choices in each for plan in read_plans(choices)]

    for name, (kind, is_due) in _LEADING.items():
        place, done = len(data.leading), any(isinstance(x, kind) for x in earlier)
        wanted = name in automatic and not done and any(_is_open_to(name, x) for x in plans())
        if wanted and is_due(data):
            if isinstance(option, Mapping):
                option = {key: _with_step(name, place, x) for key, x in option.items()}
            else:
                option = _with_step(name, place, option)
        following = {plan[place] if plan[place:] else NamedStep(AUTO) for plan in plans()}
        if len(following) == 1 and (step := following.pop()).name == name:
            curves = data.values, data.axis, data.allowed, data.design.weights
            data = data.after(_on_whole_axis(step, *curves))
    return data, option


def pretreatment_choices(
    option: Option,
    data: CalibrationSet,
    earlier: Sequence[BaseEstimator] = (),
) -> tuple[list[Pretreatment], list[Pretreatment]]:
    """Those that the option allows; and the same with the usual ones, for an ensemble to learn on.

    `earlier` are the steps of a pipeline that the curves have been through.
    """
    size, wanted = int(data.allowed.sum()), list[Settings]()
    for plan in read_plans(for_response(option, "pretreatment", data)):
        if plan and plan[-1].name == AUTO:
            wanted += _automatic(plan[:-1], earlier, size)
        else:
            wanted.append(_pinned(plan, data.axis))
    if any(isinstance(step.transformer(), Absorbance) for x in wanted for step in x.before):
        refuse_absorbance(data.curve_layout)  # the steps are fitted on bare values
    columns = zip(*(settings.before for settings in wanted), strict=False)
    shared = tuple(steps[0] for steps in takewhile(lambda steps: len(set(steps)) == 1, columns))
    every = dict.fromkeys([*_automatic(shared, earlier, size), *wanted])
    curves = data.values, data.axis, data.allowed, data.design.weights
    done, plans = len(data.leading), {x.before for x in every}
    before = {plan: _fitted(plan[done:], *curves) for plan in plans if plan[done:]}
    made = prepare(list(every), data.axis, data.allowed, before, data.leading)
    if not (allowed := [x for x in made if x.settings in wanted]):
        raise ValueError(
            f"The pretreatment {str(wanted[0])!r} has a window wider than any stretch of the axis "
            f"(n_features={size}). Narrow the window."
        )
    return allowed, made


def pretreated_curves(text: str, values: Array, axis: Array, allowed: Mask) -> Array:
    """The `values` after the first pretreatment of a `pretreatment_`; NaN where it gives none."""
    settings, treated = _pinned(read_plans(text)[0], axis), np.full(values.shape, np.nan)
    before = {plan: _fitted(plan, values, axis, allowed)} if (plan := settings.before) else {}
    for pretreatment in (x.at() for x in prepare([settings], axis, allowed, before)):
        treated[:, pretreatment.positions] = Pretreated(values)(pretreatment)
    return treated
