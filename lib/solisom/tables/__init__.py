"""Reading tabular files with format detection, and writing CSV without formula injection."""

from solisom.tables.reading import read_table
from solisom.tables.table import Table
from solisom.tables.writing import write_csv

__all__ = ["Table", "read_table", "write_csv"]
