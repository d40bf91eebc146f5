"""Reads tables from CSV, Excel, JSON and Parquet files.

Each format's module opens a file as a `Source` of untyped cells, which `collecting` turns into a `Table`.
"""

from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.reader import conform, read_frame, read_like, read_table
from foldwise.data.reading.table import Column, Table

__all__ = ["Column", "ReadOptions", "Table", "conform", "read_frame", "read_like", "read_table"]
