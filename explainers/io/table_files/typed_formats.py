"""Reading of table formats that store column types: Parquet, Feather, JSON, Stata, SAS, SPSS."""

import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from explainers.io.column_names import find_columns
from explainers.io.file_formats import FileFormat, make_damaged_file_error
from explainers.io.limits import check_table_shape
from explainers.io.sources import FileSource
from explainers.io.table_files.arrow_tables import read_feather
from explainers.io.table_files.parquet import read_parquet
from explainers.models.inputs import ModelInput
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_JSON_LINES = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
_JSON_KEY = re.compile(rb'[{,]\s*"([^"]{0,200})"\s*:')
_JSON_ORIENTS = {rb'\s*\{\s*"columns"\s*:\s*\[': "split", rb'\s*\{\s*"schema"\s*:\s*\{': "table"}
_XPORT_ZERO = 2.0**-260  # pandas converts the IBM floating-point zero to this


def read_typed_table(
    source: FileSource, file_format: FileFormat, inputs: Sequence[ModelInput]
) -> pd.DataFrame | None:
    """Return the table in `source`, or None if `file_format` is not a typed table format."""
    readers: dict[FileFormat, Callable[[FileSource], pd.DataFrame]] = {
        FileFormat.PARQUET: read_parquet,
        FileFormat.FEATHER: read_feather,
        FileFormat.JSON: _read_json,
        FileFormat.STATA: partial(_read_labeled, _read_stata, inputs),
        FileFormat.SPSS: partial(_read_labeled, _read_spss, inputs),
        FileFormat.SAS: _read_sas,
        FileFormat.SAS_TRANSPORT: _read_sas_transport,
    }
    if file_format not in readers:
        return None
    try:
        return readers[file_format](source)
    except InputError:
        raise
    except Exception as error:  # these parsers can fail in any way on a damaged file
        raise make_damaged_file_error(source) from error


def _read_json(source: FileSource) -> pd.DataFrame:
    content = source.content.removeprefix("\N{BYTE ORDER MARK}".encode())
    is_lines = bool(_JSON_LINES.match(content)) or source.name.endswith((".jsonl", ".ndjson"))
    if is_lines or re.match(rb"\s*\[", content):  # each distinct key of a record becomes a column
        keys = {match[1] for match in _JSON_KEY.finditer(content)}
        check_table_shape(source.name, content.count(b"{"), len(keys))
    orients = (orient for pattern, orient in _JSON_ORIENTS.items() if re.match(pattern, content))
    options: dict[str, Any] = {"lines": True} if is_lines else {"orient": next(orients, None)}
    try:
        frame: pd.DataFrame = pd.read_json(
            io.BytesIO(content), dtype=False, precise_float=True, **options
        )
    except ValueError as error:
        raise InputError(
            translate(
                "{file} is not a JSON table: {reason}. Save it as a list of records, with one "
                "object for each row.",
                file=source.name,
                reason=str(error)[:200].rstrip("."),
            )
        ) from error
    return frame.where(frame.notna(), np.nan)


def _read_labeled(
    read: Callable[[FileSource, bool], pd.DataFrame],
    inputs: Sequence[ModelInput],
    source: FileSource,
) -> pd.DataFrame:
    """Read value labels as categories, except in columns that the model reads as numeric codes."""
    frame = read(source, True)
    labeled_columns = frame.select_dtypes("category").columns.tolist()
    numeric_inputs = [
        model_input
        for model_input in inputs
        if model_input.kind == "number"
        or (model_input.categories and not isinstance(model_input.categories[0], str))
    ]
    names = [model_input.name for model_input in numeric_inputs if model_input.name]
    if numeric_inputs and not names:
        coded_columns = labeled_columns
    else:
        matched = find_columns(names, frame.columns.tolist()).values()
        coded_columns = [column for column in matched if column in labeled_columns]
    if coded_columns:
        frame[coded_columns] = read(source, False)[coded_columns]
    return frame


def _read_stata(source: FileSource, apply_labels: bool) -> pd.DataFrame:
    return pd.read_stata(io.BytesIO(source.content), convert_categoricals=apply_labels)


def _read_spss(source: FileSource, apply_labels: bool) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(
            translate(
                "{file} is an SPSS file, which needs pyreadstat. Run “pip install pyreadstat” in "
                "Whybench's environment and try again.",
                file=source.name,
            )
        ) from error
    _, metadata = pyreadstat.read_sav(io.BytesIO(source.content), metadataonly=True)
    check_table_shape(source.name, metadata.number_rows or 0, metadata.number_columns or 0)
    frame, _ = pyreadstat.read_sav(
        io.BytesIO(source.content), apply_value_formats=apply_labels, dates_as_pandas_datetime=True
    )
    return pd.DataFrame(frame)


def _read_sas(source: FileSource) -> pd.DataFrame:
    file = io.BytesIO(source.content)
    reader: Any = pd.read_sas(file, format="sas7bdat", encoding="infer", iterator=True)
    with reader:
        check_table_shape(source.name, reader.row_count, reader.column_count)
        return pd.DataFrame(reader.read())


def _read_sas_transport(source: FileSource) -> pd.DataFrame:
    frame = pd.read_sas(io.BytesIO(source.content), format="xport", encoding="latin-1")
    return frame.replace(_XPORT_ZERO, 0.0)
