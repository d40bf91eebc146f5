"""Records a result's config and provenance, and draws its report from its files."""

from pathlib import Path

from foldwise.config import recorded
from foldwise.config.plan import Plan
from foldwise.report.html import pages
from foldwise.store import files
from foldwise.store.results import Result


def run(plan: Plan, summary: Path, config: Path, provenance: Path, page: Path, figures: Path) -> None:
    recorded.write(config, plan.request)
    files.write_json(provenance, plan.provenance)
    figures.mkdir(exist_ok=True)
    pages.write_result(Result(summary.parent), page, figures)
