"""Finds a result by what the user typed: a folder, the start of an id, `latest` or NAME/latest."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike, fspath
from pathlib import Path

from foldwise.errors import InputError, unknown
from foldwise.store.layout import Out, folder_name
from foldwise.store.results import Result

Given = str | PathLike[str]

_REGISTERED = "models:/"
_REFERENCE = re.compile(r"(?:(.+)/)?(latest|[0-9a-f]{1,12})/?", re.S)
_MOST_LISTED = 20


def find(given: Given, out: Given | None = None) -> Result:
    return Result.at(folder_of(given, out))


def folder_of(given: Given, out: Given | None = None) -> Path:
    """A folder of that name comes first. The result in it may be damaged."""
    path = Path(given).expanduser()
    if path.is_dir() or not (parts := _REFERENCE.fullmatch(fspath(given))):
        return path
    (name, start), home = parts.groups(), out_for(out)
    folders = home.results()
    if name and not (named := [folder for folder in folders if folder.parent.name == folder_name(name)]):
        named = [folder for folder in Out(path.parent.parent).results() if folder.parent == path.parent]
        if not named and folders:
            raise unknown(f"name in {home.root}:", name, sorted({folder.parent.name for folder in folders}))
    folders = named if name else folders
    if start == "latest":
        found = sorted(folders, key=created)[-1:]
    else:
        found = [folder for folder in folders if folder.name.startswith(start)]
    if not found:
        raise InputError(
            f"No result in {home.root} matches '{given}'. `foldwise list` shows them; check --out."
        )
    if len(found) > 1:
        listed = "".join(
            f"\n  {one.parent.name}/{one.name}  {created(one)[:10]}" for one in found[:_MOST_LISTED]
        )
        raise InputError(f"'{given}' matches {len(found):,} results. Give more of one:{listed}")
    return found[0]


def created(folder: Path) -> str:
    """In ISO form, or empty if that is not known."""
    with suppress(InputError, KeyError):
        return str(Result(folder).provenance["created"])
    return ""


def original(result: Result) -> Result:
    """The result in its place under --out, where `result` may be a workflow's copy of it."""
    own = Result(result.out.root / folder_name(result.summary.name) / result.summary.id)
    if not own.has("summary.json"):
        raise InputError(f"{result.folder} is a copy. Name the result in its place: <out>/<name>/<id>.")
    return own


def out_for(given: Given | None, *results: Result) -> Out:
    """--out, or else the folder that a result was run into."""
    homes = (out for result in results if (out := result.out).lock.exists() or out.database.exists())
    return Out(Path(given).expanduser().resolve()) if given else next(homes, Out(Path("results").resolve()))


def names_a_result(name: str) -> bool:
    """Tells the B of `compare A [B] [FILE]` from a FILE."""
    path = Path(name).expanduser()
    return (
        name.startswith(_REGISTERED)
        or path.is_dir()
        or bool(_REFERENCE.fullmatch(name) and not path.exists())
    )


def open_all(names: Sequence[str], out: Given | None, fetch: Callable[[str, Out], Result]) -> list[Result]:
    """Also opens models:/ references. `fetch` finds one of those in the store of a folder."""
    local = {name: find(name, out) for name in names if not name.startswith(_REGISTERED)}
    home = out_for(out, *local.values())
    return [local.get(name) or fetch(name, home) for name in names]
