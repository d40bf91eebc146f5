"""Fits the winner on all development rows and scores it, once, on the holdout."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from foldwise.config.plan import Plan, describe
from foldwise.data.dataset import Dataset
from foldwise.data.writing import write_table
from foldwise.errors import RunError
from foldwise.estimators.ensemble import Ensemble
from foldwise.estimators.model import Model
from foldwise.evaluation import estimates, plot_data, tables, verdict
from foldwise.evaluation.checks import leaks, results
from foldwise.evaluation.choice import Chosen
from foldwise.evaluation.summary import refit_rows
from foldwise.search import refitting
from foldwise.search.metrics import Truth
from foldwise.search.preparing import shape_of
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
    members: list[Path],
    model: Path,
    predictions: Path,
    plots: Path,
    summary: Path,
) -> None:
    """`scored_before` holds the keys of the winners that these holdout rows scored in earlier commands."""
    if (key := files.read_json(winner)["key"]) is None:
        raise RunError(files.read_json(winner)["error"])
    choice: Chosen = files.read_object(chosen)
    content, pictures = choice.summary.extended(notes=[_on_length(plan, choice)]), dict(choice.plot_data)
    rows, held = files.read_object(development), files.read_object(holdout)
    fitted = _fitted(plan, choice, members, rows, with_holdout=False)
    if len(held):
        shape = replace(shape_of(held), n_labels=len(fitted.labels))
        output = fitted._on(held.features, np.arange(len(held)), shape)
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
            whole = refitting.whole_sample(plan, files.read_object(dataset), files.read_object(sample))
            fitted = _fitted(plan, choice, members, whole, with_holdout=True)
            content = content.extended(notes=[_NO_SCORE_OF_ITS_OWN])
    pictures["splits"] = plot_data.split_picture(files.read_object(folds), rows, held)
    files.write_pickle(model, fitted)
    files.write_json(plots, pictures)
    files.write_json(summary, content.extended(verdict=verdict.of_experiment(content)))


def _fitted(plan: Plan, choice: Chosen, members: list[Path], rows: Dataset, with_holdout: bool) -> Model:
    if not (blend := choice.blend):
        return refitting.refit(plan, choice.winner, rows)
    models = [files.read_pickle(members[0] / f"{member.id}.pkl")[with_holdout] for member in blend.members]
    reading = max((model.reading for model in models), key=lambda one: ("raw" in one, len(one["columns"])))
    return Ensemble(models, blend.weights, blend.temperature, reading)


def _on_length(plan: Plan, choice: Chosen) -> str | None:
    """A note, if the winner trained for longer in the refit than on the folds."""
    if not plan.search or not (longer := plan.search.longer_for(choice.winner, refit_rows(plan))):
        return None
    return f"The refit has more rows than a fold, and so uses {describe('', longer).strip()}."
