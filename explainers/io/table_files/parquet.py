"""Reading of Parquet files."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from explainers.io.limits import check_decompressed_size, check_table_shape
from explainers.io.sources import FileSource
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


def read_parquet(source: FileSource) -> pd.DataFrame:
    """Return the table in `source`, after checking its metadata against the size limits."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(source.content))
        metadata = file.metadata
        check_table_shape(source.name, metadata.num_rows, metadata.num_columns)
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_decompressed_size(source.name, sum(group.total_byte_size for group in row_groups))
        frame: pd.DataFrame = file.read().to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            translate(
                "{file} is a Parquet file that is damaged or cut short. Save or copy it again.",
                file=source.name,
            )
        ) from error
    return frame
