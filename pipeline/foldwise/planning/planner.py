"""Requests to plans on disk."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise import limits, metrics
from foldwise.checks import setup
from foldwise.data import loading, roles
from foldwise.data.dataset import Dataset
from foldwise.errors import InputError, unknown
from foldwise.models import building
from foldwise.plan import Entry, Invocation, Plan
from foldwise.planning import candidates, experiment, provenance, study
from foldwise.request import Request
from foldwise.settings import Settings
from foldwise.splits import holdout
from foldwise.store import files, fingerprints
from foldwise.store.keys import digest
from foldwise.store.layout import Out, Workspace, folder_name
from foldwise.store.results import FORMAT

# Up to this many splits each is a job; beyond it, jobs take blocks of them.
MOST_JOBS = 10
MOST_STUDY_JOBS = 40
# Rows times cells below which a job is not worth a place in a queue.
WORK_PER_QUEUED_JOB = 5_000_000


@dataclass(frozen=True, eq=False)
class _Source:
    dataset: Dataset
    understood: dict[str, Any]
    digest: str


def plan_all(requests: list[Request], out: Out, invocation: Invocation) -> list[Entry]:
    entries: dict[int, Entry] = {}
    sharing: dict[Any, list[int]] = {}
    for position, request in enumerate(requests):
        data, held = request.settings.data, request.settings.holdout
        by_column = held.kind in ("column", "file")
        sharing.setdefault((data, held if by_column else None), []).append(position)
    for positions in sharing.values():
        settings = requests[positions[0]].settings
        dataset, understood = loading.load(settings.data, settings.holdout)
        source = _Source(dataset, understood, digest(dataset.content(), dataset.rows, dataset.marked))
        for position in positions:
            plan = _explained(requests[position], source, invocation)
            entries[position] = plan.entry
            limits.check("cells", sum(e.cells for e in entries.values()), limits.CELLS, "Split the campaign.")
            if not (out.root / plan.entry.folder).exists():
                files.write_text(Workspace(out, plan.entry.key) / "plan.json", plan.model_dump_json())
                if not (out.work / plan.dataset).exists():
                    files.write_object(out.work / plan.dataset, dataset)
    return [entries[position] for position in range(len(requests))]


def _explained(request: Request, source: _Source, invocation: Invocation) -> Plan:
    try:
        return _plan(request, source, invocation)
    except InputError as error:
        place = " ".join(f"{key}={value}" for key, value in request.axes.items())
        raise InputError(f"With {place}: {error}" if place else str(error)) from None


def _plan(request: Request, source: _Source, invocation: Invocation) -> Plan:
    settings, task = request.settings, source.dataset.task
    building.allow_imports_from(request.code_folder)
    development, held = holdout.set_aside(
        source.dataset, holdout.sample_rows(source.dataset, settings), settings
    )
    _check_target(development)
    unusable = roles.unusable(development.features)
    features = tuple(name for name in development.features.columns if name not in unusable)
    if not features and not development.features.documents:
        reasons = "".join(f" '{name}' is left out ({reason})." for name, reason in unusable.items())
        raise InputError(f"No feature is left to learn from.{reasons} Text goes in data.text.")
    development = replace(development, features=development.features.only(features))
    metric = metrics.choose(settings.metric, task, len(development.labels))
    positive, notes = _positive(development, settings.data.positive)
    findings = list(setup.left_out(unusable))

    request, planned = candidates.resolve(request, development), None
    if request.kind == "study":
        request, setting = study.narrow(request, task)
        contenders = candidates.expand(request, task)
        planned, size_findings = study.plan(settings, setting, contenders, development)
        findings += size_findings
        n_units = len(planned.trials)
        cells = n_units * len(contenders) * study.splits_per_trial(settings, planned, development)
    else:
        contenders = candidates.expand(request, task)
        n_units = len(experiment.design_for(settings, development, contenders, metric))
        contenders.append(candidates.baseline(task))
        cells = n_units * len(contenders)
        findings += [
            *setup.splitting(settings, development, held),
            *setup.rare_classes(settings, development, held),
        ]
        if metric.name == "roc_auc" and len(held) and len(np.unique(held.y)) < 2:
            raise InputError(
                "ROC AUC needs two classes in the holdout. Make it larger, or use another metric."
            )

    identity = (
        request.kind,
        metric.name,
        positive,
        _result_settings(settings),
        [(c.id, c.key) for c in contenders],
    )
    # These may change nothing in this file, yet decide how the model reads a new one.
    reading = settings.data.model_dump(include={"missing", "not_missing", "decimal", "thousands", "dates"})
    simpler = [family.simpler for family in request.families] if settings.selection == "one_se" else None
    code = (FORMAT, fingerprints.versions(), fingerprints.own_code(fingerprints.DECIDING_CODE))
    result_id = digest(
        source.digest, identity, reading, simpler and [list(s.items()) for s in simpler], code, length=12
    )
    scored = request.kind == "experiment" and len(held) > 0
    entry = Entry(
        kind=request.kind,
        id=result_id,
        name=settings.name,
        folder=f"{folder_name(settings.name)}/{result_id}",
        key=f"{result_id}-{digest(settings.name, length=4)}",
        blocks=_blocks(n_units, cells * len(development), request, invocation.queued),
        cells=cells,
        memory_mb=_memory_mb(development),
        timeout=settings.train.timeout,
        holdout_key=digest(held.rows, _spelled_target(held), source.understood["rows_read"])
        if scored
        else None,
    )
    user_code = [
        fingerprints.user_code(family.estimator[task], request.code_folder) for family in request.families
    ]
    columns = [
        column | {"role": f"left out ({unusable[column['name']]})"} if column["name"] in unusable else column
        for column in source.understood["columns"]
    ]
    fitting_code = fingerprints.own_code(fingerprints.FITTING_CODE)
    return Plan(
        entry=entry,
        request=request,
        task=task,
        metric=metric.name,
        candidates=tuple(contenders),
        study=planned,
        dataset=f"data/{digest(source.digest, source.dataset.reading)}.pkl",
        features=features,
        positive=positive,
        context=digest(
            development.content(), settings.seed, fingerprints.versions(), fitting_code, length=20
        ),
        invocation=invocation.token,
        rows={"sample": len(development) + len(held), "development": len(development), "holdout": len(held)},
        understood=source.understood | {"columns": columns, "notes": [*source.understood["notes"], *notes]},
        findings=tuple(findings),
        provenance=provenance.record(request, source.digest, invocation.command, user_code)
        | {"format": FORMAT},
    )


def _check_target(development: Dataset) -> None:
    target = development.reading["target"]
    if len(development) < 2:
        raise InputError("There is only one development row: too few to train and validate.")
    if development.task != "multilabel" and development.y.min() == development.y.max():
        only = development.labels[0] if development.labels else f"{development.y[0]:g}"
        raise InputError(
            f"The target '{target}' has one value, '{only}', in all development rows: "
            "there is nothing to learn."
        )


def _positive(development: Dataset, named: str | None) -> tuple[int | None, list[str]]:
    labels = development.labels
    if development.task != "classification" or len(labels) != 2:
        if named is not None:
            raise InputError("data.positive names one of two classes, and this target does not have two.")
        return None, []
    if named is None:
        counts = development.label_counts()
        rarer = int(counts[1] <= counts[0])
        return rarer, [f"The positive label is '{labels[rarer]}', the rarer one; data.positive changes that."]
    if named not in labels:
        raise InputError(f"data.positive: {unknown('label', named, labels)}")
    return labels.index(named), []


def _result_settings(settings: Settings) -> dict[str, Any]:
    """The settings that can change a result, other than through the data's content or the candidates."""
    return settings.model_dump(
        exclude={
            "name": True,
            "data": True,
            "metric": True,
            "search": True,
            "holdout": {"path"},
            "train": {"jobs"},
        }
    )


def _spelled_target(held: Dataset) -> Any:
    """The holdout's target, whichever task it is read for."""
    if held.y.ndim == 2:
        return held.y.sum(axis=1)
    if not held.labels:
        return held.y
    return np.array(held.labels, dtype=float if held.reading["numeric_labels"] else str)[held.y]


def _blocks(n_units: int, work: int, request: Request, queued: bool) -> tuple[tuple[int, int], ...]:
    jobs = MOST_STUDY_JOBS if request.kind == "study" else MOST_JOBS
    if queued:
        jobs = math.ceil(work / WORK_PER_QUEUED_JOB)
    edges = (
        np.linspace(0, n_units, min(n_units, request.settings.train.jobs or jobs) + 1)
        .round()
        .astype(int)
        .tolist()
    )
    return tuple(itertools.pairwise(edges))


def _memory_mb(development: Dataset) -> int:
    """A generous request for a queue: the interpreter, and a few copies of the preprocessed matrix."""
    columns = development.features.columns.values()
    width = sum(min(len(getattr(column, "categories", [0])), 100) for column in columns)
    documents = development.features.documents
    size = (
        8 * len(development) * width + (16 * documents.counts.nnz if documents else 0) + development.y.nbytes
    )
    return 1_000 + 5 * size // 2**20
