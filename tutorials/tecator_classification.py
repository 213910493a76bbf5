# %% [markdown]
# # Lean or fat?
# Two classes of tecator samples, split at 12% fat: 129 samples to fit, 86 to test.

# %%
import matplotlib.pyplot as plt

import fdsel
from fdsel import plotting

tecator = fdsel.datasets.load_tecator()
X = fdsel.Derivative(order=2).fit_transform(tecator.curves)
grade = (tecator.table["fat"] >= 12).map({True: "fat", False: "lean"}).rename("grade")

# %% [markdown]
# The classes separate perfectly in training. A weak ridge keeps the probabilities finite.

# %%
model = fdsel.LMDCClassifier(min_dcor=0.1)
result = fdsel.evaluate(model, X[:129], grade[:129], test=(X[129:], grade[129:]))
print(result.model.summary(), result, sep="\n\n")
print(result.model.predict_table(X[129:]).head())

# %%
figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
plotting.plot_spectra(X, result.model, grade, ax=axes[0])
plotting.plot_dcor(result.model, ax=axes[1])
plotting.plot_confusion(result, ax=axes[2])
figure.savefig("tecator_classification.png")
