"""Blocks of work on plain Python threads.

numba's own threading layers can abort inside threads or after a fork. Kernels that release the
GIL need neither, and Ctrl-C is heard between blocks. Blocks never depend on the thread count, so
results do not either.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING, TypeVar

# Libraries are imported where they are used, since a small prediction needs none of them.
if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def in_worker() -> bool:
    """Whether this is somebody's worker thread or process, which is parallel already."""
    import multiprocessing

    return (
        threading.current_thread() is not threading.main_thread()
        or multiprocessing.parent_process() is not None
    )


def thread_count(n_jobs: int | None) -> int:
    """Threads to use. None means every core, or one inside a worker; otherwise as in joblib."""
    if n_jobs is None:
        cap = os.environ.get("OMP_NUM_THREADS", "")
        if in_worker():
            return 1
        return max(1, min(_cores(), int(cap))) if cap.isdecimal() else _cores()
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0: use 1 for one thread, or -1 for every core.")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


_limiting = threading.Lock()  # held by the thread that has limited BLAS


def _renew_lock() -> None:
    global _limiting
    _limiting = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@cache
def _blas() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401  (scipy's own BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_blas() -> Iterator[None]:
    """Run BLAS on one thread: on small matrices, or under our own threads, more is slower.

    The limit is the whole process's, and threadpoolctl lets only the thread that set it lift it.
    So the first caller sets and lifts it, and whoever starts threads should be that one.
    """
    if not (lock := _limiting).acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        lock.release()


def thread_map(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None = None
) -> list[Result]:
    """`work` on each item, in order, with the caller's context variables."""
    count = min(thread_count(n_jobs), len(items))
    if count <= 1:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with single_blas(), ThreadPoolExecutor(count) as pool:
        context = copy_context()
        return list(pool.map(lambda item: context.copy().run(work, item), items))


def cluster_map(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None = None
) -> list[Result]:
    """The same; but on the cluster, while Dask is joblib's backend."""
    from joblib.parallel import Parallel, delayed, get_active_backend

    if type(get_active_backend()[0]).__name__ != "DaskDistributedBackend":
        return thread_map(work, items, n_jobs)
    return list(Parallel(-1)(delayed(work)(item) for item in items))
