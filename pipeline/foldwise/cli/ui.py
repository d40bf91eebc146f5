"""`foldwise ui`."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from foldwise.cli import sync, terminal
from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError, redact
from foldwise.report.mlflow import server, stores, subjects, upkeep, views, writer
from foldwise.store import files, lock, references
from foldwise.store.layout import Out, folder_name
from foldwise.store.results import Result

# The UI shows no more at once.
_MOST_EXPERIMENTS = 10


def main(arguments: Namespace) -> int:
    words = arguments.overrides
    named = words.pop(0) if words and ("=" not in words[0] or Path(words[0]).is_dir()) else None
    tracking, campaign = sync.tracking(arguments), named and _campaign_at(named, arguments.out)
    if campaign:
        out = Out(campaign.parents[1])
        folders = (out.root / one["folder"] for one in files.read_json(campaign / "campaign.json")["members"])
        chosen = [Result.at(folder) for folder in folders if folder.is_dir()]
    else:
        chosen = [references.find(named, arguments.out)] if named else []
        out = references.out_for(arguments.out, *chosen)
    results = sync.readable_results(out)
    if not results and not (out.database.exists() or (tracking.uri and out.lock.exists())):
        raise sync.nothing_in(out)
    if is_lost := not tracking.uri and not out.database.exists():
        terminal.say("Building the MLflow store from the results...")
    sync.sync(out, tracking, results * is_lost + (chosen or results[-1:]))
    with writer.explained():
        links = _links(out, tracking, campaign or None, chosen, results)
    if tracking.uri and tracking.uri.startswith("http"):
        _show(redact(tracking.uri).replace("***@", ""), links)
        return 0
    terminal.say("Starting MLflow...")
    with server.running(out, tracking.uri, arguments.port) as running:
        _show(running.address, links)
        terminal.say("Ctrl-C stops the server.")
        running.wait(_saver(out, tracking))
    return 0


def _campaign_at(named: str, out: Path | None) -> Path | None:
    places = (Path(named).expanduser().resolve(), references.out_for(out).campaign(named))
    return next((place for place in places if (place / "campaign.json").is_file()), None)


def _links(
    out: Out, tracking: Tracking, campaign: Path | None, chosen: list[Result], results: list[Result]
) -> dict[str, str]:
    """By what each shows, the most wanted first."""
    client = stores.connect(out, tracking.store)
    ids = {stores.folder_of(one): one.experiment_id for one in stores.experiments(client)}
    shown = chosen or results[-1:]
    places = list(dict.fromkeys(ids[name] for one in shown if (name := folder_name(one.summary.name)) in ids))
    if campaign and Result(campaign).has("summary.json") and subjects.BENCHMARKS in ids:
        view = views.leaderboard(subjects.of(Result(campaign)).id, "benchmark")
        return {"the benchmark": views.link([ids[subjects.BENCHMARKS]], view.key)}
    if campaign and places:
        return {"the campaign": views.link(places, views.campaign(campaign.name).key)}
    boards = {
        f"the leaderboard of {one.summary.name}/{one.summary.id}": views.link(
            places, views.leaderboard(one.summary.id, one.summary.kind).key
        )
        for one in shown
        if places
    }
    if chosen and not boards:
        raise InputError(
            "Its experiment was deleted in MLflow. To log it again, empty `deleted` in its notes.json."
        )
    running = client.search_runs(
        list(ids.values()), "attributes.status = 'RUNNING' and tags.`foldwise.unit` = 'parent'"
    )
    names = dict.fromkeys(folder_name(result.summary.name) for result in reversed(results))
    every = list(
        dict.fromkeys(
            [*(run.info.experiment_id for run in running), *(ids[name] for name in names if name in ids)]
        )
    )
    overview = {
        "all results": views.link(every[:_MOST_EXPERIMENTS], views.RESULTS) if every else "#/experiments"
    }
    return boards | overview if chosen or (len(results) == 1 and not running) else overview | boards


def _show(address: str, links: dict[str, str]) -> None:
    for what, link in links.items():
        terminal.say(f"{what[0].upper()}{what[1:]}:")
        print(f"{address.rstrip('/')}/{link}", flush=True)


def _saver(out: Out, tracking: Tracking) -> Callable[[], None]:
    """Saves what is typed in the UI, whenever the store inside --out has changed."""

    @cache
    def save(changed_at: int) -> None:
        with lock.hold(out.lock):
            upkeep.catch_up(out, tracking)

    def look() -> None:
        with suppress(InputError, RunError, OSError):
            if not tracking.uri and not lock.is_held(out.lock):
                save(out.database.stat().st_mtime_ns)

    return look
