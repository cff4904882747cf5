"""The SHAP dependence plot: each row's attribution against its feature value."""

from functools import partial

import numpy as np

from explainers.analysis.dependence.axis_scale import MISSING_COORDINATE
from explainers.analysis.dependence.plots.axes import EffectAxes
from explainers.analysis.dependence.plots.tables import build_dependence_table
from explainers.analysis.dependence.text import format_dependence_caption, format_dependence_title
from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.backends.sampling import SEED, subsample_indices
from explainers.backends.scales import Unit
from explainers.presentation import column_names
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import append_unit
from explainers.presentation.theme import escape_plotly_text
from explainers.utils.array_types import Floats, Integers
from explainers.utils.i18n import translate

_MAX_POINTS = 1000

_HEIGHT_PIXELS = 400
_MAX_JITTERED_VALUES = 30  # with this few distinct values, points would overlap


def plot_dependence_scatter(
    axes: EffectAxes, subset: AttributionSubset, color_by: str | None
) -> Chart:
    """Plot attributions against feature values. A click on a point emits ["row", row_index]."""
    formatter = axes.formatter
    feature = axes.feature
    unit = subset.attributions.unit
    coordinates = axes.scale.transform(subset.get_feature_values(feature))
    attributions = subset.get_attributions(feature)
    extremes = [
        coordinates.argmin(),
        coordinates.argmax(),
        attributions.argmin(),
        attributions.argmax(),
    ]
    point_indices = np.union1d(
        subsample_indices(np.arange(len(attributions)), _MAX_POINTS), extremes
    )
    row_indices = subset.row_indices[point_indices]
    coordinates = _add_jitter(axes, coordinates[point_indices])
    attributions = attributions[point_indices]

    title = translate("Contribution to the {quantity}", quantity=formatter.get_output_label(unit))
    factor = formatter.get_display_factor(unit)
    figure = axes.build_figure(
        _HEIGHT_PIXELS, title, ticksuffix=translate(" pts") if factor == 100 else ""
    )
    colors = np.full(len(row_indices), axes.theme.neutral, dtype=object)
    color_groups = axes.assign_group_colors(color_by, row_indices) if color_by else []
    for mask, color, name in color_groups:
        colors[mask] = color
        figure.add_scatter(x=[None], y=[None], mode="markers", marker_color=color, name=name)
    figure.add_scatter(  # a single trace, so that no color is drawn over the others
        **axes.build_coordinates(coordinates, attributions * factor),
        customdata=np.array(
            [("row", row_index) for row_index in row_indices.tolist()], dtype=object
        ),
        hovertext=_format_hover_texts(axes, row_indices, attributions, unit),
        hoverinfo="text",
        mode="markers",
        marker={"color": colors, "size": 6, "opacity": 0.75},
        showlegend=False,
    )
    figure.update_layout(legend={"itemclick": False, "itemdoubleclick": False})
    caption = format_dependence_caption(formatter, subset, _MAX_POINTS)
    build_data = partial(
        build_dependence_table, formatter, subset, feature, point_indices, color_by
    )
    return Chart(figure, format_dependence_title(formatter, subset, feature), caption, build_data)


def _add_jitter(axes: EffectAxes, coordinates: Floats) -> Floats:
    scale = axes.scale
    noise = np.random.default_rng(SEED).uniform(-1, 1, len(coordinates))
    if scale.spacing is None:
        return coordinates + 0.3 * noise
    width = 0.0
    if len(scale.stats.values) <= _MAX_JITTERED_VALUES:
        width = min(0.015, 0.3 * np.diff(scale.grid_coordinates).min())
    return coordinates + noise * np.where(coordinates == MISSING_COORDINATE, 0.015, width)


def _format_hover_texts(
    axes: EffectAxes, row_indices: Integers, attributions: Floats, unit: Unit
) -> list[str]:
    formatter = axes.formatter
    label = formatter.get_column_label(axes.feature)
    values = formatter.study.model_data.rows[axes.feature].take(row_indices)
    delta_unit = formatter.get_delta_unit(unit)
    hover_texts = []
    points = zip(row_indices.tolist(), values.tolist(), attributions.tolist(), strict=True)
    for row_index, value, attribution in points:
        value_text = formatter.format_value(axes.feature, value)
        amount = append_unit(formatter.format_delta(attribution, unit), delta_unit)
        lines = (
            column_names.capitalize_first(formatter.format_row_name(row_index)),
            translate("{column}: {value}", column=label, value=value_text),
            translate("Contribution: {amount}", amount=amount),
        )
        hover_texts.append("<br>".join(map(escape_plotly_text, lines)))
    return hover_texts
