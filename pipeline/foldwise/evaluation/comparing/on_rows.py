"""Scores one or two saved models on labelled rows that neither was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.recorded import request_of
from foldwise.data.dataset import Dataset
from foldwise.data.labels import label_values
from foldwise.errors import InputError, counted
from foldwise.estimators.loading import load_model, versions_explained
from foldwise.estimators.model import Model
from foldwise.estimators.outputs import Output
from foldwise.evaluation import bootstrap, jackknife
from foldwise.evaluation.comparing import contestants, drift, labelled
from foldwise.evaluation.comparing.outcome import Comparison, paired
from foldwise.evaluation.comparing.training import Training, columns_of
from foldwise.evaluation.units import FEWEST, Units
from foldwise.search.metrics import Metric, Truth
from foldwise.search.preparing import shape_of
from foldwise.store.results import Result


@dataclass(frozen=True, eq=False)
class _Side:
    result: Result
    model: Model
    read: labelled.Labelled
    training: Training | None

    @classmethod
    def of(cls, result: Result, given: Path | pd.DataFrame, dialect: dict[str, Any]) -> "_Side":
        model, data = load_model(result.folder), request_of(result).settings.data
        training = Training.recalled(result, model)
        known = training if training and len(training.hashes) else None
        return cls(result, model, labelled.read(given, model, data, dialect), known)

    def scored(
        self, rows: Dataset, first: Result, name: str | None, weights: Any
    ) -> tuple[Metric, Truth, Output]:
        model = self.model
        classes = (*label_values(model.labels, model.reading).tolist(), *rows.labels[len(model.labels) :])
        with versions_explained(self.result.folder / "model"):
            output = model._of_features(rows.features, shape_of(rows).top)
        truth = contestants.truth_for(first, rows.y, rows.labels, weights)
        return contestants.metric_for(first, name, classes, truth), truth, output


def compare(
    results: Sequence[Result],
    given: Path | pd.DataFrame,
    metric: str | None,
    dialect: dict[str, Any],
    keep_seen: bool,
) -> Comparison:
    contestants.check(results)
    sides = [_Side.of(result, given, dialect) for result in results]
    if len({len(side.read.rows) for side in sides}) > 1:
        raise InputError("A and B read a different number of rows from this file. Save it as plain CSV.")
    has_target = np.all([side.read.has_target for side in sides], axis=0)
    found = [s.training.seen(s.model, s.read.rows) for s in sides if s.training and not keep_seen]
    seen = np.any([np.zeros_like(has_target), *(own for own, _ in found)], axis=0) & has_target
    if (kept := np.flatnonzero(has_target & ~seen)).size < 2:
        raise InputError(
            f"There is nothing to score: {seen.sum():,} of the "
            f"{counted(int(has_target.sum()), 'labelled row')} "
            "were trained on. Give newer rows or, if these only look the same as those, add --keep-seen."
        )
    rows = [side.read.rows.take(kept) for side in sides]
    in_order = any(request_of(result).settings.cv.in_time_order for result in results)
    units = min((Units.of(one, in_order=in_order) for one in rows), key=lambda one: one.count)
    weights = next((one.weights for one in rows if one.weights is not None), None)
    scored = [side.scored(one, results[0], metric, weights) for side, one in zip(sides, rows, strict=True)]
    notes = [
        *contestants.metric_note(results, metric),
        *_notes(sides, has_target),
        *(note for _, note in found if note),
    ]
    moved = [
        one
        for side, own in zip(sides, rows, strict=True)
        if side.training
        for one in drift.moved(side.training.profiles, columns_of(side.model, own), units.count / len(kept))
    ]
    return Comparison(
        metric=scored[0][0].name,
        **_figures(scored, units),
        rows=len(kept),
        rows_seen=int(seen.sum()),
        on="file",
        drift=list({one.column: one for one in reversed(moved)}.values())[::-1],
        notes=list(dict.fromkeys(notes)),
    )


def _figures(scored: list[tuple[Metric, Truth, Output]], units: Units) -> dict[str, Any]:
    scores = {}
    for name, (metric, truth, output) in zip("ab", scored, strict=False):
        try:
            scores[name] = metric.score(truth, output)
        except ValueError as error:
            raise InputError(f"{name.upper()} cannot be scored by {metric.name}: {error}.") from None
        if not np.isfinite(scores[name]):
            raise InputError(f"{metric.name} is not defined on these rows. Do they hold only one class?")
    if len(scored) == 1:
        estimate = bootstrap.holdout_estimate(*scored[0], units.codes, 0)
        return scores | {"low": estimate.low, "high": estimate.high}
    if units.count < FEWEST:
        raise InputError(
            f"A comparison needs {FEWEST} or more new {units.name}, and there are {units.count}."
        )
    each = [
        jackknife.of_rows(metric, [truth], [[output]], units.codes, 0) for metric, truth, output in scored
    ]
    return scores | paired(jackknife.Spread.joined(each))


def _notes(sides: list[_Side], has_target: np.ndarray) -> list[str]:
    notes = [note for side in sides for note in side.read.notes]
    if not has_target.all():
        notes.append(f"Left out {counted(int((~has_target).sum()), 'row')} with no target.")
    for name, side in zip("AB", sides, strict=False):
        if side.training is None:
            notes.append(
                f"{name}'s training rows cannot be known: its result does not record them, and its data is "
                "gone, changed or not a table. If any are among these rows, its score is too good."
            )
    return notes
