"""foldwise: choose a model on your own data. The names in `__all__` are the public Python API."""

from importlib import import_module
from typing import Any

__all__ = ["OkapiKNN", "count_terms", "load_model"]

_HOMES = {
    "OkapiKNN": "foldwise.estimators.okapi",
    "count_terms": "foldwise.data.documents",
    "load_model": "foldwise.estimators.loading",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
