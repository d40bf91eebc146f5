"""A family's YAML file, with its default grid expanded."""

from functools import cache
from typing import Any, get_args

from foldwise.config.compose import sweeps
from foldwise.config.compose.library import Library
from foldwise.config.compose.validation import validated
from foldwise.config.plan import BASELINE
from foldwise.config.request import Family
from foldwise.config.settings import Task
from foldwise.errors import InputError


@cache
def load(library: Library, name: str, samples: int | None, seed: int) -> Family:
    if name == BASELINE:
        raise InputError(
            f"'{BASELINE}' is the constant predictor on every leaderboard: choose another family."
        )
    content = {
        k: v for k, v in library.read(f"model/{library.check('model', name)}").items() if v is not None
    }
    if isinstance(content.get("estimator"), str):
        content["estimator"] = dict.fromkeys(get_args(Task), content["estimator"])
    if isinstance(content.get("grid"), dict):
        content["grid"] = {
            param: sweeps.to_axis(f"model.{param}", as_sweep(f"model.{param}", given), samples, seed)
            for param, given in content["grid"].items()
        }
    return validated(Family, content | {"name": name}, f"model/{name}.yaml: ")


def as_sweep(key: str, given: Any) -> sweeps.Sweep:
    """Parses a YAML value as a sweep: a string is sweep syntax, and a list holds the values."""
    if isinstance(given, str):
        return sweeps.parse(key, given)
    if given == []:
        raise InputError(f"{key} is an empty sweep: it gives no value.")
    return given if isinstance(given, list) else [given]
