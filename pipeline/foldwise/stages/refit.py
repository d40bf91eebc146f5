"""Fits the winner on all development rows and scores it, once, on the holdout."""

from dataclasses import replace
from pathlib import Path

import cloudpickle
import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.data.writing import write_table
from foldwise.errors import RunError
from foldwise.estimators import outputs
from foldwise.estimators.model import Model
from foldwise.evaluation import estimates, plot_data, tables, verdict
from foldwise.evaluation.checks import leaks, results
from foldwise.evaluation.choice import Chosen
from foldwise.search import fitting
from foldwise.search.metrics import Truth
from foldwise.search.refitting import refit
from foldwise.store import files
from foldwise.store.summary import HoldoutScore

_NO_SCORE_OF_ITS_OWN = (
    "The saved model was refitted on every row, the holdout included, so it has no score of its own: "
    "the holdout score is that of the same settings fitted without those rows."
)


def run(
    plan: Plan,
    scored_before: list[str],
    dataset: Path,
    sample: Path,
    development: Path,
    holdout: Path,
    folds: Path,
    chosen: Path,
    winner: Path,
    earlier_winners: list[Path],
    model: Path,
    predictions: Path,
    plots: Path,
    summary: Path,
) -> None:
    """`scored_before` holds the keys of the winners that these holdout rows scored in earlier commands."""
    if (key := files.read_json(winner)["key"]) is None:
        raise RunError(files.read_json(winner)["error"])
    choice: Chosen = files.read_object(chosen)
    content, pictures = choice.summary, dict(choice.plot_data)
    rows, held = files.read_object(development), files.read_object(holdout)
    fitted = _refit(plan, choice.winner, rows)
    if len(held):
        matrix = fitted.preprocessor.transform(held.features, np.arange(len(held)))
        output = outputs.of(
            fitted.estimator, matrix, replace(fitting.shape_of(held), n_labels=len(fitted.labels))
        )
        truth = Truth(held.y, len(held.labels), plan.positive)
        write_table(tables.holdout(held, output), predictions)
        if plan.task == "classification":
            pictures["confusion"] = plot_data.confusion(truth, output, held.labels)
            pictures["roc"] = plot_data.roc_curves(truth, output, held.labels)
        estimate, note = estimates.on_holdout(plan, held, truth, output)
        looks = len(
            {key, *scored_before, *(files.read_json(path)["key"] for path in earlier_winners)} - {None}
        )
        twins = int(np.isin(leaks.row_hashes(held), leaks.row_hashes(rows)).sum())
        found = [
            *leaks.duplicates(twins, len(held), "holdout"),
            *results.holdout_surprise(estimate, content.nested or content.corrected),
            *results.holdout_reused(looks),
        ]
        score = HoldoutScore(
            **dict(estimate), looks=looks, rows_key=str(plan.entry.holdout_key), winner_key=key
        )
        content = content.extended(found, [note], holdout=score)
        if plan.settings.refit.include_holdout:
            fitted = _refit(plan, choice.winner, _whole_sample(plan, dataset, sample))
            content = content.extended(notes=[_NO_SCORE_OF_ITS_OWN])
    pictures["splits"] = plot_data.split_picture(files.read_object(folds), rows, held)
    with files.atomic(model) as path, path.open("wb") as file:
        cloudpickle.dump(fitted, file)
    files.write_json(plots, pictures)
    files.write_json(summary, content.extended(verdict=verdict.of_experiment(content)))


def _refit(plan: Plan, winner: Candidate, dataset: Dataset) -> Model:
    try:
        return refit(winner, dataset, plan.settings.seed)
    except Exception as error:
        raise RunError(
            f"The winner, {winner.label}, failed when refitted: {fitting.reason(error)}"
        ) from error


def _whole_sample(plan: Plan, dataset: Path, sample: Path) -> Dataset:
    rows = files.read_object(dataset).with_features(plan.features).take(files.read_object(sample))
    return rows.with_labels(np.flatnonzero(rows.label_counts())) if rows.labels else rows
