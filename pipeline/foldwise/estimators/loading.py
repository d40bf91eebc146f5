"""Loading a saved model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from os import PathLike
from pathlib import Path

from sklearn.exceptions import InconsistentVersionWarning

from foldwise.errors import InputError, RunError
from foldwise.estimators import bundled
from foldwise.estimators.model import Model
from foldwise.store import files

RECORD = "foldwise.json"
_PICKLED_LIBRARIES = ("scikit-learn", "numpy", "scipy")


def load_model(result: str | PathLike[str]) -> Model:
    """The refitted winner in an experiment's folder. It is a pickle: load only results that you trust."""
    folder = Path(result).expanduser() / "model"
    if not (folder / RECORD).is_file():
        raise InputError(f"{result} holds no model. Only `foldwise run` makes one; a study does not.")
    with versions_explained(folder), warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        model = bundled.load(folder)
    if "scikit-learn" in (changed := _changed_versions(folder)):
        warnings.warn(
            f"This model was fitted with {changed['scikit-learn']}. {_remedy(folder)}", stacklevel=2
        )
    return model


@contextmanager
def versions_explained(folder: Path) -> Iterator[None]:
    """Re-raises a failure to load or use a model, adding its library versions and how to refit it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        changed = _changed_versions(folder)
        fitted = files.read_json(folder / RECORD)["versions"]
        versions = ", ".join(changed.get(name, f"{name} {fitted[name]}") for name in _PICKLED_LIBRARIES)
        raise RunError(
            f"The model cannot be used ({type(error).__name__}: {error}). "
            f"It was fitted with {versions}. {_remedy(folder)}"
        ) from error


def _changed_versions(folder: Path) -> dict[str, str]:
    fitted = files.read_json(folder / RECORD)["versions"]
    installed = {name: metadata.version(name) for name in _PICKLED_LIBRARIES}
    return {
        name: f"{name} {fitted[name]} (now {now})" for name, now in installed.items() if fitted[name] != now
    }


def _remedy(folder: Path) -> str:
    return f"To refit it: {files.read_json(folder / RECORD)['refit']}"
