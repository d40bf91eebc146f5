"""A benchmark's requests, or those of a study of several families: one for each method and data set."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from foldwise.config import limits
from foldwise.config.compose import expansion, overrides
from foldwise.config.compose.library import library_for
from foldwise.config.request import Kind, Member, Request
from foldwise.errors import InputError

Keys = Mapping[str, str | list[Any]]
# Expands the command with some more words after it.
Expand = Callable[[Sequence[str]], list[Request]]

_OF_DATA = ("data", "data.path", "data.target", "experiment")
COMMANDS: dict[str, Kind] = {"run": "experiment", "benchmark": "experiment", "study": "study"}


def requests_for(
    command: str,
    words: Sequence[str],
    conf: str | None,
    keys: Mapping[str, str | list[Any]] = {},
    out: Path | None = None,
) -> list[Request]:
    """For `run`, `study` or `benchmark`."""
    by, words, keys = without_by(command, words, keys)

    def expand(more: Sequence[str]) -> list[Request]:
        return expansion.expand(COMMANDS[command], [*words, *more], conf, keys, out)

    if command == "run":
        return expand(())
    each = methods_of(by, expand, overrides.split(words, keys).get(by), conf)
    return expand(()) if command == "study" and len(each) < 2 else assembled(by, each)


def without_by(command: str, words: Sequence[str], keys: Keys) -> tuple[str, list[str], Keys]:
    given = overrides.split(words, keys).get("by")
    if given and command != "benchmark":
        raise InputError("by= names the methods of a benchmark: use `foldwise benchmark`.")
    others = [word for word in words if not word.lstrip("+").startswith("by=")]
    by = given[0] if isinstance(given, list) else given
    return by or "model", others, {key: value for key, value in keys.items() if key != "by"}


def methods_of(by: str, expand: Expand, typed: Any, conf: str | None) -> dict[str, list[Request]]:
    """Each method's requests, by its name. `typed` is what the command gave for `by`."""
    if by.partition(".")[0] not in ("model", "preprocess"):
        found: dict[str, list[Request]] = {}
        for request in expand(()):
            found.setdefault(label(request.axes.get(by)), []).append(request)
        return found
    if typed is None:  # it may come from a preset
        first = expand(())[0]
        axis = first.params.get(by.removeprefix("model."))
        chosen = [one.name for one in first.families if first.families_chosen and not one.auto]
        values: Any = chosen if by == "model" else list(axis.values) if axis else []
    else:
        options = [name for name in library_for(expansion.user_folder(conf)).options(by) if name != "auto"]
        values = overrides.values(by, typed, options) if isinstance(typed, str) else typed
    if not isinstance(values, list):
        raise InputError(f"by={by} needs a list of values, not an interval.")

    def expand_each(*more: str) -> dict[str, list[Request]]:
        return {label(value): expand([*more, overrides.word(by, [value])]) for value in values}

    each = expand_each()
    budgets = {requests[0].settings.search.steps for requests in each.values()}
    # model=auto brings a budget of its own, which the other methods then get too.
    return expand_each(f"search.steps={max(filter(None, budgets))}") if len(budgets) > 1 else each


def label(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(label, value))}]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def assembled(by: str, each: Mapping[str, list[Request]]) -> list[Request]:
    """In order of data set and seed, so that each table is finished before the next is begun."""
    if by == "seed":
        raise InputError("Seeds are repeats of a method, so by=seed has nothing to compare.")
    if by == "metric":
        raise InputError("Scores of different metrics cannot be ranked, so by=metric has nothing to compare.")
    if len(each) < 2:
        raise InputError(
            f"A benchmark needs two methods or more: give {by}=A,B, or name another swept key in by=KEY."
        )
    if len(set(map(len, each.values()))) > 1:
        raise InputError(
            f"The values of {by} bring different seeds or data sets. Give those on the command line."
        )
    rows = [list(zip(each, row, strict=True)) for row in zip(*each.values(), strict=True)]
    limits.check("experiments", len(rows) * len(each), limits.EXPERIMENTS, "Use fewer seeds or data sets.")
    places = [
        {key: value for key, value in row[0][1].axes.items() if key not in (by, "seed")} for row in rows
    ]
    if rows[0][0][1].kind == "experiment":
        _check(by, [request for row in rows for _, request in row], places[0])
    names = [row[0][1].settings.name for row in rows]
    spelled = [" ".join(f"{key}={label(value)}" for key, value in place.items()) for place in places]
    are_distinct = len(set(names)) == len(set(spelled)) == len(set(zip(names, spelled, strict=True)))
    return [
        request.model_copy(
            update={
                "member": Member(by=by, method=method, dataset=name if are_distinct else place),
                "rivals": tuple(one for _, other in row if other is not request for one in other.families)
                if by == "model"
                else (),
                "axes": request.axes | {by: request.axes.get(by, method)},
            }
        )
        for row, name, place in zip(rows, names, spelled, strict=True)
        for method, request in row
    ]


def _check(by: str, requests: list[Request], place: dict[str, Any]) -> None:
    for key in place.keys() - set(_OF_DATA):
        raise InputError(
            f"A benchmark sweeps its methods ({by}), its data sets and seeds, but not {key}. "
            f"Give it one value, or make it the method with by={key}."
        )
    if any(request.settings.holdout.kind == "none" for request in requests):
        raise InputError("A benchmark scores each method on a holdout, so it cannot take holdout=none.")
