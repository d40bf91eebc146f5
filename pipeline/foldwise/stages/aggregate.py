"""Scores the cells, chooses the winner, and says how far to trust it."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from foldwise.config.plan import Plan
from foldwise.data.writing import write_pieces, write_table
from foldwise.evaluation import ensembling, estimates, plot_data, summary, tables
from foldwise.evaluation.checks import results
from foldwise.evaluation.choice import Blend, Chosen, Competition, Validation
from foldwise.evaluation.evidence import Evidence
from foldwise.evaluation.slices import cutting
from foldwise.evaluation.slices import scoring as slicing
from foldwise.evaluation.slices.weakness import Predictions
from foldwise.evaluation.units import Units
from foldwise.search import ordering
from foldwise.search.fitting import Cell
from foldwise.store import files
from foldwise.store.keys import digest
from foldwise.store.looks import Look
from foldwise.store.summary import ExperimentSummary, Finding


def run(
    plan: Plan,
    development: Path,
    folds: Path,
    cells: list[Path],
    leaderboard: Path,
    fold_scores: Path,
    comparisons: Path,
    coefficients: Path,
    slices: Path,
    predictions: Path,
    scorers: Path,
    seconds: Path,
    chosen: Path,
    winner: Path,
) -> None:
    rows, split_plan = files.read_object(development), files.read_object(folds)
    competition = Competition(plan, rows, split_plan, plan.candidates, _gathered(cells))
    competition, blend = (
        ensembling.with_ensemble(competition) if plan.settings.ensemble else (competition, None)
    )
    scored, selected = competition.main, competition.select(split_plan.main)
    if selected is None:
        # Do not fail here: later experiments on the same holdout need `winner`. `refit` reports the failure.
        files.write_json(winner, {"look": None, "error": results.all_failed(scored.failures), "members": []})
        return

    in_sample = None if split_plan.in_sample is None else competition.scores([split_plan.in_sample])
    units = Units.of(rows, scored.rows, plan.settings.cv.in_time_order)
    evidence = Evidence.of(scored, units, plan.settings.seed, hurried=plan.settings.search.budgeted)
    compared = tables.against_winner(scored, selected.winner, evidence)
    write_table(tables.leaderboard(scored, in_sample), leaderboard)
    write_table(tables.folds(scored, split_plan, competition.truth), fold_scores)
    write_table(compared, comparisons)
    if len(terms := tables.coefficients(scored)):
        write_table(terms, coefficients)
    if plan.request.scorers and plan.request.scorers.on_cells:
        files.write_text(scorers, json.dumps(tables.scorer_results(scored)))
    files.write_json(
        seconds,
        {
            c.id: round(sum(cells[at].seconds for cells in scored.cells), 3)
            for at, c in enumerate(scored.candidates)
        },
    )
    write_pieces(tables.predictions(scored, rows, units), predictions)

    corrected, why_not_corrected = estimates.corrected(plan, evidence, selected.winner)
    nested, why_not_nested = estimates.nested(competition)
    content = summary.of_selection(plan, rows, scored, selected, compared, corrected, nested)
    content = content.extended(tested_on=summary.tested_on(evidence))
    content = content.extended(
        _findings(competition, selected.winner, content, compared), [why_not_corrected, why_not_nested]
    )
    if blend and competition.ensemble_contends:
        content = content.extended(
            **summary.of_ensemble(scored, blend.members, blend.weights, blend.temperature)
        )
    elif plan.settings.ensemble and not blend:
        content = content.extended(notes=[ensembling.NO_ENSEMBLE])
    content = _with_slices(content, competition, selected.winner, units, slices)
    best, blend = scored.candidates[selected.winner], blend if content.ensemble_won else None
    pictures = {"fitted": plot_data.fitted_curves(in_sample, rows)}
    validation = None
    if plan.settings.decision.wanted:
        in_logs = all(one.logs_target for one in (blend.members if blend else [best]))
        validation = Validation(scored.pooled_output(selected.winner), scored.rows, scored.folds, in_logs)
    files.write_object(chosen, Chosen(best, content, pictures, blend, validation))
    columns = [
        *plan.features,
        *(plan.texts or rows.reading["text"]),
        *filter(None, [plan.settings.data.weight]),
    ]
    key = digest(best.key, columns, plan.rows["development"], length=12)
    look = Look(rows_key=str(plan.entry.holdout_key), winner_key=key, table_keys=plan.entry.table_keys)
    files.write_json(winner, {"look": look, "members": _slowest_first(competition, blend) if blend else []})


def _with_slices(
    content: ExperimentSummary, competition: Competition, winner: int, units: Units, path: Path
) -> ExperimentSummary:
    settings, scored, rows = competition.plan.settings, competition.main, competition.development
    named = settings.slices is not None
    columns = rows.slicing.columns if named else cutting.chosen_columns(rows, few=scored.metric.is_slow)
    if not columns or scored.metric.from_cells:
        note = "No slices: this scorer is known for whole folds only."
        return content.extended(notes=[note if settings.slices else None])
    made = Predictions(scored.metric, scored.pooled_truth, scored.pooled_output(winner), scored.rows, units)
    table, found = slicing.score(made, columns, named, settings.seed, settings.data.group)
    write_table(table, path)
    return content.extended(slices=found)


def _gathered(jobs: list[Path]) -> dict[int, list[Cell]]:
    """By split, with the groups of candidates back in the plan's order."""
    by_split: dict[int, dict[int, Cell]] = {}
    for path in jobs:
        for split, found in files.read_object(path).items():
            by_split.setdefault(split, {}).update(found)
    return {split: [found[at] for at in sorted(found)] for split, found in by_split.items()}


def _slowest_first(competition: Competition, blend: Blend) -> list[int]:
    """The order in which to refit the members, so that no core is left with a long fit at the end."""
    seconds = {
        c.id: cell.seconds for c, cell in zip(competition.candidates, competition.main.cells[0], strict=True)
    }
    return sorted(range(len(blend.members)), key=lambda at: -seconds[blend.members[at].id])


def _findings(
    competition: Competition, winner: int, content: ExperimentSummary, compared: pd.DataFrame
) -> Iterator[Finding]:
    plan, development, scored = competition.plan, competition.development, competition.main
    candidates, best = scored.candidates, scored.candidates[winner]
    yield from results.failures(scored.failures)
    yield from results.fit_warning(best, [cells[winner].warning for cells in scored.cells])
    gridded = not plan.settings.search.budgeted
    counts = development.label_counts().tolist() if plan.task == "classification" else []
    against = compared[compared["candidate"] == candidates[scored.baseline].id].to_dict("records")
    unconvincing = list(results.baseline(content, scored.metric, against[0] if against else None, counts))
    yield from unconvincing
    if gridded and not unconvincing:  # on noise the most constant candidate wins, at an edge of any grid
        grid = plan.search.grid if plan.search else candidates  # even if a race has dropped some of it
        means = {candidates[at].id: scored.means[at] for at in scored.contenders}
        yield from results.grid_edge(grid, best, means, scored.metric.perfect)
    settings = ordering.ordered_settings(candidates, best.family) if gridded else []
    yield from results.size_drift(
        settings, scored.n_train.mean(), summary.refit_rows(plan), plan.settings.selection
    )
