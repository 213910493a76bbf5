"""The bundled tecator data."""

from importlib.resources import files

import numpy as np
import pandas as pd

from fdsel.io.spectra import Spectra


def load_tecator() -> Spectra:
    """215 near-infrared spectra of minced meat, 850-1050 nm, with fat, water and protein in %.

    Recorded on a Tecator Infratec Food and Feed Analyzer. `notes` holds the owner's permission
    note, which must travel with the data. 22 rows repeat an earlier row exactly.

    Examples:
        >>> load_tecator()
        Spectra(215 samples, 100 points from 850 to 1050, table: ['fat', 'water', 'protein'])
    """
    folder = files("fdsel._data")
    with (folder / "tecator.csv").open() as file:
        data = pd.read_csv(file)
    axis = pd.Index(np.linspace(850, 1050, 100), name="wavelength")
    frame = pd.DataFrame(data.iloc[:, 3:].to_numpy(), columns=axis)
    permission = (folder / "tecator_PERMISSION.txt").read_text()
    return Spectra(frame, data.iloc[:, :3].copy(), (permission,))
