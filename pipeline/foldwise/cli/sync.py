"""`foldwise sync`."""

from argparse import Namespace
from contextlib import suppress

from foldwise.cli import terminal
from foldwise.config.compose import overrides
from foldwise.config.compose.validation import TRACKING_KEYS, tracking_of
from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError, counted
from foldwise.report.mlflow import upkeep, writer
from foldwise.store import files, notes, references
from foldwise.store.layout import Out
from foldwise.store.lock import hold_store
from foldwise.store.results import Result


def main(arguments: Namespace) -> int:
    out = Out(arguments.out)
    if not out.results() and not out.lock.exists():
        raise nothing_in(out)
    results = readable_results(out)
    added = sync(out, tracking(arguments), results)
    print(f"{counted(len(results), 'result')} in MLflow; {counted(added, 'run')} added or completed.")
    return 0


def tracking(arguments: Namespace) -> Tracking:
    return tracking_of(overrides.only(arguments.overrides, TRACKING_KEYS))


def nothing_in(out: Out) -> InputError:
    return InputError(f"There is no result in {out.root}. Run `foldwise run` first, or give --out.")


def readable_results(out: Out) -> list[Result]:
    """Oldest first. One that cannot be read is reported, and does not hide the others."""
    results = []
    for folder in sorted(out.results(), key=references.created):
        try:
            _ = (result := Result.at(folder)).provenance, notes.read(result)
            results.append(result)
        except InputError as error:
            terminal.say(f"warning: {error}")
    return results


def sync(out: Out, tracking: Tracking, results: list[Result]) -> int:
    with hold_store(out, terminal.say):
        _note_campaigns(out)
        try:
            benchmarks = (Result(path.parent) for path in out.root.glob("campaigns/*/scores.csv"))
            added = sum(
                _logged(out, tracking, one) for one in (*results, *benchmarks) if one.has("summary.json")
            )
            upkeep.catch_up(out, tracking)
        except RunError as error:
            raise RunError(f"MLflow could not be written to ({error}).") from None
    return added


def _logged(out: Out, tracking: Tracking, stored: Result) -> int:
    try:
        return writer.log(out, tracking, stored)
    except InputError as error:
        terminal.say(f"warning: {error}")
        return 0


def _note_campaigns(out: Out) -> None:
    """The members of an earlier release's campaigns do not say that they are."""
    for path in out.root.glob("campaigns/*/campaign.json"):
        with suppress(ValueError, KeyError):
            for one in files.read_json(path)["members"]:
                if (result := Result(out.root / one["folder"])).has("summary.json"):
                    notes.add(result, notes.Labels(), {path.parent.name: one["axes"]})
