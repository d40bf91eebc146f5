"""Finds a result's data and code again after the project has been moved, or cloned by someone else."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foldwise.config.recorded import request_of
from foldwise.config.request import Request
from foldwise.store.keys import file_digest
from foldwise.store.results import Result


def request_here(result: Result, given: dict[str, str]) -> Request:
    """`given` holds any data.path or holdout.path that the user typed."""
    config, moves = _with_inputs(result.config, result), []
    for section in ("data", "holdout"):
        old, new = config[section].get("path"), given.get(f"{section}.path")
        if old and not new and (move := _moved(result, Path(old))):
            moves.append(move)
            new = str(move[1] / Path(old).relative_to(move[0]))
        config[section] = config[section] | ({"path": str(Path(new).absolute())} if new else {})
    if folder := config["code_folder"]:
        beside = [
            now / Path(folder).relative_to(then) for then, now in moves if Path(folder).is_relative_to(then)
        ]
        # Failing all else, the model holds a copy of the winner's module.
        places = [*beside, Path(folder), *_projects(result), result.folder / "model" / "code"]
        config["code_folder"] = str(next((place for place in places if place.is_dir()), folder))
    return request_of(result, config)


def _moved(result: Result, path: Path) -> tuple[Path, Path] | None:
    """A folder that held the file then, and the one that stands for it now. None if it has not moved."""
    recorded = result.provenance["data_files"].get(str(path))

    def is_same(file: Path) -> bool:
        return file.is_file() and file_digest(file) == recorded

    if is_same(path):
        return None
    pairs = [(then, now) for now in (*result.folder.resolve().parents, Path.cwd()) for then in path.parents]
    found = [(then, now) for then, now in pairs if (now / path.relative_to(then)).exists()]
    same = [(then, now) for then, now in found if is_same(now / path.relative_to(then))]
    return next(iter(same or ([] if path.exists() else found)), None)


def _projects(result: Result) -> Iterator[Path]:
    return (place for place in result.folder.resolve().parents[:4] if (place / "conf").is_dir())


def _with_inputs(content: Any, result: Result) -> Any:
    """Objects and frames from Python lie in --out, and move with it."""
    if isinstance(content, dict):
        return {key: _with_inputs(value, result) for key, value in content.items()}
    if isinstance(content, list):
        return [_with_inputs(value, result) for value in content]
    inputs = result.out.inputs
    if (
        isinstance(content, str)
        and Path(content).parent.name == inputs.name
        and (inputs / Path(content).name).exists()
    ):
        return str(inputs / Path(content).name)
    return content
