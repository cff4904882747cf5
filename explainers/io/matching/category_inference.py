"""Category levels for models that read category codes but do not store the levels."""

from collections.abc import Sequence

import pandas as pd

from explainers.core.parse_report import (
    add_note,
    append_parse_hint,
    report_unnamed_categories,
    update_report,
)
from explainers.core.settings import Label, ParseOptions
from explainers.models.categories import UnnamedCategoriesError
from explainers.models.model import Model
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import ValueMatcher, normalize_value
from explainers.utils.quoting import format_quoted_list, quote_value


def resolve_model_categories(model: Model, rows: pd.DataFrame, options: ParseOptions) -> Model:
    """Return `model` with its missing categories taken from the dtypes of `rows`.

    Raises `InputError`, which asks for `table.categories`, if they cannot be inferred.
    """
    unnamed_features = [
        name
        for name, model_input in zip(rows, model.inputs, strict=True)
        if model_input.kind == "category" and not model_input.categories
    ]
    table_categories = {
        name: tuple(rows[name].astype("category").cat.categories.tolist())
        for name in unnamed_features
    }
    try:
        resolved_model = model.infer_metadata(rows)
    except UnnamedCategoriesError as error:
        update_report(open_categories=table_categories)
        example_name = unnamed_features[0] if unnamed_features else "region"
        example = f"categories: {{{example_name}: [a, b, c]}}"
        raise InputError(append_parse_hint(str(error), example)) from error
    for name, declared_input, resolved_input in zip(
        rows, model.inputs, resolved_model.inputs, strict=True
    ):
        if resolved_input.categories and not declared_input.categories:
            if name in table_categories:
                report_unnamed_categories(name, table_categories[name])
            if name not in options.categories:
                add_note(_format_inferred_categories_note(name, resolved_input.categories))
    return resolved_model


def parse_category_lines(text: str, table_categories: Sequence[Label]) -> tuple[Label, ...]:
    """Parse `text`, one category per line, into the types of `table_categories`."""
    matcher = ValueMatcher(table_categories)
    is_numeric = not any(isinstance(value, str) for value in table_categories)

    def parse_line(line: str) -> Label:
        if (category := matcher.find_match(line)) is not None:
            return category
        number = normalize_value(line)
        if is_numeric and isinstance(number, float):
            return int(number) if number.is_integer() else number
        return line

    return tuple(parse_line(line.strip()) for line in text.splitlines() if line.strip())


def _format_inferred_categories_note(column: str, categories: tuple[object, ...]) -> str:
    return translate(
        "The model's file does not name the categories of {column}, so they are taken from "
        "the table, in this order: {categories}. Check that training had the same.",
        column=quote_value(column),
        categories=format_quoted_list(categories),
    )
