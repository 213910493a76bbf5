"""From spectra and references to a student for each response."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from fdsel.calibration.distillation import Units, distillation_set
from fdsel.calibration.ensemble import fit_ensemble
from fdsel.calibration.filters.catalogue import Candidates
from fdsel.calibration.filters.shared import SharedBands
from fdsel.calibration.permutation import ridge_predicts
from fdsel.calibration.pretreatment import Pretreatment
from fdsel.calibration.students import Course, FilterStudent, PointStudent, SharingStudent, Task
from fdsel.calibration.whole_spectrum import Student, WholeStudent
from fdsel.curves.options import generator
from fdsel.curves.response import Response
from fdsel.curves.types import Seed
from fdsel.estimator.responses import Subject
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import thread_count, thread_map

Result = TypeVar("Result")


@dataclass(frozen=True)
class Learner:
    """The options of a tuned model. `task` prepares a response; `candidates` are filters."""

    task: Callable[[Array, Response, Units, list[Pretreatment]], Task]
    pretreatments: list[Pretreatment]
    candidates: Candidates | None
    model: str
    most: int | None
    seed: Seed
    n_jobs: int | None

    def _course(self, subject: Subject) -> Course:
        values, pretreatments = subject.values, self.pretreatments
        units = Units.of(values, subject.response.values, subject.design)
        task = self.task(values, subject.response, units, pretreatments)
        usual = None if task.error_sizes is None else units.means(task.error_sizes)
        means = (units.means(values), units.means(task.Y), units.among_means())

        def related() -> bool:
            plain = subject.design.independent and subject.design.weights is None
            return plain and ridge_predicts(pretreatments, values, task.Y, units.codes)

        ensemble = fit_ensemble(
            pretreatments, *means, error_sizes=usual, related=related, n_jobs=self.n_jobs
        )
        rng = generator(self.seed)
        distillation = distillation_set(ensemble, values, task.Y, units, rng)
        return Course(task, values, units, distillation, pretreatments, ensemble)

    def _student(self, course: Course) -> Student:
        if self.most is None:
            return WholeStudent(course)
        if self.candidates is None:
            return PointStudent(course, self.model, self.most, self.n_jobs)
        return FilterStudent(course, self.model, self.most, self.candidates)

    def teach(
        self, subjects: Sequence[Subject], use: Callable[[int, Student], Result]
    ) -> list[Result]:
        """What `use` makes of each response's position and student. They work side by side."""
        cores, every = thread_count(self.n_jobs), range(len(subjects))
        inner = replace(self, n_jobs=max(1, cores // len(subjects)))
        # One thread more than cores leaves none of them idle while the last response is learnt.
        threads = cores + (cores > 1 and len(subjects) % cores > 0)
        if len(subjects) == 1 or self.candidates is None or self.most is None:
            return thread_map(
                lambda k: use(k, inner._student(inner._course(subjects[k]))), every, threads
            )
        courses = thread_map(inner._course, subjects, threads)
        taught = (
            [course.ensemble for course in courses],
            [course.distillation for course in courses],
        )
        shared = SharedBands(self.candidates, *taught, self.model, self.most)
        return [use(k, SharingStudent(courses[k], self.model, shared)) for k in every]
