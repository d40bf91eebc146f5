"""Writes keyword arguments as the command line's overrides."""

import os
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np

from foldwise.config import limits
from foldwise.config.compose.literals import LIST_KEYS, LITERAL_KEYS
from foldwise.errors import InputError


def of_keys(keys: Mapping[str, Any]) -> list[str]:
    """A dict stands for a group's keys. A list sweeps a key, unless the key itself takes a list."""
    flat: dict[str, Any] = {}
    for key, value in keys.items():
        is_group = isinstance(value, Mapping) and "." not in key
        flat |= {f"{key}.{name}": part for name, part in value.items()} if is_group else {key: value}
    return [f"{key}={_text(key, value)}" for key, value in flat.items()]


def _text(key: str, value: Any) -> str:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    is_many = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    if value is None:
        return "null"
    if is_many and isinstance(value, Sized):
        limits.check(f"values of {key}", len(value), limits.CANDIDATES, "Give fewer.")
    if key in LIST_KEYS:
        items = list(value) if is_many else [value]
        lists = items if items and all(isinstance(one, list | tuple) for one in items) else [items]
        return ",".join(f"[{','.join(map(_quoted, one))}]" for one in lists)
    if key in LITERAL_KEYS:
        if is_many:
            return f"choice({','.join(map(_quoted, value))})"
        text = str(value)
        return _quoted(text) if text == "null" or text.startswith(("'", '"', "choice(")) else text
    if is_many and not isinstance(value, tuple):
        return ",".join(_value(key, part) for part in value)
    return value if isinstance(value, str) else _value(key, value)


def _quoted(item: Any) -> str:
    return f'"{item}"' if "'" in str(item) else f"'{item}'"


def _value(key: str, value: Any) -> str:
    """In Hydra's syntax."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, Mapping):
        return f"{{{','.join(f'{name}:{_value(key, part)}' for name, part in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{','.join(_value(key, part) for part in value)}]"
    raise InputError(f"{key} cannot be a {type(value).__name__}: give a number, text, or a list of them.")
