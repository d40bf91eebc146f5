"""Records a result's config and provenance, and draws its report from its files."""

from datetime import UTC, datetime
from pathlib import Path

from foldwise.config import recorded
from foldwise.config.plan import Plan
from foldwise.report.html import pages
from foldwise.store import files
from foldwise.store.results import Result


def warm_up() -> None:
    """Does the report's one-time work early, while other workers train."""
    pages.warm_up()


def run(
    plan: Plan,
    campaign: str | None,
    draft: list[Path],
    config: Path,
    provenance: Path,
    page: Path,
    figures: Path,
) -> None:
    """`campaign` is the id of the one that it is run in, if any."""
    recorded.write(config, plan.request, Path(plan.project))
    seconds = [path for path in draft if path.name == "seconds.json"]
    fits = plan.provenance.get("fit_seconds", {}) | (files.read_json(seconds[0]) if seconds else {})
    elapsed = datetime.now(UTC) - datetime.fromisoformat(plan.provenance["created"])
    files.write_json(
        provenance, plan.provenance | {"seconds": round(elapsed.total_seconds(), 1), "fit_seconds": fits}
    )
    figures.mkdir(exist_ok=True)
    pages.write_result(Result(page.parent), page, figures, plan.request.axes, campaign)
