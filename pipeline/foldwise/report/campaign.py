"""A campaign's table and report, over the experiments that finished."""

from foldwise.config.plan import Campaign
from foldwise.data.writing import write_table
from foldwise.evaluation import campaign as outcome
from foldwise.report.html import pages
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import FORMAT


def write(out: Out, campaign: Campaign, errors: dict[str, str], planned_id: str) -> None:
    """The members' pages link to `planned_id`, which a timed search has since changed."""
    members = []
    for entry, axes in zip(campaign.entries, campaign.axes, strict=True):
        summary = None if entry.key in errors else Result(out.root / entry.folder).summary
        members.append(outcome.Member(entry, axes, summary, errors.get(entry.key)))
    content = outcome.summary(members, campaign.entries[0].kind)
    content |= {"format": FORMAT, "id": campaign.id, "command": campaign.command}
    folder = out.campaign(campaign.id)
    (folder / "report.html").unlink(missing_ok=True)  # written last, it shows that the rest is current
    write_table(outcome.table(members), folder / "experiments.csv")
    files.write_json(folder / "campaign.json", content)
    if planned_id != campaign.id:
        pages.write_forward(out.campaign(planned_id), campaign.id)
    pages.write_campaign(folder)
