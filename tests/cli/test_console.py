"""What a process of its own prints."""

import os
import subprocess
import sys

from samples import mixtures

import fdsel


def test_piped_output_is_utf8_whatever_the_locale(tmp_path):
    X, y = mixtures(30)
    fdsel.save(fdsel.PLSRegressorCV().fit(X, y), tmp_path / "model.json")
    X[:3].assign(id=["Łódź-1", "b", "c"]).to_csv(tmp_path / "new.csv", index=False)
    command = [sys.executable, "-m", "fdsel", "predict", "model.json", "new.csv"]
    as_on_windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "Łódź-1,".encode() in subprocess.check_output(command, cwd=tmp_path, env=as_on_windows)
