"""Turns requests into plans and writes them to disk."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config import limits
from foldwise.config.plan import Entry, Invocation, Plan, names_of
from foldwise.config.request import Request
from foldwise.config.settings import Settings
from foldwise.data import copies, free_text, loading, sources, targets
from foldwise.data.dataset import Dataset
from foldwise.data.labels import label_values
from foldwise.data.splits import holdout
from foldwise.errors import InputError, counted, unknown
from foldwise.evaluation.checks import setup
from foldwise.evaluation.questions.question import Question, unanswered
from foldwise.search import building, candidates, jobs, monotone, own_metric
from foldwise.search.metrics import Truth
from foldwise.stages.planning import experiment, identity, provenance, scoring, search
from foldwise.stages.planning.columns import Columns, with_embedders
from foldwise.stages.planning.probing import Prober
from foldwise.store import files, loaded_code, looks
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.store.summary import FORMAT, METHODS, DataSummary
from foldwise.studies import planning as study_planning


@dataclass(frozen=True, eq=False)
class _Source:
    dataset: Dataset
    summary: DataSummary
    digest: str
    keys: tuple[str, ...]
    # Found even where the settings let copies fall apart, which is warned of.
    copies: np.ndarray | None
    prober: Prober


def plan_all(
    requests: list[Request], out: Out, invocation: Invocation, plans: Path, tables: Path
) -> list[Entry]:
    """A request that cannot be planned gives an entry that says why. A question stops them all."""
    looks.add_missing(out)
    entries: dict[int, Entry] = {}
    questions: dict[str, list[Question]] = {}
    sharing: dict[Any, list[int]] = {}
    for position, request in enumerate(requests):
        data, held = request.settings.data, request.settings.holdout
        objects = {family.object is not None for family in request.families}
        reading = (data, held if held.kind in ("column", "file") else None)
        uses = (False in objects, True in objects, scoring.implied_task(request), request.settings.slices)
        sharing.setdefault((reading, uses), []).append(position)
    for (_, uses), positions in sharing.items():
        settings = requests[positions[0]].settings
        try:
            dataset, summary = loading.load(settings.data, settings.holdout, *uses)
        except InputError as error:
            entries |= {position: Entry.refused(requests[position], str(error)) for position in positions}
            continue
        copied = copies.find(
            dataset, settings.data.copies == "together", free_text.found(dataset, settings.data)
        )
        is_ablation = requests[positions[0]].is_ablation and settings.data.copies == "auto"
        if is_ablation or settings.data.copies == "all_columns":
            own, copied = copied, _copies_in_all_columns(settings, uses, copied)
            if is_ablation and not np.array_equal(own, copied):  # type: ignore[arg-type]
                for position in positions:
                    requests[position] = requests[position].with_setting("data.copies", "all_columns")
        dataset = dataset if settings.data.copies == "independent" else replace(dataset, copies=copied)
        in_files = (invocation.data_files.get(str(path), "")[:8] for path in sources.files(settings)[:2])
        keys = (*filter(None, in_files), *identity.of_columns(dataset))
        source = _Source(dataset, summary, identity.of_data(dataset), keys, copied, Prober(out, invocation))
        for position in positions:
            entries[position] = _written(
                requests[position], source, out, invocation, plans / f"{position}.json", tables
            )
            limits.check("cells", sum(e.cells for e in entries.values()), limits.CELLS, "Split the campaign.")
        if asked := next((one.questions for one in source.prober.found.values() if one.questions), None):
            questions.setdefault(_table_of(requests[positions[0]]), asked)
    if questions:
        raise unanswered(questions, named=len(set(map(_table_of, requests))) > 1)
    return [entries[position] for position in range(len(requests))]


def _table_of(request: Request) -> str:
    return request.member.dataset if request.member else request.axes.get("data.path", request.settings.name)


def _copies_in_all_columns(settings: Settings, uses: Any, otherwise: np.ndarray | None) -> np.ndarray | None:
    """They do not depend on which columns are used, so an ablation's methods get the same splits."""
    whole = settings.data.model_copy(update={"drop": (), "features": None, "text": None})
    with suppress(InputError):  # a column may have been dropped because it cannot be read
        dataset = loading.load(whole, settings.holdout, *uses)[0]
        return copies.find(dataset, texts=free_text.found(dataset, whole))
    return otherwise


def _written(
    request: Request, source: _Source, out: Out, invocation: Invocation, path: Path, tables: Path
) -> Entry:
    try:
        plan = _plan(request, source, invocation)
    except limits.PastLimit:
        raise
    except InputError as error:
        return Entry.refused(request, str(error))
    if not (out.root / plan.entry.folder).exists():
        files.write_text(path, plan.model_dump_json())
        if not (table := tables / f"{plan.entry.dataset}.pkl").exists():
            files.write_object(table, replace(source.dataset, unused=pd.DataFrame()))
    return plan.entry


def _plan(request: Request, source: _Source, invocation: Invocation) -> Plan:
    settings, task = request.settings, source.dataset.task
    building.allow_imports_from(request.code_folder)
    loaded_code.check(request.loaded_code)
    sample = holdout.sample_rows(source.dataset, settings)
    development, held = holdout.set_aside(source.dataset, sample, settings, held_columns=())
    _check_target(development)
    columns, every_column = Columns.of(request, development), development
    request = with_embedders(request, columns)
    development = development.with_texts(columns.texts, request.counts_words).with_features(columns.features)
    classes = tuple(label_values(held.labels or development.labels, development.reading).tolist())
    resolved = candidates.resolve(request, development)
    default, notes = scoring.default_metric(resolved, development)
    metric = own_metric.chosen(request, task, classes, default)
    positive, positive_notes = _positive(development, settings.data.positive)
    scoring.check_metric(metric, development, held)
    resolved = own_metric.directed(resolved, metric, Truth.of(development, positive))
    metric = own_metric.chosen(resolved, task, classes, default)
    if resolved.rivals and default == "balanced_accuracy":  # by itself, it might have had log_loss
        resolved = resolved.with_setting("metric", default)
    scoring.check_log_target(request, development, held)
    notes += [*columns.notes, *positive_notes, *_on_rows(source.dataset, sample, development, held, settings)]
    findings = [
        *setup.left_out(columns.left_out),
        *setup.similar_labels(development, settings.data),
        *setup.copies_apart(settings, source.copies),
        *(setup.counters(every_column, settings.data) if any(f.object for f in request.families) else ()),
    ]

    if any(map(monotone.is_constraint, resolved.params)):
        notes.append(f"Only constrained models compete: {', '.join(f.name for f in resolved.families)}.")
    request, weight_notes = scoring.for_weights(resolved, development, request.families_chosen)
    request, split_notes = search.with_default_split(request, development)
    notes += weight_notes
    search.check(request, task)
    settings, planned, searched = request.settings, None, None
    if request.kind == "study":
        request, setting = study_planning.narrow(request, task)
        contenders = candidates.expand(request, task)
        planned, size_findings = study_planning.plan(settings, setting, contenders, development)
        findings += size_findings
        n_units = len(planned.trials)
        cells = n_units * len(contenders) * study_planning.splits_per_trial(settings, planned, development)
    else:
        grid = [] if settings.search.budgeted else candidates.expand(request, task)
        split_plan = experiment.split_plan_for(settings, development, grid, metric)
        contenders, n_units = [*grid, candidates.baseline(task)], len(split_plan)
        cells = n_units * len(contenders)
        findings += [
            *setup.splitting(settings, development, held),
            *setup.rare_classes(settings, development, held),
        ]
        experiment.check_holdout(held, metric)
        scoring.check_weights(development, held, split_plan, settings.cv.kind == "loo")
        scoring.check_decision(request, metric, development, held, split_plan)

    choice = identity.of_choice(request, source.digest, metric, positive, contenders)
    result_id = digest(choice, identity.of_afterwards(request, development), length=12)
    if request.searches:
        searched, search_notes = search.plan(request, development, split_plan, grid, choice)
        notes += [*split_notes, *search_notes]
        result_id = searched.id_after(settings.search.steps or settings.search.time)
    findings += source.prober.doubts(
        request, every_column, tuple(dict.fromkeys(columns.features + columns.found))
    ).findings
    scored = request.kind == "experiment" and len(held) > 0
    blocks = jobs.blocks(n_units, request, invocation)
    groups = jobs.groups(contenders, len(blocks), cells * len(development), request, invocation)
    entry = Entry(
        kind=request.kind,
        name=settings.name,
        **names_of(settings.name, result_id),
        blocks=tuple(block for block in blocks for _ in groups or [None]),
        cells=cells,
        development_rows=len(development),
        memory_mb=jobs.memory_mb(development),
        timeout=settings.train.timeout,
        holdout_key=identity.of_holdout(held, source.summary.rows_read) if scored else None,
        table_keys=source.keys,
        dataset=digest(source.digest, repr(source.dataset.reading), identity.of_slicing(source.dataset)),
        searches=searched is not None,
        metric=metric.name,
    )
    user_code = [candidates.code_of(family, request) for family in request.families]
    described = list(map(columns.described, source.summary.columns))
    return Plan(
        entry=entry,
        request=request,
        task=task,
        metric=metric.name,
        sign=metric.sign,
        classes=classes,
        candidates=tuple(contenders),
        groups=groups,
        study=planned,
        search=searched,
        features=columns.features,
        texts=columns.texts,
        positive=positive,
        context=identity.of_cells(development, settings.seed),
        invocation=invocation.token,
        project=invocation.project,
        rows={"sample": len(sample), "development": len(development), "holdout": len(held)},
        data=source.summary.model_copy(
            update={"columns": described, "notes": [*source.summary.notes, *notes]}
        ),
        findings=tuple(findings),
        provenance=provenance.record(request, source.digest, invocation, user_code)
        | {"format": FORMAT, "methods": METHODS, "planned": result_id},
    )


def _on_rows(
    dataset: Dataset, sample: np.ndarray, development: Dataset, held: Dataset, settings: Settings
) -> list[str]:
    notes, purged = [], 0
    if (
        dataset.copies is not None
        and held.copies is not None
        and (count := copies.count(dataset.copies[sample]))
    ):
        purged = int(np.isin(dataset.copies[sample], held.copies).sum()) - len(held)
        left = f", so {counted(purged, 'copy')} of holdout rows will not be trained on" if purged else ""
        where = "of the holdout" if settings.cv.kind == "splitter" else "of every split"
        notes.append(
            f"{count:,} of the rows are copies of others. Copies stay on one side {where}{left}; "
            "data.copies=independent changes that."
        )
    if in_gap := len(sample) - len(development) - len(held) - purged:
        notes.append(f"cv.gap leaves out {counted(in_gap, 'row')} before the holdout.")
    return notes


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
    spelled = (
        named
        if named in labels
        else {targets.meaning(one): one for one in labels}.get(targets.meaning(named))
    )
    if spelled is None:
        raise InputError(f"data.positive: {unknown('label', named, labels)}")
    return labels.index(spelled), []
