"""foldwise: choose a model on your own data. The names in `__all__` are the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.api.benchmarking import benchmark, rank
    from foldwise.api.comparing import compare
    from foldwise.api.functions import run, study
    from foldwise.api.history import diff, results
    from foldwise.api.result import Result, load_model, load_result
    from foldwise.api.search_cv import SearchCV
    from foldwise.data.documents import count_terms
    from foldwise.errors import InputError, RunError
    from foldwise.estimators.okapi import OkapiKNN
    from foldwise.store.installation import SNAKEFILE

__all__ = [
    "SNAKEFILE",
    "InputError",
    "OkapiKNN",
    "Result",
    "RunError",
    "SearchCV",
    "benchmark",
    "compare",
    "count_terms",
    "diff",
    "load_model",
    "load_result",
    "rank",
    "results",
    "run",
    "study",
]

_HOMES = {
    "SNAKEFILE": "store.installation",
    "InputError": "errors",
    "OkapiKNN": "estimators.okapi",
    "Result": "api.result",
    "RunError": "errors",
    "SearchCV": "api.search_cv",
    "benchmark": "api.benchmarking",
    "rank": "api.benchmarking",
    "compare": "api.comparing",
    "count_terms": "data.documents",
    "diff": "api.history",
    "results": "api.history",
    "load_model": "api.result",
    "load_result": "api.result",
    "run": "api.functions",
    "study": "api.functions",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute '{name}'")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
