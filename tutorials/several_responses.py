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
print(fitted[2].loadings_.round())

# %%
figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
plotting.plot_dcor(fitted, ax=axes[0])
plotting.plot_scores(fitted, X, Y["fat"], ax=axes[1])
plotting.plot_loadings(fitted, ax=axes[2])
figure.savefig("several_responses.png")
