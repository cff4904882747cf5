"""The editor for `table.transforms`: what the training script did before the saved model."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd
import streamlit as st

from components.widgets.binding import get_localized_key
from components.widgets.error_boundary import error_boundary
from components.widgets.markdown import escape_markdown
from components.widgets.table_editor import delay_clicks_until_committed
from explainers.core.parse_report import ParseReport
from explainers.core.settings import ParseOptions
from explainers.core.transforms import apply_transforms
from explainers.io import transform_tables
from explainers.io.sources import FileSource
from explainers.io.transform_tables import FIELDS_BY_KIND, build_step_table, parse_step_tables
from explainers.utils.i18n import translate

TableInput: TypeAlias = FileSource | pd.DataFrame

_MAX_VISIBLE_ROWS = 8
_ROW_HEIGHT = 30
# For each template: the kind of step, and the function that prefills the entry of one column.
_TEMPLATES: dict[str, tuple[str, Callable[[pd.Series], Any]]] = {
    "encode": ("encode", transform_tables.fit_label_codes),
    "standardize": ("scale", transform_tables.fit_standard_scaling),
    "min_max": ("scale", transform_tables.fit_min_max_scaling),
    "unit": ("scale", lambda _: {"center": 0, "scale": 1000}),
    "impute": ("impute", transform_tables.fit_fill_value),
    "missing": ("missing", lambda column: [column.dropna().min()]),
}


@dataclass
class _Step:
    """A step being edited. The widget `key` overlays the user's edits on `initial_table`."""

    kind: str
    initial_table: pd.DataFrame
    edited_table: pd.DataFrame | None = None
    key: str = field(default_factory=lambda: f"step_{secrets.token_hex(8)}")

    def get_table(self) -> pd.DataFrame:
        return self.initial_table if self.edited_table is None else self.edited_table


def render_transform_editor(
    options: ParseOptions, report: ParseReport, data: TableInput | None, key: str
) -> ParseOptions | None:
    """Render the steps of `options`, and the controls that add one with values from `data`.

    Return `options` with the edited steps once they are submitted.
    """
    key = f"{key}_transforms_{hash(repr(options))}"  # other options reset the editor
    if key not in st.session_state:
        st.session_state[key] = [
            _Step(step.kind, build_step_table(step.kind, step.model_dump()[step.kind]))
            for step in options.transforms
        ]
    steps: list[_Step] = st.session_state[key]
    st.caption(
        translate(
            "These steps run in order before the model. Explanations and plans stay in the "
            "table's own values."
        )
    )
    for index in range(len(steps)):
        _render_step(steps, index)
    if data is not None:
        with error_boundary():
            _render_new_step_controls(steps, options, report, data, key)
    changes = _render_overrides(options, key)
    delay_clicks_until_committed("pending_step_edits")
    if st.button(translate("Apply these steps"), key=f"{key}_apply"):
        with error_boundary():
            transforms = parse_step_tables([(step.kind, step.get_table()) for step in steps])
            return options.model_copy(update={"transforms": transforms, **changes})
    return None


def _format_step_kind(kind: str) -> str:
    return {
        "missing": translate("Values that mean missing"),
        "impute": translate("Fill in missing values"),
        "encode": translate("Label codes"),
        "derive": translate("Derived column"),
        "scale": translate("Scaling"),
    }[kind]


def _render_step(steps: list[_Step], index: int) -> None:
    step = steps[index]
    labels = {
        "column": translate("Column"),
        "value": translate("Value"),
        "code": translate("Code"),
        "formula": translate("Formula"),
        "center": translate("Subtract"),
        "scale": translate("Then divide by"),
    }
    heading_panel, table_panel = st.columns([1, 3])
    heading_panel.markdown(f"**{index + 1}\\. {_format_step_kind(step.kind)}**")
    with heading_panel.container(horizontal=True):
        st.button(
            translate("Remove"),
            key=f"{step.key}_remove",
            type="tertiary",
            icon=":material/close:",
            on_click=steps.__delitem__,
            args=(index,),
        )
        if index:
            st.button(
                translate("Move up"),
                key=f"{step.key}_up",
                type="tertiary",
                icon=":material/arrow_upward:",
                on_click=lambda: steps.insert(index - 1, steps.pop(index)),
            )
    if step.key not in st.session_state:  # Streamlit discards the edits of a hidden widget
        step.initial_table = step.get_table().reset_index(drop=True)
    is_long = len(step.initial_table) > _MAX_VISIBLE_ROWS
    step.edited_table = table_panel.data_editor(
        step.initial_table,
        key=step.key,
        num_rows="dynamic",
        hide_index=True,
        placeholder="",
        row_height=_ROW_HEIGHT,
        height=_ROW_HEIGHT * (_MAX_VISIBLE_ROWS + 1) if is_long else "content",
        column_config={
            name: st.column_config.TextColumn(labels[name]) for name in FIELDS_BY_KIND[step.kind]
        },
    )


def _render_new_step_controls(
    steps: list[_Step], options: ParseOptions, report: ParseReport, data: TableInput, key: str
) -> None:
    labels = {
        "encode": _format_step_kind("encode"),
        "standardize": translate("Standardize"),
        "min_max": translate("Scale to 0–1"),
        "unit": translate("Change of unit"),
        "impute": _format_step_kind("impute"),
        "missing": _format_step_kind("missing"),
        "derive": _format_step_kind("derive"),
    }
    derived_names = [
        name
        for step in steps
        if step.kind == "derive"
        for name in step.get_table()["column"].dropna()
    ]
    underived_inputs = [name for name in report.unmatched if name not in derived_names]
    input_key = f"{key}_{hash(tuple(step.key for step in steps))}"  # a new step clears the inputs
    with st.container(horizontal=True, vertical_alignment="bottom"):
        template = st.selectbox(
            translate("Add a step"),
            list(labels),
            index=list(labels).index("derive") if report.unmatched else 0,
            format_func=labels.__getitem__,
            key=get_localized_key(f"{key}_template"),
            width=220,
        )
        if template == "derive":
            name, formula = _render_formula_inputs([*underived_inputs, *report.columns], input_key)
            columns = [name] if name and formula else []
        else:
            columns = st.multiselect(
                translate("Columns"),
                list(dict.fromkeys([*report.columns, *derived_names])),
                placeholder=translate("Choose"),
                key=f"{input_key}_columns",
            )
        is_clicked = st.button(translate("Add"), key=f"{key}_add", icon=":material/add:")
    if not is_clicked or not columns:
        return
    kind = "derive" if template == "derive" else _TEMPLATES[template][0]
    index = _find_insertion_index(steps, kind, set(columns) & set(derived_names))
    if template == "derive":
        entries = {columns[0]: formula}
    else:
        transforms = parse_step_tables([(step.kind, step.get_table()) for step in steps[:index]])
        table = apply_transforms(transform_tables.read_source_table(data, options), transforms)
        entries = {column: _TEMPLATES[template][1](table[column]) for column in columns}
    steps.insert(index, _Step(kind, build_step_table(kind, entries)))
    st.rerun()


def _render_formula_inputs(names: Sequence[str], key: str) -> tuple[str | None, str]:
    name = st.selectbox(
        translate("Name"),
        list(dict.fromkeys(names)),
        accept_new_options=True,
        key=f"{key}_name",
        width=200,
    )
    formula = st.text_input(
        translate("Formula"),
        placeholder="debt / income",
        help=translate(
            "Use columns, numbers, + − * / ^, comparisons, and functions such as log and where. "
            "Write text as 'Yes', and put a name that has spaces in backticks."
        ).replace("*", r"\*"),
        key=f"{key}_formula",
    )
    return name, formula


def _find_insertion_index(steps: list[_Step], kind: str, derived_columns: set[str]) -> int:
    """Return the index after the last step that usually precedes `kind`, or derives a column."""
    kinds = list(FIELDS_BY_KIND)
    rank = max(kinds.index(kind), kinds.index("derive") if derived_columns else 0)
    return max(
        (index + 1 for index, step in enumerate(steps) if kinds.index(step.kind) <= rank), default=0
    )


def _render_overrides(options: ParseOptions, key: str) -> dict[str, object]:
    """Render a checkbox that reverts each override in `options`. Return the fields' values."""
    skipped_names = tuple(
        name
        for name in options.skip_preprocessors
        if st.checkbox(
            escape_markdown(translate("Do not apply the saved {name}", name=name)),
            True,
            key=f"{key}_skip_{name}",
        )
    )
    check_inputs = options.check_inputs or st.checkbox(
        translate("Check the table against the model's training inputs"), key=f"{key}_check"
    )
    return {"skip_preprocessors": skipped_names, "check_inputs": check_inputs}
