"""Environment variables that libraries read when they are imported."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# Tells the fork server which folder to remove when it ends.
SOCKET_FOLDER = "FOLDWISE_SOCKET_FOLDER"
# A login node's own cores say nothing about what a job should ask for.
_CORES_IN_A_QUEUE = 4
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR", "RAYON")
# OMP_THREAD_LIMIT also binds code that asks OpenMP for more. joblib and LightGBM count cores through loky.
_OTHERS = ("OMP_THREAD_LIMIT", "LOKY_MAX_CPU_COUNT", "POLARS_MAX_THREADS", "VECLIB_MAXIMUM_THREADS")


def one_thread_per_process() -> None:
    """Parallelism comes from jobs. One thread each also keeps sums independent of the core count."""
    os.environ.update(dict.fromkeys([*(f"{library}_NUM_THREADS" for library in _LIBRARIES), *_OTHERS], "1"))


@contextmanager
def of_workers() -> Iterator[None]:
    """Only for the moment of starting them: the user's other rules must not inherit it."""
    before = dict(os.environ)
    one_thread_per_process()
    os.environ["PYTHONSAFEPATH"] = "1"  # or a random.py in the working folder would shadow Python's own
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def cores_for_a_job(queued: bool) -> int:
    return _CORES_IN_A_QUEUE if queued else available_cores()


def available_cores() -> int:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
