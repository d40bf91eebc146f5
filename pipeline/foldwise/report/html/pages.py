"""report.html for an experiment, a study or a campaign: one file, with no script and no network."""

import operator
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from foldwise.config.plan import describe, short_name
from foldwise.errors import counted
from foldwise.evaluation import details, verdict, wording
from foldwise.report.html import (
    campaign,
    canvas,
    decisions,
    drivers,
    equations,
    folds,
    holdout,
    leaderboard,
    search,
    slices,
    study_figures,
    validation,
)
from foldwise.report.html.scales import Scale
from foldwise.report.html.values import is_finite, like, unbroken
from foldwise.store import files
from foldwise.store.results import Result


def write_result(
    result: Result,
    page: Path,
    figures: Path,
    axes: dict[str, Any] | None = None,
    campaign_id: str | None = None,
) -> None:
    kind = result.summary.kind
    with canvas.style():
        parts = _study(result, figures) if kind == "study" else _experiment(result)
    _write(
        page,
        kind,
        summary=result.summary,
        provenance=result.provenance,
        axes=axes,
        campaign_id=campaign_id,
        **parts,
    )


def write_campaign(folder: Path) -> None:
    summary = files.read_json(folder / "campaign.json")
    members = campaign.members(folder, summary)
    with canvas.style():
        charts = campaign.learning_curves(folder, summary) or campaign.charts(members)
    _write(
        folder / "report.html",
        "campaign",
        summary=summary,
        members=members,
        charts=charts,
        wins=campaign.wins(members),
        axes=None,
        campaign_id=None,
    )


def write_benchmark(folder: Path, **parts: Any) -> None:
    _write(folder / "report.html", "benchmark", axes=None, campaign_id=None, **parts)


def write_forward(folder: Path, campaign_id: str) -> None:
    """A page that leads on to a campaign's report."""
    _write(folder / "report.html", "forward", campaign_id=campaign_id)


def warm_up() -> None:
    """Compiles an experiment's templates, and has Matplotlib load its fonts and its backend."""
    for name in {*_templates().list_templates()} - {
        "benchmark.html",
        "campaign.html",
        "forward.html",
        "study.html",
    }:
        _templates().get_template(name)
    with canvas.style():
        canvas.chart(canvas.plot("x", "y"), "")


def _experiment(result: Result) -> dict[str, Any]:
    summary, board, by_fold = result.experiment, leaderboard.read(result), result.table("folds.csv")
    fitted = result.plot_data.get("fitted")
    return {
        "sentences": verdict.sentences(summary),
        "slices": slices.draw(result),
        "worst_rows": slices.worst_rows(result),
        "decision_charts": decisions.draw(result),
        "drivers": drivers.draw(result),
        "board": board,
        "search": search.draw(result),
        "validation": validation.draw(result, board),
        "folds": None
        if summary.pooled
        else folds.draw(by_fold, board, summary.metric, summary.higher_is_better),
        "equations": equations.per_fold(result, board, by_fold),
        "fitted": equations.fitted_curves(fitted, board) if fitted else None,
        "splits": result.plot_data["splits"],
        "holdout": holdout.draw(result),
    }


def _study(result: Result, figures: Path) -> dict[str, Any]:
    study = study_figures.Study.of(result)
    return {
        "charts": study_figures.draw(study, figures),
        "risk": [] if study.risk is None else study.risk.to_dict("records"),
    }


def _write(path: Path, kind: str, **parts: Any) -> None:
    page = _templates().get_template(f"{kind}.html").render(parts)
    files.write_text(path, re.sub(r">\s*\n\s*<", ">\n<", page))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": wording.number,
        "percent": wording.percent,
        "counted": counted,
        "with_interval": wording.with_interval,
        "grouped": "{:,}".format,
        "like": like,
        "of_decision": details.of_decision,
        "what_drives_it": details.what_drives_it,
        "unbroken": unbroken,
        "place": campaign.place,
        "size_name": study_figures.size_name,
        "runs": lambda letters: re.findall(r"T+|V+|H+|\.+", letters),
    }
    templates.tests |= {"known": is_finite, "contains": operator.contains}
    templates.globals |= {
        "describe": describe,
        "short_name": short_name,
        "Scale": Scale,
    }
    return templates
