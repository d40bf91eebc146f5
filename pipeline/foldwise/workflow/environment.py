"""Environment variables that libraries read when they are imported."""

import os

_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR", "RAYON")
# OMP_THREAD_LIMIT also binds code that asks OpenMP for more. joblib and LightGBM count cores through loky.
_OTHERS = ("OMP_THREAD_LIMIT", "LOKY_MAX_CPU_COUNT", "POLARS_MAX_THREADS", "VECLIB_MAXIMUM_THREADS")


def one_thread_per_process() -> None:
    """Parallelism comes from jobs. One thread each also keeps sums independent of the core count."""
    os.environ.update(dict.fromkeys([*(f"{library}_NUM_THREADS" for library in _LIBRARIES), *_OTHERS], "1"))


def available_cores() -> int:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
