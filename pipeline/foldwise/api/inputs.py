"""Stores a call's frames, estimators, splitters and scorers in files that the chain can read."""

import copy
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from pickle import PicklingError
from typing import Any

import numpy as np

from foldwise.api.identity import Identity
from foldwise.api.job import ObjectFamily
from foldwise.config import limits
from foldwise.config.request import Axis, EstimatorObject, Scorers
from foldwise.config.settings import Splitter, Task
from foldwise.data.splits.counting import at_most
from foldwise.errors import InputError
from foldwise.search import boosting
from foldwise.store import files, fingerprints, loaded_code
from foldwise.store.layout import Out

_QUANTILES = 200
_LONGEST_TEXT = 80

Grid = Mapping[str, Any]


class Inputs:
    def __init__(self, out: Out) -> None:
        self._out = out
        # Whether an estimator holds code that cannot be imported.
        self.has_inline_code = False
        self._modules: set[str] = set()

    def loaded_code(self) -> loaded_code.Snapshot:
        return loaded_code.snapshot(fingerprints.own_packages(self._modules))

    def data_keys(self, content: dict[str, Any]) -> dict[str, Any]:
        """The keys that name some data. `content` holds the fields of `frames.Given`."""
        return {"data.source": "frame", "data.path": self._stored(content)["path"]}

    def splitter(self, cv: Any, n_rows: int | None = None) -> Splitter:
        from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

        if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
            return Splitter(**self._stored(cv), in_time_order=isinstance(cv, TimeSeriesSplit))
        try:
            given = cv.split() if isinstance(cv, PredefinedSplit) else cv
            pairs = [(_positions(train, n_rows), _positions(test, n_rows)) for train, test in at_most(given)]
            ordered = len(pairs) > 1 and all(train.max() < test.min() for train, test in pairs)
        except limits.PastLimit:
            raise
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"cv is not a splitter, nor pairs of training and validation rows: {error}"
            ) from None
        return Splitter(**self._stored(pairs), in_time_order=ordered)

    def scorers(self, scorers: Any, **fields: Any) -> Scorers:
        return Scorers(**self._stored(scorers), **fields)

    def family(
        self,
        name: str,
        estimator: Any,
        grids: Iterable[Grid],
        fit_params: dict[str, Any] | None = None,
        scorers: Any = None,
    ) -> ObjectFamily:
        """`fit_params` is None if the fit takes none, not even one with a value for each row."""
        from sklearn import get_config
        from sklearn.base import clone
        from sklearn.pipeline import Pipeline

        if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "get_params")):
            raise InputError(
                f"model: {name} must be a scikit-learn estimator object, such as SVC(), not {estimator!r}."
            )
        try:
            estimator = clone(estimator)
        except (TypeError, RuntimeError, AttributeError) as error:
            raise InputError(f"model: {name} cannot be cloned: {error}") from None
        if (output := get_config()["transform_output"]) != "default" and isinstance(estimator, Pipeline):
            estimator.set_output(transform=output)  # workers do not share this process's settings
        values: dict[str, Any] = {}
        grids = list(grids)
        axes = tuple({key: _axis(key, grid[key], values) for key in sorted(grid)} for grid in grids)
        shares = fit_params is None and scorers is None
        in_steps = (
            type(estimator) is Pipeline and len(estimator.steps) > 1 and not any("steps" in g for g in axes)
        )
        content = {
            "estimator": estimator,
            "values": values,
            "fit_params": fit_params or {},
            "scorers": scorers,
        }
        # The digest leaves out the grid, so that widening it keeps the cache. A value's text identifies it.
        identity, whole = Identity(content | {"values": None}), Identity(content)
        self.has_inline_code |= whole.has_inline_code
        stored: dict[str, Any] = self._stored(content, whole) | {"digest": identity.digest}
        given = EstimatorObject(
            **stored,
            parameters=(
                *estimator.get_params(),
                *_keywords(estimator, {key for grid in grids for key in grid}),
            ),
            last_step=estimator.steps[-1][0] if in_steps and shares else None,
            shares_fits=shares,
        )
        return ObjectFamily(name=name, object=given, tasks=tasks_of(estimator), grids=axes)

    def _stored(self, content: Any, identity: Identity | None = None) -> dict[str, Any]:
        identity = identity or Identity(content)
        self._modules.update(identity.modules)
        path: Path = self._out.inputs / f"{identity.digest}.pkl"
        try:
            if not path.exists():
                files.write_pickle(path, content)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"out: cannot use {self._out.root} as a folder: {error.strerror}.") from None
        except (TypeError, AttributeError, PicklingError) as error:
            raise InputError(f"It cannot be sent to another process: {error}") from None
        return {"path": str(path), "digest": identity.digest, "modules": identity.modules}


def _keywords(estimator: Any, names: set[str]) -> Iterator[str]:
    """Those that it takes though `get_params` omits them, as the boosting libraries' do."""
    steps = estimator.get_params()
    for key in sorted(names - steps.keys()):
        step, _, name = key.rpartition("__")
        owner = steps.get(step) if step else estimator
        if library := boosting.library_of(owner):
            yield from [key] if boosting.knows(library, name) else []
        elif hasattr(owner, "set_params"):
            with suppress(ValueError, TypeError, AttributeError):
                if name in copy.deepcopy(owner).set_params(**{name: 1}).get_params():
                    yield key


def tasks_of(estimator: Any) -> tuple[Task, ...]:
    try:
        kind = estimator.__sklearn_tags__().estimator_type
    except AttributeError:
        kind = None
    tasks: dict[Any, tuple[Task, ...]] = {"classifier": ("classification",), "regressor": ("regression",)}
    return tasks.get(kind, ("classification", "regression"))


def param_value(value: Any) -> Any:
    """A grid's value as it appears in a candidate's params: itself, or text that identifies it."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    if type(value) in (tuple, list) and all(type(part) in (bool, int, float, str) for part in value):
        return repr(value)
    text = " ".join(str(getattr(value, "__name__", None) or repr(value)).split())
    return f"{re.sub(' at 0x[0-9a-f]+', '', text)[:_LONGEST_TEXT]} #{Identity(value).digest[:8]}"


def _axis(name: str, given: Any, values: dict[str, Any]) -> Axis:
    """Adds to `values` those that JSON cannot hold."""
    if hasattr(given, "ppf"):
        points = given.ppf((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        whole = hasattr(given, "pmf")
        return Axis(values=tuple(int(x) if whole else float(f"{x:.4g}") for x in points), drawn=True)
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    if not (listed := list(islice(given, limits.CANDIDATES + 1)) if is_many else []):
        raise InputError(
            f"The grid for {name} must be a list of values or a SciPy distribution, not {given!r}."
        )
    limits.check(
        f"or more values of {name}", len(listed), limits.CANDIDATES, "Give fewer, or a SciPy distribution."
    )
    shown = list(map(param_value, listed))
    values |= {text: value for text, value in zip(shown, listed, strict=True) if isinstance(text, str)}
    return Axis(values=tuple(shown))


def _positions(rows: Any, n_rows: int | None) -> np.ndarray:
    rows = np.asarray(rows)
    if n_rows is not None:
        return np.arange(n_rows)[rows]
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, casting="same_kind")
