"""The result of reading a table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd


@dataclass
class Table:
    """A table that has been read.

    Attributes
    ----------
    data : ndarray of shape (n_rows, n_features)
        The measurements, NaN where one is missing.
    feature_names : list of str
        The name of each column of ``data``.
    target : ndarray of str, or None
        The ``label`` column.
    cells : DataFrame
        Every column as its original text, indexed by the row's number in the file.
    carried : dict
        For each column that is not in ``data``, the reason. A model may be trained on those
        whose reason is "category".
    notes : list of str
        Messages about what was skipped or assumed.
    source : dict
        The settings for reading a later file: ``na``, ``real``, the ``width``, the
        ``units`` found in the cells, the other reading options as ``format``, and the name of the
        ``text`` column if there is one.
    categories : DataFrame
        The categorical columns, NaN where one is missing.
    is_chosen : bool
        Whether the columns were selected with ``columns``.
    constants : DataFrame
        The columns that are carried as "constant", as numbers or as categories.
    """

    data: np.ndarray
    feature_names: list[str]
    target: np.ndarray | None
    cells: pd.DataFrame
    carried: dict[str, str]
    notes: list[str]
    source: dict[str, Any]
    categories: pd.DataFrame = field(default_factory=pd.DataFrame)
    is_chosen: bool = False
    constants: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def measurements(self) -> pd.DataFrame:
        """``data`` with its column names and row numbers."""
        return pd.DataFrame(self.data, self.cells.index, self.feature_names, copy=False)

    @property
    def variables(self) -> pd.DataFrame:
        """The ``measurements``, the categories that a model may train on, and the constants."""
        trainable_names = [name for name in self.categories if self.carried[name] == "category"]
        return self.measurements.join(self.categories[trainable_names]).join(self.constants)

    @property
    def texts(self) -> pd.Series:
        """The ``text`` column, by row number."""
        return self.cells[self.source["text"]]
