# %% [markdown]
# # Curves, scalars and factors in one model
# Forward selection among the tecator spectrum, its two derivatives, its 100 absorbances as
# scalars, and two of those cut into factors.

# %%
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
plotting.plot_forward_path(model)

# %% [markdown]
# Each prediction has an interval and flags.

# %%
result = model.predict_table(X[129:])
print(result[["prediction", "lower", "upper", "flagged"]].head())
print("covered:", fat[129:].between(result["lower"].to_numpy(), result["upper"].to_numpy()).mean())

# %% [markdown]
# ## Every kind of term
# Simulated data show the other forms: a curve that enters linearly, with a band that holds its
# whole coefficient function; a second curve that matters at one point; and an hour of the day.

# %%
table, y, truth = fdsel.datasets.make_mixed_covariates(600)
y = y + 2 * np.abs(fdsel.to_xarray(table["curve1"]).to_numpy()[:, 14])
simulated = fdsel.ForwardRegressor(periods={"hour": 24}).fit(table, y)
print(simulated.summary())
print(simulated.beta_band("curve0").head())
plotting.plot_effects(simulated, table)[0].figure.savefig("mixed_covariates.png")

# %% [markdown]
# ## Counts, and repeated visits
# Here 150 subjects come four times, and each has a rate of its own. `groups` keeps that from
# passing for evidence, and makes the intervals hold for a new subject.

# %%
rng, subject = np.random.default_rng(0), np.arange(600) // 4
counts = rng.poisson(np.exp(2 + table["scalar0"] / 2 + rng.normal(0, 0.4, 150)[subject]))
rates = fdsel.ForwardRegressor(family="poisson").fit(table, counts, groups=subject)
print(rates.summary())
