"""The families' YAML files, with their axes expanded, and auto.yaml's list of families."""

from functools import cache
from typing import Any, get_args

from foldwise.config.compose import interpolation, sweeps
from foldwise.config.compose.library import Library
from foldwise.config.compose.validation import validated
from foldwise.config.plan import BASELINE
from foldwise.config.request import Family, Membership
from foldwise.config.settings import Search, Settings, Task
from foldwise.errors import InputError

AUTO = "auto"
_FOR_BUDGETS = ("space", "portfolio", "grow")


def load_all(
    library: Library, names: list[str], settings: Settings, seed: int, deleted: tuple[str, ...]
) -> tuple[Family, ...]:
    """`deleted` parameters are left to the estimator's own defaults."""
    members: dict[str, Membership | None] = dict(auto_members(library, names))
    for name in set(names) - ({AUTO} if members else set()):
        # A family that is asked for by name is tried whatever the table.
        listed = members.get(name)
        members[name] = listed and listed.model_copy(update={"max_rows": None, "tasks": None})
    loaded = []
    for name in sorted(members):
        if name == BASELINE:
            raise InputError(
                f"'{BASELINE}' is the constant predictor on every leaderboard: choose another family."
            )
        # Most files refer to no setting, and are then loaded once for a whole campaign.
        refers = interpolation.is_needed(library.as_written(f"model/{library.check('model', name)}"))
        family = _load(library, name, settings.search, seed, settings if refers else None)
        loaded.append(_without(family, deleted).model_copy(update={"auto": members[name]}))
    return tuple(loaded)


def _without(family: Family, deleted: tuple[str, ...]) -> Family:
    def kept(settings: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in settings.items() if name not in deleted}

    changes: dict[str, Any] = {part: kept(getattr(family, part)) for part in ("params", "grid", "space")}
    changes["portfolio"] = tuple(map(kept, family.portfolio))
    return family.model_copy(
        update=changes | ({"grow": None} if family.grow and family.grow.setting in deleted else {})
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
def _load(library: Library, name: str, search: Search, seed: int, settings: Settings | None) -> Family:
    content = {
        key: value
        for key, value in library.read(f"model/{name}", settings.model_dump() if settings else None).items()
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
