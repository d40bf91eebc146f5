"""Paths in a result are relative to its project if they lie in it, so that a clone uses its own files."""

from collections.abc import Iterator
from pathlib import Path

from foldwise.store.keys import file_digest
from foldwise.store.results import Result


def project_of(out: Path) -> Path:
    """The git repository that holds --out; else the working folder, if that does; else the folder above."""
    around = [folder for folder in out.parents if folder != folder.parent]
    repositories = (folder for folder in around if (folder / ".git").exists())
    return next(repositories, Path.cwd() if Path.cwd() in around else out.parent)


def stored(path: str, project: Path) -> str:
    real = Path(path).parent.resolve() / Path(path).name
    return str(real.relative_to(project)) if real.is_relative_to(project) else path


def found(result: Result, recorded: str) -> Path:
    """Where a recorded file or folder is now."""
    path = Path(recorded)
    if path.parent.name == result.out.inputs.name:  # frames and objects from Python move with --out
        return result.out.inputs / path.name
    if (levels := result.provenance.get("project_levels")) is None:
        return next((place for place in _beside(result, path) if place.exists()), path)
    project = (*result.out.root.parents, Path.cwd())[min(levels - 1, len(result.out.root.parents))]
    if (own := project / path).exists():
        return own
    # A result that was copied out of its project can still use a file with the very same content.
    known = result.provenance["data_files"].get(recorded)
    return same if (same := Path.cwd() / path).is_file() and file_digest(same) == known else own


def _beside(result: Result, path: Path) -> Iterator[Path]:
    """For a result that holds absolute paths: the same place in each folder around it, the nearest first."""
    for folder in (*result.out.root.parents[:2], Path.cwd(), *result.out.root.parents[2:]):
        if path.is_relative_to(folder) and path.exists():
            yield path
        yield from (folder / path.relative_to(then) for then in reversed(path.parents))
        yield from [folder] if not path.suffix and (folder / "conf").is_dir() else []
