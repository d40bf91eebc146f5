"""A training frame's dtypes, and the way back to them from the four kinds of column that are read."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.reading.table import PADDING, show
from foldwise.errors import InputError

# A column with more different values is free text, which passes as it was written.
_MOST_SPELLINGS = 1_000
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
# By what pandas finds in a column of objects or categories, the dtype to convert through.
_CONTENTS = {
    "string": "str",
    "empty": "str",
    "boolean": "boolean",
    "integer": "Int64",
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal"), "float64"),
    **dict.fromkeys(("timedelta", "timedelta64"), "timedelta64[us]"),
    "date": "date",
    "time": "time",
}


def described(column: pd.Series, read: pd.Series) -> dict[str, Any]:
    """What its dtype's name leaves out, in plain values. `read` is the column as it is read."""
    if column.dtype.kind != "O":
        return {}
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if is_category else column.dropna()
    content = pd.api.types.infer_dtype(values)
    found: dict[str, Any] = {"content": _CONTENTS.get(content, "other")}
    if content in ("datetime", "datetime64"):
        found["content"] = str(pd.Index(list(values[:1])).dtype)
    if is_category:
        found |= {"categories": values.tolist(), "ordered": column.cat.ordered}
    if found["content"] == "str" and column.nunique() <= _MOST_SPELLINGS:
        pairs = pd.DataFrame({"given": column.astype("str").array, "read": read.astype("str").array})
        found["spellings"] = pairs.dropna(subset="given").fillna("").value_counts().index.tolist()
    return found


def restored(given: pd.Series, read: pd.Series | None, dtype: str, more: dict[str, Any]) -> pd.Series:
    """A column in its dtype from training. `given` is as it came; `read` is None if that `is_ready`."""
    content = more.get("content", "str" if dtype in ("category", "object", "string") else dtype)
    if read is None or content == "other" or (content == "str" and "spellings" not in more and more):
        column = given
    elif content == "str":
        column = _as_spelled(given, read, more.get("spellings", ()))
    else:
        column = _converted(read, content)
    if dtype == "category" and "categories" in more:
        known = pd.Index(more["categories"])
        new = pd.Index(column.dropna().unique()).difference(known)  # they must not turn into gaps
        return column.astype(pd.CategoricalDtype(known.append(new) if len(new) else known, more["ordered"]))
    return column.astype(dtype) if dtype == "category" or (more and str(column.dtype) != dtype) else column


def is_ready(given: pd.Series, dtype: str, more: dict[str, Any]) -> bool:
    """Whether a column needs no reading: it has training's dtype, or holds what no file could."""
    if more.get("content") == "other":
        return True
    if given.dtype.kind == "O":
        return more.get("content") == "str" and "spellings" not in more and _holds_text(given)
    return str(given.dtype) == dtype


def _holds_text(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column.astype(object)) == "string"


def _as_spelled(given: pd.Series, read: pd.Series, spellings: Any) -> pd.Series:
    """Training's own spelling: that of the very value, else of the value without padding, else as read."""
    originals = [original for original, _ in reversed(spellings)]
    exact = {one.strip(PADDING): one for one in originals} | {one: one for one in originals}
    by_reading = {text: original for original, text in reversed(spellings) if text}
    found = given.astype(object).map(exact.get, na_action="ignore")
    return found.fillna(read.map(by_reading)).fillna(read).astype("str")


def _converted(read: pd.Series, dtype: str) -> pd.Series:
    if dtype.startswith("bool"):
        truths = read.astype("str").str.lower().str.removesuffix(".0").map(_TRUTHS)
        _check(read, truths, "True or False")
        return truths.astype(object if truths.hasnans and dtype == "bool" else dtype)
    if dtype == "date":
        return read.dt.date
    if dtype == "time" or dtype.startswith("timedelta"):
        spans = pd.to_timedelta(read, **({"unit": "s"} if read.dtype.kind == "f" else {"errors": "coerce"}))
        _check(read, spans, "durations")
        spans = spans.dt.round("us")
        return (pd.Timestamp(0) + spans).dt.time if dtype == "time" else spans.astype(dtype)
    wanted: Any = pd.api.types.pandas_dtype(dtype)
    if read.dtype.kind == "O" and wanted.kind in "iufM":  # numbers or dates that were categories
        parsed = (
            pd.to_datetime(read, errors="coerce", utc=True, format="ISO8601").dt.tz_localize(None)
            if wanted.kind == "M"
            else pd.to_numeric(read, errors="coerce")
        )
        _check(read, parsed, "dates" if wanted.kind == "M" else "numbers")
        read = parsed
    if wanted.kind == "M":
        zone = getattr(wanted, "tz", None)
        return (read.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else read).astype(wanted)
    if wanted.kind in "iu":  # a gap, a fraction or a large number is still a number that a model can take
        limits = np.iinfo(getattr(wanted, "numpy_dtype", wanted))
        known = read if isinstance(wanted, np.dtype) else read.dropna()
        return (
            read.astype(wanted) if ((known % 1 == 0) & known.between(limits.min, limits.max)).all() else read
        )
    try:
        return read.astype(wanted)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Column {show(read.name)} held {dtype} in training, and cannot be read so: {error}"
        ) from None


def _check(read: pd.Series, converted: pd.Series, held: str) -> None:
    if len(lost := read[read.notna() & converted.isna()]):
        raise InputError(f"Column {show(read.name)} has {show(lost.iloc[0])}, but held {held} in training.")
