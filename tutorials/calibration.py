# %% [markdown]
# # A calibration from start to finish
# From a file to a model that can be handed over, with nothing to tune.

# %%
import tempfile
from importlib.resources import files
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fdsel
from fdsel import plotting

spectra = fdsel.read_spectra(str(files("fdsel._data") / "tecator.csv"))
X, fat = spectra.frame, spectra.table["fat"]

# %% [markdown]
# `evaluate` refits everything inside each fold, and tunes PLS on the same folds.

# %%
result = fdsel.evaluate(fdsel.LMDCRegressorCV(max_points=12), X, fat, n_folds=3, n_repeats=1)
print(result.model.summary(), result, sep="\n\n")

# %% [markdown]
# The saved model checks each new spectrum. Here the second one gets a foreign absorption band.

# %%
with tempfile.TemporaryDirectory() as folder:
    fdsel.save(result.model, Path(folder, "fat.json"))
    model = fdsel.load(Path(folder, "fat.json"))
new = X[:2].copy()
new.iloc[1] += 0.05 * np.exp(-(((X.columns.to_numpy() - 880) / 6) ** 2))
print(model.predict_table(new))

# %%
figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
plotting.plot_spectra(X, model, fat, ax=axes[0])
plotting.plot_predicted(result, ax=axes[1])
plotting.plot_residuals(result, ax=axes[2])
figure.savefig("calibration.png")
