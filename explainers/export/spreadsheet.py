"""CSV output through Arrow, with protection against spreadsheet formula injection."""

import codecs
import io
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from explainers.utils import progress

ROWS_PER_CHUNK = 50_000
_FORMULA_PREFIX = r"^([\t\r]|\s*[=+\-@＝＋－＠])"  # noqa: RUF001
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_csv(table: pd.DataFrame, file: BinaryIO, has_header: bool = True) -> None:
    """Write `table` as UTF-8 at full precision. Formula-like text gets a leading apostrophe."""
    names = _escape_formulas(pa.array(map(str, table.columns), pa.string())).to_pylist()
    for start in range(0, len(table) or 1, ROWS_PER_CHUNK):
        chunk = table.iloc[start : start + ROWS_PER_CHUNK]
        arrow_table = pa.table([_to_arrow_array(column) for _, column in chunk.items()], names)
        csv.write_csv(arrow_table, file, csv.WriteOptions(include_header=has_header and start == 0))
        progress.report_fraction((start + len(chunk)) / (len(table) or 1))


def export_excel_csv(table: pd.DataFrame) -> bytes:
    """Return `table` as CSV, with the byte order mark that Excel needs to detect UTF-8."""
    file = io.BytesIO()
    write_csv(table, file)
    return codecs.BOM_UTF8 + file.getvalue()


def _to_arrow_array(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column)
    return _escape_formulas(pa.array(column.astype("string")).cast(pa.string()))


def _escape_formulas(text: pa.Array) -> pa.Array:
    is_formula = pc.and_not(
        pc.match_substring_regex(text, _FORMULA_PREFIX),
        pc.match_substring_regex(text, _PLAIN_NUMBER),
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
