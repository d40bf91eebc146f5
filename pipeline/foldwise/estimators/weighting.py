"""How row weights reach an estimator's `fit`."""

import inspect
from typing import Any

import numpy as np


def accepted_by(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(one.name == "sample_weight" or one.kind is one.VAR_KEYWORD for one in parameters)


def keyword(estimator: Any) -> str | None:
    """The fit parameter that takes the weights, if any. In a Pipeline they go to the last step."""
    if isinstance(steps := getattr(estimator, "steps", None), list):
        name, last = steps[-1]
        inner = keyword(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if accepted_by(estimator.fit) else None


def arguments(estimator: Any, weights: np.ndarray | None) -> dict[str, Any]:
    if weights is None:
        return {}
    if (name := keyword(estimator)) is None:
        raise ValueError(f"{type(estimator).__name__} takes no row weights")
    return {name: np.array(weights)}
