"""Warnings about a study's trials."""

from foldwise.config.plan import Plan
from foldwise.store.summary import Finding
from foldwise.studies.tables import Trial


def failure_reason(trial: Trial) -> str:
    return trial.error or "the metric is not defined on its test rows"


def of_trials(plan: Plan, trials: list[Trial]) -> list[Finding]:
    assert plan.study is not None
    findings, setting = [], plan.study.setting
    if failed := [trial for trial in trials if trial.best is None or None in trial.chosen.values()]:
        message = (
            f"{len(failed):,} of {len(trials):,} trials gave no result; "
            f"at size {failed[0].size}: {failure_reason(failed[0])}"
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
