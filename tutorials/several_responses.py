# %% [markdown]
# # Fat, water and protein together
# LMDC chooses points for all three, directional regression reduces them to three directions, and
# an additive model per response follows.

# %%
import matplotlib.pyplot as plt
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel import plotting
from fdsel.plotting import plot_directions, plot_response

tecator = fdsel.datasets.load_tecator()
X, Y = tecator.curves, tecator.table
chain = make_pipeline(
    fdsel.Derivative(order=2),
    fdsel.LMDCSelector(),
    fdsel.DirectionalRegression(n_components=3, refine=True),
    MultiOutputRegressor(fdsel.AdditiveRegressor()),
)

# %% [markdown]
# A few shared directions are a summary to look at. For the least error in one response,
# `LMDCRegressorCV` does better.

# %%
results = fdsel.evaluate(chain, X[:172], Y[:172], test=(X[172:], Y[172:]))
for name, result in results.items():
    print(f"{name}: {result.verdict}")
fitted = results["fat"].model
print(fitted[2].summary())

# %% [markdown]
# How many directions does fat alone need? `"auto"` adds one while the residuals still depend on
# the points.

# %%
fat = make_pipeline(
    fdsel.Derivative(order=2),
    fdsel.LMDCSelector(),
    fdsel.DirectionalRegression(n_components="auto"),
).fit(X, Y["fat"])
print(fat[2].summary())

# %%
figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
plotting.plot_dcor(fitted, ax=axes[0, 0])
plot_directions(fitted, X, ax=axes[0, 1])
plot_response(fitted, X, Y, ax=axes[1, 0])
plotting.plot_scores(fitted, X, Y["fat"], ax=axes[1, 1])
figure.savefig("several_responses.png")
