"""The tables that need no download."""

from pathlib import Path

import pandas as pd

from foldwise.data.reading import Column, ReadOptions, Table


def load(source: str) -> tuple[Table, str]:
    """The table and the name of its target."""
    if source == "worked_example":
        frame, target = pd.read_csv(Path(__file__).with_name("worked_example.csv")), "y"
    else:
        from sklearn import datasets

        frame, target = getattr(datasets, f"load_{source}")(as_frame=True).frame, "target"
    columns = tuple(Column(name=name, kind="number") for name in frame.columns)
    notes = ("These 16 rows are constructed, not observed.",) if source == "worked_example" else ()
    return Table(frame.astype(float), columns, True, {}, notes, ReadOptions()), target
