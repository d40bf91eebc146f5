"""Fits the winner on all development rows, scores it once on the holdout, and explains it."""

import sys
from pathlib import Path

import numpy as np

from foldwise.config.plan import Plan, describe
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.data.writing import write_table
from foldwise.errors import RunError
from foldwise.estimators.inputs import typical_row
from foldwise.estimators.model import Model
from foldwise.evaluation import holdout as scoring
from foldwise.evaluation import plot_data, tables, verdict
from foldwise.evaluation.choice import Chosen
from foldwise.evaluation.comparing.training import Training
from foldwise.evaluation.decisions import deciding
from foldwise.evaluation.explaining.background import sample_of
from foldwise.evaluation.explaining.explanation import Explained, explain
from foldwise.evaluation.explaining.importance import Unseen
from foldwise.evaluation.summary import refit_rows
from foldwise.evaluation.units import Units
from foldwise.evaluation.winner import Winner
from foldwise.search import candidates, embedding, fitting, refitting
from foldwise.search.metrics import Truth
from foldwise.store import files, looks
from foldwise.store.layout import Out
from foldwise.store.summary import ExperimentSummary

_NO_SCORE_OF_ITS_OWN = (
    "The saved model was refitted on every row, the holdout included, so it has no score of its own: "
    "the holdout score is that of the same settings fitted without those rows."
)


def run(
    plan: Plan,
    out: Out,
    later: list[str],
    dataset: Path,
    sample: Path,
    development: Path,
    holdout: Path,
    folds: Path,
    chosen: Path,
    winner: Path,
    earlier_winners: list[Path],
    members: list[Path],
    decided: list[Path],
    model: Path,
    predictions: Path,
    importances: Path,
    effects: Path,
    worst_rows: Path,
    background: Path,
    trained_rows: Path,
    trained_columns: Path,
    trained_values: Path,
    plots: Path,
    summary: Path,
) -> None:
    """`later` holds the ids of the experiments that follow this one in its campaign."""
    if (look := _look_in(winner)) is None:
        raise RunError(files.read_json(winner)["error"])
    choice: Chosen = files.read_object(chosen)
    made: deciding.Decided | None = files.read_object(decided[0]) if decided else None
    content, pictures = choice.summary.extended(notes=[_on_changes(plan, choice)]), dict(choice.plot_data)
    rows, held, split_plan = (files.read_object(path) for path in (development, holdout, folds))
    best = Winner(plan, choice, members[0] if members else None)
    fitted = best.on(rows, "development")
    fitted.decision = made.decision if made else None
    if len(held):
        plain = scoring.output_on(fitted, held)
        output, truth = fitted._decided(plain), Truth.of(held, plan.positive)
        units = Units.of(held, in_order=plan.settings.cv.in_time_order)
        blocks = {} if units.name == "rows" else {"block": units.codes}
        write_table(tables.holdout(held, output).assign(**blocks), predictions)
        pictures |= scoring.pictures(truth, output, held.labels) if plan.task == "classification" else {}
        count = looks.count(
            out, plan.entry.id, look, list(filter(None, map(_look_in, earlier_winners))), later
        )
        content = scoring.scored(plan, content, rows, held, plain, output, look, count)
        made = made and deciding.measured(made, plan, truth, plain, units.codes, "holdout")
    if made:
        content, pictures["thresholds"] = (
            content.extended(notes=made.notes, decision=made.summary),
            made.curves,
        )
    if plan.settings.explain and plan.task != "multilabel":
        content = _with_explanation(
            content, best, fitted, rows, held, split_plan, (importances, effects, worst_rows)
        )
    trained = rows
    if len(held) and plan.settings.refit.include_holdout:
        trained = refitting.whole_sample(plan, files.read_object(dataset), files.read_object(sample))
        fitted, content = best.on(trained, "sample"), content.extended(notes=[_NO_SCORE_OF_ITS_OWN])
        fitted.decision = made.decision if made else None
    own = {
        name for family in plan.request.families for name in candidates.code_of(family, plan.request).sources
    }
    fitted.imported = tuple(sorted(name for name in list(sys.modules) if name.partition(".")[0] in own))
    needed = {one.embed for one in (choice.blend.members if choice.blend else [choice.winner])}
    models = (model for model in plan.request.embedders.values() if model.key in needed)
    fitted.embedders = {model.key: embedding.read(model) for model in models} or None
    fitted.example = typical_row(rows.features, fitted.reading)
    if plan.settings.explain and (known := sample_of(fitted, trained, plan.settings.seed)) is not None:
        write_table(known, background)
    Training.of(fitted, trained).write(trained_rows, trained_columns, trained_values)
    pictures["splits"] = plot_data.split_picture(split_plan, rows, held)
    files.write_pickle(model, fitted)
    files.write_json(plots, pictures)
    files.write_json(summary, content.extended(verdict=verdict.of_experiment(content)))


def _look_in(winner: Path) -> looks.Look | None:
    look = files.read_json(winner)["look"] if winner.stat().st_size else None
    return looks.Look.model_validate(look) if look else None


def _with_explanation(
    content: ExperimentSummary,
    best: Winner,
    fitted: Model,
    development: Dataset,
    held: Dataset,
    split_plan: SplitPlan,
    paths: tuple[Path, Path, Path],
) -> ExperimentSummary:
    # A user's estimator may refuse shuffled rows, which must not cost the result.
    try:
        explained = _explained(best, fitted, development, held, split_plan)
    except Exception as error:
        return content.extended(notes=[f"No importances: {fitting.reason(error)}"])
    for table, path in zip(
        (explained.importances, explained.effects, explained.worst_rows), paths, strict=True
    ):
        if len(table):
            write_table(table, path)
    return content.extended(notes=[explained.note], explanation=explained.summary)


def _explained(
    best: Winner, fitted: Model, development: Dataset, held: Dataset, split_plan: SplitPlan
) -> Explained:
    if len(held):
        return explain(best.plan, [Unseen(fitted, np.arange(len(held)))], held, development, "holdout")
    return explain(best.plan, best.on_folds(development, split_plan), development, development, "validation")


def _on_changes(plan: Plan, choice: Chosen) -> str | None:
    """A note, if the winner's refit has other settings than it had on the folds."""
    if not plan.search or not (changed := plan.search.for_refit(choice.winner, refit_rows(plan))):
        return None
    return f"The refit has more rows and time than a fold, and so uses {describe('', changed).strip()}."
