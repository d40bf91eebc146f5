"""A row for each result under --out, filtered and sorted. It reads only their files."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foldwise.errors import InputError, unknown
from foldwise.evaluation.wording import title
from foldwise.report.history import settings
from foldwise.store import notes, references
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import ExperimentSummary

SCORES = ("validation", "corrected", "holdout")
FACTS = ("id", "created", "name", "winner", "metric", *SCORES, "warnings", "note", "campaign")
_ALSO_CALLED = {"date": "created", "score": "holdout", "holdout.score": "holdout", "cv_mean": "validation"}
_TEXT = ("id", "created", "name", "note", "campaign")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass
class Row:
    result: Result
    facts: dict[str, Any]
    tags: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    # Why it cannot be read.
    damaged: str | None = None

    def get(self, key: str) -> Any:
        return (
            self.tags.get(key[5:]) if key.startswith("tags.") else self.facts.get(key, self.settings.get(key))
        )


def rows(
    out: Out, conditions: Sequence[str] = (), sort: str | None = None, name: str | None = None
) -> list[Row]:
    """Oldest first, unless sorted. Each keeps only the settings that differ between them."""
    found = sorted(map(row_of, out.results()), key=lambda row: row.facts["created"])
    keys = list(dict.fromkeys([*FACTS, *(key for row in found for key in row.settings)]))
    tests = [_test(condition, keys) for condition in conditions] if found else []
    found = [row for row in found if name in (None, row.facts["name"]) and all(test(row) for test in tests)]
    found = _sorted(found, _known(sort.removeprefix("-"), keys), sort[0] == "-") if sort and found else found
    sound = [row for row in found if not row.damaged]
    differing = [
        key for key in settings.differing([row.settings for row in sound]) if key not in ("name", "metric")
    ]
    edited = _edited_files(sound)
    for row in sound:
        row.settings = {key: row.settings[key] for key in differing if key in row.settings}
        row.settings |= {
            f"{part}.hash": hashed[:6] for part, hashed in _hashes(row).items() if part in edited
        }
    return found


def row_of(folder: Path) -> Row:
    try:
        summary, said = (result := Result.at(folder)).summary, notes.read(result)
        facts = {"id": folder.name, "created": result.provenance["created"], "name": summary.name}
        facts |= {"winner": title(summary), "metric": summary.metric, **scores_of(result)}
        facts |= {"warnings": list(dict.fromkeys(warning.code for warning in summary.warnings))}
        facts |= {"note": said.result.note, "campaign": list(said.campaigns)}
        return Row(result, facts, said.result.tags, settings.of(result))
    except InputError as error:
        facts = {"id": folder.name, "created": references.created(folder), "name": folder.parent.name}
        return Row(Result(folder), facts, damaged=str(error))


def is_score(sort: str | None) -> bool:
    key = (sort or "").removeprefix("-")
    return _ALSO_CALLED.get(key, key) in SCORES


def scores_of(result: Result) -> dict[str, float | None]:
    if not isinstance(summary := result.summary, ExperimentSummary):
        return dict.fromkeys(SCORES)
    estimates = (found.score if found else None for found in (summary.corrected, summary.holdout))
    return dict(zip(SCORES, (summary.winner.cv_mean, *estimates), strict=True))


def _hashes(row: Row) -> dict[str, str]:
    """Of the data file and of the user's estimators, which can change while the settings stay."""
    provenance = row.result.provenance
    data = dict(zip(["data"], filter(None, provenance["data_files"].values()), strict=False))
    return data | {f"code.{family}": hashed for family, hashed in provenance["user_code"].items()}


def _edited_files(sound: list[Row]) -> set[str]:
    first: dict[tuple[str, Any], str] = {}
    return {
        name
        for row in sound
        for name, hashed in _hashes(row).items()
        if first.setdefault((name, name == "data" and row.settings["data.path"]), hashed) != hashed
    }


def _known(key: str, keys: list[str]) -> str:
    key = _ALSO_CALLED.get(key, key)
    if key not in keys and not key.startswith(("tags.", "model.")):
        raise unknown("key", key, keys)
    return key


def _test(condition: str, keys: list[str]) -> Callable[[Row], bool]:
    parts = re.fullmatch(r"([^=<>!]+)(?:(!=|[<>]=?|=)(.*))?", condition, re.S)
    if not parts or not (parts[2] or parts[1].startswith("tags.")):
        raise InputError(f"Write '{condition}' as KEY=VALUE, or with != < <= > >=.")
    key, sign, text = _known(parts[1].strip(), keys), parts[2], parts[3]

    def test(row: Row) -> bool:
        # `holdout` is the kind of split, as on the command line, unless it is compared with a number.
        value = row.settings.get(key) if key == "holdout" and (text or "").isalpha() else row.get(key)
        if sign in _ORDERINGS:
            own, bound = map(str if key in _TEXT else _comparable, (value, text))
            return value is not None and type(own) is type(bound) and _ORDERINGS[sign](own, bound)
        if not sign:
            return value is not None
        parts = value.split(",") if key == "model" and value else value if isinstance(value, list) else []
        parts = [value.split()[0]] if key == "winner" and value else parts
        as_value = settings.spelled if key in _TEXT or key.startswith("tags.") else _comparable
        equal = as_value(text) in map(as_value, [value, settings.spelled(value).strip("[]"), *parts])
        return equal == (sign == "=")

    return test


def _comparable(value: Any) -> float | str:
    with suppress(ValueError):
        return float(settings.spelled(value))
    return settings.spelled(value)


def _sorted(found: list[Row], key: str, reverse: bool) -> list[Row]:
    """Scores go best first, and each metric by itself. Rows without a value come last."""
    known, others = ([row for row in found if (row.get(key) is None) == lacks] for lacks in (False, True))
    if key not in SCORES:
        known.sort(
            key=lambda row: (isinstance(value := _comparable(row.get(key)), str), value), reverse=reverse
        )
        return known + others
    known.sort(
        key=lambda row: row.get(key) * (-1 if row.result.summary.higher_is_better else 1), reverse=reverse
    )
    return sorted(known, key=lambda row: row.facts["metric"]) + others
