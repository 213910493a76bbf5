# %% [markdown]
# # Curves, scalars and factors in one model
# Forward selection among the tecator spectrum, its two derivatives, its 100 absorbances as
# scalars, and two of those cut into factors.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fdsel
from fdsel import plotting

tecator = fdsel.datasets.load_tecator()
fat, scalars = tecator.table["fat"], tecator.frame.rename(columns="at {:.0f}".format)
others = {
    f"derivative {k}": fdsel.Derivative(order=k).fit_transform(tecator.curves) for k in (1, 2)
}
others |= {
    "spectrum": tecator.curves,
    "low band": pd.cut(scalars["at 890"], 4),
    "high band": pd.cut(scalars["at 991"], 4),
}
X = pd.concat([pd.DataFrame(others), scalars], axis=1)

# %% [markdown]
# The second derivative enters first. `steps_` says what became of every other candidate.

# %%
model = fdsel.ForwardRegressor().fit(X[:129], fat[:129])
print(model.summary())
print("test MSE:", np.mean((model.predict(X[129:]) - fat[129:]) ** 2))

# %% [markdown]
# Simulated data show the other forms: a curve that enters linearly, and an hour of the day.

# %%
table, y, truth = fdsel.datasets.make_mixed_covariates()
simulated = fdsel.ForwardRegressor(periods={"hour": 24}).fit(table, y)
print(simulated.contributions(table).head())

figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
plotting.plot_forward_path(model, ax=axes[0])
plotting.plot_beta(simulated, "curve0", ax=axes[1])
plotting.plot_effect(simulated, table, "hour", ax=axes[2])
figure.savefig("mixed_covariates.png")
