"""Format-independent slides and decks."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from explainers.core.study import Study
from explainers.export.figures import serialize_figure
from explainers.export.qr_codes import FingerprintQrCode, build_study_qr_code
from explainers.presentation.chart import Chart
from explainers.utils.i18n import translate
from explainers.utils.version import __version__

_SHORT_FINGERPRINT_LENGTH = 12


@dataclass(frozen=True)
class Slide:
    """Plain text and an optional figure. It holds no study, so later settings do not change it."""

    title: str
    sentences: tuple[str, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()  # (heading, statement) pairs
    figure: dict[str, Any] | None = None
    caption: str = ""
    note: str = ""  # typed by the user
    is_cover: bool = False
    qr_code: FingerprintQrCode | None = None


@dataclass(frozen=True)
class Deck:
    """A sequence of slides. `provenance` is the footer of each one."""

    title: str
    provenance: str
    language: str
    slides: tuple[Slide, ...]


def build_chart_slide(chart: Chart, *sentences: str | None, title: str | None = None) -> Slide:
    """Return a slide with a snapshot of `chart`. `title` defaults to the chart's title."""
    nonempty_sentences = tuple(filter(None, sentences))
    return Slide(
        title or chart.title,
        nonempty_sentences,
        figure=serialize_figure(chart.figure),
        caption=chart.caption,
    )


def build_deck(study: Study, title: str, slides: Iterable[Slide]) -> Deck:
    """Return a deck of `slides`, with the footer and language of `study`."""
    return Deck(title, format_provenance_footer(study), study.settings.language, tuple(slides))


def format_provenance_footer(study: Study) -> str:
    """Return the file names, study fingerprint, Whybench version and current date."""
    return translate(
        "Model: {model} · Table: {table} · Fingerprint {fingerprint} · Whybench {version} · {day}",
        model=study.model_name,
        table=study.table_name,
        fingerprint=build_study_qr_code(study).fingerprint[:_SHORT_FINGERPRINT_LENGTH],
        version=__version__,
        day=datetime.now().astimezone().date(),
    )
