"""Charts and tables of a comparison: importances, PDPs, decision changes and drift."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.comparison.decision_changes import (
    DecisionChanges,
)
from explainers.analysis.comparison.drift import SEVERE_PSI, DriftReport
from explainers.analysis.comparison.model_differences import ImportanceComparison, PdpComparison
from explainers.analysis.comparison.study_pair import StudyPair
from explainers.analysis.comparison.text import (
    format_drift_title,
    format_ranks_title,
    get_changed_decision_label,
)
from explainers.presentation import column_names, number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import (
    build_table,
    format_heading_with_unit,
    format_prediction_heading,
)
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.layouts import build_category_axis
from explainers.presentation.method_names import format_non_shapley_methods
from explainers.presentation.paired_bars import (
    MAX_BAR_PAIRS,
    BarSeries,
    build_paired_legend_layout,
    plot_paired_bars,
)
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.array_types import Floats
from explainers.utils.i18n import join_sentences, translate

_PDP_HEIGHT_PIXELS = 416
_TICK_COUNT = 5
_ROW_HEIGHT_PIXELS = 36
_MISSING_COORDINATE = 1.2  # the other grid points span 0 to 1


def plot_importance_comparison(
    models: StudyPair, result: ImportanceComparison, theme: Theme
) -> Chart:
    """Plot each feature's mean |attribution| and rank under both models."""
    formatter = StudyFormatter(models.before)
    ranks = result.ranks.head(MAX_BAR_PAIRS)
    importances = result.importances.head(MAX_BAR_PAIRS) * formatter.get_display_factor(
        "prediction"
    )

    def build_bars(name: str, side: str, color: str) -> BarSeries:
        value_labels = list(map(_format_importance_label, importances[side], ranks[side]))
        return BarSeries(name, importances[side].to_numpy(), value_labels, color)

    figure = plot_paired_bars(
        list(map(formatter.get_column_label, importances.index)),
        build_bars(models.before.model_name, "before", theme.missing),
        build_bars(models.after.model_name, "after", theme.text),
        theme,
    )
    caption = translate(
        "{measure}, and rank: {count} of {total} columns. {rows}",
        measure=format_heading_with_unit(
            translate("Average contribution"), formatter.get_delta_unit("prediction")
        ),
        count=len(importances),
        total=len(result.importances),
        rows=join_sentences(
            [
                _format_coverage(models, result.row_count, result.is_exact),
                format_non_shapley_methods(*models),
            ]
        ),
    )
    return Chart(
        figure,
        format_ranks_title(formatter, result),
        caption,
        lambda: build_importance_comparison_table(models, result),
    )


def build_importance_comparison_table(
    models: StudyPair, result: ImportanceComparison
) -> pd.DataFrame:
    """Return every feature's rank and mean |attribution| under each model."""
    formatter = StudyFormatter(models.before)
    importances = result.importances * formatter.get_display_factor("prediction")
    unit = formatter.get_delta_unit("prediction")
    return build_table(
        (translate("Column"), map(formatter.get_column_label, importances.index)),
        (translate("Rank before"), result.ranks["before"]),
        (translate("Rank after"), result.ranks["after"]),
        (format_heading_with_unit(translate("Contribution before"), unit), importances["before"]),
        (format_heading_with_unit(translate("Contribution after"), unit), importances["after"]),
    )


def plot_pdp_comparison(models: StudyPair, result: PdpComparison, theme: Theme) -> Chart:
    """Plot both PDPs: as lines spaced by quantile, or as paired bars for categories."""
    formatter = StudyFormatter(models.before)
    feature = result.feature
    values = [formatter.format_value(feature, point) for point in result.grid]
    curves = [
        (side.model_name, curve * formatter.get_display_factor("prediction"), color)
        for side, curve, color in zip(
            models, (result.before, result.after), (theme.missing, theme.text), strict=True
        )
    ]
    heading = format_prediction_heading(formatter, "prediction")
    if formatter.is_ordered(feature):
        ticks = [formatter.strip_unit(feature, value) for value in values]
        figure = _plot_pdp_lines(ticks, result.grid.hasnans, curves, theme)
        title = translate(
            "{column}, spaced by quantile", column=formatter.format_axis_title(feature)
        )
        figure.update_layout(
            xaxis_title_text=escape_plotly_text(title), yaxis_title_text=escape_plotly_text(heading)
        )
    else:
        upper, lower = (
            BarSeries(
                name,
                curve,
                [number_formats.format_number(value) for value in curve.tolist()],
                color,
            )
            for name, curve, color in curves
        )
        figure = plot_paired_bars(values, upper, lower, theme)
    caption = translate(
        "PDP: {measure}, averaged with this column set to each value. {rows}",
        measure=heading,
        rows=_format_coverage(
            models, result.row_count, result.row_count == len(models.before.table)
        ),
    )
    table = build_table(
        (formatter.get_column_label(feature), values), *((name, curve) for name, curve, _ in curves)
    )
    label = formatter.format_column_in_sentence(feature)
    if result.is_reversed:
        title = translate("The effect of {column} is reversed", column=label)
    else:
        title = translate("The effect of {column} under both models", column=label)
    return Chart(figure, title, caption, lambda: table)


def build_decision_changes_table(
    models: StudyPair, changes: DecisionChanges, reasons: pd.DataFrame
) -> pd.DataFrame:
    """Return a table row for each row of `reasons`, the result of `explain_decision_changes`."""
    formatter = StudyFormatter(models.after)
    earlier_formatter = StudyFormatter(models.before)
    row_indices = reasons.index.tolist()

    def format_reason(row_index: int, feature: str) -> str:
        if not feature:
            return translate("The model's general level")
        study = models.after if feature in models.after.features else models.before
        value = formatter.format_value(feature, study.table[feature].iloc[row_index])
        return translate(
            "{column}: {value}", column=formatter.get_column_label(feature), value=value
        )

    row_labels = [formatter.get_row_id(index) or str(index) for index in row_indices]
    columns = [(column_names.capitalize_first(formatter.row_noun), row_labels)]
    for heading, decisions in (
        (translate("Was"), changes.before),
        (translate("Now"), changes.after),
    ):
        if decisions is not None:
            labels = [
                get_changed_decision_label(earlier_formatter, decision)
                for decision in decisions[row_indices].tolist()
            ]
            columns.append((heading, labels))
    for heading, side in ((translate("Before"), "before"), (translate("After"), "after")):
        columns.append(
            (heading, [formatter.format_prediction(value, "prediction") for value in reasons[side]])
        )
    change_heading = format_heading_with_unit(
        translate("Its change"), formatter.get_delta_unit("prediction")
    )
    return build_table(
        *columns,
        (translate("Main reason"), map(format_reason, row_indices, reasons["column"])),
        (
            change_heading,
            [formatter.format_delta(value, "prediction") for value in reasons["change"]],
        ),
    )


def _format_importance_label(importance: float, rank: float) -> str:
    if np.isnan(importance):
        return translate("not read")
    label = number_formats.format_number(importance, digits=2)
    return label if np.isnan(rank) else f"{label}  (#{rank:.0f})"


def _format_coverage(models: StudyPair, row_count: int, is_exact: bool) -> str:
    study = models.before
    params = {
        "count": number_formats.format_count(row_count),
        "rows": StudyFormatter(study).plural_row_noun,
        "table": study.table_name,
    }
    if is_exact:
        return translate("All {count} {rows} of {table}. Exact.", **params)
    return translate("Estimated from {count} {rows} of {table}.", **params)


def _plot_pdp_lines(
    values: list[str], has_missing: bool, curves: list[tuple[str, Floats, str]], theme: Theme
) -> go.Figure:
    non_null_count = len(values) - int(has_missing)
    coordinates = np.linspace(0, 1, non_null_count)
    if has_missing:
        coordinates = np.append(coordinates, _MISSING_COORDINATE)
    figure = build_base_figure(theme, _PDP_HEIGHT_PIXELS)
    for name, curve, color in curves:
        figure.add_scatter(
            name=format_wrapped_label(name, 40, 1),
            x=np.insert(coordinates, non_null_count, np.nan),  # no line runs to "missing"
            y=np.insert(curve, non_null_count, np.nan),
            mode="lines+markers",
            line={"color": color, "width": 2.5},
            hoverinfo="y",
            yhoverformat=",.4~r",
        )
    ticks = np.unique(
        [*np.linspace(0, non_null_count - 1, _TICK_COUNT).round().astype(int), len(values) - 1]
    )
    figure.update_xaxes(
        tickvals=coordinates[ticks],
        ticktext=[escape_plotly_text(values[tick]) for tick in ticks],
        tickangle=0,
        showgrid=False,
        zeroline=False,
    )
    return figure.update_layout(**build_paired_legend_layout(), yaxis_tickformat=",.12~g")


def plot_drift(tables: StudyPair, result: DriftReport, theme: Theme) -> Chart:
    """Plot the top features' PSI and attribution shift. Gray bars are small or not significant."""
    formatter = StudyFormatter(tables.before)
    candidates = [*result.drifted_features.index[: MAX_BAR_PAIRS // 2], *result.features.index]
    plotted_features = list(dict.fromkeys(candidates))[:MAX_BAR_PAIRS]
    drift = result.features[result.features.index.isin(plotted_features)]
    shifts = drift["shift"].to_numpy() * formatter.get_display_factor("prediction")
    positive_color, negative_color = theme.get_attribution_colors(
        formatter.study.settings.wording.outcome_is, "prediction"
    )
    figure = build_base_figure(theme, 44 + _ROW_HEIGHT_PIXELS * len(drift))
    figure.add_bar(
        x=drift.psi,
        text=list(map(_format_distances, drift.psi, drift.ks)),
        marker_color=np.where(
            drift.index.isin(result.drifted_features.index), theme.text, theme.missing
        ),
    )
    figure.add_bar(
        x=shifts,
        xaxis="x2",
        text=[
            escape_plotly_text(formatter.format_delta(shift, "prediction"))
            for shift in drift["shift"]
        ],
        marker_color=np.where(
            drift.is_shifted, np.where(shifts > 0, positive_color, negative_color), theme.missing
        ),
    )
    figure.update_traces(
        y=np.arange(len(drift)),
        orientation="h",
        width=0.62,
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    low, high = min(0, *shifts), max(0, *shifts)
    padding = 0.25 * (high - low or 1)
    figure.update_layout(
        xaxis=_build_panel_axis(
            translate("Drift in values (PSI)"), 0, 0, 1.45 * max(SEVERE_PSI, *drift.psi)
        ),
        xaxis2=_build_panel_axis(
            _format_shift_heading(formatter), 0.52, low - padding, high + padding
        ),
        yaxis=build_category_axis(list(map(formatter.get_column_label, drift.index))),
        margin={"t": 32},
    )
    title = format_drift_title(formatter, result)
    caption = _format_drift_caption(tables, result, len(drift))
    return Chart(figure, title, caption, lambda: build_drift_table(tables, result))


def build_drift_table(tables: StudyPair, result: DriftReport) -> pd.DataFrame:
    """Return every feature's PSI, KS statistic and attribution shift."""
    formatter = StudyFormatter(tables.before)
    features = result.features
    return build_table(
        (translate("Column"), map(formatter.get_column_label, features.index)),
        (translate("PSI"), features.psi),
        (translate("KS"), features.ks),
        (
            _format_shift_heading(formatter),
            features["shift"] * formatter.get_display_factor("prediction"),
        ),
    )


def _format_shift_heading(formatter: StudyFormatter) -> str:
    return format_heading_with_unit(
        translate("Change in average contribution"), formatter.get_delta_unit("prediction")
    )


def _format_distances(psi: float, ks: float) -> str:
    return f"{psi:.2f}" if np.isnan(ks) else translate("{psi:.2f}  (KS {ks:.2f})", psi=psi, ks=ks)


def _build_panel_axis(title: str, start: float, low: float, high: float) -> dict[str, object]:
    return {
        "title": {"text": escape_plotly_text(title)},
        "side": "top",
        "domain": [start, start + 0.48],
        "range": [low, high],
        "showticklabels": False,
        "showgrid": False,
    }


def _format_drift_caption(tables: StudyPair, result: DriftReport, feature_count: int) -> str:
    description = translate(
        "From {before} to {after}, both explained against the first: {count} of {total} columns. "
        "Grey bars are small or within chance.",
        before=tables.before.table_name,
        after=tables.after.table_name,
        count=feature_count,
        total=len(result.features),
    )
    first, second = map(number_formats.format_count, result.row_counts)
    params = {
        "first": first,
        "second": second,
        "rows": StudyFormatter(tables.before).plural_row_noun,
    }
    if result.is_exact:
        return join_sentences(
            [description, translate("{first} and {second} {rows}. Exact.", **params)]
        )
    estimate_note = translate(
        "Contributions are estimated from {first} and {second} {rows}.", **params
    )
    return join_sentences([description, estimate_note, format_non_shapley_methods(tables.before)])
