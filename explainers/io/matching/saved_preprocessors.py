"""Selection of the saved preprocessors and mappings that apply to a table."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.preprocessing import LabelEncoder

from explainers.core.parse_report import add_note
from explainers.core.settings import ParseOptions
from explainers.core.transforms import list_operations
from explainers.io.column_names import find_columns
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import ValueMatcher, normalize_value
from explainers.utils.quoting import format_quoted_list, quote_value


def skip_preprocessors(model: Model, names: tuple[str, ...]) -> Model:
    """Return `model` without the saved preprocessors whose class name is in `names`."""
    saved = model.saved_preprocessing
    if not names or not saved.names or saved.rebuild is None:
        return model
    if unknown_names := [name for name in names if name not in saved.names]:
        message = translate(
            "table.skip_preprocessors names {name}, but the saved preprocessors are {names}.",
            name=quote_value(unknown_names[0]),
            names=format_quoted_list(saved.names),
        )
        raise InputError(message)
    add_note(
        translate(
            "These saved preprocessors are not applied: {names}.", names=format_quoted_list(names)
        )
    )
    digest = hashlib.sha256(repr((model.digest, "skip", sorted(names))).encode()).hexdigest()
    rebuilt_model: Model = saved.rebuild(names)
    return replace(rebuilt_model, digest=digest, file_hash=model.file_hash)


def defer_label_encoders(model: Model, options: ParseOptions) -> Model:
    """Return `model` with its saved label encoders as plain codes, if a transform follows one.

    `resolve_operations` can then apply them between the steps, such as before a "scale".
    """
    saved = model.saved_preprocessing
    encoder_name = LabelEncoder.__name__
    if encoder_name not in saved.names or saved.rebuild is None:
        return model
    source_names = [
        str(source.name)
        for operation in list_operations(options.transforms)
        for source in operation.sources
        if source.kind
    ]
    if not find_columns(list(saved.codes), list(dict.fromkeys(source_names))):
        return model
    rebuilt_model: Model = saved.rebuild((*options.skip_preprocessors, encoder_name))
    return replace(
        rebuilt_model, digest=model.digest, file_hash=model.file_hash, saved_preprocessing=saved
    )


def find_saved_codes(model: Model, frame: pd.DataFrame) -> dict[str, Mapping[Any, Any]]:
    """Return the saved mapping of each column of `frame` that still has to be encoded.

    That excludes a column that already holds codes, and one whose values the model itself encodes.
    """
    saved_codes = model.saved_preprocessing.codes
    if not saved_codes:
        return {}
    columns = frame.columns.tolist()
    inputs = {model_input.name: model_input for model_input in model.inputs if model_input.name}
    input_by_column = {
        column: inputs[name] for name, column in find_columns(list(inputs), columns).items()
    }
    return {
        column: saved_codes[name]
        for name, column in find_columns(list(saved_codes), columns).items()
        if not _reads_values(input_by_column.get(column, ModelInput(None)), saved_codes[name])
        if _needs_encoding(frame[column], saved_codes[name])
    }


def _reads_values(model_input: ModelInput, code_by_value: Mapping[Any, Any]) -> bool:
    """Return whether `model_input` takes the keys of `code_by_value`, as opposed to its codes."""
    categories = set(model_input.categories) - {None}
    has_text = model_input.kind == "text" or any(isinstance(value, str) for value in categories)
    return has_text or categories == set(code_by_value) - {""}


def _needs_encoding(column: pd.Series, code_by_value: Mapping[Any, Any]) -> bool:
    """Return whether `column` holds keys of `code_by_value`, and is not made of its codes alone."""
    values = column.dropna().unique().tolist()
    matcher = ValueMatcher(code_by_value)
    is_key = [matcher.find_match(value) is not None for value in values if value != ""]
    codes = {*code_by_value.values(), ""}
    return all(is_key) or (any(is_key) and not set(map(normalize_value, values)) <= codes)
