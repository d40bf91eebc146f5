"""What reading gives back."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd


@dataclass(frozen=True)
class Column:
    """How a column was read. Saved models store this as JSON, so every field is plain."""

    name: str
    kind: Literal["number", "date", "text", "list"]
    missing: dict[str, int] = field(default_factory=dict)  # spelling -> count; "" for empty cells
    dates: str | None = None  # "day_first", "month_first" or a strftime format, where one was needed
    unit: str | None = None  # written beside the numbers: "%", "$", "kg"


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    columns: tuple[Column, ...]
    has_header: bool
    verbatim: dict[str, pd.Series]
    notes: tuple[str, ...]
