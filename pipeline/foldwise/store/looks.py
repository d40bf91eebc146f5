"""Which winners each holdout has scored. A look stays counted when its result is removed."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from foldwise.errors import InputError
from foldwise.store import files, lock
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import Record


class Look(Record):
    rows_key: str
    winner_key: str
    # Hashes of the table's files and columns. Tables that share none only happen to have the same target.
    table_keys: tuple[str, ...] = ()

    def is_on_same_rows(self, other: "Look") -> bool:
        unknown = not (self.table_keys and other.table_keys)
        return self.rows_key == other.rows_key and (
            unknown or not set(self.table_keys).isdisjoint(other.table_keys)
        )


def add_missing(out: Out) -> None:
    """Those of results that were made before looks were kept apart, or that were copied here."""
    known = {path.stem for path in out.looks.glob("*/*.json")}
    for folder in (folder for folder in out.results() if folder.name not in known):
        with suppress(InputError):
            if holdout := Result(folder).summary_json.get("holdout"):
                _write(out, folder.name, Look.model_validate(holdout))


def count(out: Out, result_id: str, look: Look, earlier: Sequence[Look], later: Collection[str]) -> int:
    """Adds a look, and counts the winners on its rows so far.

    A campaign counts in its own order, not its jobs': with its `earlier` looks, without its `later` ids.
    """
    with lock.hold(out.locks / "looks"):
        _write(out, result_id, look)
        paths = (path for path in (out.looks / look.rows_key).glob("[!.]*.json") if path.stem not in later)
        others = [Look.model_validate_json(path.read_bytes()) for path in paths]
    return len({one.winner_key for one in (look, *earlier, *others) if one.is_on_same_rows(look)})


def _write(out: Out, result_id: str, look: Look) -> None:
    files.write_json(out.looks / look.rows_key / f"{result_id}.json", look)
