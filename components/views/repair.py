"""The panel for a table that does not match the model's training inputs."""

from textwrap import shorten

import streamlit as st

from components.views.transform_editor import TableInput, render_transform_editor
from components.widgets.markdown import escape_markdown
from explainers.core.settings import Label, ParseOptions
from explainers.io.repair.errors import InputMismatchError, Repair
from explainers.utils.i18n import retranslate, translate

_MAX_CODES_LENGTH = 80


def render_repair_panel(
    error: InputMismatchError, data: TableInput | None, key: str
) -> ParseOptions | None:
    """Render the evidence and the proposed repairs. Return the options that the user accepts."""
    accepted_options = None
    with st.container(border=True, key="repair_panel", gap="xsmall"):
        st.subheader(translate("The table is not in the form that the model was fitted on"), False)
        evidence_panel, repair_panel = st.columns(
            [1, 2] if len(error.repairs) > 1 else 2, gap="medium"
        )
        with evidence_panel:
            st.markdown(f"**{translate('Evidence')}**")
            st.markdown(
                "\n".join(f"- {escape_markdown(retranslate(line))}" for line in error.evidence)
            )
        with repair_panel:
            repair = _render_repair_picker(error, key)
            with st.container(horizontal=True, vertical_alignment="center"):
                label = translate("Accept this repair")
                if repair and st.button(label, key=f"{key}_accept_repair", type="primary"):
                    accepted_options = repair.options
                label = translate("The table is right as it is")
                if _is_scorable(error) and st.button(label, key=f"{key}_skip_check"):
                    accepted_options = error.report.requested.model_copy(
                        update={"check_inputs": False}
                    )
    if repair:
        label = translate("Review or edit this repair")
    else:
        label = translate("State what the training script did")
    with st.expander(label, expanded=repair is None):
        options = repair.options if repair else error.report.requested
        return render_transform_editor(options, error.report, data, key) or accepted_options


def _render_repair_picker(error: InputMismatchError, key: str) -> Repair | None:
    if not error.repairs:
        st.markdown(f"**{translate('No repair was found')}**")
        st.markdown(translate("Drop the saved preprocessor, or state the steps below."))
        return None
    effects = [escape_markdown(_format_repair(repair)) for repair in error.repairs]
    if len(effects) == 1:
        st.markdown(f"**{translate('Proposed repair')}**")
        st.markdown(effects[0])
        index = 0
    else:
        st.markdown(f"**{translate('Proposed repair, and close alternatives')}**")
        index = st.radio(
            translate("Proposed repair"),
            range(len(effects)),
            # The browser identifies an option by its label, and two effects can be equal.
            format_func=lambda index: f"**{index + 1}** {effects[index]}",
            captions=[_format_code_differences(repair, error.repairs) for repair in error.repairs],
            key=f"{key}_repair_{hash(repr(error.repairs))}",
            label_visibility="collapsed",
        )
    if not error.repairs[index].is_supported:
        st.warning(
            translate("The model cannot confirm this repair. Compare it with the training script.")
        )
    return error.repairs[index]


def _format_repair(repair: Repair) -> str:
    effect = retranslate(repair.format_effect())
    return effect[:1].upper() + effect[1:]


def _format_code_differences(repair: Repair, repairs: tuple[Repair, ...]) -> str:
    """Return the label codes of `repair` on which `repairs` disagree, as Markdown."""
    phrases = []
    for column, codes in _get_codes_by_column(repair).items():
        if any(_get_codes_by_column(other).get(column) != codes for other in repairs):
            pairs = ", ".join(f"{value} = {code}" for value, code in codes.items())
            phrases.append(shorten(f"{column}: {pairs}", _MAX_CODES_LENGTH, placeholder=" …"))
    return escape_markdown(" · ".join(phrases))


def _get_codes_by_column(repair: Repair) -> dict[str, dict[Label, Label]]:
    steps = repair.options.transforms
    return {column: codes for step in steps for column, codes in step.encode.items()}


def _is_scorable(error: InputMismatchError) -> bool:
    """Return False if the model is known to be unable to score the table without a repair."""
    return not error.report.unmatched and not any(
        repair.metric_name and repair.metric_before is None for repair in error.repairs
    )
