"""What a finished command shows in the terminal."""

import csv
import json
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from rich.console import Console

from foldwise.cli.terminal import console, say, shown_path, table
from foldwise.config.plan import BASELINE, describe, short_name
from foldwise.errors import counted, quoted
from foldwise.evaluation import details
from foldwise.evaluation.wording import number, title
from foldwise.report.history.listing import scores_of
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import ExperimentSummary, Summary
from foldwise.workflow import tracker
from foldwise.workflow.order import Order
from foldwise.workflow.records import Outcome, campaign_of

_TOP = 8
_MOST_ROWS = 40


def show(outcomes: list[Outcome], order: Order, out: Out, screen: Console, messages: Console) -> None:
    finished = [outcome for outcome in outcomes if not outcome.error]
    results, places = (
        [outcome.result(out) for outcome in finished],
        [_place(one.axes) for one in order.requests],
    )
    campaign = (
        out.campaign(campaign_of(order, [one.entry for one in outcomes]).id) if len(outcomes) > 1 else None
    )
    is_benchmark = campaign is not None and (campaign / "summary.json").exists()
    if campaign and is_benchmark:
        show_benchmark(screen, campaign)
    elif campaign:
        _campaign(screen, outcomes, places, out, campaign)
    elif results:
        _data(screen, results[0].summary)
        (_study if results[0].summary.kind == "study" else _experiment)(screen, results[0])
    _warnings(messages, results, ["holdout_reused"] * is_benchmark)
    for outcome, place in zip(outcomes, places, strict=True):
        if outcome.error:
            say(f"error: {f'with {place}: ' if campaign else ''}{outcome.error}", messages, "red")
    if finished:
        computed, reused = (
            sum(one.cell_counts(out)[kind] for one in finished) for kind in ("computed", "reused")
        )
        folder = shown_path(campaign or results[0].folder)
        say(f"Cells    {computed:,} computed, {reused:,} reused", screen)
        say(f"Files    {folder}\nReport   {folder}/report.html", screen, wrap=False)
        if not campaign and finished[0].entry.kind == "experiment":
            say(f"Predict  foldwise predict {shlex.quote(folder)} NEW.csv", screen, wrap=False)
        if not campaign and (
            advice := _next_search(results[0].summary, not order.requests[0].families_chosen)
        ):
            say(advice, screen, wrap=False)


def show_in_snakemake(outcomes: list[Outcome], order: Order) -> None:
    show(outcomes, order, Out(order.out.resolve()), console(), console(sys.stderr))


def show_benchmark(screen: Console, folder: Path) -> None:
    summary = files.read_json(folder / "summary.json")
    forms = {"method": "{}", "mean_rank": "{:.2f}", "wins": "{}", "failures": "{}", "seconds": "{:,.2f}"}
    keys = [key for key in forms if key == "wins" or any(row.get(key) for row in summary["ranks"])]
    rows = (
        ["-" if row[key] is None else forms[key].format(row[key]) for key in keys] for row in summary["ranks"]
    )
    table(screen, [key.replace("_", " ") for key in keys], rows, range(1, len(keys)), bold=0)
    say(summary["verdict"], screen)
    if (friedman := summary["friedman"])["p"] is not None:
        say(f"Friedman's test: chi-squared {friedman['chi2']:.2f}, p = {friedman['p']:.3g}.", screen, "dim")
    screen.print()


def show_tracking(out: Out, tracks: bool, failure: str | None, screen: Console) -> None:
    where = "" if (path := shown_path(out.root)) == "results" else f" --out {shlex.quote(path)}"
    if failure:
        say(f"warning: {tracker.warning(failure, where)}", style="yellow")
    else:
        off = "" if tracks else f"nothing was logged: foldwise sync{where}, and then "
        say(f"MLflow   {off}foldwise ui{where}", screen, wrap=False)


def _next_search(summary: Summary, offer_search: bool) -> str | None:
    if not isinstance(summary, ExperimentSummary):
        return None
    if summary.search and summary.search.stopped_by == "time":
        return f"Search   search.steps={summary.search.steps} replays it; a larger search.time continues it"
    offered = offer_search and summary.task != "multilabel"
    return (
        "Stronger add search.time=60 to search more families and features, and blend them"
        if offered
        else None
    )


def _place(axes: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in axes.items())


def _data(screen: Console, summary: Summary) -> None:
    data, rows = summary.data, summary.rows
    dropped = f", {data.rows_dropped:,} dropped for a missing target" if data.rows_dropped else ""
    sampled = f", {rows['sample']:,} sampled" if rows["sample"] != data.rows_read - data.rows_dropped else ""
    say(
        f"{summary.name}: {summary.task}. {counted(data.rows_read, 'row')} read{dropped}{sampled}; "
        f"{rows['development']:,} for development, {rows['holdout']:,} held out.",
        screen,
        "bold",
    )
    alike: dict[str, list[str]] = {}
    missing: Counter[str] = Counter()
    for column in data.columns:
        kind = "category" if column.kind == "text" else column.kind
        typed = column.role in ("feature", "target", "time") or column.role.endswith("feature")
        alike.setdefault(f"{column.role} ({kind})" if typed else column.role, []).append(column.name)
        missing.update(column.missing)
    for role in sorted(
        alike, key=lambda role: (not role.startswith("target"), not role.startswith("feature"))
    ):
        say(f"  {role}: {quoted(alike[role], 6 if role == 'feature (number)' else 12)}", screen, "dim")
    if missing:
        spellings = ", ".join(
            f"{repr(text) if text else 'empty'} in {counted(count, 'cell')}"
            for text, count in missing.items()
        )
        say(f"  taken as missing: {spellings}", screen, "dim")
    for note in data.notes:
        say(f"  {note}", screen, "dim")
    screen.print()


def _experiment(screen: Console, result: Result) -> None:
    summary = result.experiment
    with (result.folder / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        board = list(csv.DictReader(file))
    winner, level = summary.winner.candidate, set(summary.not_shown_to_differ or ())
    ranked = [row for row in board if row["status"] == "ok"]
    leaders = {row["family"]: row["candidate"] for row in reversed(ranked)}.values()
    shown = [row for at, row in enumerate(ranked) if at < _TOP or row["candidate"] in (winner, *leaders)]
    columns = {"cv_mean": f"{summary.metric}{' (pooled)' if summary.pooled else ''}", "cv_sd": "sd"}
    columns |= {"development_score": "in-sample"} if "development_score" in board[0] else {}

    def remark(row: dict[str, str]) -> str:
        if row["candidate"] == winner:
            return "winner"
        if row["family"] == BASELINE:
            return "for reference"
        return "not shown to differ" if row["candidate"] in level else ""

    def label(row: dict[str, str]) -> str:
        family, params = row["family"], json.loads(row["params"])
        return short_name(family, params, row["candidate"]) if summary.search else describe(family, params)

    lines = [
        [row["rank"], label(row), *(number(float(row[key] or "nan")) for key in columns), remark(row)]
        for row in shown
    ]
    bold = [row["candidate"] for row in shown].index(winner)
    table(screen, ["rank", "candidate", *columns.values(), ""], lines, (0, *range(2, 2 + len(columns))), bold)
    for row in [row for row in board if row["status"] == "failed"][:_TOP]:
        say(f"failed: {label(row)}: {row['error']}", screen, "red")
    if summary.ensemble and summary.ensemble_won:
        shares: Counter[str] = Counter()
        for member in summary.ensemble.members:
            shares[member.family] += round(100 * member.weight)
        weights = ", ".join(f"{name} {share}%" for name, share in shares.most_common())
        say(f"The ensemble's weights: {weights}.", screen, "dim")
    selection = summary.selection
    lines_of_detail = [
        selection.reason if selection.rule != "best" or selection.plain_winner.candidate != winner else None,
        details.of_decision(summary.decision, summary.positive) if summary.decision else None,
        details.what_drives_it(summary),
        *summary.notes,
    ]
    for detail in filter(None, lines_of_detail):
        say(detail, screen, "dim")
    if any(lines_of_detail) or summary.ensemble_won:
        screen.print()
    say(f"{summary.verdict}\n", screen)


def _study(screen: Console, result: Result) -> None:
    summary = result.study

    def cells(size: dict[str, Any], name: str) -> list[str]:
        mean, high = size[f"{name}_mean"], size[f"{name}_high"]
        return [
            number(mean) + ("" if high is None else f" ± {number(high - mean)}"),
            number(size[f"{name}_sd"]),
        ]

    lines = [
        [f"{size['size']:,}", size["trials"], *cells(size, "best"), *cells(size, "score")]
        for size in summary.sizes
    ]
    table(screen, ["size", "trials", f"best {summary.setting}", "sd", summary.metric, "sd"], lines, range(6))
    say("Means over trials, ± half of their 95% interval.\n", screen, "dim")
    if summary.regret:
        table(
            screen,
            ["strategy", "regret, summed over sizes"],
            [(name, number(value)) for name, value in summary.regret.items()],
            [1],
        )
    say(summary.verdict, screen)
    if found := summary.correlation:
        say(
            f"From {found.from_size:,} rows up, the best {summary.setting} and the size correlate at "
            f"r = {found.r:.2f} (95% interval {found.low:.2f} to {found.high:.2f}).",
            screen,
        )
    screen.print()


def _campaign(screen: Console, outcomes: list[Outcome], places: list[str], out: Out, folder: Path) -> None:
    def line(outcome: Outcome, place: str) -> list[str]:
        if outcome.error:
            return [place, "failed", "", "", ""]
        summary, scores = (result := outcome.result(out)).summary, scores_of(result)
        winner = outcome.entry.folder if summary.kind == "study" else title(summary)
        return [place, winner, summary.metric, number(scores["validation"]), number(scores["holdout"])]

    headers = ["experiment", "winner", "metric", "validation", "holdout"]
    if outcomes[0].entry.kind == "study":
        headers = ["study", "result", "metric"]
    table(
        screen, headers, [cells[: len(headers)] for cells in map(line, outcomes[:_MOST_ROWS], places)], (3, 4)
    )
    if len(outcomes) > _MOST_ROWS:
        say(f"experiments.csv has the other {len(outcomes) - _MOST_ROWS:,}.", screen, "dim")
    if (folder / "campaign.json").exists():
        say(f"{files.read_json(folder / 'campaign.json')['verdict']}\n", screen)


def _warnings(messages: Console, results: list[Result], expected: list[str]) -> None:
    """A campaign shows each code once, with how many of its experiments raised it."""
    raised = Counter(
        code for result in results for code in {warning.code for warning in result.summary.warnings}
    )
    warnings = [
        warning for result in results for warning in result.summary.warnings if warning.code not in expected
    ]
    if len(results) > 1:
        warnings = list({warning.code: warning for warning in warnings}.values())
    for warning in warnings:
        where = f", in {raised[warning.code]} of {len(results)}" if len(results) > 1 else ""
        say(f"warning ({warning.code}{where}): {warning.message} {warning.remedy}", messages, "yellow")
    if warnings:
        messages.print()
