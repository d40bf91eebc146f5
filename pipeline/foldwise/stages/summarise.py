"""Gathers a study's trials into tables and a summary."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.data.writing import write_table
from foldwise.errors import RunError
from foldwise.evaluation.summary import common_fields
from foldwise.store import files
from foldwise.store.summary import StudySummary
from foldwise.studies import checks, tables, verdict


def run(
    plan: Plan,
    scores: list[Path],
    counts: list[Path],
    trials: Path,
    curves: Path,
    sizes: Path,
    choices: Path,
    risk: Path,
    summary: Path,
) -> None:
    study = plan.study
    assert study is not None
    finished = [trial for path in scores for trial in files.read_object(path)]
    finished.sort(key=lambda trial: trial.number if study.uniform else (trial.size, trial.number))
    table = tables.trial_table(finished)
    if table.empty:
        raise RunError(
            f"Every value of {study.setting} failed in every trial: {checks.failure_reason(finished[0])}"
        )
    drawn = table["size"] if study.uniform else None
    by_size = tables.by_size(table, tables.size_groups(table["size"], drawn))
    write_table(table, trials)
    write_table(tables.curve_table(finished), curves)
    write_table(by_size, sizes)
    regret = None
    if len(chosen := tables.choice_table(finished, plan.sign)):
        regrets = tables.risk(chosen, tables.size_groups(chosen["size"], drawn))
        write_table(chosen, choices)
        write_table(regrets, risk)
        regret = regrets.groupby("strategy", sort=False)["regret_mean"].sum().to_dict()
    content = StudySummary(
        **common_fields(plan),
        rows=plan.rows,
        warnings=[*plan.findings, *checks.of_trials(plan, finished)],
        notes=[],
        family=plan.candidates[0].family,
        setting=study.setting,
        trials=len(table),
        test_size=study.test_size,
        patience=plan.settings.study.patience,
        uniform=study.uniform,
        sizes=files.plain(by_size.to_dict("records")),
        correlation=tables.correlation(table),
        regret=regret,
        cell_count=sum(sum(files.read_json(path).values()) for path in counts),
    )
    files.write_json(summary, content.extended(verdict=verdict.of_study(content)))
