"""notes.json: what has been said about a result since it was made. It is no part of the id."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foldwise.errors import InputError
from foldwise.store import files, lock
from foldwise.store.results import Result

FILE = "notes.json"
OWN_PREFIXES = ("mlflow.", "foldwise.")
# MLflow holds 8,000 characters in a tag, and a run's description has its verdict too.
_LONGEST_NOTE, _LONGEST_TAG = 4_000, 1_000


class Labels(BaseModel):
    model_config = ConfigDict(defer_build=True)

    tags: dict[str, str] = Field(default_factory=dict)
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.tags or self.note)


class Notes(BaseModel):
    model_config = ConfigDict(defer_build=True)

    result: Labels = Field(default_factory=Labels)
    # Those that were typed on its other runs in MLflow, by the candidate's id or the size.
    children: dict[str, Labels] = Field(default_factory=dict)
    # For each campaign that it is a member of, its values of the swept settings.
    campaigns: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # The runs that were deleted in MLflow: `parent`, candidates' ids or sizes.
    deleted: list[str] = Field(default_factory=list)
    # By MLflow's run id, what a run held when it was last seen. That tells which side has changed since.
    seen: dict[str, Labels] = Field(default_factory=dict)
    # When foldwise last wrote to each of those runs. One that says an earlier time is from a restored backup.
    written: dict[str, int] = Field(default_factory=dict)
    # What runs of it have been given. Giving it again does not undo an edit made since.
    given: Labels = Field(default_factory=Labels)

    def with_labels(self, given: Labels, campaigns: dict[str, dict[str, Any]]) -> "Notes":
        tags = {key: value for key, value in given.tags.items() if self.given.tags.get(key) != value}
        note = "" if given.note == self.given.note else given.note
        labels = {
            name: Labels(tags=own.tags | tags, note=note or own.note)
            for name, own in (("result", self.result), ("given", self.given))
        }
        return self.model_copy(update=labels | {"campaigns": self.campaigns | campaigns})


def checked(tags: dict[str, str], note: str = "") -> Labels:
    """Refuses what MLflow would refuse or cut short."""
    for key, value in tags.items():
        if not re.fullmatch(r"\w[\w .-]{0,199}", key) or key.startswith(OWN_PREFIXES):
            raise InputError(
                f"'{key}' cannot name a tag. Use up to 200 letters, digits, spaces and . - _, "
                f"and do not start with {' or '.join(OWN_PREFIXES)}"
            )
        _check_text(f"The tag '{key}'", value, _LONGEST_TAG)
    _check_text("The note", note, _LONGEST_NOTE)
    return Labels(tags=tags, note="\n".join(note.strip().splitlines()))


def _check_text(what: str, text: str, most: int) -> None:
    if len(text) > most:
        raise InputError(f"{what} has {len(text):,} characters, and the limit is {most:,}.")
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise InputError(f"{what} is not valid UTF-8 text.")


def read(result: Result) -> Notes:
    try:
        return Notes.model_validate_json((result.folder / FILE).read_bytes())
    except FileNotFoundError:
        return Notes()
    except ValidationError as error:
        raise InputError(
            f"{result.folder / FILE} is damaged ({error.errors()[0]['msg']}). Mend it, or delete that file."
        ) from None


@contextmanager
def editing(result: Result) -> Iterator[Notes]:
    with lock.hold(result.out.locks / "notes"):
        before = (notes := read(result)).model_dump(exclude_defaults=True)
        yield notes
        if (after := notes.model_dump(exclude_defaults=True)) != before:
            files.write_json(result.folder / FILE, after)


def add(result: Result, given: Labels, campaigns: dict[str, dict[str, Any]]) -> bool:
    """Returns whether that was news."""
    if not is_news(result, given, campaigns):
        return False
    with editing(result) as notes:
        added = notes.with_labels(given, campaigns)
        notes.result, notes.given, notes.campaigns = added.result, added.given, added.campaigns
    return True


def is_news(result: Result, given: Labels, campaigns: dict[str, dict[str, Any]]) -> bool:
    return bool(given or campaigns) and (notes := read(result)).with_labels(given, campaigns) != notes
