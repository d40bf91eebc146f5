"""Hashes the code that computes a result: library versions, foldwise's own source and a user's.

The hashed code is not imported.
"""

import ast
import inspect
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from foldwise.store import installation
from foldwise.store.keys import digest, file_digest

COMPUTING_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
_COVERED_ANYWAY = {"foldwise", "numba", "numpy", "pandas", "scipy", "sklearn"}
# These only present results or schedule jobs. Every other module, even a new one, goes into a result's id.
_NOT_DECIDING = ("api", "cli", "report", "workflow")
_AFTER_FITTING = ("bundled", "decision", "ensemble", "inputs", "loading", "model", "serving")
_NOT_FITTING = ("__init__.py", "errors.py", "store/", "config/limits", "config/request", "config/settings")

_DATA_FILE = re.compile(
    r"""['"]([\w.][\w./ -]*\.(?:json|ya?ml|toml|ini|cfg|[ct]sv|parquet|np[yz]|pkl|joblib))['"]"""
)
# From this many bytes, a data file is known by its size and date.
_LARGE_FILE = 50_000_000

_source_digest = cache(file_digest)


@cache
def versions() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    return {"python": python} | {name: metadata.version(name) for name in COMPUTING_LIBRARIES}


@cache
def all_code() -> list[Path]:
    return _python_files(installation.PACKAGE)


@cache
def deciding_code() -> list[Path]:
    """The modules that a result's id covers."""
    return [
        file for file in all_code() if file.relative_to(installation.PACKAGE).parts[0] not in _NOT_DECIDING
    ]


@cache
def model_code() -> list[Path]:
    """The modules that a saved model needs in order to load and predict."""
    return _with_imports(_python_files(installation.PACKAGE / "estimators"))


@cache
def fitting_code() -> list[Path]:
    """The modules that a cell's key covers. Others reach a fit only through its rows and its candidate."""
    estimators = (
        file for file in _python_files(installation.PACKAGE / "estimators") if file.stem not in _AFTER_FITTING
    )
    found = _with_imports([*estimators, *_own_files("foldwise.search.fitting")])
    return [
        file for file in found if not str(file.relative_to(installation.PACKAGE)).startswith(_NOT_FITTING)
    ]


def of_behaviour(files: list[Path]) -> str:
    """A hash that leaves out docstrings, lines of comment and the wording of errors."""
    return digest(list(map(_behaviour, files)))


@cache
def _behaviour(file: Path) -> list[str]:
    lines = dict(enumerate(file.read_text(encoding="utf-8").split("\n"), 1))
    for node in _statements_in(file):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.stmt) and (is_docstring or isinstance(node, ast.Raise)):
            first = "" if is_docstring else lines[node.lineno].partition("(")[0]
            lines |= dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), "") | {node.lineno: first}
    return [line for line in lines.values() if line.strip()[:1] not in ("", "#")]


def of_files(files: list[Path]) -> str:
    return digest([_source_digest(file) for file in files])


def of_functions(*functions: Any) -> str:
    """A hash of the functions' source, and that of the helpers they use from their own module."""
    sources, waiting = set(), [function for function in functions if function]
    while waiting:
        function = waiting.pop()
        if (source := inspect.getsource(function)) not in sources:
            sources.add(source)
            module = vars(sys.modules[function.__module__])
            used = (module.get(name) for name in re.findall(r"\w+", source))
            waiting += [f for f in used if getattr(f, "__module__", None) == function.__module__]
    return digest(sorted(sources))


def _with_imports(files: list[Path]) -> list[Path]:
    found, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += [own for name in _imports(file) for own in _own_files(name)]
    return sorted(found)


@cache
def _own_files(module: str) -> list[Path]:
    package, *parts = module.split(".")
    return _files_of(installation.PACKAGE, parts) if package == "foldwise" else []


def _files_of(package: Path, parts: list[str]) -> list[Path]:
    """The files executed by importing a module: its own, and each parent package's __init__.py."""
    places = [package.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]
    return [
        file
        for place in places
        for file in (place / "__init__.py", place.with_suffix(".py"))
        if file.is_file()
    ]


@dataclass
class UserCode:
    """What some top-level modules need: source files or packages, and installed distributions."""

    sources: dict[str, Path] = field(default_factory=dict)
    requirements: dict[str, str] = field(default_factory=dict)
    # Of the Python files and the versions; and of those with the data files that the code may read.
    of_source: str = ""
    digest: str = ""


@cache
def user_code(modules: tuple[str, ...], folder: str | None) -> UserCode:
    code = UserCode()
    for module in modules:
        _follow(module, folder, code)
    if code.sources or code.requirements:
        hashes = {
            name: [file_digest(file) for file in _python_files(path)] for name, path in code.sources.items()
        }
        code.of_source = code.digest = digest(hashes, code.requirements)
        if data := {
            name: found for name, path in code.sources.items() if (found := _data_files(path, folder))
        }:
            code.digest = digest(code.of_source, data)
    return code


def own_packages(modules: Iterable[str]) -> list[str]:
    """Those of some top-level modules, and of all that they import, that are the user's own source."""
    code = UserCode()
    for module in modules:
        _follow(module, None, code)
    return list(code.sources)


def files_of(code: UserCode, folder: str | None) -> dict[str, Path]:
    """All that the code needs, by its place in one folder from which it could be imported and run."""
    found = {}
    for source in code.sources.values():
        named = _other_files(source, folder)
        for name, file in (*((file.name, file) for file in _python_files(source)), *named.items()):
            found[str(file.relative_to(source.parent)) if file.is_relative_to(source.parent) else name] = file
    return {place: file for place, file in found.items() if ".." not in Path(place).parts}


def _other_files(source: Path, folder: str | None) -> dict[str, Path]:
    """A package's other files, and the data files that the code names by a relative path."""
    found = {str(file.relative_to(source)): file for file in _inside(source)}
    for file in _python_files(source):
        for name in _DATA_FILE.findall(file.read_text(encoding="utf-8", errors="replace")):
            places = (Path(place) / name for place in (file.parent, folder or file.parent))
            found.update((name, place) for place in places if place.is_file())
    return found


def _data_files(source: Path, folder: str | None) -> dict[str, Any]:
    found = _other_files(source, folder)
    sizes = {name: file.stat() for name, file in found.items()}
    return {
        name: file_digest(file)
        if sizes[name].st_size < _LARGE_FILE
        else [sizes[name].st_size, sizes[name].st_mtime]
        for name, file in found.items()
    }


def _inside(package: Path) -> Iterator[Path]:
    """Leaves out what a run itself may write there."""
    for path in package.glob("[!.]*"):
        if path.is_dir() and path.name != "__pycache__" and not (path / ".lock").exists():
            yield from _inside(path)
        elif path.is_file() and path.suffix not in (".py", ".pyc", ".log"):
            yield path


def imported_files(code: UserCode, modules: Iterable[str]) -> list[Path]:
    """The user's files that some modules are in, or import: even where that has not happened yet."""
    found, waiting = set[Path](), list(modules)
    while waiting:
        top, *parts = waiting.pop().split(".")
        if source := code.sources.get(top):
            root = source.with_suffix("") if source.is_file() else source
            for file in set(_files_of(root, parts)) - found:
                found.add(file)
                waiting += _imports(file, ".".join(file.relative_to(root.parent).parts[:-1]))
    return sorted(found)


def _follow(module: str, folder: str | None, code: UserCode) -> None:
    if not module or module in _COVERED_ANYWAY or module in sys.stdlib_module_names or module in code.sources:
        return
    local = PathFinder.find_spec(module, [folder]) if folder else None
    # As in Python's import system, an installed package wins over a folder with no __init__.py.
    spec = local if local and local.origin else find_spec(module) or local
    if spec is None:
        return
    folders = list(spec.submodule_search_locations or [])
    path = Path(folders[0] if folders else str(spec.origin))
    if {"site-packages", "dist-packages"} & set(path.parts) and (names := _distributions_of(module)):
        code.requirements |= {name: metadata.version(name) for name in names}
        return
    code.sources[module] = path
    for file in _python_files(path):
        for imported in _imports(file):
            _follow(imported.partition(".")[0], folder, code)


def _distributions_of(module: str) -> list[str]:
    # Listing all distributions takes half a second, which the built-in families can skip.
    return [module] if module == "lightgbm" else _distributions().get(module, [])


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def _python_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


@cache
def _imports(file: Path, package: str | None = None) -> list[str]:
    """Relative imports count only if the file's `package` is given."""
    try:
        nodes = _statements_in(file)
    except (SyntaxError, ValueError):
        return []  # reported when the estimator is imported
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and (package or not node.level):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


@cache
def _statements_in(file: Path) -> list[ast.AST]:
    return list(_statements(ast.parse(file.read_bytes())))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement that can run. Leaving out expressions makes this far faster than `ast.walk`."""
    # Imports for type checkers never run. Following them would put all of foldwise into every cell's key.
    guarded = isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING"
    for block in ("orelse",) if guarded else ("body", "handlers", "orelse", "finalbody", "cases"):
        for inner in getattr(node, block, ()):
            yield inner
            yield from _statements(inner)
