"""Where a command's folds and permutations run."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from fdsel.curves.extras import import_extra


@contextmanager
def workers(scheduler: str | None, n_jobs: int | None) -> Iterator[int | None]:
    """Sets joblib's backend to threads, or to the Dask `scheduler`. Gives the `n_jobs` to use."""
    if scheduler is None:
        with joblib.parallel_config("threading"):
            yield n_jobs
        return
    distributed = import_extra("distributed", "dask")
    with distributed.Client(scheduler, timeout=10), joblib.parallel_config("dask"):
        yield -1
