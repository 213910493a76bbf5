# %% [markdown]
# # Curves seen at a few visits
# A marker is measured about five times in two years, at other times for each subject. The data
# are simulated, so that the filled curves can be held against the true ones.

# %%
import matplotlib.pyplot as plt
import numpy as np

import fdsel

visits, outcome, truth = fdsel.datasets.make_sparse_curves(300)
print(visits.head(8))
curves = fdsel.as_curves(visits, long=("subject", "month", "marker"))

# %% [markdown]
# `Resample` learns the mean and the covariance from all subjects together, and gives each the
# course that is expected from its own visits. In a pipeline it is learned again in every fold.

# %%
model = fdsel.make_pipeline(fdsel.Resample(grid=np.arange(25)), fdsel.ForwardRegressor())
print(fdsel.evaluate(model, curves, outcome, n_repeats=1).verdict)

# %% [markdown]
# The interval is wider for a new subject whose visits leave more open than was usual.

# %%
model.fit(curves[:200], outcome[:200])
table = model.predict_table(curves[200:])
table["visits"] = visits.groupby("subject").size().to_numpy()[200:]
table["last"] = visits.groupby("subject")["month"].max().to_numpy()[200:]
table["width"] = table["upper"] - table["lower"]
print(table[["visits", "prediction", "lower", "upper", "filled", "rests_on_filling"]].head())

# %%
filled = model[0].transform(curves[200:]).data_matrix[..., 0]
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
for k in range(3):
    own = visits[visits["subject"] == 200 + k]
    left.plot(own["month"], own["marker"], "o", color=f"C{k}")
    left.plot(truth.columns, filled[k], color=f"C{k}")
    left.plot(truth.columns, truth.iloc[200 + k], ":", color=f"C{k}")
left.set(xlabel="month", ylabel="marker", title="Visits, filled curve, and truth (dotted)")
right.plot(table["last"], table["width"], "o", alpha=0.5)
right.set(
    xlabel="month of the last visit", ylabel="width of the 95% interval", title="New subjects"
)
figure.savefig("sparse_curves.png")
