"""Fits candidates on one split, doing shared work once."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split import Split
from foldwise.errors import is_disk_full
from foldwise.estimators import outputs
from foldwise.estimators.outputs import Output, Shape
from foldwise.estimators.preprocessor import Preprocessor
from foldwise.search import building
from foldwise.search.coefficients import Equation, equation
from foldwise.search.paths import ParameterPath, Prepared, path_of

_LONGEST_REASON = 400


@dataclass(frozen=True, eq=False)
class Cell:
    """One candidate on one split: its output on the validation rows, or why there is none."""

    output: Output | None = None
    error: str | None = None
    warning: str | None = None
    equation: Equation | None = None
    # False if the failure may be transient (memory, a crash, a timeout), so that a later run retries it.
    repeatable: bool = True


def shape_of(dataset: Dataset) -> Shape:
    top = int(dataset.y.sum(axis=1).max()) if dataset.task == "multilabel" else 0
    return Shape(dataset.task, len(dataset.labels), top)


class Fitter:
    """Calls `announce` with candidate ids before each fit. Those in `alone` never share a fit."""

    def __init__(
        self,
        dataset: Dataset,
        seed: int,
        announce: Callable[[list[str]], None] = lambda ids: None,
        alone: Collection[str] = (),
    ) -> None:
        self._dataset = dataset
        self._shape = shape_of(dataset)
        self._seed = seed
        self._announce = announce
        self._alone = alone
        self._last: tuple[Split, Any, Preprocessor, Prepared] | None = None

    def cells(self, split: Split, candidates: Sequence[Candidate]) -> Iterator[dict[str, Cell]]:
        """Cells by candidate key, as each fit finishes."""
        sharing: dict[Any, list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            sharing[building.preprocessing_of(candidate)].append(candidate)
        for group in sharing.values():
            preprocessor, data = self._prepare(split, group[0])
            for path, unit in self._units(group, data):
                yield from self._fit(path, unit, preprocessor, data)
            del data

    def _prepare(self, split: Split, candidate: Candidate) -> tuple[Preprocessor, Prepared]:
        # A study's stopping rule returns to the same split for each further value.
        if self._last is None or self._last[:2] != (split, building.preprocessing_of(candidate)):
            self._last = None
            features = self._dataset.features
            preprocessor = building.preprocessor(candidate).fit(features, split.train)
            X, validation = (
                preprocessor.transform(features, rows) for rows in (split.train, split.validation)
            )
            data = Prepared(X, np.asarray(self._dataset.y[split.train]), validation, self._shape)
            self._last = (split, building.preprocessing_of(candidate), preprocessor, data)
        return self._last[2:]

    def _units(
        self, group: list[Candidate], data: Prepared
    ) -> Iterator[tuple[ParameterPath | None, list[Candidate]]]:
        together: dict[tuple[ParameterPath, str], list[Candidate]] = defaultdict(list)
        for candidate in group:
            path = path_of(candidate)
            if path is None or not path.accepts(candidate.arguments, data):
                yield None, [candidate]
            elif candidate.id in self._alone:
                yield path, [candidate]
            else:
                others = {name: value for name, value in candidate.arguments.items() if name != path.setting}
                together[path, f"{candidate.estimator}{others}"].append(candidate)
        for (path, _), unit in together.items():
            yield path, unit

    def _fit(
        self, path: ParameterPath | None, unit: list[Candidate], preprocessor: Preprocessor, data: Prepared
    ) -> Iterator[dict[str, Cell]]:
        self._announce([candidate.id for candidate in unit])
        try:
            with _warnings_heard() as heard:
                steps = self._along(path, unit, data) if path else [self._separately(unit[0], data)]
                shown = [
                    fitted is not None and equation(fitted, preprocessor, data.X, data.y, data.shape.task)
                    for _, fitted in steps
                ]
        except (Exception, SystemExit) as error:
            if is_disk_full(error):  # not the candidate's fault, and a finished result is never redone
                raise
            if path is None:
                repeatable = not isinstance(error, MemoryError | OSError)
                yield {unit[0].key: Cell(error=reason(error), repeatable=repeatable)}
                return
            # Only the values at fault should fail, and with the estimator's own message.
            for candidate in unit:
                yield from self._fit(path if len(unit) > 1 else None, [candidate], preprocessor, data)
            return
        warning = reason(heard[0].message) if heard else None
        yield {
            candidate.key: Cell(output, warning=warning, equation=found or None)
            for candidate, (output, _), found in zip(unit, steps, shown, strict=True)
        }

    def _along(self, path: ParameterPath, unit: list[Candidate], data: Prepared) -> list[tuple[Output, Any]]:
        values = sorted({candidate.arguments[path.setting] for candidate in unit})
        largest = max(unit, key=lambda candidate: candidate.arguments[path.setting])
        estimator = building.build(largest, self._seed, self._dataset.labels)
        steps = dict(zip(values, path.steps(estimator, values, data), strict=True))
        return [steps[candidate.arguments[path.setting]] for candidate in unit]

    def _separately(self, candidate: Candidate, data: Prepared) -> tuple[Output, Any]:
        estimator = building.build(candidate, self._seed, self._dataset.labels)
        X, y, validation = data.X, data.y, data.validation
        if not _leaves_input_alone(candidate):
            X, y, validation = X.copy(), y.copy(), validation.copy()
        fit(estimator, X, y, self._seed)
        return outputs.of(estimator, validation, data.shape), estimator


def fit(estimator: Any, X: Any, y: np.ndarray, seed: int) -> None:
    np.random.seed(seed)  # for estimators that draw from NumPy's global state
    estimator.fit(X, y)


def reason(error: BaseException | str) -> str:
    text = " ".join(f"{type(error).__name__}: {error}".split())
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]}..."


def _leaves_input_alone(candidate: Candidate) -> bool:
    """Whether the estimator is known not to modify its input, which the next candidate reuses."""
    told_to_overwrite = any(name.startswith("copy") for name in candidate.arguments)
    return candidate.estimator.startswith(("sklearn.", "foldwise.")) and not told_to_overwrite


@contextmanager
def _warnings_heard() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        yield heard
