# %% [markdown]
# # From a fit, through a failed check, to a transfer, an update and an export
# Tecator was measured on one instrument, so the change of instrument here is **simulated**: after
# a repair, the axis is off by 2 nm, the gain by 3%, and a new window adds faint fringes.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

import fdsel
from fdsel import plotting

tecator = fdsel.datasets.load_tecator()
X, fat = tecator.frame, tecator.table["fat"]
rng, nm = np.random.default_rng(0), X.columns.to_numpy()
calibration, spring, summer, autumn = np.split(rng.permutation(len(X)), [125, 155, 185])


def repaired(rows: np.ndarray) -> pd.DataFrame:
    shifted = CubicSpline(nm, X.iloc[rows], axis=1)(nm - 2)
    noise = rng.normal(0, 2e-5, shifted.shape)
    return pd.DataFrame(1.03 * shifted + 5e-4 * np.sin(nm / 6) + noise, X.index[rows], X.columns)


# %% [markdown]
# Fit and save. All that follows needs only the file. While the instrument is sound, choose ten
# standards that span the spectra, and keep them with their scans.

# %%
with tempfile.TemporaryDirectory() as folder:
    fitted = fdsel.LMDCRegressorCV().fit(X.iloc[calibration], fat.iloc[calibration])
    fdsel.save(fitted, Path(folder, "fat.json"))
    model = fdsel.load(Path(folder, "fat.json"))
standards = calibration[fdsel.choose_samples(X.iloc[calibration], 10)]
print(fdsel.check(model, X.iloc[spring], fat.iloc[spring]))

# %% [markdown]
# After the repair the spectra alone give it away, and the references confirm it.

# %%
after = repaired(summer)
print(fdsel.check(model, after).verdict)
days = pd.date_range("2025-03-01", periods=60, freq="3D")
so_far = pd.concat([X.iloc[spring], after])
failed = fdsel.check(model, so_far, fat[so_far.index], time=days)
print(failed)

# %% [markdown]
# Scan the standards again, transfer the model, and check it on samples that it has never seen.

# %%
moved = fdsel.transfer(model, repaired(standards), source=X.iloc[standards])
days = pd.date_range("2025-09-01", periods=30, freq="3D")
mended = fdsel.check(moved, repaired(autumn), fat.iloc[autumn], time=days)
print(moved.summary(), mended, sep="\n\n")

# %% [markdown]
# A second season brings other samples to a sound instrument. Here a model of lean meat meets fat
# meat. Send the twelve that it knows least about to the lab, update it, and check it on the others.

# %%
lean, rich = fat < 20, fat >= 20
first = fdsel.LMDCRegressorCV().fit(X[lean], fat[lean])
season = X[rich].drop_duplicates()
sent = season.iloc[fdsel.choose_samples(season, 12, model=first)]
print(fdsel.check(first, sent, fat[sent.index]).remedy)
result = fdsel.update(first, X[lean], fat[lean], sent, fat[sent.index])
print(result, result.model.lineage_.T, sep="\n\n")
others = season.drop(sent.index)
for candidate in (first, result.model):
    print(fdsel.check(candidate, others, fat[others.index]).figures)

# %%
figure, axes = plt.subplots(1, 3, figsize=(13, 3.4), layout="constrained")
plotting.plot_control(failed, ax=axes[0])
plotting.plot_control(failed, spectra=True, ax=axes[1])
plotting.plot_control(mended, ax=axes[2])
axes[2].set_xlabel("time, after the transfer")
figure.savefig("maintenance.png")

# %% [markdown]
# The instrument's computer has no Python, so it gets an ONNX graph, with test vectors beside it.
# This needs `pip install ".[export]"`.

# %%
with tempfile.TemporaryDirectory() as folder:
    fdsel.export(result.model, Path(folder, "fat.onnx"))
    print(sorted(path.name for path in Path(folder).iterdir()))
