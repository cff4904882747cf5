"""Bar charts of the tokens that contribute most toward each class."""

from math import floor, log10

from explainers.analysis.tokens.text import format_top_words_caption, format_top_words_title
from explainers.analysis.tokens.token_importance import TokenImportance
from explainers.core.decisions import set_explained_class
from explainers.core.rounding import round_to_decimal
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.layouts import build_category_axis
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.i18n import translate

_MAX_CHARTS = 12

_ROW_HEIGHT_PIXELS = 26
_AXIS_PADDING_FACTOR = 1.45


def plot_top_words(
    study: Study, importance: TokenImportance, pattern: str, theme: Theme
) -> list[Chart]:
    """Return a chart per class, the explained class first, omitting those with no such token."""
    outcome_index = study.outcome_index
    classes = study.model.classes
    positive_color, negative_color = theme.get_attribution_colors(
        study.settings.wording.outcome_is, "prediction"
    )
    other_indices = [index for index in range(len(classes)) if index != outcome_index]
    # Per chart: the class, the output index, and whether to show negative attributions.
    panels = [(study.outcome, outcome_index, False)]
    if study.model.task == "multiclass":
        panels += [(classes[index], index, False) for index in other_indices[: _MAX_CHARTS - 1]]
    else:
        panels.append((classes[1 - outcome_index] if classes else None, outcome_index, True))

    charts = []
    for class_label, output_index, is_negative in panels:
        top = importance.leading(output_index, pattern=pattern, lowering=is_negative)
        if top.empty:
            continue
        formatter = StudyFormatter(
            study if output_index == outcome_index else set_explained_class(study, class_label)
        )
        lengths = top.push.abs() * formatter.get_display_factor("additive")
        decimals = 1 - floor(log10(top.push.abs().max()))  # two digits for the longest bar
        labels = [
            formatter.format_delta(round_to_decimal(value, decimals), "additive")
            for value in top.push
        ]
        figure = build_base_figure(theme, 12 + _ROW_HEIGHT_PIXELS * len(top)).add_bar(
            orientation="h",
            x=lengths,
            y=list(range(len(top))),
            width=0.68,
            marker={"color": negative_color if is_negative else positive_color, "line_width": 0},
            text=[
                escape_plotly_text(
                    translate(
                        "{contribution} · in {count}",
                        contribution=label,
                        count=number_formats.format_count(count),
                    )
                )
                for label, count in zip(labels, top.texts, strict=True)
            ],
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
        )
        figure.update_xaxes(range=[0, _AXIS_PADDING_FACTOR * lengths.max()], visible=False)
        figure.update_yaxes(build_category_axis(top.word.tolist()))
        title = format_top_words_title(StudyFormatter(study), class_label, is_negative)
        charts.append(
            Chart(figure, title, format_top_words_caption(formatter, importance, pattern), top.copy)
        )
    return charts
