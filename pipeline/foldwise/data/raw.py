"""The user's own X and y, untouched, for estimators that were given as objects."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Raw:
    # Anything that scikit-learn can index by row: a frame, an array, a sparse matrix or a list.
    X: Any
    y: Any = None
    # The fit parameters that have a value for each row.
    row_params: dict[str, Any] = field(default_factory=dict)
    # A hash of the content before any rows were taken.
    key: str = ""

    def take(self, rows: np.ndarray) -> "Raw":
        from sklearn.utils import _safe_indexing  # public, despite its name

        rows = np.array(rows)  # pandas needs a writable index
        X, y = (None if part is None else _safe_indexing(part, rows) for part in (self.X, self.y))
        return Raw(
            X, y, {name: _safe_indexing(part, rows) for name, part in self.row_params.items()}, self.key
        )


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def as_pandas(table: Any) -> Any:
    """A Polars frame or an Arrow table as a pandas frame; anything else as it is."""
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.DataFrame | pd.Series):
        import pyarrow as pa

        return pa.table(table).to_pandas()
    return table
