"""Inference and validation of the target column and the ID column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from explainers.core.settings import Label
from explainers.io.matching import name_hints
from explainers.io.matching.predictability import build_design_matrix, compute_predictability
from explainers.io.matching.saved_outputs import match_model_output
from explainers.io.matching.target_encoding import (
    TargetEncoding,
    compute_label_agreement,
    infer_target_encoding,
)
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import split_name_tokens
from explainers.utils.quoting import format_quoted_list, quote_value

_TARGET_NAMES = {"target", "label", "class", "y", "outcome", "actual", "response"}
_ID_TOKENS = {"id", "uuid", "guid", "key", "ref", "reference", "identifier"}
_SAMPLE_ROW_COUNT = 5_000

# Limits on a correlation, from 0 to 1.
_MIN_AGREEMENT = 0.2
_STRONG_AGREEMENT = 0.3
_MIN_CLASS_PREDICTABILITY = 0.2
_MIN_VALUE_PREDICTABILITY = 0.5
_MAX_BIAS = 3  # standard deviations of the column; a quantile regression is biased by design


@dataclass(frozen=True)
class Target:
    """The target column. `y_true` holds class indices or numbers, with NaN where missing."""

    name: str
    y_true: Floats
    encoding: TargetEncoding | None  # None for a regression


class _Candidate(NamedTuple):
    """A column that could be the target. The fields are in order of precedence."""

    is_related: bool  # to the features or to the predictions
    is_named: bool
    differs_from_output: bool
    has_generic_name: bool
    agreement: float  # with the predictions, in either direction; 0 if weak
    name: str


def has_target_name(name: str) -> bool:
    """Return whether `name` is a generic name for a target, such as `label`."""
    return " ".join(split_name_tokens(name)) in _TARGET_NAMES


def has_id_name(name: str) -> bool:
    """Return whether `name` is a generic name for a row ID, such as `customer_id`."""
    tokens = split_name_tokens(name)
    return bool(tokens) and (tokens[-1] in _ID_TOKENS or tokens[0] == "id")


def infer_id_column(table: pd.DataFrame, unused_columns: Sequence[str]) -> str | None:
    """Return a unique, non-null column: one named like an ID, or else the first text column."""
    sample = table[list(unused_columns)].iloc[_get_sample_slice(len(table))]
    for name in sorted(unused_columns, key=lambda name: not has_id_name(name)):
        column = sample[name]
        is_text = isinstance(column.dtype, pd.StringDtype) and len(column) >= 20
        if (has_id_name(name) or is_text) and column.notna().all() and column.is_unique:
            return name
    return None


def infer_target(
    table: pd.DataFrame,
    unused_columns: Sequence[str],
    features: pd.DataFrame,
    classes: tuple[Label, ...],
    predictions: Floats,
) -> Target | None:
    """Return the target among `unused_columns`, or None if no column is clearly the target.

    A column qualifies by its name, or by values that `features` predict, so a model that is wrong
    still has its target found. The model's own saved output never qualifies.
    """
    sample_slice = _get_sample_slice(len(table))
    sample_predictions = predictions[sample_slice]
    targets = [
        target
        for name in unused_columns
        if not name_hints.has_output_term(name)
        and (target := _encode_target(table[name].iloc[sample_slice], classes, sample_predictions))
    ]
    get_design_matrix = cache(lambda: build_design_matrix(features.iloc[sample_slice]))
    # Scoring scripts append their output, so columns after the last feature need more evidence.
    last_feature_index = table.columns.get_indexer(features.columns).max()
    appended_columns = set(table.columns[last_feature_index + 1 :])
    candidates: list[_Candidate] = []
    for is_named in (True, False):
        for target in targets:
            if _is_named_like_target(target.name) != is_named:
                continue
            is_appended = target.name in appended_columns
            candidate = _evaluate_candidate(
                target, get_design_matrix, sample_predictions, is_appended
            )
            if candidate:
                candidates.append(candidate)
        if any(candidate.is_related and candidate.differs_from_output for candidate in candidates):
            break  # no unnamed column can outrank it
    candidates = _drop_weak_candidates(candidates, bool(classes), table.columns[-1])
    for candidate in sorted(candidates, reverse=True):
        if target := _encode_target(table[candidate.name], classes, predictions):
            return target
    return None


def validate_target(column: pd.Series, classes: tuple[Label, ...], predictions: Floats) -> Target:
    """Return `column` as the target, or raise `InputError` if it does not suit the model."""
    if target := _encode_target(column, classes, predictions):
        return target
    params = {
        "column": quote_value(column.name),
        "values": format_quoted_list(column.dropna().unique(), 5),
    }
    if column.isna().all():
        message = translate("{column} cannot be the target: it is empty. Choose another.", **params)
    elif classes:
        message = translate(
            "{column} cannot be the target: it holds {values}, and the model's classes are "
            "{classes}. Choose another column, or none.",
            classes=format_quoted_list(classes),
            **params,
        )
    else:
        message = translate(
            "{column} cannot be the target: it holds {values}, and the model predicts a number. "
            "Choose another column, or none.",
            **params,
        )
    raise InputError(message)


def _encode_target(
    column: pd.Series, classes: tuple[Label, ...], predictions: Floats
) -> Target | None:
    name = str(column.name)
    if classes:
        encoding = infer_target_encoding(column, classes, predictions)
        return Target(name, encoding.encode(column), encoding) if encoding else None
    if column.dtype.kind not in "biuf":
        return None
    numbers = column.to_numpy(float, na_value=np.nan)
    is_finite = np.isfinite(numbers)
    return Target(name, np.where(is_finite, numbers, np.nan), None) if is_finite.any() else None


def _is_named_like_target(name: str) -> bool:
    return name_hints.has_target_term(name) or name_hints.has_outcome_term(name)


def _drop_weak_candidates(
    candidates: list[_Candidate], is_classifier: bool, last_column: str
) -> list[_Candidate]:
    # Beside a column that the model predicts imperfectly, a perfect match is its saved output.
    imperfect = [candidate for candidate in candidates if candidate.differs_from_output]
    if any(candidate.agreement >= _STRONG_AGREEMENT for candidate in imperfect):
        candidates = imperfect
    # With only its values as evidence, a column must have no competitor. Any number can be a
    # regression's target, so that one must also be in the conventional last position.
    weak = [
        candidate for candidate in candidates if not (candidate.is_named or candidate.agreement)
    ]
    if len(weak) == 1 and (is_classifier or weak[0].name == last_column):
        return candidates
    return [candidate for candidate in candidates if candidate not in weak]


def _evaluate_candidate(
    target: Target, get_design_matrix: Callable[[], Floats], predictions: Floats, is_appended: bool
) -> _Candidate | None:
    """Return the evidence that `target` is the model's target, or None if it is insufficient."""
    name = target.name
    encoding = target.encoding
    has_generic_name = name_hints.has_target_term(name)
    is_named = _is_named_like_target(name)
    output_match = match_model_output(target.y_true, predictions, is_appended=is_appended)
    if output_match == "copy":
        return None
    may_be_output = output_match == "ambiguous" and is_appended
    if not is_named and (may_be_output or name_hints.find_protected_term(name)):
        return None

    strength = _compute_agreement(target, predictions)
    strength = strength if strength >= _MIN_AGREEMENT else 0.0
    is_related = bool(strength)
    has_class_values = encoding is not None and encoding.basis in ("same", "convention")
    if not is_related and (is_named or has_class_values or encoding is None):
        minimum = _MIN_CLASS_PREDICTABILITY if encoding else _MIN_VALUE_PREDICTABILITY
        is_related = compute_predictability(get_design_matrix(), target.y_true) >= minimum
    if not (is_related or has_target_name(name) or (is_named and has_class_values)):
        return None
    return _Candidate(
        is_related, is_named, output_match == "distinct", has_generic_name, strength, name
    )


def _compute_agreement(target: Target, predictions: Floats) -> float:
    """Return a correlation from 0 to 1 that does not change if two classes are swapped."""
    if target.encoding:
        is_binary = predictions.shape[1] == 2
        swapped = compute_label_agreement(1 - target.y_true, predictions) if is_binary else 0.0
        return max(compute_label_agreement(target.y_true, predictions), swapped)
    is_known = ~np.isnan(target.y_true)
    y_true = target.y_true[is_known]
    errors = y_true - predictions[is_known, 0]
    if errors.var() >= y_true.var() or abs(errors.mean()) > _MAX_BIAS * y_true.std():
        return 0.0
    return float(np.sqrt(1 - errors.var() / y_true.var()))


def _get_sample_slice(row_count: int) -> slice:
    return slice(None, None, -(-row_count // _SAMPLE_ROW_COUNT))
