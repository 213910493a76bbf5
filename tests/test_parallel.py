"""Threads, worker processes, Dask clusters and image cubes."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixtures
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info

import fdsel
from fdsel.cli import main
from fdsel.curves import chunked
from fdsel.numerics.threads import single_blas, thread_count

X, Y = mixtures(200, 60)
CURVES = fdsel.to_xarray(X).rename(argvals="wavelength")


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as local:
        yield local


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.mark.parametrize(
    "chunks", [{"sample": 30}, {"wavelength": 7}, {"sample": 64, "wavelength": 25}], ids=str
)
@pytest.mark.parametrize("remote", [False, True])
def test_chunked_curves_equal_those_in_memory(request, remote, chunks, monkeypatch, tmp_path):
    if remote:
        request.getfixturevalue("client")
    monkeypatch.setattr(chunked, "_LOCAL_PANELS", 1)
    monkeypatch.setattr(chunked, "_PANEL_BYTES", 8 * 200 * 16)
    lazy = CURVES[:, ::-1].drop_vars("sample").chunk(chunks)
    lazy.to_dataset(name="spectra").to_zarr(tmp_path / "a.zarr", consolidated=False)
    groups = np.arange(200) // 2
    for source in (lazy, lazy.T, tmp_path / "a.zarr"):
        assert_allclose(fdsel.dcor_curve(source, Y), fdsel.dcor_curve(X, Y), atol=1e-13)
        found, expected = (fdsel.LMDCSelector().fit(data, Y, groups) for data in (source, X))
        assert_allclose(found.peaks_, expected.peaks_)
    assert found.transform(lazy).chunks is not None


def _die_once(marker, block):
    if block.size and not marker.exists():
        marker.touch()
        os._exit(1)
    return block


def test_losing_a_worker_changes_nothing(client, tmp_path):
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    lazy, marker = CURVES.chunk({"wavelength": 10}), tmp_path / "died"
    fragile = lazy.copy(
        data=lazy.data.map_blocks(lambda block: _die_once(marker, block), meta=np.empty((0, 0)))
    )
    assert_allclose(fdsel.dcor_curve(fragile, Y), fdsel.dcor_curve(X, Y), atol=1e-13)
    assert marker.exists()


def test_validation_on_a_cluster(client):
    def both(n_jobs):
        model = fdsel.LMDCRegressor(model="lm")
        error = fdsel.evaluate(model, X, Y, n_repeats=1, n_jobs=n_jobs).rmse
        return error, *fdsel.stability(
            model, X, Y, n_resamples=3, n_jobs=n_jobs
        ).frequency.to_numpy()

    with joblib.parallel_config("dask"):
        remote = both(-1)
    assert_allclose(remote, both(1), rtol=1e-10)


def test_permutations_and_updates_on_a_cluster(client):
    table, line = pd.DataFrame({"dose": Y}), fdsel.LMDCRegressor(model="lm").fit(X[:150], Y[:150])

    def permutations():
        return fdsel.effect_test(X, table, "dose", method="dcor", n_permutations=99).pvalues

    def update(n_jobs):
        result = fdsel.update(line, X[:150], Y[:150], X[150:], Y[150:], n_folds=2, n_jobs=n_jobs)
        return result.predictions.select_dtypes(float)

    for call in (permutations, lambda: update(-1)):
        with joblib.parallel_config("dask"), get_task_stream() as tasks:
            remote = call()
        assert tasks.data
        assert_allclose(remote, permutations() if call is permutations else update(1), rtol=1e-9)


def test_the_effect_command_takes_a_scheduler(cluster, tmp_path):
    X.assign(fat=Y).to_csv(tmp_path / "a.csv", index=False)
    line = f"effect {tmp_path}/a.csv --of fat --method dcor --permutations 49 --json".split()
    local, remote = (
        json.loads(CliRunner().invoke(main, line + more).stdout)
        for more in ([], ["--scheduler", cluster.scheduler_address])
    )
    assert remote == local


def test_the_command_takes_a_scheduler(cluster, tmp_path):
    X.assign(fat=Y).to_csv(tmp_path / "a.csv", index=False)
    line = [
        "fit",
        str(tmp_path / "a.csv"),
        "--target=fat",
        "--method=lmdc",
        "--folds=2",
        "--json",
        f"--out={tmp_path / 'out'}",
    ]
    found = (
        CliRunner().invoke(main, line + more)
        for more in ([], ["--scheduler", cluster.scheduler_address])
    )
    local, remote = (json.loads(result.stdout)["validation"]["fat"]["metrics"] for result in found)
    assert remote == pytest.approx(local)


MODELS = [
    fdsel.LMDCRegressorCV(max_points=3),
    make_pipeline(fdsel.SNV(), fdsel.Derivative(), fdsel.LMDCRegressor(model="lm")),
    make_pipeline(fdsel.Derivative(method="savgol"), fdsel.LMDCRegressor(model="gam")),
    fdsel.LMDCClassifier(),
]


@pytest.mark.parametrize(
    "model", MODELS, ids=["tuned", "linear pipeline", "gam pipeline", "classes"]
)
@pytest.mark.parametrize("lazy", [False, True])
def test_a_cube_gives_a_labelled_image(model, lazy):
    model.fit(X, (Y > 5) * 1 if isinstance(model, fdsel.LMDCClassifier) else Y)
    pixels, expected = X.to_numpy().copy(), model.predict(X).astype(float)
    pixels[13, 59] = expected[13] = np.nan
    coords = {"x": np.arange(10) * 0.5, "wavelength": X.columns}
    cube = xr.DataArray(pixels.reshape(10, 20, 60), coords, ("x", "y", "wavelength"))
    for arranged in (cube, cube.transpose("wavelength", "x", "y")[::-1]):
        image = model.predict(arranged.chunk({"x": 3, "wavelength": 25}) if lazy else arranged)
        assert (image.dims, image.chunks is not None) == (("x", "y"), lazy)
        assert_array_equal(image["x"], cube["x"])
        assert_allclose(image.to_numpy().ravel(), expected, atol=1e-9)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["threads", *multiprocessing.get_all_start_methods()[:2]])
def test_inside_workers(method):
    wide, y = mixtures(100, 1200)
    expected = fdsel.LMDCSelector().fit(wide, y).dcor_
    context = None if method == "threads" else multiprocessing.get_context(method)
    with ProcessPoolExecutor(2, context) if context else ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(fdsel.LMDCSelector(n_jobs=k).fit, wide, y) for k in (None, 2)]
        assert pool.submit(thread_count, None).result() == 1
    for job in jobs:
        assert_array_equal(job.result().dcor_, expected)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_drops_the_work_that_is_waiting():
    script = (
        "import signal, time\nfrom fdsel.numerics.threads import thread_map\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "thread_map(lambda k: (print(k, flush=True), time.sleep(0.1)), range(300), 2)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=-1, stderr=-1, text=True) as child:
        for _ in range(4):
            child.stdout.readline()
        child.send_signal(signal.SIGINT)
        done, errors = child.communicate()
    assert "KeyboardInterrupt" in errors
    assert len(done.split()) < 100


def test_the_limit_on_blas_is_lifted_whichever_thread_ends_last():
    def threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    with single_blas():
        pass  # loads SciPy's BLAS too
    first, second, before = single_blas(), single_blas(), threads()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        assert set(threads()) == {1}
        one.submit(first.__exit__, None, None, None).result()
        other.submit(second.__exit__, None, None, None).result()
        assert threads() == before
        with single_blas():
            assert set(threads()) == {1}
