"""Size limits on files and tables. Each is checked before the allocation that it bounds."""

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

MEGABYTE = 2**20
MAX_FILE_BYTES = 1024 * MEGABYTE
MAX_DECOMPRESSED_BYTES = 2048 * MEGABYTE
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000


def check_file_size(file_name: str, byte_count: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    """Raise `InputError` if `byte_count` is 0 or exceeds `max_bytes`."""
    if byte_count == 0:
        raise InputError(translate("{file} is empty. Save it again.", file=file_name))
    if byte_count > max_bytes:
        raise InputError(
            translate(
                "{file} is larger than the limit of {limit:,} MB. Use a smaller file.",
                file=file_name,
                limit=max_bytes // MEGABYTE,
            )
        )


def check_decompressed_size(file_name: str, byte_count: int) -> None:
    """Raise `InputError` if `byte_count` exceeds `MAX_DECOMPRESSED_BYTES`."""
    if byte_count > MAX_DECOMPRESSED_BYTES:
        raise InputError(
            translate(
                "{file} unpacks to more than the limit of {limit:,} MB. Use a smaller file.",
                file=file_name,
                limit=MAX_DECOMPRESSED_BYTES // MEGABYTE,
            )
        )


def check_table_shape(file_name: str, row_count: int, column_count: int) -> None:
    """Raise `InputError` if the shape exceeds `MAX_ROWS`, `MAX_COLUMNS` or `MAX_CELLS`."""
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS or row_count * column_count > MAX_CELLS:
        raise InputError(
            translate(
                "{file} is too large: the limits are {max_rows:,} rows, {max_columns:,} columns "
                "and {max_cells:,} cells. Use a sample of the rows, or only the columns that you "
                "need.",
                file=file_name,
                max_rows=MAX_ROWS,
                max_columns=MAX_COLUMNS,
                max_cells=MAX_CELLS,
            )
        )
