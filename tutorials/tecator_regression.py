# %% [markdown]
# # Fat from a few wavelengths
# LMDC on the second derivative of the tecator spectra: 165 samples to fit, 50 to test.

# %%
import matplotlib.pyplot as plt
import numpy as np

import fdsel
from fdsel import plotting

tecator = fdsel.datasets.load_tecator()
X, fat = fdsel.Derivative(order=2).fit_transform(tecator.curves), tecator.table["fat"]

# %% [markdown]
# The linearity test rejects, so `model="auto"` fits a smooth for each point.

# %%
model = fdsel.LMDCRegressor(min_dcor=0.2).fit(X[:165], fat[:165])
print(model.summary())

# %% [markdown]
# On the same peaks, straight lines have about ten times the test error.

# %%
line = fdsel.LMDCRegressor(min_dcor=0.2, model="lm").fit(X[:165], fat[:165])
for fitted in (model, line):
    print(fitted.model_type_, "test MSE:", np.mean((fitted.predict(X[165:]) - fat[165:]) ** 2))

# %%
figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
plotting.plot_spectra(X, model, fat, ax=axes[0])
plotting.plot_dcor(model, ax=axes[1])
plotting.plot_effect(model, X[:165], model.points_[0], ax=axes[2])
figure.savefig("tecator_regression.png")
