"""Environment variables that libraries read when they are imported."""

import os

_THREAD_COUNTS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")


def one_thread_per_process() -> None:
    """Cores go to jobs. Sums then also come out the same whatever the machine's core count."""
    os.environ.update(
        {f"{library}_NUM_THREADS": "1" for library in _THREAD_COUNTS}, VECLIB_MAXIMUM_THREADS="1"
    )


def quiet_mlflow() -> None:
    """No telemetry, no catalogue download, and no minutes of retries on a server that is down."""
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
    defaults = {
        "MLFLOW_LOGGING_LEVEL": "ERROR",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        "MLFLOW_UV_AUTO_DETECT": "false",
        "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
