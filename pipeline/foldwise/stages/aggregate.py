"""Scores the cells, chooses the winner, and says how far to trust it."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from foldwise.config.plan import Plan
from foldwise.data.writing import write_pieces, write_table
from foldwise.evaluation import estimates, plot_data, summary, tables
from foldwise.evaluation.checks import leaks, results
from foldwise.evaluation.choice import Chosen, Competition
from foldwise.evaluation.score_table import ScoreTable
from foldwise.search import ordering
from foldwise.store import files
from foldwise.store.keys import digest
from foldwise.store.summary import ExperimentSummary, Finding

_MOST_FAILURES_LISTED = 10


def run(
    plan: Plan,
    development: Path,
    folds: Path,
    cells: list[Path],
    leaderboard: Path,
    fold_scores: Path,
    comparisons: Path,
    coefficients: Path,
    predictions: Path,
    chosen: Path,
    winner: Path,
) -> None:
    rows, split_plan = files.read_object(development), files.read_object(folds)
    by_split = {split: found for path in cells for split, found in files.read_object(path).items()}
    competition = Competition(plan, rows, split_plan, plan.candidates, by_split)
    scored, selected = competition.main, competition.select(split_plan.main)
    if selected is None:
        # Do not fail here: later experiments on the same holdout need `winner`. `refit` reports the failure.
        files.write_json(winner, {"key": None, "error": _all_failed(scored)})
        return

    in_sample = None if split_plan.in_sample is None else competition.scores([split_plan.in_sample])
    compared = tables.against_winner(scored, selected.winner)
    write_table(tables.leaderboard(scored, in_sample), leaderboard)
    write_table(tables.folds(scored, split_plan, competition.truth), fold_scores)
    write_table(compared, comparisons)
    if len(terms := tables.coefficients(scored)):
        write_table(terms, coefficients)
    write_pieces(tables.predictions(scored, rows), predictions)

    corrected, why_not_corrected = estimates.corrected(plan, scored, rows, selected.winner)
    nested, why_not_nested = estimates.nested(competition)
    content = summary.of_selection(plan, rows, scored, selected, compared, corrected, nested)
    content = content.extended(
        _findings(competition, selected.winner, content, compared), [why_not_corrected, why_not_nested]
    )
    best = scored.candidates[selected.winner]
    files.write_object(chosen, Chosen(best, content, {"fitted": plot_data.fitted_curves(in_sample, rows)}))
    columns = [*plan.features, *rows.reading["text"]]
    files.write_json(winner, {"key": digest(best.key, columns, plan.rows["development"], length=12)})


def _all_failed(scored: ScoreTable) -> str:
    lines = [f"  {candidate.label}: {error}" for candidate, error in scored.failures]
    more = len(lines) - _MOST_FAILURES_LISTED
    return "\n".join(
        [
            "Every candidate failed:",
            *lines[:_MOST_FAILURES_LISTED],
            *([f"  and {more:,} more"] if more > 0 else []),
        ]
    )


def _findings(
    competition: Competition, winner: int, content: ExperimentSummary, compared: pd.DataFrame
) -> Iterator[Finding]:
    plan, development, scored = competition.plan, competition.development, competition.main
    candidates, best = scored.candidates, scored.candidates[winner]
    if any(candidate.input == "features" for candidate in candidates):
        yield from leaks.target_leak(development)
        yield from leaks.counters(development)
    yield from leaks.duplicates_across_folds(development, competition.split_plan)
    yield from results.failures(scored.failures)
    yield from results.fit_warning(best, [cells[winner].warning for cells in scored.cells])
    yield from results.grid_edge(candidates, best)
    if not scored.errors[scored.baseline]:
        pooled = scored.metric.score(scored.pooled_truth, scored.pooled_output(scored.baseline))
        p_values = dict(zip(compared["candidate"], compared["p_one_sided"], strict=True))
        yield from results.baseline(
            content, scored.metric, pooled, p_values.get(candidates[scored.baseline].id)
        )
    settings = ordering.ordered_settings(candidates, best.family)
    yield from results.size_drift(
        settings, scored.n_train.mean(), summary.refit_rows(plan), plan.settings.selection
    )
