"""The export formats of decks and notices."""

from pathlib import Path
from typing import Literal, get_args

from explainers.export import chrome
from explainers.export.html import build_html_page
from explainers.export.slides import Deck
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

ExportFormat = Literal["pptx", "html", "pdf"]

EXPORT_FORMATS: tuple[ExportFormat, ...] = get_args(ExportFormat)
CHROME_FORMATS: tuple[ExportFormat, ...] = ("pptx", "pdf")


def infer_export_format(path: Path) -> ExportFormat:
    """Return the format for the suffix of `path`. Raises InputError if it is unavailable."""
    formats_by_suffix = {f".{name}": name for name in EXPORT_FORMATS}
    export_format = formats_by_suffix.get(path.suffix.lower())
    if export_format is None:
        message = translate(
            'Cannot tell the format of "{path}". End it in .pptx, .html or .pdf.', path=path
        )
        raise InputError(message)
    if export_format in CHROME_FORMATS and not chrome.has_chrome():
        raise InputError(chrome.format_missing_chrome_message())
    return export_format


def deck_file(deck: Deck, kind: ExportFormat) -> bytes:
    """Return the content of a file that holds `deck`. All formats share the HTML layout.

    Parameters
    ----------
    deck : Deck
        The slides, as returned by `review_deck`.
    kind : {"pptx", "html", "pdf"}
        The file format. "pptx" and "pdf" require Chrome.

    Returns
    -------
    bytes
        The file content. HTML is UTF-8 and needs no network access.

    Raises
    ------
    InputError
        If the format requires Chrome, and Chrome is missing or fails.
    """
    figures = [slide.figure for slide in deck.slides if slide.figure]
    html = build_html_page(
        "deck.html",
        deck.title,
        deck.language,
        deck=deck,
        figures=figures,
        in_kaleido=kind != "html",
    )
    if kind != "pptx":
        return export_html_page(html, kind)
    from explainers.export.powerpoint import build_powerpoint

    return build_powerpoint(deck, chrome.evaluate_in_page(html, "measureSlides()"))


def export_html_page(html: str, export_format: ExportFormat) -> bytes:
    """Return `html` as UTF-8, or printed to PDF."""
    return chrome.print_to_pdf(html) if export_format == "pdf" else html.encode()
