"""The distance correlation curve of a 4 GiB Zarr array, on two workers capped at 1 GiB each.

python benchmarks/out_of_core.py
"""

import os
import signal
import tempfile
import threading
import time

import numpy as np
import pandas as pd
import zarr
from common import show
from distributed import Client, LocalCluster

import fdsel

ROWS, POINTS = 2**17, 2**12

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS, POINTS))
    y = np.sin(X[:, 1000]) + rng.standard_normal(ROWS)
    start = time.perf_counter()
    expected = fdsel.dcor_curve(X, y).to_numpy()
    rows = {("in memory", False): (time.perf_counter() - start, 0.0)}
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GiB"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        Client(cluster) as client,
    ):
        for name, chunks in (("by wavelength", (ROWS, 32)), ("by sample", (1024, POINTS))):
            with tempfile.TemporaryDirectory() as folder:
                zarr.create_array(folder, data=X, chunks=chunks, compressors=None)
                for lose_worker in (False, True):
                    client.wait_for_workers(2)
                    before = set(client.run(os.getpid).values())
                    if lose_worker:
                        threading.Timer(
                            rows[name, False][0] / 2, os.kill, (min(before), signal.SIGKILL)
                        ).start()
                    start = time.perf_counter()
                    found = fdsel.dcor_curve(folder, y).to_numpy()
                    client.wait_for_workers(2)
                    seconds, lost = (
                        time.perf_counter() - start,
                        before - set(client.run(os.getpid).values()),
                    )
                    rows[name, bool(lost)] = (seconds, np.abs(found - expected).max())
    table = pd.DataFrame(rows, ["seconds", "largest difference"]).T
    show(f"{ROWS} x {POINTS}", table.rename_axis(["chunks", "worker lost"]), "out_of_core")
