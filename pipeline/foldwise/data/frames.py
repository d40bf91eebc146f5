"""Data from Python. A frame's dtypes are believed: text stays text, and only nulls are missing."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.settings import Data, Dialect, Holdout
from foldwise.data import dtypes, roles
from foldwise.data.raw import Raw
from foldwise.data.reading import Column, ReadOptions, Table, read_frame
from foldwise.data.reading.table import check_width, clean_name
from foldwise.errors import InputError
from foldwise.store import files

# SearchCV's y and groups become columns with these names.
TARGET, GROUP = "(target)", "(group)"
_MOST_DESCRIBED = 300
_LABEL_KINDS = ("string", "boolean", "integer", "floating", "mixed-integer-float", "empty")


@dataclass(frozen=True, eq=False)
class Given:
    """Either a frame that holds the target, or X and y as scikit-learn takes them."""

    frame: pd.DataFrame | None = None
    X: Any = None
    y: Any = None
    groups: Any = None
    row_params: dict[str, Any] = field(default_factory=dict)


class FrameSource:
    """Unless `typed`, no built-in family will run, and a feature that cannot be read is no error."""

    def __init__(self, data: Data, holdout: Holdout, typed: bool) -> None:
        self._path = Path(str(data.path))
        self._given = Given(**files.read_pickle(self._path))
        self._frame = _as_frame(self._given)
        if not len(self._frame):
            raise InputError("The frame has no rows.")
        check_width(self._frame.shape[1])
        names = [clean_name(label) for label in self._frame.columns]
        if repeated := [
            name for name, twice in zip(names, pd.Index(names).duplicated(), strict=True) if twice
        ]:
            raise InputError(f"The column name '{repeated[0]}' is repeated. Rename one of them.")
        frame = self._frame.set_axis(names, axis=1).reset_index(drop=True)
        self._role_of = roles.assign(names, data, holdout)
        target = frame[data.target]
        if isinstance(target.dtype, pd.CategoricalDtype):
            frame[data.target] = target = target.astype(object).infer_objects()
            data = data.model_copy(update={"task": "classification"}) if data.task == "auto" else data
        self.label_type = _label_type(self._frame.iloc[:, names.index(str(data.target))])
        text = [name for name in names if _is_text(frame[name]) and name != data.time]
        changes = {"categories": (*data.categories, *text), "missing": data.missing or ()}
        self.data = data.model_copy(update=changes)
        self.table = self._table(frame, holdout, typed)

    def raw(self) -> tuple[Raw, dict[str, Any]]:
        """What estimator objects get, and what a model must know to give them the same later."""
        given, roles_in_order = self._given, list(self._role_of.values())
        X, y = given.X, given.y
        if given.frame is not None:
            X = given.frame.iloc[:, [role == "text" or role.endswith("feature") for role in roles_in_order]]
            y = given.frame.iloc[:, roles_in_order.index("target")]
            if y.isna().any() and self.label_type:  # those rows are dropped; the others keep their type
                y = y.astype(object).fillna(y.dropna().iloc[0]).astype(self.label_type)
        is_frame = isinstance(X, pd.DataFrame)
        form: dict[str, Any] = {
            "names": [clean_name(label) for label in X.columns] if is_frame else None,
            "dtypes": [str(dtype) for dtype in X.dtypes] if is_frame else None,
        }
        if is_frame:
            form["labels"] = X.columns.tolist()
            form["more"] = [
                dtypes.described(column, self.table.frame[clean_name(label)]) for label, column in X.items()
            ]
        return Raw(X, y, given.row_params, f"{self._path.stem}{form['names']}{self.data.target}"), form

    def _table(self, frame: pd.DataFrame, holdout: Holdout, typed: bool) -> Table:
        data, target = self.data, frame[self.data.target]
        # The reader would trim text labels, which must come back exactly as they went in.
        own_labels = _is_text(target) or self.label_type == "bool"
        strict = [
            name
            for name, role in self._role_of.items()
            if (
                not own_labels
                if role == "target"
                else typed
                if role in ("feature", "text")
                else role != "dropped"
            )
        ]
        options = ReadOptions(**{key: getattr(data, key) for key in Dialect.model_fields})
        options = options.model_copy(update={"categories": (*data.categories, *data.declared_text)})
        read = read_frame(frame[strict], options, [holdout.column] if holdout.column else [])
        columns = {column.name: column for column in read.columns}
        values = dict(read.frame.items())
        for name in frame.columns.drop(strict):
            columns[name], values[name] = _loosely_typed(
                name, frame[name], options if self._role_of[name] in ("feature", "text") else None
            )
        ordered = pd.DataFrame({name: values[name] for name in frame}, copy=False)
        return Table(
            ordered, tuple(columns[name] for name in frame), True, read.verbatim, read.notes, read.options
        )


def _as_frame(given: Given) -> pd.DataFrame:
    if given.frame is not None:
        return given.frame
    X, frame = given.X, pd.DataFrame(index=range(len(np.asarray(given.y))))
    if isinstance(X, pd.DataFrame) and len({clean_name(label) for label in X.columns}) == X.shape[1]:
        frame = X.reset_index(drop=True)
    elif (
        isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiub" and X.shape[1] <= _MOST_DESCRIBED
    ):
        frame = pd.DataFrame(np.asarray(X), copy=False).add_prefix("x")
    groups = {} if given.groups is None else {GROUP: pd.factorize(np.ravel(given.groups), sort=True)[0]}
    return frame.assign(**{TARGET: np.ravel(np.asarray(given.y))}, **groups)


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and pd.api.types.infer_dtype(column) == "string"


def _label_type(target: pd.Series) -> str | None:
    """The NumPy dtype of the labels, unless they are text or lists."""
    known = target.dropna()
    values = known.astype(object).infer_objects() if known.dtype.kind == "O" else known
    if len(values) and isinstance(values.iloc[0], list | tuple | np.ndarray):
        return None
    if (kind := pd.api.types.infer_dtype(values)) not in _LABEL_KINDS:
        raise InputError(f"The target holds {kind} values. Convert them to numbers or to text.")
    return str(np.asarray(values).dtype) if values.dtype.kind in "biuf" else None


def _loosely_typed(name: str, column: pd.Series, options: ReadOptions | None) -> tuple[Column, pd.Series]:
    """Never fails, whatever the column holds. With `options`, it is read as a file's is, if it can be."""
    missing = {"": gaps} if (gaps := int(column.isna().sum())) else {}
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        return Column(name, "number", missing), pd.Series(np.where(np.isinf(numbers), np.nan, numbers))
    with suppress(InputError):
        if options and (read := read_frame(column.to_frame(), options)).columns[0].kind != "list":
            return read.columns[0], read.frame[name]
    if column.dtype.kind == "M":
        return Column(name, "date", missing), pd.to_datetime(column, utc=True).dt.tz_localize(None)
    return Column(name, "text", missing), column.astype(object).map(str, na_action="ignore").astype("str")
