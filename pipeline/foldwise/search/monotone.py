"""Monotone constraints: given for the user's columns, and placed on the columns that an estimator gets."""

from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.config.plan import Candidate
from foldwise.config.request import Family, Request
from foldwise.data.dataset import Dataset, Features
from foldwise.errors import InputError, unknown
from foldwise.estimators.encoder import Encoder
from foldwise.estimators.enriched import innermost
from foldwise.estimators.preprocessor import expanded
from foldwise.search import boosting

# The boosting libraries' name, then scikit-learn's.
NAMES = ("monotone_constraints", "monotonic_cst")


def is_constraint(name: str) -> bool:
    return name in (*NAMES, "monotone_constraint", "mc")


def constrains(request: Request, family: Family) -> bool:
    """Whether the command or the family's own file gives a constraint."""
    parts: tuple[Mapping[str, Any], ...] = (
        request.params,
        family.params,
        family.grid,
        family.space,
        *family.portfolio,
    )
    return any(is_constraint(name) for part in parts for name in part)


def checked(request: Request, development: Dataset) -> Request:
    """A list that follows data.features, where that is not the table's order, is turned into names."""
    listed, columns = request.settings.data.features, development.features.columns
    order, params = list(listed or columns), dict(request.params)
    for key in filter(is_constraint, params if request.asks else ()):
        named = [value and _by_name(key, value, order, development.features) for value in params[key].values]
        if order != list(columns):
            params[key] = params[key].model_copy(update={"values": tuple(named)})
    return request.model_copy(update={"params": params})


def _by_name(key: str, given: Any, order: Sequence[str], features: Features) -> dict[str, int]:
    if not isinstance(given, dict):
        if not isinstance(given, list | tuple) or len(given) != len(order):
            raise InputError(
                f"model.{key} takes -1, 0 or 1 for each of the {len(order):,} features, "
                f"or names them, as in 'model.{key}={{{order[0]}:1}}'."
            )
        given = dict(zip(order, given, strict=True))
    for name, sign in given.items():
        if sign not in (-1, 0, 1):
            raise InputError(f"model.{key}: '{name}' has {sign!r}, not -1, 0 or 1.")
        if sign and name not in features.columns:
            raise InputError(f"model.{key}: {unknown('feature', name, features.columns)}")
        if sign and features.columns[name].dtype != float:
            raise InputError(
                f"model.{key}: '{name}' does not hold numbers, so nothing can rise or fall with it."
            )
    return {name: sign for name, sign in given.items() if sign}


def place(estimator: Any, candidate: Candidate, features: Features, preprocessor: Any, X: Any) -> None:
    for key in filter(is_constraint, () if candidate.object else candidate.arguments):
        given = candidate.arguments[key]
        if isinstance(given, list | tuple) and len(given) == len(features.columns):
            given = dict(zip(features.columns, given, strict=True))
        if isinstance(given, dict):
            names = _names(features, innermost(preprocessor))
            signs = [given.get(name, 0) for name in names] + [0] * (X.shape[1] - len(names))
            estimator.set_params(
                **{key: tuple(signs) if boosting.library_of(estimator) == "xgboost" else signs}
            )


def _names(features: Features, preprocessor: Any) -> list[str]:
    """The leading columns of the estimator's input, among which are all of the user's numbers."""
    if not isinstance(preprocessor, Encoder):
        return list(preprocessor.numbers_)
    parts = expanded(features, slice(0))
    return [name for name, values in parts if preprocessor.kind == "native" or not isinstance(values, tuple)]
