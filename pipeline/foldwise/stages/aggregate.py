"""Scores the cells, chooses the winner, and says how far to trust it."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyarrow import parquet

from foldwise.config.plan import Finding, Plan
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import Round, SplitPlan
from foldwise.data.writing import write_table
from foldwise.evaluation import estimates, plot_data, summary, tables
from foldwise.evaluation.checks import leaks, results
from foldwise.evaluation.score_table import ScoreTable
from foldwise.evaluation.selection import rules
from foldwise.search import ordering
from foldwise.search.fitting import Cell
from foldwise.search.metrics import METRICS, Truth
from foldwise.store import files
from foldwise.store.keys import digest
from foldwise.store.layout import Workspace


def run(workspace: Workspace) -> None:
    plan, draft = workspace.plan, workspace.draft
    development: Dataset = files.read_object(workspace / "development.pkl")
    split_plan: SplitPlan = files.read_object(workspace / "folds.pkl")
    cells: dict[int, list[Cell]] = {}
    for block in range(len(plan.entry.blocks)):
        cells |= files.read_object(workspace / f"train/{block}.pkl")
    truth = Truth(development.y, len(development.labels), plan.positive)

    def board_of(splits: Any, leave_one_out: bool = False) -> ScoreTable:
        return ScoreTable(cells, split_plan, splits, METRICS[plan.metric], truth, leave_one_out)

    def select(one: Round, board: ScoreTable | None = None) -> rules.Selected | None:
        board = board or board_of(one.folds, plan.settings.cv.kind == "loo")
        if all(board.errors[:-1]):
            return None
        rows = one.refit_rows if one.outer is not None else summary.refit_rows(plan)
        simpler = {family.name: family.simpler for family in plan.request.families}
        drift = board_of(one.drift).gains
        return rules.select(plan.settings.selection, plan.candidates[:-1], board.gains, drift, rows, simpler)

    board = board_of(split_plan.main.folds, plan.settings.cv.kind == "loo")
    selected = select(split_plan.main, board)
    if selected is None:
        # Not this job's failure: later experiments on the same holdout wait for this file.
        files.write_json(workspace / "winner.json", {"key": None, "error": _all_failed(plan, board)})
        return

    in_sample = None if split_plan.in_sample is None else board_of([split_plan.in_sample])
    comparisons = tables.against_winner(plan.candidates, board, selected.winner)
    write_table(tables.leaderboard(plan.candidates, board, in_sample), draft / "leaderboard.csv")
    write_table(tables.folds(plan.candidates, board, split_plan, truth), draft / "folds.csv")
    write_table(comparisons, draft / "comparisons.csv")
    if len(coefficients := tables.coefficients(plan.candidates, board)):
        write_table(coefficients, draft / "coefficients.csv")
    _write_predictions(workspace, board, development)

    content = summary.of_selection(plan, development, board, selected, comparisons)
    content["corrected"], why_not = estimates.corrected(plan, board, development, selected.winner)
    content["notes"] += filter(None, [why_not])
    if split_plan.nested:
        outer = board_of([one.outer for one in split_plan.nested])
        content["nested"], why_not = estimates.nested(plan, split_plan.nested, outer, select)
        content["notes"] += filter(None, [why_not])
    p_values = dict(zip(comparisons["candidate"], comparisons["p_one_sided"], strict=True))
    found = _findings(
        plan, development, split_plan, board, selected.winner, content, p_values.get(plan.candidates[-1].id)
    )
    content["warnings"] += [finding.model_dump() for finding in found]
    pictures = {"fitted": plot_data.fitted_curves(plan.candidates, in_sample, development)}
    files.write_json(workspace / "selection.json", {"summary": content, "exhibits": pictures})
    winner = plan.candidates[selected.winner]
    columns = [*plan.features, *development.reading["text"]]
    files.write_json(
        workspace / "winner.json", {"key": digest(winner.key, columns, plan.rows["development"], length=12)}
    )


def _all_failed(plan: Plan, board: ScoreTable) -> str:
    lines = [f"  {c.label}: {error}" for c, error in zip(plan.candidates[:-1], board.errors, strict=False)]
    more = [f"  and {len(lines) - 10:,} more"] if len(lines) > 10 else []
    return "\n".join(["Every candidate failed:", *lines[:10], *more])


def _write_predictions(workspace: Workspace, board: ScoreTable, development: Dataset) -> None:
    pieces = tables.predictions(workspace.plan.candidates, board, development)
    first = next(pieces)
    with (
        files.atomic(workspace.draft / "predictions.parquet") as path,
        parquet.ParquetWriter(path, first.schema) as writer,
    ):
        for piece in itertools.chain([first], pieces):
            writer.write_table(piece)


def _findings(
    plan: Plan,
    development: Dataset,
    split_plan: SplitPlan,
    board: ScoreTable,
    winner: int,
    content: dict[str, Any],
    p_against_baseline: float | None,
) -> Iterator[Finding]:
    candidates, chosen = plan.candidates[:-1], plan.candidates[winner]
    if any(candidate.input == "features" for candidate in candidates):
        yield from leaks.target_leak(development)
        yield from leaks.counters(development)
    yield from _twins(development, split_plan)
    yield from results.failures(candidates, board.errors[:-1])
    yield from results.fit_warning(chosen, [cells[winner].warning for cells in board.cells])
    yield from results.grid_edge(candidates, chosen)
    if not board.errors[-1]:
        pooled = board.metric.score(board.pooled_truth, board.pooled_output(len(candidates)))
        yield from results.baseline(content, board.metric, pooled, p_against_baseline)
    settings = ordering.ordered_settings(candidates, chosen.family)
    yield from results.size_drift(
        settings, board.n_train.mean(), summary.refit_rows(plan), plan.settings.selection
    )


def _twins(development: Dataset, split_plan: SplitPlan) -> Iterator[Finding]:
    _, kinds, copies = np.unique(leaks.row_hashes(development), return_inverse=True, return_counts=True)
    validated, twinned = np.zeros((2, len(development)), dtype=bool)
    for index in split_plan.main.folds:
        rows = split_plan.validation(index)
        validated[rows] = True
        if (copies[kinds[rows]] > 1).any():
            twinned[rows] |= np.isin(kinds[rows], kinds[split_plan.split(index).train])
    return leaks.duplicates(int(twinned.sum()), int(validated.sum()), "validation")
