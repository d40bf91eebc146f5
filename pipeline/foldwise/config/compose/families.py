"""The families' YAML files, with their axes expanded, and auto.yaml's list of families."""

from functools import cache
from typing import Any, get_args

from foldwise.config.compose import sweeps
from foldwise.config.compose.library import Library
from foldwise.config.compose.validation import validated
from foldwise.config.plan import BASELINE
from foldwise.config.request import Family, Membership
from foldwise.config.settings import Search, Task
from foldwise.errors import InputError

AUTO = "auto"
_FOR_BUDGETS = ("space", "portfolio", "grow")


def load_all(library: Library, names: list[str], search: Search, seed: int) -> tuple[Family, ...]:
    members: dict[str, Membership | None] = dict(auto_members(library, names))
    for name in set(names) - ({AUTO} if members else set()):
        # A family that is asked for by name is tried whatever the table.
        listed = members.get(name)
        members[name] = listed and listed.model_copy(update={"max_rows": None, "tasks": None})
    return tuple(
        _load(library, name, search, seed).model_copy(update={"auto": members[name]})
        for name in sorted(members)
    )


def auto_members(library: Library, names: list[str]) -> dict[str, Membership]:
    """Empty unless `names` holds auto. A user's auto.yaml that lists no families is a family itself."""
    listed = library.read(f"model/{AUTO}").get("families", {}) if AUTO in names else {}
    if not isinstance(listed, dict):
        raise InputError(f"model/{AUTO}.yaml: write each family as in `lightgbm: {{share: 6}}`.")
    return {
        name: validated(Membership, entry or {}, f"model/{AUTO}.yaml: {name}.")
        for name, entry in listed.items()
    }


@cache
def _load(library: Library, name: str, search: Search, seed: int) -> Family:
    if name == BASELINE:
        raise InputError(
            f"'{BASELINE}' is the constant predictor on every leaderboard: choose another family."
        )
    content = {
        key: value
        for key, value in library.read(f"model/{library.check('model', name)}").items()
        if value is not None and (search.budgeted or key not in _FOR_BUDGETS)
    }
    if isinstance(content.get("estimator"), str):
        content["estimator"] = dict.fromkeys(get_args(Task), content["estimator"])
    for axes in ("grid", "space"):
        if isinstance(content.get(axes), dict):
            content[axes] = {
                param: sweeps.to_axis(f"model.{param}", as_sweep(f"model.{param}", given), search, seed)
                for param, given in content[axes].items()
            }
    return validated(Family, content | {"name": name}, f"model/{name}.yaml: ")


def as_sweep(key: str, given: Any) -> sweeps.Sweep:
    """Parses a YAML value as a sweep: a string is sweep syntax, and a list holds the values."""
    if isinstance(given, str):
        return sweeps.parse(key, given)
    if given == []:
        raise InputError(f"{key} is an empty sweep: it gives no value.")
    return given if isinstance(given, list) else [given]
