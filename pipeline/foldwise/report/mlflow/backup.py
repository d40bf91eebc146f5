"""The registry, and what was typed on experiments, in a file from which a lost store gets them back."""

import time
from contextlib import suppress
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from foldwise.config.settings import Tracking
from foldwise.errors import InputError
from foldwise.report.mlflow import embedded, stores, views, writer
from foldwise.store import notes, registered
from foldwise.store.layout import Out
from foldwise.store.registered import Backup, Model, Version
from foldwise.store.results import Result

# The one experiment that cannot be deleted holds the time at which the registry was last saved.
_DEFAULT_EXPERIMENT, _WRITTEN = "0", "mlflow.foldwise.saved"


def update(out: Out, tracking: Tracking, *, if_any: bool = False) -> None:
    """Restores the registry if the store has lost it, and then saves it.

    With `if_any`, a store is asked for its registry only if it is known to have one.
    """
    client, kept = stores.connect(out, tracking.store), registered.read(out, tracking.store_key)
    is_embedded, now = stores.is_embedded(client, out), kept.model_copy(deep=True)
    if not if_any or kept.models or (is_embedded and embedded.has_registry(out)):
        if _has_lost(client, kept, is_embedded):
            for name, model in kept.models.items():
                _restore(client, out, tracking, name, model)
            now.written = 0
        versions = stores.pages(client.search_model_versions)
        models = {
            one.name: _model(client, out, one, versions)
            for one in stores.pages(client.search_registered_models)
        }
        now.models = {
            name: model
            for name, model in models.items()
            if is_embedded or any(one.result for one in model.versions)
        }
        if is_embedded and now != kept:
            now.written = time.time_ns()
            client.set_experiment_tag(_DEFAULT_EXPERIMENT, _WRITTEN, str(now.written))
    if is_embedded or not if_any:
        names = {folder.parent.name for folder in out.results()}
        for one in stores.experiments(client):
            if (name := stores.folder_of(one)) in names:
                now.experiments[name] = {key: value for key, value in one.tags.items() if _is_typed(key)}
    now.experiments = {name: tags for name, tags in now.experiments.items() if tags}
    if now != kept:
        registered.write(out, tracking.store_key, now)


def _has_lost(client: MlflowClient, kept: Backup, is_embedded: bool) -> bool:
    """Whether the store is new or from a backup, as opposed to edited."""
    if is_embedded:
        return int(client.get_experiment(_DEFAULT_EXPERIMENT).tags.get(_WRITTEN, 0)) < kept.written
    runs = (one.run_id for model in kept.models.values() for one in model.versions if one.result)
    return not any(stores.if_there(client.get_run, run) for run in runs if run)


def _is_typed(tag: str) -> bool:
    return tag != stores.KIND[0] and not tag.startswith("mlflow.foldwise.") and not views.is_own(tag)


def _model(client: MlflowClient, out: Out, model: RegisteredModel, versions: list[ModelVersion]) -> Model:
    own = (_version(client, out, one) for one in versions if one.name == model.name)
    return Model(
        description=model.description or "",
        tags=model.tags,
        aliases={alias: int(number) for alias, number in model.aliases.items()},
        versions=sorted(own, key=lambda one: one.number),
    )


def _version(client: MlflowClient, out: Out, version: ModelVersion) -> Version:
    name, result_id = version.tags.get("foldwise.name"), version.tags.get("foldwise.id")
    if not name and version.run_id and (run := stores.if_there(client.get_run, version.run_id)):  # by the UI
        name, result_id = (
            stores.folder_of(client.get_experiment(run.info.experiment_id)),
            run.data.tags.get("foldwise.id"),
        )
    folder = out.result(name, result_id) if name and result_id else None
    is_here = folder is not None and folder.is_dir()
    return Version(
        number=int(version.version),
        result=str(folder.relative_to(out.root)) if folder and is_here else None,
        source=None if is_here else client.get_model_version_download_uri(version.name, version.version),
        run_id=version.run_id,
        description=version.description or "",
        tags=version.tags,
    )


def _restore(client: MlflowClient, out: Out, tracking: Tracking, name: str, model: Model) -> None:
    """It can be repeated after a kill. A deleted number is used up, so that the others keep theirs."""
    if not stores.if_there(client.get_registered_model, name):
        client.create_registered_model(name)
    if model.description:
        client.update_registered_model(name, model.description)
    for tag in model.tags.items():
        client.set_registered_model_tag(name, *tag)
    kept = {one.number: one for one in model.versions}
    for version in model.versions:
        if stores.if_there(client.get_model_version, name, str(version.number)):
            client.update_model_version(name, str(version.number), version.description)
            for tag in version.tags.items():
                client.set_model_version_tag(name, str(version.number), *tag)
            continue
        place, number = _place_of(client, out, tracking, version), 0
        while number < version.number:
            made = client.create_model_version(
                name, tags=version.tags, description=version.description, **place
            )
            if (number := int(made.version)) not in kept:
                client.delete_model_version(name, made.version)
    for alias, number in model.aliases.items():
        client.set_registered_model_alias(name, alias, str(number))


def _place_of(client: MlflowClient, out: Out, tracking: Tracking, version: Version) -> dict[str, Any]:
    """A version whose result is gone or damaged keeps its number, aliases and text all the same."""
    with suppress(InputError):
        if version.result:
            was_deleted = "parent" in notes.read(result := Result.at(out.root / version.result)).deleted
            model = writer.logged_model(out, tracking, result)
            if was_deleted:
                client.delete_run(str(model.source_run_id))
            return {
                "source": model.artifact_location,
                "run_id": model.source_run_id,
                "model_id": model.model_id,
            }
    return {"source": version.source or (out.root / (version.result or "") / "model").as_uri()}
