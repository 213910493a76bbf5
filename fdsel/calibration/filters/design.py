"""How many bands, which, and the model on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.filters.catalogue import Candidates
from fdsel.calibration.filters.heads import Heads
from fdsel.calibration.filters.optics import Filter
from fdsel.calibration.filters.search import BandSearch, shortlisted
from fdsel.calibration.targets import ClassTarget
from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.linear_steps import LinearMap
from fdsel.study.design import StudyDesign

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 45, 60)
_SLACK = 0.01  # a smaller or simpler design wins unless it adds this share to the squared error
_FOLD_EFFORT = 0.5
_JUDGED = 5


def sizes_between(least: int, most: int) -> list[int]:
    """The numbers of points that are tried."""
    return sorted({least, most, *(size for size in _SIZES if least < size < most)})


@dataclass(frozen=True)
class Design:
    """The `bands`, as positions in the stock by ascending centre, and the model on them."""

    search: BandSearch
    bands: Indices
    family: str
    predictor: Predictor

    @property
    def filters(self) -> list[Filter]:
        """The bands themselves."""
        return [self.search.candidates.filters[k] for k in self.bands]

    @property
    def weights(self) -> LinearMap:
        """From a spectrum to their readings."""
        return LinearMap(tuple(map(self.search.candidates.bench.run, self.filters)))


class Designer:
    """Designs instruments. `Y` and `study` are those of the distillation set's real spectra."""

    def __init__(
        self,
        candidates: Candidates,
        distillation: DistillationSet,
        Y: Array,
        study: StudyDesign,
        model: str,
        most: int,
    ) -> None:
        self.candidates, self.distillation, self.model = (
            shortlisted(candidates, distillation),
            distillation,
            model,
        )
        readings = candidates.bench.read(distillation.values, self.candidates.filters)
        every = np.ones(len(readings), bool)
        self.whole = Heads(
            BandSearch(self.candidates, distillation, readings, every, model != "lm"), Y, study
        )
        room = min(most, self.candidates.places.max() + 1, study.n_samples // 2)
        if any(
            band.width for band in self.candidates.filters
        ):  # readings must not pass for a spectrum
            room = min(room, candidates.bench.allowed.sum() - 1)
        least = max(1, candidates.fixed)
        self.sizes = sizes_between(least, max(least, int(room)))

    def scores(self) -> Array:
        """The squared error to expect at each size, with a price for the search.

        The price is that of the risk inflation criterion (Foster and George 1994). It is far
        steadier than a few folds, in which one odd sample can cost a design several bands.
        """
        search, sizes = self.whole.search, np.array(self.sizes)
        errors = np.array([search.best(search.optima(size)[:_JUDGED])[0] for size in self.sizes])
        price = 2 * np.log(len(self.candidates.filters)) / len(self.distillation.targets)
        return self.distillation.noise + errors * (1 + price * sizes)

    def fewest(self, scores: Array) -> int:
        """The smallest size that does as well as any."""
        return self.sizes[int(np.argmax(scores <= scores.min() * (1 + _SLACK) + 1e-14))]

    def _held_out(self, size: int, families: Sequence[str]) -> dict[str, Array]:
        predictions = {family: np.empty(self.whole.Y.shape) for family in families}
        whole = self.whole.search
        for held in self.distillation.splits():
            search = BandSearch(
                self.candidates, self.distillation, whole.readings, ~held, whole.curved
            )
            fold = replace(self.whole, search=search)
            out = np.flatnonzero(~search.train[: len(fold.Y)])
            search.optima(size, _FOLD_EFFORT)
            for family, predicted in predictions.items():
                bands = search.optima(size)[0] if family == "lm" else search.finalists(size, 1)[0]
                predicted[out] = fold.fit(family, bands).predict(search.points(bands)[out])
        return predictions

    def family(self, size: int) -> tuple[str, Array]:
        """The kind of model, and its held-out predictions.

        A number gets a line if the ensemble is linear in the bands, or the folds clearly favour it.
        Classes get one unless a curve makes clearly fewer mistakes.
        """
        families = [self.model]
        if self.model == "auto":
            search = self.whole.search
            bands, noise = search.optima(size)[0], self.distillation.noise
            line, curved = (search.judging(kind).error(bands) + noise for kind in (False, True))
            families = ["lm", "gp"] if line > curved * (1 + _SLACK) + 1e-10 else ["lm"]
        predicted = self._held_out(size, families)
        if len(predicted) == 1:
            return families[0], predicted[families[0]]
        if not isinstance(target := self.distillation.target, ClassTarget):
            straight, bent = (np.mean((self.whole.Y - x) ** 2, axis=1) for x in predicted.values())
            gains = group_means((straight - bent)[:, None], self.whole.design.samples)
            curves = gains.mean() > -2 * gains.std() / np.sqrt(len(gains))
        else:
            line, curved = (target.mistakes(self.distillation.rows, x) for x in predicted.values())
            curves = curved < line - np.sqrt(line + curved)
        return ("gp", predicted["gp"]) if curves else ("lm", predicted["lm"])

    def design(self, size: int, family: str, *, final: bool = False) -> Design:
        """From all the distillation set."""
        heads = replace(self.whole, search=(search := self.whole.search.judging(family != "lm")))
        bands = np.array(
            sorted(heads.choose(size), key=lambda k: self.candidates.filters[k].center)
        )
        return Design(search, bands, family, heads.fit(family, bands, final=final))

    def table(self, scores: Array, design: Design, description: str, unit: float) -> pd.DataFrame:
        """Each size with its expected error in the response's units, best first."""
        kept = np.array(self.sizes) == len(design.bands)
        loss = np.where(scores > scores[kept], "larger error", "no real gain for its complexity")
        table = pd.DataFrame(
            {
                "pretreatment": description,
                "n_points": self.sizes,
                "model": design.family,
                "score": unit * np.sqrt(scores),
                "kept": kept,
                "reason": np.where(kept, "simplest of the best", loss).tolist(),
            }
        )
        return table.sort_values(["kept", "score"], ascending=[False, True], ignore_index=True)
