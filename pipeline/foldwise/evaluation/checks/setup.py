"""Warnings about how an experiment is set up, known before any fit."""

from collections.abc import Iterator

import numpy as np

from foldwise.config.settings import Data, Settings
from foldwise.data import copies, identifiers, targets
from foldwise.data.dataset import Dataset
from foldwise.errors import counted, quoted
from foldwise.store.summary import Finding


def splitting(settings: Settings, development: Dataset, holdout: Dataset) -> Iterator[Finding]:
    data = settings.data
    unordered = [f"holdout={settings.holdout.kind}"] if settings.holdout.kind == "random" else []
    if not settings.cv.in_time_order and not (settings.cv.kind == "single" and not settings.cv.shuffle):
        unordered.append(f"cv={settings.cv.kind}")
    if data.time and unordered:
        yield Finding(
            code="shuffled_time",
            message=f"The rows are ordered by '{data.time}', "
            f"but {' and '.join(unordered)} lets models learn from later rows.",
            remedy="Use holdout=last and cv=time, unless you will never predict future rows.",
        )
    given = settings.holdout.kind in ("column", "file")
    if given and development.times is not None and holdout.times is not None:
        earlier = int((holdout.times < development.times.max()).sum())
        if earlier:
            yield Finding(
                code="shuffled_time",
                message=f"By '{data.time}', {counted(earlier, 'holdout row')} precede a training row.",
                remedy="Hold out later rows, unless you will never predict future rows.",
            )
    if data.group and data.trusts(data.group):
        return
    if data.time and data.group and (settings.cv.in_time_order or settings.holdout.kind == "last"):
        yield Finding(
            code="time_over_group",
            message=f"The splits follow time order, so a '{data.group}' can be on both sides of one.",
            remedy="Scores describe later rows of known groups. For new groups, leave out data.time.",
        )
    elif development.groups is not None and holdout.groups is not None:
        shared = len(np.intersect1d(development.groups, holdout.groups))
        if shared:
            yield Finding(
                code="groups_overlap",
                message=f"{counted(shared, 'value')} of '{data.group}' occur in both the "
                "development rows and the holdout.",
                remedy="Mark whole groups as holdout, or use holdout=random.",
            )


def rare_classes(settings: Settings, development: Dataset, holdout: Dataset) -> Iterator[Finding]:
    if development.task != "classification":
        return
    needed = settings.cv.folds if settings.cv.kind == "kfold" else 2
    counts = dict.fromkeys(holdout.labels, 0) | dict(
        zip(development.labels, development.label_counts().tolist(), strict=True)
    )
    rare = [f"'{label}' ({counted(count, 'row')})" for label, count in counts.items() if count < needed]
    if rare:
        listed = ", ".join(rare[:8]) + (f" and {len(rare) - 8:,} more" if len(rare) > 8 else "")
        folds = f"{needed} folds" if settings.cv.kind == "kfold" else "both sides of a split"
        yield Finding(
            code="rare_class",
            message=f"Too few development rows for {folds} in class {listed}.",
            remedy="Merge such classes, gather more rows, or use fewer folds."
            + " If the numbers are amounts, set data.task=regression."
            * development.reading["numeric_labels"],
        )


def copies_apart(settings: Settings, found: np.ndarray | None) -> Iterator[Finding]:
    independent = settings.data.copies == "independent"
    if found is not None and (independent or settings.cv.kind == "splitter"):
        cause = "data.copies=independent" if independent else "your splitter"
        yield Finding(
            code="duplicate_rows",
            message=f"{copies.count(found):,} of {len(found):,} rows are copies of others, "
            f"and {cause} lets them fall on both sides of a split.",
            remedy="That rewards models that memorise. Unless new rows will be copies too, remove them.",
        )


def counters(development: Dataset, data: Data) -> Iterator[Finding]:
    """For estimator objects, which get every column."""
    if names := identifiers.counters(development.without_copies(), data):
        yield Finding(
            code="id_column",
            message=f"Your estimator gets what looks like a row counter or an identifier: {quoted(names)}.",
            remedy="List it in data.drop, or in data.trust if it describes the rows.",
        )


def similar_labels(development: Dataset, data: Data) -> Iterator[Finding]:
    alike: dict[str, list[str]] = {}
    for label in () if data.target in data.trust else development.labels:
        alike.setdefault(targets.meaning(label).rstrip("."), []).append(label)
    if repeated := [labels for labels in alike.values() if len(labels) > 1]:
        yield Finding(
            code="similar_labels",
            message=f"The target has {quoted(repeated[0])} as different labels.",
            remedy="If they mean the same, spell them alike in the data.",
        )


def left_out(reasons: dict[str, str]) -> Iterator[Finding]:
    if names := [name for name, reason in reasons.items() if reason == "identifier"]:
        yield Finding(
            code="id_column",
            message=f"Left out as a row counter or an identifier: {quoted(names)}.",
            remedy="If it describes the rows, list it in data.trust, or in data.text to use its words.",
        )
    if names := [name for name, reason in reasons.items() if reason == "free text"]:
        yield Finding(
            code="free_text",
            message=f"Left out as free text: {quoted(names)}.",
            remedy="List it in data.text to use its words, or in data.drop.",
        )
