"""Lists a study's trials. Each train job draws their rows, which would not all fit in memory at once."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.store import files


def run(plan: Plan, trials: Path) -> None:
    assert plan.study is not None
    files.write_json(trials, plan.study.trials)
