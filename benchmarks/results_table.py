"""Updates of the Markdown tables in docs/performance.md, one row at a time."""

from pathlib import Path
from typing import Protocol

DOCUMENT_PATH = Path(__file__).parent.parent / "docs" / "performance.md"


class ResultRow(Protocol):
    """A measurement that fills one table row."""

    @property
    def first_heading(self) -> str:
        """The heading of the table's first column, which identifies the table."""

    def has_same_key(self, cells: list[str]) -> bool:
        """Return whether `cells` hold an earlier measurement of the same benchmark."""

    def to_markdown(self) -> str:
        """Return the row as a line of a Markdown table."""


def write_result_row(row: ResultRow) -> None:
    """Replace the earlier measurement of `row`, or append `row` to its table."""
    lines = DOCUMENT_PATH.read_text().split("\n")
    header_prefix = f"| {row.first_heading} |"
    header_index = next(index for index, line in enumerate(lines) if line.startswith(header_prefix))
    index = header_index + 2  # skips the delimiter row
    while lines[index] and not row.has_same_key(_split_cells(lines[index])):
        index += 1
    if lines[index]:
        lines[index] = row.to_markdown()
    else:
        lines.insert(index, row.to_markdown())
    DOCUMENT_PATH.write_text("\n".join(lines))


def _split_cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("|")[1:-1]]
