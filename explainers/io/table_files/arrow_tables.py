"""Reading of Arrow data within the size limits: frames, Feather files and Parquet directories."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.ipc

from explainers.io.limits import check_decompressed_size, check_table_shape
from explainers.io.sources import FileSource
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


def convert_arrow_frame(frame: Any) -> Any:
    """Return a table with the Arrow stream interface, such as a Polars frame, as a DataFrame.

    Any other `frame` is returned unchanged.
    """
    if isinstance(frame, pd.DataFrame) or not hasattr(frame, "__arrow_c_stream__"):
        return frame
    try:
        reader = pa.RecordBatchReader.from_stream(frame)
    except pa.ArrowInvalid:  # the stream of a single column
        return frame
    return _convert_to_pandas(_collect_batches(reader, reader.schema, translate("the table")))


def read_feather(source: FileSource) -> pd.DataFrame:
    """Return the table in a Feather (Arrow IPC) file."""
    reader = pyarrow.ipc.open_file(pa.BufferReader(source.content))
    batches = map(reader.get_batch, range(reader.num_record_batches))
    return _convert_to_pandas(_collect_batches(batches, reader.schema, source.name))


def read_parquet_directory(directory: Path) -> FileSource:
    """Return the Parquet files under `directory`, with Hive partition columns, as one file."""
    try:
        dataset = pyarrow.dataset.dataset(directory, format="parquet", partitioning="hive")
        check_table_shape(directory.name, dataset.count_rows(), len(dataset.schema))
        table = _collect_batches(dataset.to_batches(), dataset.schema, directory.name)
    except (pa.ArrowException, OSError) as error:
        raise _make_directory_error(directory) from error
    if not dataset.files:
        raise _make_directory_error(directory)
    table = table.unify_dictionaries()
    sink = pa.BufferOutputStream()
    options = pyarrow.ipc.IpcWriteOptions(compression="lz4")
    with pyarrow.ipc.new_file(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return FileSource(directory.name, sink.getvalue().to_pybytes())


def _make_directory_error(directory: Path) -> InputError:
    return InputError(
        translate(
            "{directory} is a directory, but does not hold only Parquet files of one table. Give "
            "the table's file itself.",
            directory=directory.name,
        )
    )


def _collect_batches(batches: Iterable[pa.RecordBatch], schema: pa.Schema, name: str) -> pa.Table:
    collected = []
    row_count = byte_count = 0
    for batch in batches:
        row_count += batch.num_rows
        byte_count += batch.nbytes
        check_table_shape(name, row_count, batch.num_columns)
        check_decompressed_size(name, byte_count)
        collected.append(batch)
    return pa.Table.from_batches(collected, schema)


def _convert_to_pandas(table: pa.Table) -> pd.DataFrame:
    """Convert `table` to a DataFrame that shares no memory with it."""
    for index, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and pa.types.is_unsigned_integer(
            field.type.index_type
        ):  # Polars' categories; pandas has signed codes
            chunks = [
                pa.DictionaryArray.from_arrays(
                    chunk.indices.cast(pa.int32()), chunk.dictionary.to_pylist()
                )
                for chunk in table.column(index).chunks
            ]
            if chunks:
                table = table.set_column(index, field.name, pa.chunked_array(chunks))
    frame: pd.DataFrame = table.to_pandas(date_as_object=False)
    return frame.copy()
