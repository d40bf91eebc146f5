"""Environment variables that libraries read when they are imported."""

import os

_THREAD_COUNTS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")


def one_thread_per_process() -> None:
    """Parallelism comes from jobs. One thread each also keeps sums independent of the core count."""
    os.environ.update(
        {f"{library}_NUM_THREADS": "1" for library in _THREAD_COUNTS}, VECLIB_MAXIMUM_THREADS="1"
    )
