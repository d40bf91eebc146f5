"""`foldwise tag` and `foldwise note`."""

from argparse import Namespace

from foldwise.cli import terminal
from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError
from foldwise.store import lock, notes, references
from foldwise.store.results import Result


def main(arguments: Namespace) -> int:
    result = references.original(terminal.result(arguments.result, arguments.out))
    words: list[str] = arguments.words
    if words:
        (_tag if arguments.command == "tag" else _note)(result, words)
    _send(result, Tracking().pinned())
    labels = notes.read(result).result
    shown = labels.note if arguments.command == "note" else "\n".join(map("=".join, labels.tags.items()))
    if shown:
        terminal.say(shown, terminal.console(), wrap=False)
    return 0


def _tag(result: Result, words: list[str]) -> None:
    for word in (word for word in words if "=" not in word):
        raise InputError(f"Write '{word}' as KEY=VALUE. KEY= removes a tag.")
    given = {key.removeprefix("tags."): value for key, _, value in (word.partition("=") for word in words)}
    notes.checked({key: value for key, value in given.items() if value})
    with notes.editing(result) as said:
        said.result.tags = {
            key: value for key, value in (said.result.tags | given).items() if given.get(key) != ""
        }


def _note(result: Result, words: list[str]) -> None:
    note = notes.checked({}, " ".join(words)).note
    with notes.editing(result) as said:
        before, said.result.note = said.result.note, note
    if before and before not in note:
        terminal.say(f"It replaces: {before}")


def _send(result: Result, tracking: Tracking) -> None:
    if tracking.uri or (out := result.out).database.exists():
        from foldwise.report.mlflow import upkeep, writer  # MLflow is slow to import

        try:
            with lock.hold_store(out := result.out, terminal.say):
                writer.update(out, tracking, result)
                upkeep.catch_up(out, tracking, quickly=True)
        except RunError as error:
            terminal.say(
                f"warning: It is saved, but MLflow does not have it ({error}). Run `foldwise sync` later.",
                style="yellow",
            )
