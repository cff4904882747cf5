"""The Effects page's panels: plot options, reference lines, dependence scatter and PDP gallery."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from components.state.selection import get_selected_feature, get_selected_row, set_selected_feature
from components.state.store import Workspace
from components.state.workspace import StudyView, get_visible_study
from components.views.interaction_flags import (
    format_flagged_pairs_prefix,
    get_flagged_pairs,
    get_interactions_if_ready,
    render_pair_links,
)
from components.widgets.binding import bind_widget, get_localized_key
from components.widgets.chart_card import navigate_to_clicked_point, render_chart
from components.widgets.display_units import format_input_label, from_display_unit
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import get_column_labels
from components.widgets.polling import render_partial_attributions
from components.widgets.scrolling import request_scroll
from explainers.analysis.dependence.axis_scale import AxisSpacing
from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.analysis.dependence.partial_dependence import (
    ICE_HETEROGENEITY_THRESHOLD,
    compute_ice_heterogeneity,
)
from explainers.analysis.dependence.plots.axes import EffectAxes, format_reference_label
from explainers.analysis.dependence.plots.curves import EffectPlotOptions
from explainers.analysis.dependence.plots.gallery import plot_effect_gallery
from explainers.analysis.dependence.plots.scatter import plot_dependence_scatter
from explainers.analysis.dependence.text import format_heterogeneity_notice
from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.analysis.importance.text import format_empty_subset_message, format_sample_notice
from explainers.analysis.partial_attributions import PartialAttributions
from explainers.backends.budgets import Workload
from explainers.backends.options import PER_FEATURE
from explainers.backends.selection import subsample_for_backend
from explainers.backends.sensitivity import rank_features_by_sensitivity
from explainers.core.feature_stats import get_column_stats
from explainers.core.reference_lines import ReferenceLine, validate_reference_line
from explainers.core.settings import GlossaryEntry
from explainers.presentation.column_names import capitalize_first
from explainers.presentation.default_wording import get_target_entry
from explainers.presentation.formatter import StudyFormatter
from explainers.utils import progress
from explainers.utils.i18n import translate

_MAX_REFERENCE_LABEL_LENGTH = 40
_MAX_GALLERY_FEATURES = 8


def render_feature_picker(workspace: Workspace) -> str:
    """Render the list, and return the selected feature: by default, the most influential."""
    study = workspace.study
    ranked_features = rank_features_by_sensitivity(study.model_data, study.outcome_index)
    feature = get_selected_feature()
    if feature is None or feature not in ranked_features:
        feature = ranked_features[0]
    set_selected_feature(feature)
    labels = get_column_labels(StudyFormatter(study))
    st.selectbox(
        translate("Column"),
        ranked_features,
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        width=260,
        **bind_widget(workspace, "effect_column", feature, set_selected_feature, labels),
    )
    return feature


def render_plot_options(
    workspace: Workspace, feature: str
) -> tuple[EffectPlotOptions, AxisSpacing | None, int | None]:
    """Render the popover. Return the options, axis spacing (None: automatic) and row to plot."""
    study = workspace.study
    formatter = StudyFormatter(study)

    def get_key(name: str) -> str:
        return f"effect_{name}_{workspace.token}"

    def render_toggle(label: str, name: str, default: bool = True) -> bool:
        return st.toggle(label, value=default, key=get_key(name), persist_state="session")

    with st.popover(translate("Options"), icon=":material/tune:"):
        curves_tab, lines_tab = st.tabs([translate("Curves"), translate("Reference lines")])
    with lines_tab:
        _render_reference_line_form(workspace, feature)
        _render_reference_line_list(workspace, feature)
    show_observed = show_classes = False
    row_index = get_selected_row()
    with curves_tab:
        is_centered = render_toggle(translate("Start every line at zero"), "centered", False)
        if study.y_true is not None:
            show_observed = render_toggle(translate("Observed outcomes"), "observed")
        if study.model.task == "multiclass":
            show_classes = render_toggle(translate("A curve for each class"), "classes")
        row_label = escape_markdown(translate("The chosen {row}", row=formatter.row_noun))
        if row_index is not None and not render_toggle(row_label, "row"):
            row_index = None
        color_by = st.selectbox(
            translate("Colour by"),
            study.tabular_features,
            index=None,
            format_func=get_column_labels(formatter).__getitem__,
            placeholder=translate("Dots by the strongest partner"),
            key=get_localized_key(get_key("color")),
            persist_state="session",
        )
        spacing = _render_spacing_picker(get_key("spacing"))
    lines = _list_reference_lines(workspace, feature)
    options = EffectPlotOptions(is_centered, color_by, show_classes, show_observed, lines)
    return options, spacing, row_index


def render_heterogeneity_note(axes: EffectAxes) -> str | None:
    """Render a note if the ICE curves are heterogeneous, and links to the feature's flagged pairs.

    Return the feature's strongest interaction partner, if it has been computed.
    """
    formatter = axes.formatter
    feature = axes.feature
    curves = axes.scale.curves
    result = get_interactions_if_ready(formatter.study)
    partner = result.strongest_partner(feature) if result else None
    flagged_pairs = get_flagged_pairs(result, feature) if result else []
    heterogeneity = 0.0
    if curves.shape.kind not in ("same", "none"):
        heterogeneity = compute_ice_heterogeneity(formatter.study, feature, curves.row_indices)
    if heterogeneity > ICE_HETEROGENEITY_THRESHOLD:
        pairs = list(dict.fromkeys([(feature, partner), *flagged_pairs])) if partner else []
        render_pair_links(formatter, format_heterogeneity_notice(formatter, partner), pairs[:2])
    elif result and flagged_pairs:
        prefix = format_flagged_pairs_prefix(result, len(flagged_pairs))
        render_pair_links(formatter, prefix, flagged_pairs)
    return partner


def render_dependence_scatter(view: StudyView, axes: EffectAxes, color_by: str | None) -> None:
    """Render the SHAP dependence plot, and refresh it while more rows are being explained."""
    render_result = partial(_render_partial_scatter, view, axes, color_by)
    render_partial_attributions(view.study, render_result, PER_FEATURE)


def render_effect_gallery(view: StudyView, selected_feature: str) -> None:
    """Render thumbnail curves of the most influential features. A click selects that feature."""
    study = view.study
    segment_indices = view.row_indices
    row_indices = subsample_for_backend(study.model_data, Workload.CURVE_THUMBNAIL, segment_indices)
    ranked_features = rank_features_by_sensitivity(study.model_data, study.outcome_index)
    features = ranked_features[:_MAX_GALLERY_FEATURES]
    curves = []
    with show_progress(translate("Drawing the leading columns")):
        for index, feature in enumerate(features):
            with progress.track_step(index, len(features)):
                curves.append(compute_effect_curves(study, feature, view.unit, row_indices))
    is_exact = len(row_indices) == len(study.table if segment_indices is None else segment_indices)
    chart = plot_effect_gallery(StudyFormatter(study), curves, is_exact, view.segment, view.theme)
    # Streamlit keeps a chart's last click, so each selected feature needs its own key.
    key = f"gallery_{study.features.index(selected_feature)}"
    custom_data = render_chart(chart, key, clickable=True)
    if custom_data not in (None, ["column", selected_feature]):
        request_scroll()
        navigate_to_clicked_point(custom_data)


def _render_spacing_picker(key: str) -> AxisSpacing | None:
    labels: dict[AxisSpacing | None, str] = {
        None: translate("Automatic"),
        "linear": translate("Linear"),
        "quantile": translate("Quantile"),
    }
    return st.radio(
        translate("Axis"),
        list(labels),
        format_func=labels.__getitem__,
        horizontal=True,
        key=key,
        persist_state="session",
    )


def _list_reference_lines(workspace: Workspace, feature: str) -> list[ReferenceLine]:
    return [line for line in workspace.reference_lines if line.applies_to(workspace.study, feature)]


def _render_reference_line_form(workspace: Workspace, feature: str) -> None:
    """Render a form that adds a line at a value of `feature`, at a prediction, or at both."""
    study = workspace.study
    formatter = StudyFormatter(get_visible_study(workspace))
    if study.outcome is None:
        output_entry = get_target_entry(study)
    else:
        output_entry = GlossaryEntry(format="percent")
    with st.form(f"reference_{study.features.index(feature)}", clear_on_submit=True, border=False):
        st.caption(translate("Each value that you fill in becomes a line."))
        feature_value = None
        if formatter.is_ordered(feature):
            feature_value = _render_feature_value_input(formatter, feature)
        output_label = formatter.get_output_label("prediction")
        prediction = _render_number_input(output_label, output_entry, "prediction")
        label = st.text_input(translate("Label"), max_chars=_MAX_REFERENCE_LABEL_LENGTH).strip()
        if not st.form_submit_button(translate("Add line")):
            return
        entered_lines = [
            ReferenceLine(feature_value, label, feature),
            ReferenceLine(prediction, label, None, study.outcome),
        ]
        with error_boundary():
            new_lines = [
                validate_reference_line(study, line)
                for line in entered_lines
                if line.value is not None
            ]
            lines = [*workspace.reference_lines, *new_lines]
            workspace.reference_lines = tuple(dict.fromkeys(lines))


def _render_reference_line_list(workspace: Workspace, feature: str) -> None:
    """Render a remove button for each line on the plot of `feature`."""

    def remove_line(removed_line: ReferenceLine) -> None:
        lines = workspace.reference_lines
        workspace.reference_lines = tuple(line for line in lines if line != removed_line)

    formatter = StudyFormatter(get_visible_study(workspace))
    for line in _list_reference_lines(workspace, feature):
        label = translate("Remove {line}", line=format_reference_label(formatter, line))
        st.button(
            escape_markdown(label),
            key=f"remove_{hash(line)}",
            icon=":material/close:",
            type="tertiary",
            on_click=remove_line,
            args=(line,),
        )


def _render_feature_value_input(formatter: StudyFormatter, feature: str) -> Any:
    stats = get_column_stats(formatter.study, feature)
    label = formatter.get_column_label(feature)
    if stats.kind == "date" and stats.non_null_count:
        earliest = stats.values[0]
        latest = stats.values[-1]
        day = st.date_input(escape_markdown(label), None, earliest.date(), latest.date())
        return None if day is None else max(earliest, pd.Timestamp(day, tz=earliest.tz))
    return _render_number_input(label, formatter.get_glossary_entry(feature), f"of_{feature}")


def _render_number_input(name: str, entry: GlossaryEntry, key: str) -> float | None:
    label = format_input_label(escape_markdown(capitalize_first(name)), entry)
    displayed_value = st.number_input(label, value=None, format="%.12g", key=f"reference_{key}")
    return from_display_unit(displayed_value, entry.display_factor)


def _render_partial_scatter(
    view: StudyView, axes: EffectAxes, color_by: str | None, result: PartialAttributions
) -> None:
    study = view.study
    is_pending = result.status.is_pending
    with show_progress(translate("Placing the dots")):
        subset = select_attributions(study, result.attributions.in_unit(view.unit), view.segment)
    if len(subset.indices) == 0:
        st.info(escape_markdown(format_empty_subset_message(study, subset, is_pending)))
        return
    chart = plot_dependence_scatter(axes, subset, color_by)
    navigate_to_clicked_point(render_chart(chart, key="dependence", clickable=True))
    if subset.is_sample:
        st.badge(escape_markdown(format_sample_notice(study, subset, is_pending)), color="gray")
