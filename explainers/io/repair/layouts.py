"""The ways in which a table's columns, their dummies and derived columns can form the inputs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from explainers.core.settings import ParseOptions
from explainers.io.column_names import find_columns
from explainers.io.matching.column_roles import has_id_name, has_target_name
from explainers.io.matching.dummies import infer_dummy_sources
from explainers.io.repair.plans import quote_column
from explainers.models.model import Model

_MAX_DUMMY_COUNT = 200


@dataclass(frozen=True)
class Layout:
    """One column name for each model input.

    Attributes:
        dummies: The expression of each name that is a dummy of a table column.
        missing_names: The names that are neither in the table nor dummies.
        is_positional: Whether `names` must be stated as `table.inputs`.
    """

    names: tuple[str, ...]
    dummies: dict[str, str] = field(default_factory=dict)
    missing_names: tuple[str, ...] = ()
    is_positional: bool = False


def is_text_column(column: pd.Series) -> bool:
    """Return whether `column` holds labels instead of numbers or dates."""
    return bool(column.dtype.kind == "O")


def list_layouts(
    model: Model, table: pd.DataFrame, options: ParseOptions, excluded_columns: Collection[str]
) -> list[Layout]:
    """Return the layouts that have as many columns as `model` has inputs, likeliest first."""
    names = [model_input.name for model_input in model.inputs if model_input.name]
    if names or options.inputs:
        layout = _match_names(names or options.inputs, table, options, excluded_columns)
        layouts = [layout]
    else:
        layouts = list(_iter_positional_layouts(table, excluded_columns))
    unique_layouts = {layout.names: layout for layout in reversed(layouts)}
    return [
        layout
        for layout in layouts
        if unique_layouts[layout.names] is layout
        and len(set(layout.names)) == len(layout.names) == len(model.inputs)
    ]


def _match_names(
    names: Sequence[str], table: pd.DataFrame, options: ParseOptions, excluded: Collection[str]
) -> Layout:
    matches = find_columns(names, list(table.columns))
    matches |= {name: column for name, column in options.columns.items() if column in table}
    unmatched = [name for name in names if name not in matches]
    unused = table.drop(columns=[*matches.values(), *excluded], errors="ignore")
    dummies = {}
    for _, encoder in infer_dummy_sources(unmatched, unused) if unmatched else ():
        values = unused[encoder.column].dropna().unique().tolist()
        value_by_index = dict(zip(encoder.find_level_indices(values), values, strict=True))
        for index, (name, level) in enumerate(encoder.levels.items()):
            dummies[name] = _format_dummy(encoder.column, value_by_index.get(index, level))
    missing_names = tuple(name for name in unmatched if name not in dummies)
    return Layout(tuple(matches.get(name, name) for name in names), dummies, missing_names)


def _iter_positional_layouts(table: pd.DataFrame, excluded: Collection[str]) -> Iterator[Layout]:
    """Yield the columns in place, as `pd.get_dummies` orders them, and without the text columns."""
    columns = [name for name in table if name not in excluded and not has_target_name(name)]
    without_ids = [name for name in columns if not (has_id_name(name) and table[name].is_unique)]
    selections = [without_ids, columns]
    if not excluded:  # the target is unknown
        selections += [without_ids[:-1], without_ids[1:]]
    for selection in selections:
        texts = [name for name in selection if is_text_column(table[name])]
        numbers = [name for name in selection if name not in texts]
        yield Layout(tuple(selection), is_positional=True)
        texts = [name for name in texts if table[name].nunique() <= _MAX_DUMMY_COUNT]
        for first_level in (1, 0):
            dummies = {
                f"{name}_{level}": _format_dummy(name, level)
                for name in texts
                for level in sorted(table[name].dropna().unique(), key=str)[first_level:]
            }
            yield Layout((*numbers, *dummies), dummies, is_positional=True)
        yield Layout(tuple(numbers), is_positional=True)


def _format_dummy(column: str, level: Any) -> str:
    if level == "nan":
        return f"{quote_column(column)} is missing"
    quote = '"' if "'" in str(level) else "'"
    literal = f"{quote}{level}{quote}" if isinstance(level, str) else str(level)
    return f"{quote_column(column)} == {literal}"
