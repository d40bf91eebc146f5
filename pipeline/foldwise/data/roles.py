"""Assigns each column its role: target, feature, group, time and so on."""

from collections.abc import Sequence

from foldwise.config.settings import ALL, Data, Holdout
from foldwise.errors import InputError, unknown


def mentioned(data: Data, holdout: Holdout) -> list[tuple[str, str]]:
    """(config key, column) for every column that the settings name."""
    single = {"data.target": data.target, "data.group": data.group, "data.time": data.time}
    single["data.weight"] = data.weight
    lists = {"data.features": data.features or (), "data.drop": data.drop, "data.text": data.declared_text}
    pairs = [(key, name) for key, name in (single | {"holdout.column": holdout.column}).items() if name]
    return pairs + [(key, name) for key, names in lists.items() for name in names]


def assign(columns: Sequence[str], data: Data, holdout: Holdout) -> dict[str, str]:
    """Each column's role. A group, time or weight is a feature too only where data.features lists it."""
    named = [*mentioned(data, holdout), *(("data.categories", name) for name in data.categories)]
    named += [("data.trust", name) for name in data.trust if name != ALL]
    for key, name in named:
        if name not in columns:
            raise InputError(f"{key}: {unknown('column', name, columns)}")
    if data.target is None:
        shown = ", ".join(columns if len(columns) <= 30 else [*columns[:25], "...", columns[-1]])
        raise InputError(
            f"Say which column to predict, as in data.target={columns[-1]}. The columns: {shown}."
        )
    for key, name in mentioned(data, holdout):
        if name == data.target and key != "data.target":
            raise InputError(f"'{name}' is the target, so it cannot be in {key} too.")
    roles = {
        name: "feature" if data.features is None or name in data.features else "dropped" for name in columns
    }
    roles |= dict.fromkeys(data.drop, "dropped") | dict.fromkeys(data.declared_text, "text")
    special = {"weight": data.weight, "group": data.group, "time": data.time, "holdout": holdout.column}
    for role, column in (special | {"target": data.target}).items():
        if column is not None:
            roles[column] = f"{role} and feature" if column in (data.features or ()) else role
    return roles
