"""A copy of each MLflow store's registry. They are kept apart, so that no model goes to another unasked."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from foldwise.errors import InputError
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.summary import Record


class Version(Record):
    number: int
    # The folder of its result, relative to --out; or else where MLflow has its model.
    result: str | None
    source: str | None
    # If none of these runs is in a store of the user's, that is a new one.
    run_id: str | None
    description: str
    tags: dict[str, str]


class Model(Record):
    description: str
    tags: dict[str, str]
    aliases: dict[str, int]
    versions: list[Version]


class Backup(BaseModel, defer_build=True):
    models: dict[str, Model] = Field(default_factory=dict)
    # When it was last saved from the store inside --out, which has the same time unless it is behind.
    written: int = 0
    # By its folder, an experiment's tags, among which are its description and its saved views.
    experiments: dict[str, dict[str, str]] = Field(default_factory=dict)


def read(out: Out, store_key: str) -> Backup:
    try:
        return Backup.model_validate_json((path := out.registry / f"{store_key}.json").read_bytes())
    except FileNotFoundError:
        return Backup()
    except ValidationError:
        raise InputError(f"{path} is damaged. If MLflow still has the registry, delete that file.") from None


def write(out: Out, store_key: str, backup: Backup) -> None:
    files.write_json(out.registry / f"{store_key}.json", backup)


def versions_of(out: Out, folder: Path) -> list[str]:
    """The registered versions of a result, in any store."""
    return [
        f"version {version.number} of '{name}'"
        for path in sorted(out.registry.glob("[!.]*.json"))
        for name, model in read(out, path.stem).models.items()
        for version in model.versions
        if version.result and out.root / version.result == folder
    ]
