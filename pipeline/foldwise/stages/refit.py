"""Fits the winner on all development rows and scores it, once, on the holdout."""

from dataclasses import asdict, replace
from typing import Any

import cloudpickle
import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.data.writing import write_table
from foldwise.errors import RunError
from foldwise.estimators import outputs
from foldwise.estimators.model import Model
from foldwise.evaluation import bootstrap, plot_data, tables, verdict
from foldwise.evaluation.checks import leaks, results
from foldwise.search import fitting
from foldwise.search.metrics import METRICS, Truth
from foldwise.search.refitting import refit
from foldwise.store import files
from foldwise.store.layout import Workspace

_FEW_UNITS = 20


def run(workspace: Workspace, earlier_winners: list[str]) -> None:
    """`earlier_winners` are the keys of the winners that these holdout rows have already scored."""
    plan, chosen = workspace.plan, files.read_json(workspace / "winner.json")
    if chosen["key"] is None:
        raise RunError(chosen["error"])
    selection = files.read_json(workspace / "selection.json")
    summary, pictures = selection["summary"], selection["exhibits"]
    winner = next(
        candidate for candidate in plan.candidates if candidate.id == summary["winner"]["candidate"]
    )
    development, holdout = (
        files.read_object(workspace / name) for name in ("development.pkl", "holdout.pkl")
    )
    model = _refit(plan, winner, development)
    if len(holdout):
        looks = len({*earlier_winners, chosen["key"]})
        summary["holdout"] = _score(workspace, model, holdout, summary, pictures)
        summary["holdout"] |= {
            "looks": looks,
            "rows_key": plan.entry.holdout_key,
            "winner_key": chosen["key"],
        }
        twins = int(np.isin(leaks.row_hashes(holdout), leaks.row_hashes(development)).sum())
        found = [
            *leaks.duplicates(twins, len(holdout), "holdout"),
            *results.holdout_surprise(summary["holdout"], summary["nested"] or summary["corrected"]),
            *results.holdout_reused(looks),
        ]
        summary["warnings"] += [finding.model_dump() for finding in found]
        if plan.settings.refit.include_holdout:
            model = _refit(plan, winner, _whole_sample(workspace))
            summary["notes"].append(
                "The saved model was refitted on every row, the holdout included, "
                "so it has no score of its own: "
                "the holdout score is that of the same settings fitted without those rows."
            )
    summary["verdict"] = verdict.of_experiment(summary)
    pictures["splits"] = plot_data.split_picture(
        files.read_object(workspace / "folds.pkl"), development, holdout
    )
    with files.atomic(workspace / "model.pkl") as path, path.open("wb") as file:
        cloudpickle.dump(model, file)
    files.write_json(workspace.draft / "exhibits.json", pictures)
    files.write_json(workspace / "summary.json", summary)


def _refit(plan: Plan, winner: Candidate, dataset: Dataset) -> Model:
    try:
        return refit(winner, dataset, plan.settings.seed)
    except Exception as error:
        raise RunError(
            f"The winner, {winner.label}, failed when refitted: {fitting.reason(error)}"
        ) from error


def _score(
    workspace: Workspace, model: Model, holdout: Dataset, summary: dict[str, Any], pictures: dict[str, Any]
) -> dict[str, Any]:
    plan = workspace.plan
    matrix = model.preprocessor.transform(holdout.features, np.arange(len(holdout)))
    output = outputs.of(
        model.estimator, matrix, replace(fitting.shape_of(holdout), n_labels=len(model.labels))
    )
    truth = Truth(holdout.y, len(holdout.labels), plan.positive)
    write_table(tables.holdout(holdout, output), workspace.draft / "holdout.csv")
    if plan.task == "classification":
        pictures["confusion"] = plot_data.confusion(truth, output, holdout.labels)
        pictures["roc"] = plot_data.roc_curves(truth, output, holdout.labels)
    units, unit = holdout.rows, "rows"
    if holdout.times is not None:
        units, unit = bootstrap.time_blocks(holdout.times), "stretches of time"
    elif holdout.groups is not None:
        units, unit = holdout.groups, "groups"
    if 1 < (count := len(np.unique(units))) < _FEW_UNITS:
        summary["notes"].append(f"The holdout's interval is rough: it rests on few {unit} ({count}).")
    return asdict(bootstrap.holdout_estimate(METRICS[plan.metric], truth, output, units, plan.settings.seed))


def _whole_sample(workspace: Workspace) -> Dataset:
    dataset = files.read_object(workspace.out.work / workspace.plan.dataset)
    dataset = replace(dataset, features=dataset.features.only(workspace.plan.features))
    sample = dataset.take(files.read_object(workspace / "sample.pkl"))
    return sample.with_labels(np.flatnonzero(sample.label_counts())) if sample.labels else sample
