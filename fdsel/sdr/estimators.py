"""Directional regression, SIR and SAVE, which differ in their kernel alone."""

import warnings
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from sklearn.base import TransformerMixin

from fdsel.curves.options import check_choice, check_count, check_level, generator
from fdsel.curves.response import any_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Seed, Target
from fdsel.estimator.base import adopt, require_fitted
from fdsel.estimator.curves import CurveEstimator, transformer_recipe
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, fix_signs
from fdsel.numerics.sdr.kernels import Kernel, dr_kernel, save_kernel, sir_kernel
from fdsel.numerics.sdr.refine import refine_directions
from fdsel.numerics.sdr.slicing import Slicing
from fdsel.prediction.layout import Features
from fdsel.prediction.linear_steps import LinearMap
from fdsel.sdr.dimension import least_components, needed_directions
from fdsel.sdr.slices import SliceCounts, make_slicings
from fdsel.sdr.summary import direction_table
from fdsel.sdr.whitening import whiten
from fdsel.study.effective_size import EffectiveSize, heavy_rows

MIN_SAMPLES = 4
MOST_PREDICTORS = 500  # after principal components; the kernels are cubic in this
MOST_REFINED = 100
_ZERO = 1e-12  # an eigenvalue of the kernel, in the units of the whitened predictors


class InverseRegression(TransformerMixin, CurveEstimator):
    """Whiten, slice, and take the leading eigenvectors of a kernel."""

    _kernel: ClassVar[Kernel]
    _columns_are_an_axis = False

    def __init__(
        self,
        *,
        n_components: int | str | None = None,
        method: str = "pooled",
        n_slices: SliceCounts = None,
        refine: bool = False,
        n_pca: int | None = None,
        clustering: str = "ward",
        scale_response: bool = True,
        alpha: float = 0.02,
        n_permutations: int = 299,
        argvals: Argvals = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.n_slices = n_slices
        self.refine = refine
        self.n_pca = n_pca
        self.clustering = clustering
        self.scale_response = scale_response
        self.alpha = alpha
        self.n_permutations = n_permutations
        self.argvals = argvals
        self.random_state = random_state

    def _check_rank(self, rank: int, asked: int | None, n_features: int) -> None:
        if asked is not None and asked > rank:
            raise ValueError(
                f"n_components={asked}, but X spans only {rank} direction(s) "
                f"(n_features={n_features}). Ask for at most {rank}, or select more points."
            )
        if rank > (limit := MOST_REFINED if self.refine else MOST_PREDICTORS):
            raise ValueError(
                f"X spans {rank} directions, and the limit is {limit} with refine={self.refine}. "
                f"Select points first, or set n_pca to at most {limit}."
            )

    def _count(self, asked: int | None) -> int:
        """Where several of the kernel's eigenvalues are 0, rounding would choose their vectors."""
        rank, seen = len(self.eigenvalues_), int(np.sum(np.abs(self.eigenvalues_) > _ZERO))
        most = rank if seen >= rank - 1 else max(seen, 1)
        if asked is not None and asked > most:
            raise ValueError(
                f"n_components={asked}, but the slices of y show only {most} direction(s): SIR "
                "sees one fewer than there are slices or classes. Ask for fewer, or use "
                "DirectionalRegression."
            )
        return asked or min(2, most)

    def _slicings(self, samples: CalibrationSet) -> list[Slicing]:
        seeded = self.method == "cluster"
        return make_slicings(
            samples.response,
            samples.design,
            method=self.method,
            n_slices=self.n_slices,
            clustering=self.clustering,
            scale=self.scale_response,
            seed=int(generator(self.random_state).integers(2**31)) if seeded else 0,
        )

    def _tested_directions(self, samples: CalibrationSet, scores: Array) -> Array:
        """The directions that are needed, in the coordinates of `scores`."""
        check_level("alpha", self.alpha)
        check_count("n_permutations", self.n_permutations, int(np.ceil(1 / self.alpha)) - 1)
        needed, pvalues = needed_directions(
            samples, scores, self.alpha, self.n_permutations, generator(self.random_state)
        )
        real = np.array(pvalues) <= self.alpha
        self.dimension_tests_ = pd.DataFrame(
            {"eigenvalue": self.eigenvalues_[: len(real)], "pvalue": pvalues, "significant": real},
            index=pd.RangeIndex(1, len(real) + 1, name="direction"),
        )
        if not real.any() and not samples.design.refit:
            warnings.warn("No direction of X is significantly related to y.", stacklevel=3)
        # Within their span, the kernel puts the directions in order.
        return needed @ np.linalg.eigh((needed.T * self.eigenvalues_) @ needed)[1][:, ::-1]

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Find the directions. y is one or several numbers, or labels. Replicates are averaged."""
        check_choice("method", self.method, ("pooled", "slice", "cluster"))
        check_choice("clustering", self.clustering, ("ward", "kmeans"))
        check_count("n_pca", self.n_pca, optional=True)
        auto = self.n_components == "auto"
        asked = None if auto else cast("int | None", self.n_components)
        check_count("n_components", asked, optional=True)
        data = self._read_curves(
            X, y, groups, sample_weight, any_response, MIN_SAMPLES, strict=False
        )
        samples = data.averaged
        values, design = samples.values, samples.design
        effective = EffectiveSize.of(design.weights, len(values))
        heavy = heavy_rows(design.weights, design.ranks)
        at_least = least_components(int(effective.count)) if auto else asked or 2
        mean, centered, whitening = whiten(values, self.n_pca, at_least, effective)
        self.n_pca_ = rank = whitening.shape[1]
        self._check_rank(rank, asked, values.shape[1])
        slicings = self._slicings(samples)
        self.kernel_ = type(self)._kernel(centered, whitening, slicings, effective.weights)
        eigenvalues, vectors, _ = lapack.dsyevd(self.kernel_)
        self.eigenvalues_, vectors = eigenvalues[::-1], vectors[:, ::-1]
        if not auto and hasattr(self, "dimension_tests_"):
            del self.dimension_tests_
        if auto:
            scores = centered[heavy] @ (whitening @ vectors)
            signs = np.copysign(1.0, np.sum(scores**3, axis=0))  # alike in any order of columns
            tested = self._tested_directions(samples.heavy(), scores * signs)
            vectors, self.n_refined_ = (vectors * signs) @ tested, tested.shape[1]
        elif (count := self._count(asked)) < rank and self.refine:
            Z, Y = centered[heavy] @ whitening, samples.response.columns()[heavy]
            rng = generator(self.random_state)
            vectors, self.n_refined_ = refine_directions(Z, Y, self.kernel_, count, rng)
        else:
            vectors, self.n_refined_ = vectors[:, :count], 0
        self.n_components_ = vectors.shape[1]
        self.directions_ = fix_signs(whitening @ vectors)
        made = Features(0, (LinearMap.of(self.directions_, -mean @ self.directions_),))
        usual = data.heavy().values
        adopt(self, transformer_recipe(data.layout, usual, made))
        return self

    @property
    def components_(self) -> Array:
        """The directions, (n_components, n_features), on the scale and in the column order of X."""
        require_fitted(self)
        return self.layout_.to_input_order(self.directions_.T)

    @property
    def loadings_(self) -> pd.DataFrame:
        """The same, one column per direction, labelled by point."""
        components, layout = self.components_, self.layout_
        labels = layout.input_axis if layout.labelled else layout.feature_names()
        return pd.DataFrame(components.T, labels, self.get_feature_names_out())

    def summary(self) -> str:
        """The directions, where each has most weight, and the tests of their number."""
        require_fitted(self)
        count, tests = self.n_components_, getattr(self, "dimension_tests_", None)
        reduced = self.n_pca_ < self.n_features_in_
        lines = [
            f"{type(self).__name__}: {count} direction(s) in {self.n_features_in_} predictor(s)"
            + (f", reduced to {self.n_pca_} principal component(s)" if reduced else "")
        ]
        if tests is not None:
            lines.append(f"The number was chosen by tests at the level {self.alpha:g}.")
        if self.n_refined_:
            lines.append(f"Fitted to the response beyond the kernel: {self.n_refined_}")
        table = direction_table(self.loadings_, self.eigenvalues_, tests)
        return "\n".join([*lines, "", table.to_string(index=False, float_format="{:.3g}".format)])

    def transform(self, X: CurvesLike) -> CurvesLike:
        """The scores along each direction, with unit variance on the training rows."""
        names = self.get_feature_names_out()
        return self._features(X, "component", names)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """direction1, direction2, ..."""
        self._input_names(input_features)
        return np.array([f"direction{k + 1}" for k in range(self.n_components_)], dtype=object)


class DirectionalRegression(InverseRegression):
    """The few linear combinations of X that hold what it says about y (Li and Wang 2007).

    Sees both trends and symmetric or variance effects.

    Args:
        n_components: The number of directions: by default 2. "auto" adds directions while the
            residuals depend on X, and fits them by least squares, which suits skewed predictors.
        method: For several responses, "pooled" averages the kernel of each, "slice" slices each
            within the slices of the one before, and "cluster" clusters them.
        n_slices: The number of slices (per response, for "slice") or clusters; or a list of such
            numbers, whose kernels are averaged. By default 2, 3, 4, 5, 6 and 8.
        refine: Sharpen the directions by local-linear gradients, where those see any signal.
            Those of "auto" are sharp already, and stay as they are.
        n_pca: Reduce X to this many principal components first. By default that happens only when
            there are fewer than three samples per predictor.
        clustering: "ward", which gives way to k-means past 4,000 samples, or "kmeans".
        scale_response: Standardise the responses before clustering.
        alpha: The level of each test of the dimension.
        n_permutations: The draws of each such test.
        argvals: The axis, where X is a bare array.
        random_state: The seed of the permutations, k-means and refinement.

    Attributes:
        components_ (ndarray): (n_components, n_features), on the scale of X.
        loadings_ (DataFrame): The same, labelled by point.
        eigenvalues_ (ndarray): Of the kernel, largest first.
        n_components_ (int): The dimension; 0 if "auto" finds no structure.
        dimension_tests_ (DataFrame): With "auto", the p-value for needing each direction.
        n_pca_ (int): The number of predictors or components that the kernel saw.
        n_refined_ (int): How many directions were fitted to the response, beyond the kernel.

    Examples:
        >>> from fdsel import trace_correlation_distance
        >>> from fdsel.datasets import make_sdr_model
        >>> X, y, truth = make_sdr_model("M4-1", 200)
        >>> model = DirectionalRegression(n_components="auto").fit(X, y)
        >>> model.n_components_, trace_correlation_distance(model.components_, truth) < 0.05
        (2, True)
    """

    _kernel = dr_kernel


class SlicedInverseRegression(InverseRegression):
    """SIR (Li 1991): efficient for trends, blind to symmetric effects.

    The options and attributes are those of `DirectionalRegression`. It sees one direction fewer
    than there are slices or classes, so for two classes the default is one.
    """

    _kernel = sir_kernel


class SlicedAverageVariance(InverseRegression):
    """SAVE (Cook and Weisberg 1991): sees symmetric effects, but needs many samples.

    The options and attributes are those of `DirectionalRegression`.
    """

    _kernel = save_kernel
