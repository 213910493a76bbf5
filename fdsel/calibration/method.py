"""The tuned fit, from a calibration set to a `Fit`. Start reading at `fit_tuned`."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from fdsel.calibration.choices import pretreatment_choices
from fdsel.calibration.distillation import DistillationSet, distillation_set
from fdsel.calibration.ensemble import fit_ensemble
from fdsel.calibration.ensemble_samples import design_of_means, ranked_samples, sample_means
from fdsel.calibration.few_bands import select_bands, select_shared_bands
from fdsel.calibration.few_points import select_points
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.stacking import JudgedEnsemble, with_every_sample
from fdsel.calibration.targets import ClassTarget, NumberTarget, TunedTarget
from fdsel.calibration.whole_spectrum import keep_ensemble
from fdsel.curves.options import generator
from fdsel.curves.progress import progress_bar
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.fit import Fit
from fdsel.numerics.threads import single_blas, thread_count, thread_map


def distil(data: CalibrationSet, options: TunedOptions) -> DistillationSet:
    """Fit the ensemble on the whole spectrum, and let it predict real and synthetic spectra."""
    option = "auto" if options.filter_instrument else options.pretreatment
    choices, pretreatments = pretreatment_choices(option, data, options.earlier_steps)
    if whole := options.max_points is None:  # the ensemble is then the model itself
        pretreatments = choices
    design, ranks = data.design, ranked_samples(data)
    target: TunedTarget
    if data.response.classes is None:
        target = NumberTarget.of(data, ranks, pretreatments, options.robust)
    else:
        target = ClassTarget.of(data, options.class_weight)
    sizes, plain = target.error_sizes, design.independent and design.weights is None
    ensemble = fit_ensemble(
        pretreatments,
        sample_means(data.values, ranks, design),
        sample_means(target.Y, ranks, design),
        design_of_means(ranks, design),
        error_sizes=None if sizes is None else sample_means(sizes, ranks, design),
        scans=(data.values, target.Y, ranks) if plain else None,
        n_jobs=options.n_jobs,
    )
    judged = JudgedEnsemble.of(replace(ensemble, candidates=choices), target, ranks)
    if not ensemble.is_mean:
        judged = with_every_sample(judged, target, ranks, options.n_jobs, kept=whole)
    return distillation_set(judged, target, ranks, generator(deepcopy(options.random_state)))


def fit_tuned(data: CalibrationSet, options: TunedOptions) -> Fit:
    """For one response: the ensemble, then the fewest points or bands that reproduce it."""
    filters = options.filters(data)
    distillation = distil(data, options)
    if options.max_points is None:
        return keep_ensemble(distillation, options)
    if filters is None:
        return select_points(distillation, options.max_points, options)
    return select_bands(distillation, filters, options.max_points, options)


def fit_responses(sets: Sequence[CalibrationSet], options: TunedOptions) -> list[Fit]:
    """A fit for each response, side by side. A filter instrument has the same bands for all."""
    cores = thread_count(options.n_jobs)
    options = replace(options, n_jobs=max(1, cores // len(sets)))
    # One thread more than cores leaves none of them idle while the last response is fitted.
    threads = cores + (cores > 1 and len(sets) % cores > 0)
    with single_blas(), progress_bar(options.progress, len(sets), "Calibrating") as bar:

        def fit(data: CalibrationSet) -> Fit:
            done = fit_tuned(data, options)
            bar.update()
            return done

        if len(sets) == 1 or (filters := options.filters(sets[0])) is None:
            return thread_map(fit, sets, threads)
        distilled = thread_map(lambda data: distil(data, options), sets, threads)
        fits = select_shared_bands(distilled, filters, options)
        bar.update(len(fits))
        return fits
