"""Keyword arguments as config keys, each with the list of values that it takes."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from foldwise.config import limits
from foldwise.config.compose.literals import LIST_KEYS, is_literal
from foldwise.errors import InputError

# Text that is not in a list is in Hydra's syntax.
Keys = dict[str, str | list[Any]]


def of_keywords(given: Mapping[str, Any]) -> Keys:
    """A dict stands for a group's keys. A list sweeps a key, unless the key itself takes a list."""
    flat: dict[str, Any] = {}
    for key, value in given.items():
        is_group = isinstance(value, Mapping) and "." not in key
        flat |= {f"{key}.{name}": part for name, part in value.items()} if is_group else {key: value}
    return {key: _values(key, value) for key, value in flat.items()}


def _values(key: str, value: Any) -> str | list[Any]:
    if isinstance(value, str) and not is_literal(key) and key not in LIST_KEYS:
        return value
    is_one = isinstance(value, str | Mapping) or (isinstance(value, tuple) and not is_literal(key))
    values = (
        list(islice(value, limits.CANDIDATES + 1)) if isinstance(value, Iterable) and not is_one else [value]
    )
    limits.check(f"or more values of {key}", len(values), limits.CANDIDATES, "Give fewer.")
    if key in LIST_KEYS and value is not None:
        lists = values if values and all(isinstance(one, list | tuple) for one in values) else [values]
        return [list(map(str, one)) for one in lists]
    return [_plain(key, one) for one in values]


def _plain(key: str, value: Any) -> Any:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    value = value.item() if isinstance(value, np.generic) else value
    if is_literal(key) and value is not None:
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {name: _plain(key, part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(key, part) for part in value]
    raise InputError(f"{key} cannot be a {type(value).__name__}: give a number, text, or a list of them.")
