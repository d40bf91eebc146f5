"""The code that computes a result: library versions, foldwise's own source and a user's.

Imports none of it.
"""

import ast
import platform
import sys
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from foldwise.store import installation
from foldwise.store.keys import digest, file_digest

_COMPUTING_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
_COVERED_ANYWAY = {"foldwise", "numba", "numpy", "pandas", "scipy", "sklearn"}
FITTING_CODE = ("estimators", "models", "metrics.py")
DECIDING_CODE = (*FITTING_CODE, "splits", "selection", "statistics", "checks", "outcome")


@cache
def versions() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    return {"python": python} | {name: metadata.version(name) for name in _COMPUTING_LIBRARIES}


@cache
def own_code(parts: tuple[str, ...] = ("",)) -> str:
    return digest(
        [file_digest(file) for part in parts for file in _python_files(installation.PACKAGE / part)]
    )


@dataclass
class UserCode:
    """What an estimator's module needs: source files or packages, and installed distributions."""

    sources: dict[str, Path] = field(default_factory=dict)
    requirements: dict[str, str] = field(default_factory=dict)
    digest: str = ""


@cache
def user_code(estimator: str, folder: str | None) -> UserCode:
    code = UserCode()
    _follow(estimator.partition(".")[0], folder, code)
    if code.sources or code.requirements:
        hashes = {
            name: [file_digest(file) for file in _python_files(path)] for name, path in code.sources.items()
        }
        code.digest = digest(hashes, code.requirements)
    return code


def _follow(module: str, folder: str | None, code: UserCode) -> None:
    if not module or module in _COVERED_ANYWAY or module in sys.stdlib_module_names or module in code.sources:
        return
    local = PathFinder.find_spec(module, [folder]) if folder else None
    # As in Python's own search, a bare folder yields to an installed package of the same name.
    spec = local if local and local.origin else find_spec(module) or local
    if spec is None:
        return
    folders = list(spec.submodule_search_locations or [])
    path = Path(folders[0] if folders else str(spec.origin))
    if {"site-packages", "dist-packages"} & set(path.parts) and module in _distributions():
        code.requirements |= {name: metadata.version(name) for name in _distributions()[module]}
        return
    code.sources[module] = path
    for file in _python_files(path):
        for imported in _imports(file):
            _follow(imported, folder, code)


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def _python_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


def _imports(file: Path) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return []  # reported when the estimator is imported
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return [name.partition(".")[0] for name in names]
