"""Convert the glossary to editable tables, and apply the edits."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from explainers.core.feature_stats import get_column_stats
from explainers.core.settings import GlossaryEntry, Label
from explainers.core.study import Study
from explainers.presentation.default_wording import get_value_label

MAX_CODE_COUNT = 200

_SCALAR_FIELDS = [name for name in GlossaryEntry.model_fields if name != "values"]


def build_glossary_table(study: Study, first_column: str | None = None) -> pd.DataFrame:
    """Return one row per column: `first_column`, features, other columns, then other entries."""
    glossary = study.settings.glossary
    names = [first_column, *study.features, *study.table.columns, *glossary]
    columns = [name for name in dict.fromkeys(names) if name is not None]
    entries = [dict(glossary.get(column, GlossaryEntry())) for column in columns]
    table = pd.DataFrame(entries, columns=_SCALAR_FIELDS)
    text_dtypes = dict.fromkeys(table.select_dtypes(exclude=bool).columns, "str")
    return table.astype(text_dtypes).set_axis(pd.Index(columns, name="column"))


def build_value_label_table(study: Study, column: str) -> tuple[list[Label], pd.DataFrame]:
    """Return the codes of `column`, and a table of their labels and row counts.

    The codes are the column's values, unless they are dates or exceed `MAX_CODE_COUNT`, followed
    by any others that the glossary labels.
    """
    entry = study.settings.glossary.get(column, GlossaryEntry())
    stats = get_column_stats(study, column)
    counts = dict(
        zip(map(_to_code, stats.values.tolist()), stats.counts.round().tolist(), strict=True)
    )
    if stats.kind == "date" or len(counts) > MAX_CODE_COUNT:
        counts = {}
    codes = list(counts)
    codes += [code for code in entry.values if not _contains_code(codes, code)]
    table = pd.DataFrame(
        {
            "value": pd.Series(map(str, codes), dtype="str"),
            "name": pd.Series([get_value_label(entry, code) for code in codes], dtype="str"),
            "rows": pd.Series([counts.get(code) for code in codes], dtype="Int64"),
        }
    )
    return codes, table


def apply_glossary_edits(
    glossary: Mapping[str, GlossaryEntry], edits: Mapping[str, Mapping[str, Any]]
) -> dict[str, dict[str, Any]]:
    """Return `glossary` as plain dicts, after `edits` by column. A blank field is reset."""
    entries = {name: entry.model_dump(exclude_defaults=True) for name, entry in glossary.items()}
    for column, edited_fields in edits.items():
        fields = entries.get(column, {})
        for key, value in edited_fields.items():
            fields[key] = value.strip() if isinstance(value, str) else value
        entries[column] = {key: value for key, value in fields.items() if value}
    return {column: fields for column, fields in entries.items() if fields or column not in edits}


def apply_value_label_edits(
    entry: GlossaryEntry, edits: Mapping[Label, str | None]
) -> dict[Label, str]:
    """Return `entry.values` after `edits` by code. A blank label removes the code."""
    edited_codes = list(edits)
    labels = {
        code: label
        for code, label in entry.values.items()
        if not _contains_code(edited_codes, code)
    }
    return labels | {
        code: label.strip() for code, label in edits.items() if label and label.strip()
    }


def _contains_code(values: list[Label], code: Label) -> bool:
    """Return whether `code` matches one of `values` by the rule of `get_value_label`."""
    entry = GlossaryEntry(values={code: "label"})
    return any(get_value_label(entry, value) for value in values)


def _to_code(value: Any) -> Label:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float) else str(value)
