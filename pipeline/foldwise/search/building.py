"""From a candidate's dotted path and arguments to an unfitted estimator."""

import inspect
import sys
from functools import cache
from pkgutil import resolve_name
from typing import Any

from foldwise.config.plan import Candidate
from foldwise.errors import InputError
from foldwise.estimators.preprocessor import Preprocessor


def allow_imports_from(folder: str | None) -> None:
    if folder and folder not in sys.path:
        sys.path.insert(0, folder)
        # Python would reuse the bytecode of a module that is edited within the same second.
        sys.dont_write_bytecode = True


@cache
def _factory(path: str) -> tuple[Any, dict[str, inspect.Parameter]]:
    try:
        factory = resolve_name(path)
        return factory, dict(inspect.signature(factory).parameters)
    except Exception as error:
        raise InputError(
            f"Cannot import the estimator {path} ({type(error).__name__}: {error}). "
            "Its module must be installed, or lie in the folder that holds conf/."
        ) from None


@cache
def parameter_names(path: str) -> frozenset[str]:
    factory, signature = _factory(path)
    named = {name: p for name, p in signature.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    if any(parameter.default is parameter.empty for parameter in named.values()):
        return frozenset(named)
    try:
        return frozenset(named) | frozenset(factory().get_params())
    except Exception as error:
        raise InputError(
            f"{path} does not act as a scikit-learn estimator ({type(error).__name__}: {error})."
        ) from None


def build(candidate: Candidate, seed: int, labels: tuple[str, ...] = ()) -> Any:
    factory, signature = _factory(candidate.estimator)
    arguments = {name: _adapted(value, signature.get(name)) for name, value in candidate.arguments.items()}
    if isinstance(weights := arguments.get("class_weight"), dict):
        # Users give class labels, but estimators see integer codes.
        arguments["class_weight"] = {
            labels.index(str(label)) if str(label) in labels else label: weight
            for label, weight in weights.items()
        }
    estimator = factory(**{name: value for name, value in arguments.items() if name in signature})
    unseeded = (name for name, value in estimator.get_params().items() if value is None)
    later = {name: seed for name in unseeded if name.rpartition("__")[2] == "random_state"}
    later |= {name: value for name, value in arguments.items() if name not in signature}
    return estimator.set_params(**later) if later else estimator


def preprocessing_of(candidate: Candidate) -> tuple[Any, ...]:
    """Preprocessor's arguments; candidates that agree on them share one fit per split."""
    chosen = candidate.preprocess
    if candidate.input != "features":
        return (candidate.input,)
    # With no intercept the fit must pass through the user's origin, which centring would move.
    centre = bool(candidate.arguments.get("fit_intercept", True))
    return (chosen.kind, chosen.impute, chosen.scale, chosen.max_categories, centre)


def preprocessor(candidate: Candidate) -> Preprocessor:
    return Preprocessor(*preprocessing_of(candidate))


def _adapted(value: Any, parameter: inspect.Parameter | None) -> Any:
    # Configs have no tuples, and scikit-learn takes a tuple nearly everywhere that it takes a list.
    wants_list = parameter is not None and isinstance(parameter.default, list)
    return tuple(value) if isinstance(value, list) and not wants_list else value
