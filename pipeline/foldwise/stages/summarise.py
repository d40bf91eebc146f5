"""Gathers a study's trials."""

from typing import Any

from foldwise.config.plan import Finding, Plan
from foldwise.data.writing import write_table
from foldwise.errors import RunError
from foldwise.evaluation import summary, verdict
from foldwise.search.metrics import METRICS
from foldwise.store import files
from foldwise.store.layout import Workspace
from foldwise.study import tables as study_tables


def run(workspace: Workspace) -> None:
    plan, draft = workspace.plan, workspace.draft
    assert plan.study is not None
    blocks = range(len(plan.entry.blocks))
    trials = [trial for block in blocks for trial in files.read_object(workspace / f"trials/{block}.pkl")]
    trials.sort(
        key=lambda trial: trial.number if plan.study and plan.study.uniform else (trial.size, trial.number)
    )
    table = study_tables.trial_table(trials)
    if table.empty:
        raise RunError(f"Every value of {plan.study.setting} failed in every trial: {_reason(trials[0])}")
    drawn = table["size"] if plan.study.uniform else None
    sizes = study_tables.by_size(table, study_tables.size_groups(table["size"], drawn))
    write_table(table, draft / "trials.csv")
    write_table(study_tables.curve_table(trials), draft / "curves.parquet")
    write_table(sizes, draft / "sizes.csv")
    regret = None
    if len(choices := study_tables.choice_table(trials, METRICS[plan.metric].sign)):
        risk = study_tables.risk(choices, study_tables.size_groups(choices["size"], drawn))
        write_table(choices, draft / "choices.csv")
        write_table(risk, draft / "risk.csv")
        regret = risk.groupby("strategy", sort=False)["regret_mean"].sum().to_dict()
    content: dict[str, Any] = summary.common(plan) | {
        "family": plan.candidates[0].family,
        "setting": plan.study.setting,
        "trials": len(table),
        "test_size": plan.study.test_size,
        "patience": plan.settings.study.patience,
        "uniform": plan.study.uniform,
        "sizes": files.plain(sizes.to_dict("records")),
        "correlation": study_tables.correlation(table),
        "regret": regret,
        "cell_count": sum(
            sum(files.read_json(workspace / f"counts/{block}.json").values()) for block in blocks
        ),
    }
    content["warnings"] += [finding.model_dump() for finding in _findings(plan, trials)]
    content["verdict"] = verdict.of_study(content)
    files.write_json(workspace / "summary.json", content)


def _reason(trial: study_tables.Trial) -> str:
    return trial.error or "the metric is not defined on its test rows"


def _findings(plan: Plan, trials: list[study_tables.Trial]) -> list[Finding]:
    assert plan.study is not None
    findings, setting = [], plan.study.setting
    if failed := [trial for trial in trials if trial.best is None or None in trial.chosen.values()]:
        message = (
            f"{len(failed):,} of {len(trials):,} trials gave no result; "
            f"at size {failed[0].size}: {_reason(failed[0])}"
        )
        findings.append(
            Finding(code="failed_trials", message=message, remedy="Use larger sizes, or other values.")
        )
    at_the_top = sum(trial.best == len(plan.candidates) - 1 for trial in trials)
    if not plan.study.open_ended and at_the_top > len(trials) / 10:
        message = (
            f"In {at_the_top:,} of {len(trials):,} trials the best {setting} is the highest that was tried."
        )
        findings.append(Finding(code="grid_edge", message=message, remedy=f"Widen model.{setting}."))
    return findings
