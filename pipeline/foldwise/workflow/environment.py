"""Environment variables that libraries read when they are imported."""

import os

_THREAD_COUNTS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")


def one_thread_per_process() -> None:
    """Cores go to jobs. Sums then also come out the same whatever the machine's core count."""
    os.environ.update(
        {f"{library}_NUM_THREADS": "1" for library in _THREAD_COUNTS}, VECLIB_MAXIMUM_THREADS="1"
    )
