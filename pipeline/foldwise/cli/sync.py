"""`foldwise sync`."""

from argparse import Namespace

from foldwise.cli import terminal
from foldwise.cli.listing import readable_results
from foldwise.config.compose import overrides
from foldwise.config.compose.validation import TRACKING_KEYS, tracking_of
from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError, counted
from foldwise.report.mlflow import writer
from foldwise.store.layout import Out
from foldwise.store.lock import hold_store
from foldwise.store.results import Result


def main(arguments: Namespace) -> int:
    out = Out(arguments.out)
    results = results_to_track(out)
    added = sync(out, tracking(arguments), results)
    print(f"{counted(len(results), 'result')} in MLflow; {counted(added, 'run')} added or completed.")
    return 0


def tracking(arguments: Namespace) -> Tracking:
    return tracking_of(overrides.only(arguments.overrides, TRACKING_KEYS))


def results_to_track(out: Out) -> list[Result]:
    if results := readable_results(out):
        return results
    raise InputError(f"There is no result in {out.root}. Run `foldwise run` first, or give --out.")


def sync(out: Out, tracking: Tracking, results: list[Result]) -> int:
    with hold_store(out, terminal.say):
        try:
            return sum(writer.log(out, tracking, result) for result in results)
        except RunError as error:
            raise RunError(f"MLflow could not be written to ({error}).") from None
