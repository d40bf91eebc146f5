"""Keeps the tags and notes of a result's runs the same as its notes.json, whichever of the two was edited."""

import time
from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.entities import Run, RunTag

from foldwise.report.mlflow import descriptions
from foldwise.store import notes
from foldwise.store.notes import Labels, Notes
from foldwise.store.results import Result

# The note once more, by itself, for a column in the table of runs.
NOTE = "foldwise.note"
_WRITTEN = "mlflow.foldwise.written"


@dataclass(frozen=True)
class Logged:
    """A run, as far as the user can edit it."""

    id: str
    status: str
    deleted: bool
    tags: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> "Logged":
        return cls(run.info.run_id, run.info.status, run.info.lifecycle_stage == "deleted", run.data.tags)

    def labels(self, seen: Labels) -> Labels:
        own = {key: value for key, value in self.tags.items() if not key.startswith(notes.OWN_PREFIXES)}
        described = descriptions.note_in(self.tags)
        return Labels(tags=own, note=self.tags.get(NOTE, "") if described == seen.note else described)


def tags_for(labels: Labels, own_lines: str) -> dict[str, str]:
    described = descriptions.tags_for(own_lines, labels.note)
    return labels.tags | described | ({NOTE: descriptions.note_in(described)} if labels.note else {})


def are_settled(said: Notes, runs: dict[str, Logged]) -> bool:
    """Whether `merge` has nothing to do. `runs` are by unit."""
    return all(
        run.deleted == (unit in said.deleted) and (run.deleted or _is_settled(said, unit, run))
        for unit, run in runs.items()
    )


def _is_settled(said: Notes, unit: str, run: Logged) -> bool:
    seen = _seen(said, run)
    return run.labels(seen) == seen == of_unit(said, unit)


def _seen(said: Notes, run: Logged) -> Labels:
    """Nothing, if the store has gone back in time: what it lacks was then not deleted."""
    is_behind = int(run.tags.get(_WRITTEN, 0)) < said.written.get(run.id, 0)
    return Labels() if is_behind else said.seen.get(run.id) or Labels()


def of_unit(said: Notes, unit: str) -> Labels:
    return said.result if unit == "parent" else said.children.get(unit) or Labels()


def merge(client: MlflowClient, result: Result, runs: dict[str, Logged], own_lines: dict[str, str]) -> Notes:
    """The file is written before MLflow is, and `seen` last, so that a kill loses nothing."""
    if are_settled(said := notes.read(result), runs):
        return said
    with notes.editing(result) as said:
        said.deleted = sorted(
            {*said.deleted} - runs.keys() | {unit for unit, run in runs.items() if run.deleted}
        )
        changed = {unit: run for unit, run in runs.items() if not _is_settled(said, unit, run)}
        for unit, run in changed.items():
            seen = _seen(said, run)
            labels = _merged(seen, of_unit(said, unit), theirs := run.labels(seen))
            said.seen[run.id] = theirs
            if unit == "parent":
                said.result = labels
            else:
                said.children[unit] = labels
    now = time.time_ns()
    written = {
        run.id: _write(client, run, of_unit(said, unit), own_lines.get(unit, ""), now)
        for unit, run in changed.items()
        if not run.deleted
    }
    with notes.editing(result) as said:
        said.seen = {run: labels for run, labels in (said.seen | written).items() if labels}
        said.written = {
            run: when
            for run, when in (said.written | dict.fromkeys(written, now)).items()
            if run in said.seen
        }
        said.children = {unit: labels for unit, labels in said.children.items() if labels}
    return said


def _merged(seen: Labels, ours: Labels, theirs: Labels) -> Labels:
    """Where both have changed, the file's tag wins, and both notes are kept."""
    tags: dict[str, str] = {}
    for key in ours.tags | theirs.tags:
        value = (theirs if ours.tags.get(key) == seen.tags.get(key) else ours).tags.get(key)
        tags |= {} if value is None else {key: value}
    new = [note for note in (ours.note, theirs.note) if note != seen.note]
    both = "\n\n".join(new[:1] if len(new) == 2 and new[1] in new[0] else new).strip()
    return Labels(tags=tags, note=both if new else seen.note)


def _write(client: MlflowClient, run: Logged, labels: Labels, own_lines: str, now: int) -> Labels:
    """Returns what the run holds then."""
    wanted = tags_for(labels, own_lines)
    if descriptions.note_in(run.tags) == labels.note:  # Markdown that was typed in the UI stays as it is
        wanted = {key: value for key, value in wanted.items() if not key.startswith("mlflow.")}
    else:
        wanted.setdefault(descriptions.TAG, "")
    client.log_batch(run.id, tags=[RunTag(*tag) for tag in (wanted | {_WRITTEN: str(now)}).items()])
    for key in ({*run.labels(labels).tags, NOTE} & run.tags.keys()) - wanted.keys():
        client.delete_tag(run.id, key)
    return Labels(tags=labels.tags, note=descriptions.note_in(run.tags | wanted))
