# %% [markdown]
# # Where does the dose act?
# The curves are simulated. The dose raises them near 30 minutes and age near 70, and older patients
# get higher doses. The temperature raises them near 50 if it is either too high or too low.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fdsel
from fdsel.plotting import plot_effect_test

rng, minutes = np.random.default_rng(0), pd.Index(np.arange(101.0), name="minutes")


def bump(at):
    return np.exp(-(((minutes.to_numpy() - at) / 6) ** 2))


def noise(n):
    return 0.7 * rng.normal(size=(n, 21)) @ np.array([bump(at) for at in range(0, 101, 5)])


age, temperature, spread = rng.normal(size=(3, 100))
table = pd.DataFrame({"age": age, "dose": age + spread, "temperature": temperature})
signal = np.outer(table["dose"], bump(30)) + 2 * np.outer(age, bump(70))
curves = pd.DataFrame(signal + np.outer(temperature**2, bump(50)) + noise(100), columns=minutes)

# %% [markdown]
# Alone, the dose seems to act in two places. Adjusted for age, it acts in one. The selectors take
# `adjust` too.

# %%
alone = fdsel.effect_test(curves, table, "dose")
adjusted = fdsel.effect_test(curves, table, "dose", adjust=["age"])
print(alone, adjusted, sep="\n\n")
print(fdsel.LMDCSelector().fit(curves, table["dose"], adjust=table["age"]).points_)

# %% [markdown]
# A straight line is a poor summary of the temperature's effect. Distance correlation needs none.

# %%
bent = fdsel.effect_test(curves, table, "temperature", adjust=["age", "dose"], method="dcor")
print(bent)

# %% [markdown]
# In a second study, 20 subjects each have five visits on a drug and five on a placebo. Each
# responds in a way of their own, and on average only near 30 minutes. With `groups`, the subjects
# are the units of the test.

# %%
subject, treated = np.repeat(np.arange(20), 10), np.tile([False, True], 100)
visits = pd.DataFrame({"subject": subject, "treated": treated})
response = treated[:, None] * (3 * bump(30) + 2 * noise(20)[subject])
paired = pd.DataFrame(response + 0.3 * noise(20)[subject] + noise(200), columns=minutes)
within = fdsel.effect_test(paired, visits, "treated", groups="subject")
print(within)

# %%
figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
results = {"Alone": alone, "Given age": adjusted, "Not linear": bent, "Within subjects": within}
for ax, (title, result) in zip(axes.flat, results.items(), strict=True):
    plot_effect_test(result, ax=ax).set_title(title, loc="left")
figure.savefig("effects.png")

# %% [markdown]
# Where no covariate is named in advance, forward selection finds those that act, and predicts the
# curves. A second lot of the drug makes no difference, and is not selected.

# %%
table["lot"] = rng.choice(["a", "b"], len(table))
model = fdsel.ForwardRegressor().fit(table, curves)
print(model.summary())
print(fdsel.evaluate(model, table, curves, n_repeats=1))
