"""Chart export in a deck against one call of Plotly's `write_image` per chart."""

import io
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import plotly.io as pio

from benchmarks.timing import TimingComparison, time_call
from explainers.examples import open_example
from explainers.export.formats import ExportFormat, deck_file
from explainers.export.review_deck import review_deck

SLIDE_CHART_SIZE = {"width": 1184, "height": 540, "scale": 2}
FORMAT_LABELS: dict[ExportFormat, str] = {"pptx": "PowerPoint", "pdf": "PDF"}


def run_benchmark(max_charts: int = 20, repeats: int = 3) -> Iterator[TimingComparison]:
    """Time the loan review's charts. Whybench's times include Chrome's start and the whole file."""
    deck = review_deck(open_example("loans"))
    chart_slides = [slide for slide in deck.slides if slide.figure][:max_charts]
    chart_count = len(chart_slides)
    deck = replace(deck, slides=tuple(chart_slides))

    def write_images() -> None:
        for slide in chart_slides:
            pio.write_image(slide.figure, io.BytesIO(), "png", **SLIDE_CHART_SIZE)

    with tempfile.NamedTemporaryFile(suffix=".js") as empty_script:
        pio.defaults.mathjax = empty_script.name  # otherwise each call downloads MathJax
        reference_seconds, _ = time_call(write_images, repeats=1)
    for deck_format, label in FORMAT_LABELS.items():
        seconds, _ = time_call(partial(deck_file, deck, deck_format), repeats)
        yield TimingComparison(
            f"One chart of {chart_count}, to {label}",
            seconds / chart_count,
            "plotly write_image",
            reference_seconds / chart_count,
            "Chrome's start and the whole file included",
        )
