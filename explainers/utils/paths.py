"""The location of the Streamlit app's files."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
_BUNDLED_APP_DIRECTORY = _PACKAGE_DIRECTORY / "_app"

# Holds app.py, pages/ and data/. It is inside the package once installed, otherwise the checkout.
APP_DIRECTORY = (
    _BUNDLED_APP_DIRECTORY if _BUNDLED_APP_DIRECTORY.is_dir() else _PACKAGE_DIRECTORY.parent
)
