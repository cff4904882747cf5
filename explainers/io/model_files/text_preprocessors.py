"""Reading of preprocessors that are saved as text: a list of column names, or a JSON object."""

import csv
import json

from explainers.io.file_formats import FileFormat, detect_format
from explainers.io.limits import MAX_COLUMNS, MEGABYTE
from explainers.io.sources import FileSource

_MAX_BYTES = 16 * MEGABYTE
_MAX_NAME_LENGTH = 200


def read_text_preprocessor(source: FileSource) -> object | None:
    """Return the contents of `source` for a `ModelBundle`, or None if it is another kind of file.

    The first line of a column list may be a header, so the list is returned with and without it.
    The model's input count selects one of the two.
    """
    file_format = detect_format(source)
    if file_format not in (FileFormat.JSON, FileFormat.OTHER) or len(source.content) > _MAX_BYTES:
        return None
    try:
        text = source.content.decode("utf-8-sig")
        if file_format == FileFormat.JSON:
            return json.loads(text)
        names = _extract_names([row for row in csv.reader(text.splitlines()) if row])
    except (ValueError, csv.Error, RecursionError):
        return None
    if not 1 < len(set(names)) == len(names) <= MAX_COLUMNS + 1 or not all(map(_is_name, names)):
        return None
    stem = source.name.partition(".")[0]
    return {stem: names, f"{stem}_without_header": names[1:]}


def _extract_names(rows: list[list[str]]) -> list[str]:
    """Return the cells of a single row or column, ignoring an index that pandas has written."""
    if len(rows) == 1:
        cells = rows[0]
    elif all(len(row) == 1 for row in rows):
        cells = [row[0] for row in rows]
    elif not rows[0][0] and all(len(row) == 2 and row[0].isdigit() for row in rows[1:]):
        cells = [row[1] for row in rows[1:]]
    else:
        return []
    names = [cell.strip() for cell in cells]
    return names[1:] if names[:1] == ["0"] else names  # the header of an unnamed Series


def _is_name(cell: str) -> bool:
    is_short_text = cell.isprintable() and len(cell) <= _MAX_NAME_LENGTH
    return is_short_text and any(map(str.isalpha, cell)) and not set(cell) & set(',;|"')
