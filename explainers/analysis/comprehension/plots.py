"""The comprehension test's chart: a few bars under two headings, without axes or numbers."""

from explainers.analysis.comprehension.simple_explanation import SimpleExplanation
from explainers.analysis.comprehension.text.explanation import (
    format_simple_decision,
    format_simple_reason,
)
from explainers.analysis.local.plots.waterfall import build_waterfall_table
from explainers.presentation import column_names
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure
from explainers.utils.i18n import translate

_ROW_HEIGHT_PIXELS = 56  # for a phrase and its bar
_HEADING_HEIGHT = 0.75  # in rows
_MAX_LABEL_WIDTH = 48


def plot_simple_explanation(explanation: SimpleExplanation, theme: Theme) -> Chart:
    """Plot the main reasons as bars that all start at the left edge, for easy comparison."""
    formatter = StudyFormatter(explanation.study)
    colors = theme.get_attribution_colors(
        explanation.study.settings.wording.outcome_is, "prediction"
    )
    headings = (
        translate("Points to “{answer}”", answer=format_simple_decision(explanation)),
        translate("Points the other way"),
    )
    figure = build_base_figure(theme, _ROW_HEIGHT_PIXELS)
    top = 0.0

    def add_text(text: str, y: float, color: str) -> None:
        font = {"size": 18, "color": color}
        figure.add_annotation(text=text, x=0, y=y, xanchor="left", showarrow=False, font=font)

    sides = zip(
        headings,
        explanation.plotted_reasons,
        colors[:: 1 if explanation.is_high else -1],
        strict=True,
    )
    for heading, reasons, color in (side for side in sides if side[1]):
        add_text(
            f"<b>{format_wrapped_label(heading, _MAX_LABEL_WIDTH - 4, 1)}</b>", top + 0.45, color
        )
        positions = [top + _HEADING_HEIGHT + index for index in range(len(reasons))]
        for position, reason in zip(positions, reasons, strict=True):
            phrase = column_names.capitalize_first(format_simple_reason(formatter, reason))
            add_text(format_wrapped_label(phrase, _MAX_LABEL_WIDTH, 1), position + 0.2, theme.text)
        figure.add_bar(
            orientation="h",
            x=[abs(reason.attribution) for reason in reasons],
            y=[position + 0.64 for position in positions],
            width=0.4,
            marker={"color": color, "cornerradius": 4, "line_width": 0},
            hoverinfo="skip",
        )
        top = positions[-1] + 1
    figure.update_layout(
        height=max(round(top * _ROW_HEIGHT_PIXELS), _ROW_HEIGHT_PIXELS),
        barmode="overlay",
        xaxis={"visible": False, "range": [0, abs(explanation.reasons[0].attribution) or 1]},
        yaxis={"visible": False, "range": [top or 1, 0]},
    )
    is_exact = explanation.local_explanation.attributions.provenance.exact
    caption = (
        translate("The longer the bar, the more it counted for the computer.")
        if is_exact
        else translate(
            "The longer the bar, the more it counted for the computer. Lengths are estimates."
        )
    )
    return Chart(
        figure,
        translate("What counted most"),
        caption,
        lambda: build_waterfall_table(formatter, explanation.local_explanation),
    )
