"""A campaign's table and report, over the experiments that finished."""

from collections.abc import Sequence
from typing import Any

from foldwise.config.plan import Campaign
from foldwise.config.request import Request
from foldwise.data.writing import write_table
from foldwise.evaluation import campaign as outcome
from foldwise.report import benchmark
from foldwise.report.html import pages
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import FORMAT
from foldwise.studies import leads


def write(
    out: Out, campaign: Campaign, requests: Sequence[Request], errors: dict[int, str], planned_id: str
) -> None:
    """The members' pages link to `planned_id`, which a timed search has since changed."""
    members = []
    for at, (entry, axes) in enumerate(zip(campaign.entries, campaign.axes, strict=True)):
        summary = None if at in errors else Result(out.root / entry.folder).summary
        members.append(outcome.Member(entry, axes, summary, errors.get(at)))
    content = outcome.summary(members, campaign.entries[0].kind)
    content |= {"format": FORMAT, "id": campaign.id, "command": campaign.command, "leads": []}
    folder = out.campaign(campaign.id)
    for stale in (
        "report.html",
        "summary.json",
    ):  # the page is written last, and shows that the rest is current
        (folder / stale).unlink(missing_ok=True)
    write_table(outcome.table(members), folder / "experiments.csv")
    if planned_id != campaign.id:
        pages.write_forward(out.campaign(planned_id), campaign.id)
    if campaign.by and content["kind"] == "study":
        content |= _of_families(out, members, content["verdict"])
    files.write_json(folder / "campaign.json", content)
    if campaign.by and content["kind"] == "experiment" and len(errors) < len(members):
        verdict = benchmark.of_campaign(out, folder, members, requests, campaign.command)
        files.write_json(folder / "campaign.json", content | {"verdict": verdict})
    else:
        pages.write_campaign(folder)


def _of_families(out: Out, members: list[outcome.Member], verdict: str) -> dict[str, Any]:
    """Studies that differ only in their family are compared."""
    alike: dict[str, dict[str, outcome.Member]] = {}
    for member in (member for member in members if member.summary):
        place = " ".join(f"{key}={value}" for key, value in member.axes.items() if key != "model")
        alike.setdefault(place, {})[member.axes["model"]] = member
    found = []
    for place, group in ((place, group) for place, group in alike.items() if len(group) > 1):
        folders = {name: member.entry.folder for name, member in group.items()}
        sizes = leads.by_size({name: Result(out.root / folder) for name, folder in folders.items()})
        found.append(
            {
                "place": place,
                "studies": folders,
                "sizes": sizes,
                "changes": leads.changes(sizes),
                "verdict": leads.verdict(sizes),
            }
        )
    return {"leads": found, "verdict": f"{found[0]['verdict']} {verdict}" if len(found) == 1 else verdict}
