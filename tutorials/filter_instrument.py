# %% [markdown]
# # From tecator to a five-filter fat meter
# The spectrometer has 100 channels. How few filters, each 10 nm wide, will do?

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fdsel
from fdsel import plotting

tecator = fdsel.datasets.load_tecator()
X, fat = tecator.frame, tecator.table["fat"].to_numpy()
train, test = slice(172), slice(172, None)

# %% [markdown]
# Design for the detector that the meter will have: here, a noise of 0.0002 absorbance units.
# `loss` is what each band is worth, and `drift` how far its centre may move, in nm.

# %%
options = {"filter_instrument": True, "bandwidth": 10, "max_points": 5, "noise": 2e-4}
meter = fdsel.LMDCRegressorCV(**options).fit(X[train], fat[train])
print(meter.bands_)

# %% [markdown]
# The meter gives five numbers for each sample, and the model needs nothing else.

# %%
readings = pd.DataFrame(meter.transform(X[test]), columns=meter.points_)
readings += np.random.default_rng(0).normal(0, 2e-4, readings.shape)
table = meter.predict_table(readings)
print(table.head(), f"RMSE {np.sqrt(np.mean((table['prediction'] - fat[test]) ** 2)):.2f}")

# %% [markdown]
# That model is curved. A straight one fits on one line of firmware, but on these spectra it errs
# more.

# %%
line = fdsel.LMDCRegressorCV(**options, model="lm").fit(X[train], fat[train])
print(line.equation(), f"# R2 {line.score(X[test], fat[test]):.3f}", sep="\n")

# %% [markdown]
# Are five needed? The frontier repeats the whole design in five folds, for each number of filters.

# %%
design = fdsel.LMDCRegressorCV(**options)
result = fdsel.evaluate(design, X[train], fat[train], n_repeats=1, frontier=True)
print(result.frontier)
figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
plotting.plot_spectra(X, meter, tecator.table["fat"], ax=axes[0])
plotting.plot_frontier(result, ax=axes[1])
figure.savefig("filter_instrument.png")
