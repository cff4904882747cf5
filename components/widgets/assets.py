"""Access to the CSS and JavaScript files in `components/shell`."""

import functools
from pathlib import Path

ASSET_DIRECTORY = Path(__file__).parents[1] / "shell"


@functools.cache
def read_script(file_name: str) -> str:
    """Return the source of the JavaScript file `file_name`."""
    return (ASSET_DIRECTORY / file_name).read_text(encoding="utf-8")
