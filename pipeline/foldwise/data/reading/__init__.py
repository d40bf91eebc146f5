"""Tables from the files that people have.

A format (delimited, workbook, json_lines, parquet) turns a file into a `Source` of named cells, and
`collecting` gives every source its types by the same rules.
"""

from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.reader import conform, read_like, read_table
from foldwise.data.reading.table import Column, Table

__all__ = ["Column", "ReadOptions", "Table", "conform", "read_like", "read_table"]
