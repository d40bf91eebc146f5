"""Lets each saved model run its own copy of the user's modules, though another has the same names."""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from foldwise.store import files

_SWAPPING = threading.RLock()


class _Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.sources = {
            path.stem: path for path in folder.glob("[!.]*") if path.stem not in ("foldwise", "__pycache__")
        }
        self._modules: dict[str, ModuleType] = {}

    def clashes(self) -> bool:
        """Whether `import` would give other code under one of its names."""
        for name, source in self.sources.items():
            spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
            if spec is None and name not in sys.modules:
                continue
            places = spec and (list(spec.submodule_search_locations or ()) or [spec.origin])
            if not places or not _text(source).items() <= _text(Path(str(places[0]))).items():
                return True
        return False

    @contextmanager
    def swapped_in(self) -> Iterator[None]:
        with _SWAPPING, _without_bytecode():
            others = self._take_out()
            sys.modules.update(self._modules)
            sys.path.insert(0, str(self.folder))
            try:
                yield
            finally:
                sys.path.remove(str(self.folder))
                self._modules = self._take_out()
                sys.modules.update(others)

    def _take_out(self) -> dict[str, ModuleType]:
        return {
            name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in self.sources
        }


_private: WeakKeyDictionary[Any, _Bundle] = WeakKeyDictionary()


def load(folder: Path) -> Any:
    """The model in `folder`, whose code/ holds the user's modules as they were when it was fitted."""
    bundle, pickled = _Bundle(folder / "code"), folder / "model.pkl"
    if bundle.clashes():
        with bundle.swapped_in():
            model = files.read_pickle(pickled)
        _private[model] = bundle
        return model
    # With no clash they are ordinary modules, so that the model can be pickled again.
    if bundle.sources and str(bundle.folder) not in sys.path:
        sys.path.append(str(bundle.folder))
    with _without_bytecode():
        return files.read_pickle(pickled)


def code_of(model: Any) -> AbstractContextManager[None]:
    """For predicting, since an estimator's methods may import more."""
    return _private[model].swapped_in() if model in _private else nullcontext()


@contextmanager
def _without_bytecode() -> Iterator[None]:
    """A finished result is never written to."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def _text(source: Path) -> dict[Path, bytes]:
    found = source.rglob("*.py") if source.is_dir() else [source]
    return {file.relative_to(source): file.read_bytes() for file in found if file.is_file()}
