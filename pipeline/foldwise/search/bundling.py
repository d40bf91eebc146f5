"""The files that `bundle` names, to be saved with the model."""

from pathlib import Path

from foldwise.config.request import Request
from foldwise.errors import InputError
from foldwise.search import candidates


def files_of(request: Request) -> dict[Path, Path]:
    """By their place in the model's code/. A name is a path from the folder of the user's modules."""
    sources = (
        path for family in request.families for path in candidates.code_of(family, request).sources.values()
    )
    roots, found = sorted({source.parent for source in sources}), dict[Path, Path]()
    for name in request.settings.bundle:
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts and Path(name).parts
        matches = [(root, path) for root in roots for path in root.glob(name)] if inside else []
        if not matches:
            where = (
                f"under {' or '.join(map(str, roots))}" if roots else "to save: no model has code of yours"
            )
            raise InputError(f"bundle: there is no '{name}' {where}.")
        for root, path in matches:
            every = path.rglob("[!.]*") if path.is_dir() else [path]
            found |= {
                file.relative_to(root): file for file in every if file.is_file() and file.suffix != ".pyc"
            }
    return found
