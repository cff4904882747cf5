"""`SourceInfo`: metadata about the file or DataFrame that a table came from."""

from dataclasses import dataclass

import pandas as pd

from explainers.io.table_files.number_parsing import DecimalMark


@dataclass(frozen=True)
class SourceInfo:
    """A table's name and parsing context. `is_all_text` holds for CSV files and workbooks."""

    name: str
    is_all_text: bool = False
    decimal_mark: DecimalMark | None = "."
    line_numbers: pd.Index | None = None  # the line of the file on which each row starts
    is_mark_fixed: bool = False  # true for a chunk, whose values may not override the mark
    is_mark_certain: bool = True  # otherwise the model's ranges may override it for a column
