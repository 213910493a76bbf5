"""Full-spectrum PLS as a model to save and use."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.calibration.choices import Option, for_response, pretreatment_choices, with_leading_steps
from fdsel.calibration.pls_fit import fit_pls
from fdsel.calibration.tuned_pls import MOST_COMPONENTS, TunedPLS
from fdsel.curves.layout import labelled_curve
from fdsel.curves.options import check_count
from fdsel.curves.ranges import Ranges
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.estimator.responses import PerResponse, read_responses, stacked, used_rows
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.outliers import split_responses
from fdsel.numerics.regression.pls_measures import PLSMeasures
from fdsel.numerics.threads import single_blas
from fdsel.prediction.linear_steps import LinearMap

if TYPE_CHECKING:
    import xarray as xr

_MIN_SAMPLES = 6


class PLSRegressorCV(PerResponse):
    """Partial least squares on the whole spectrum, with its pretreatment and depth tuned.

    It is the model that `evaluate` and the report call tuned PLS, with the intervals, flags and
    model file of any other. `transform` gives its scores, and `leverage` is Hotelling's T².

    Args:
        pretreatment: "auto", "none", steps such as "snv, first derivative 15", or a list of such
            texts to choose from. "absorbance, auto" fixes the first steps and chooses the rest.
        n_components: A fixed number; None or "auto" tunes it. For several responses, this and
            `pretreatment` may be a dict by their names.
        max_components: Try up to this many, and up to a third of the samples.
        ranges: The only ranges of the axis to use, such as [(1100, 2200)].
        exclude: Ranges that no step may read, such as [(1400, 1450)].
        robust: False fits every row, however far off its reference value or its spectrum is.
        argvals: The axis, where X is a bare array.

    Attributes:
        pretreatment_ (str): The chosen pretreatment. As `pretreatment`, it gives the same model.
        steps_ (DataFrame): Each pretreatment at its best depth, with its cross-validated RMSE.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.
        estimators_ (dict): Only for several responses: the model of each, by name.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> tecator = load_tecator()
        >>> X, protein = tecator.frame, tecator.table["protein"]
        >>> PLSRegressorCV().fit(X[:172], protein[:172]).score(X[172:], protein[172:]) > 0.9
        True
    """

    pretreatment_: str
    steps_: pd.DataFrame
    _measures: PLSMeasures | None

    def __init__(
        self,
        *,
        pretreatment: Option = "auto",
        n_components: int | Literal["auto"] | Mapping[str, int] | None = None,
        max_components: int = MOST_COMPONENTS,
        ranges: Ranges | None = None,
        exclude: Ranges | None = None,
        robust: bool = True,
        argvals: Argvals = None,
    ) -> None:
        self.pretreatment = pretreatment
        self.n_components = n_components
        self.max_components = max_components
        self.ranges = ranges
        self.exclude = exclude
        self.robust = robust
        self.argvals = argvals

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Replicates, batches and runs are held out whole in the tuning.

        y may have a column for each of several responses, with NaN where a reference is missing.
        """
        check_count("max_components", self.max_components)
        data = self._read_curves(X, y, groups, sample_weight, read_responses, _MIN_SAMPLES)
        data, pretreatment = with_leading_steps(data, self.pretreatment, self.earlier_steps)
        sets = split_responses(data, robust=self.robust, least=_MIN_SAMPLES)
        with single_blas():
            fits = [fit_pls(one, self._search(one, pretreatment)) for one in sets]
        return self._adopt_all(fits, used_rows(data, fits))

    def _search(self, data: CalibrationSet, pretreatment: Option) -> TunedPLS:
        fixed = for_response(self.n_components, "n_components", data)
        fixed = None if fixed == "auto" else fixed
        check_count("n_components", fixed, optional=True)
        choices = pretreatment_choices(pretreatment, data, self.earlier_steps)[0]
        return TunedPLS(choices, self.max_components, fixed)

    def _sum_up(self) -> None:
        parts = self.estimators_
        self.steps_ = stacked({name: part.steps_ for name, part in parts.items()})
        self.pretreatment_ = "; ".join(dict.fromkeys(x.pretreatment_ for x in parts.values()))

    @property
    def n_components_(self) -> int:
        """The number of components; for several responses, of all together."""
        return self._recipe.edges[-1]

    @property
    def regression_vector_(self) -> "xr.DataArray":
        """The slope on each raw channel; or on each corrected one, after a step such as SNV."""
        recipe = self._recipe
        if recipe.several:
            raise AttributeError("Each of estimators_ has its own regression_vector_.")
        *earlier, last = recipe.features[0].steps
        item, slopes = recipe.layout.items[0], np.zeros(len(self.layout_.axis))
        read = item.allowed if earlier else np.ones(item.size, bool)
        slopes[read] = cast(LinearMap, last).matrix(int(read.sum())) @ self.coef_
        return labelled_curve(slopes, self.layout_, "slope")

    def _measured(self, name: str) -> PLSMeasures:
        if self._recipe.several:
            raise AttributeError(f"Each of estimators_ has its own {name}_.")
        if self._measures is None:
            raise AttributeError(f"This model's file is too old to hold {name}_. Fit it again.")
        return self._measures

    def _along_axis(self, name: str) -> "xr.DataArray":
        import xarray as xr

        measures, layout = self._measured(name), self.layout_
        values = getattr(measures, name)
        whole = np.full((*values.shape[:-1], len(layout.axis)), np.nan)
        whole[..., measures.positions] = values
        leading = {"component": np.arange(len(values)) + 1} if values.ndim > 1 else {}
        coords = leading | {layout.axis_name: layout.axis}
        return xr.DataArray(whole, coords, list(coords), name)

    @property
    def vip_(self) -> "xr.DataArray":
        """Each pretreated channel's importance in the projection; NaN if it is not used.

        The squares average 1.
        """
        return self._along_axis("vip")

    @property
    def selectivity_ratio_(self) -> "xr.DataArray":
        """Each pretreated channel's variance that goes with the prediction, over the rest."""
        return self._along_axis("selectivity_ratio")

    @property
    def loadings_(self) -> "xr.DataArray":
        """(component, axis). `transform(X) @ loadings_` rebuilds the centred, pretreated curves."""
        return self._along_axis("loadings")

    @property
    def rmsecv_(self) -> pd.Series:
        """The tuning's cross-validated RMSE by the number of components, after `pretreatment_`."""
        errors = self._measured("rmsecv").rmsecv
        index = pd.RangeIndex(1, len(errors) + 1, name="n_components")
        return pd.Series(errors, index, name="rmsecv")

    def _summary(self) -> str:
        lines = [
            f"Pretreatment: {self.pretreatment_}, of {len(self.steps_)} tried",
            f"Model: PLS with {self.n_components_} component(s)",
            f"Raw channels needed: {len(self.channels_)} of {self.n_features_in_}",
        ]
        return "\n".join(lines + self._outlier_lines())
