"""Turns Pydantic validation errors into messages about config keys."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from foldwise.config.settings import Dialect, Tracking
from foldwise.errors import InputError, unknown

Model = TypeVar("Model", bound=BaseModel)


def keys_of(model: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        kind: Any = field.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            keys += keys_of(kind, f"{prefix}{name}.")
        else:
            keys.append(prefix + name)
    return keys


def validated(model: type[Model], content: dict[str, Any], prefix: str = "") -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
    names = [part for part in first["loc"] if isinstance(part, str) and part.isidentifier()]
    key, given = prefix + ".".join(names), first["input"]
    if first["type"] == "extra_forbidden":
        raise unknown("key", key, keys_of(model, prefix))
    if first["type"] == "literal_error":
        raise unknown(key, given, re.findall(r"'(\w+)'", first["ctx"]["expected"]))
    if first["type"] == "missing":
        raise InputError(f"{key} is needed.")
    reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] == "string_type":
        reason += "; in YAML, put the text in quotes"
    raise InputError(f"{key}={given} is not valid: {reason}.")


TRACKING_KEYS = ("tracking.uri", "tracking.rows")


def tracking_of(given: dict[str, Any]) -> Tracking:
    """Takes its keys out of `given`."""
    keys = {key.removeprefix("tracking."): given.pop(key) for key in TRACKING_KEYS if key in given}
    return validated(Tracking, keys, "tracking.").pinned()


def dialect_of(pairs: dict[str, Any]) -> dict[str, Any]:
    """How to read a new file, from `data.*` keys. Only those that were given."""
    given = {key.removeprefix("data."): value for key, value in pairs.items()}
    return validated(Dialect, given, "data.").model_dump(exclude_unset=True)
