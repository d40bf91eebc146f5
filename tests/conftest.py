import os
from copy import deepcopy
from functools import cache

from hypothesis import settings

import foldwise.report.mlflow  # noqa: F401  (switches MLflow's telemetry off)
from foldwise.config.compose.library import Library
from foldwise.workflow import environment

environment.one_thread_per_process()
os.environ.pop("MLFLOW_TRACKING_URI", None)


@cache
def _composed(choices, compose=Library.compose):
    return compose(Library(None), dict(choices))


def _compose(library, choices, compose=Library.compose):
    """Hydra takes a tenth of a second, and most tests give it the same shipped files."""
    return (
        deepcopy(_composed(tuple(choices.items())))
        if len(library.folders) == 1
        else compose(library, choices)
    )


Library.compose = _compose

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
