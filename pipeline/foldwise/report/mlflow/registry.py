"""MLflow's model registry. A version is found by its result's id, so registering again adds nothing."""

import json
import re
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError
from foldwise.report.mlflow import backup, descriptions, stores, upkeep, writer
from foldwise.store import lock
from foldwise.store.layout import Out
from foldwise.store.results import Result

_NEEDED_TO_COMPARE = (
    "summary.json",
    "config.yaml",
    "provenance.json",
    "training.json",
    "training.npy",
    "model",
)
_TAGGED = ("metric", "a", "b", "difference", "low", "high", "p", "better", "rows", "rows_seen")


def check_names(name: str, alias: str | None) -> None:
    if not name.strip() or re.search(r"[/:@?#%]", name) or len(name) > 200:
        raise InputError(f"--name '{name}': use up to 200 characters, without / : @ ? # or %.")
    if alias is not None and (
        not re.fullmatch(r"[\w-]{1,200}", alias, re.A) or re.fullmatch(r"(?i)latest|v\d+", alias)
    ):
        raise InputError(
            f"--alias '{alias}': use letters, digits, - and _. MLflow keeps latest and v1, v2, ..."
        )


def fetch(reference: str, out: Out, uri: str | None, scratch: Path) -> Result:
    if uri is None and not (out.database.exists() or out.registry.exists()):
        raise InputError(f"There is no MLflow store in {out.root}. Give --out, or set MLFLOW_TRACKING_URI.")
    with lock.hold(out.lock) if out.results() else nullcontext():
        registry = Registry(out, Tracking(uri=uri))
    return registry.result_of(registry.named(reference), scratch)


class Registry:
    def __init__(self, out: Out, tracking: Tracking) -> None:
        self._out, self._tracking = out, tracking
        with writer.explained():
            self._client: MlflowClient = stores.connect(out, tracking.store)
        if out.results():
            upkeep.catch_up(out, tracking)

    def save(self) -> None:
        with writer.explained():
            backup.update(self._out, self._tracking)

    def holder(self, name: str, alias: str) -> ModelVersion | None:
        model = self._if_there(self._client.get_registered_model, name)
        return self.version(name, model.aliases[alias]) if model and alias in model.aliases else None

    def version(self, name: str, number: str) -> ModelVersion | None:
        return self._if_there(self._client.get_model_version, name, number)

    def named(self, reference: str) -> ModelVersion:
        """`reference` is models:/NAME@ALIAS or models:/NAME/VERSION."""
        if not (parts := re.fullmatch(r"models:/([^/@]+)(?:@(.+)|/(\d+))", reference)):
            raise InputError(f"Write {reference} as models:/NAME@ALIAS or models:/NAME/VERSION.")
        name, alias, number = parts.groups()
        if not (found := self.holder(name, alias) if alias else self.version(name, number)):
            raise InputError(f"The registry has no {reference}. Check --out, or MLFLOW_TRACKING_URI.")
        return found

    def result_of(self, version: ModelVersion, scratch: Path) -> Result:
        """The result's own folder if it is under --out, or else a download into `scratch`."""
        if "foldwise.id" not in version.tags:
            raise InputError(
                f"Version {version.version} of '{version.name}' was not made by `foldwise register`."
            )
        own = self._out.result(version.tags["foldwise.name"], version.tags["foldwise.id"])
        if (own / "summary.json").is_file():
            return Result.at(own)
        (folder := scratch / version.tags["foldwise.id"]).mkdir(exist_ok=True)
        with writer.explained():
            for artifact in self._client.list_artifacts(str(version.run_id)):
                if artifact.path in _NEEDED_TO_COMPARE:
                    self._client.download_artifacts(str(version.run_id), artifact.path, str(folder))
        if not (folder / "summary.json").is_file():
            raise RunError(
                f"The files of version {version.version} of '{version.name}' are gone from MLflow."
            )
        return Result.at(folder)

    def add(self, result: Result, name: str) -> tuple[ModelVersion, bool]:
        """The result's version, and whether it is new."""
        summary, model = result.summary, writer.logged_model(self._out, self._tracking, result)
        exists = self._if_there(self._client.get_registered_model, name)
        with writer.explained():
            if not exists:
                self._client.create_registered_model(name)
            for version in self._client.search_model_versions(f"tags.`foldwise.id` = '{summary.id}'"):
                if version.name == name:
                    return version, False
            return self._client.create_model_version(
                name,
                model.artifact_location,
                model.source_run_id,
                {"foldwise.id": summary.id, "foldwise.name": summary.name},
                description=descriptions.as_markdown(summary.verdict),
                model_id=model.model_id,
            ), True

    def record(self, version: ModelVersion, facts: dict[str, Any], lines: list[str]) -> None:
        """Puts a comparison on the version: as tags, and at the end of its description."""
        name, number = version.name, version.version
        with writer.explained():
            for key, value in facts.items():
                if key in (*_TAGGED, "against", "file", "alias"):
                    text = value if isinstance(value, str) else json.dumps(value)
                    self._client.set_model_version_tag(name, number, f"foldwise.comparison.{key}", text)
            before, added = version.description or "", descriptions.as_markdown("\n\n".join(lines))
            if added not in before:
                self._client.update_model_version(name, number, f"{before}\n\n{added}".strip())

    def point(self, alias: str, version: ModelVersion) -> None:
        with writer.explained():
            self._client.set_registered_model_alias(version.name, alias, version.version)

    @staticmethod
    def _if_there(get: Callable[..., Any], *keys: str) -> Any:
        with writer.explained():
            return stores.if_there(get, *keys)
