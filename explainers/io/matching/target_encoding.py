"""Encoding of a target column's labels as the indices of a classifier's classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from explainers.core.settings import Label
from explainers.io.matching.name_hints import has_event_term
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate
from explainers.utils.normalization import YES_NO_LITERALS, ValueMatcher, normalize_text
from explainers.utils.quoting import format_quoted_list, quote_value

# How values are paired with classes. "agreement" and "conflict" rest on the predictions:
# "agreement" confirms the expected pairing, and "conflict" overrides it. "order" is unconfirmed.
PairingBasis = Literal["same", "convention", "agreement", "conflict", "order"]

_MIN_Z_SCORE = 3.0  # standard errors

_TRUE_WORDS = "ja oui si sí sì sim tak evet wahr vrai verdadero да 是 有 真 はい 예"
_FALSE_WORDS = (
    "nein nee nej non não nao nie hayir falsch faux falso нет 否 不是 无 假 いいえ 아니오"
)
_BOOLEANS: dict[object, int] = {
    **dict(YES_NO_LITERALS.items()),
    **dict.fromkeys([1, *_TRUE_WORDS.split()], 1),
    **dict.fromkeys([0, -1, *_FALSE_WORDS.split()], 0),
}
_NEGATION = re.compile(r"(?:no|not|non|kein|nicht|sin|sans)[\W_]|non|[未不非无没]")


@dataclass(frozen=True)
class TargetEncoding:
    """The class index of each target label, and the basis of that pairing."""

    class_indices: dict[Label, int]
    basis: PairingBasis

    def encode(self, column: pd.Series) -> Floats:
        """Return the class index of each value in `column`, or NaN if it has none."""
        codes, labels = pd.factorize(column)
        index_by_code = [*(self.class_indices.get(label, np.nan) for label in labels), np.nan]
        return np.asarray(np.take(index_by_code, codes), float)

    def format_note(self, column_name: str, classes: tuple[Label, ...]) -> str | None:
        """Return a note that reports the pairing, or None if the labels equal the classes."""
        ordered = sorted(self.class_indices.items(), key=lambda pair: pair[1])
        params = {
            "column": quote_value(column_name),
            "values": format_quoted_list(value for value, _ in ordered),
            "classes": format_quoted_list(classes[class_index] for _, class_index in ordered),
        }
        if self.basis == "convention":
            return translate(
                "In {column}, {values} are read as the model's classes {classes}.", **params
            )
        if self.basis in ("agreement", "conflict"):
            return translate(
                "In {column}, {values} are read as the model's classes {classes}, because that "
                "agrees best with its predictions.",
                **params,
            )
        if self.basis == "order":
            return translate(
                "In {column}, {values} are read as the model's classes {classes}, in sorted "
                "order. The predictions do not confirm this, so check it.",
                **params,
            )
        return None


def infer_target_encoding(
    column: pd.Series, classes: tuple[Label, ...], probabilities: Floats
) -> TargetEncoding | None:
    """Pair the labels in `column` with `classes`, or return None if that is impossible.

    `probabilities` has shape (row_count, class_count).
    """
    codes, unique_values = pd.factorize(column)
    labels = unique_values.tolist()
    if not 0 < len(labels) <= 4 * len(classes):  # allows several spellings per class
        return None
    matcher = ValueMatcher(classes)
    matched_classes = [matcher.find_match(value) for value in labels]
    if None not in matched_classes:
        return TargetEncoding(
            dict(zip(labels, map(classes.index, matched_classes), strict=True)), "same"
        )

    normalized_labels = [
        normalize_text(value) if isinstance(value, str) else value for value in labels
    ]
    values = sorted(set(normalized_labels), key=lambda value: (isinstance(value, str), value))
    if len(values) > len(classes):
        return None
    ranks = np.array([*map(values.index, normalized_labels), -1])
    if (result := _match_labels_to_classes(values, ranks[codes], classes, probabilities)) is None:
        return None
    pairing, basis = result
    return TargetEncoding(
        {label: pairing[rank] for label, rank in zip(labels, ranks, strict=False)}, basis
    )


def compute_label_agreement(y_true: Floats, probabilities: Floats) -> float:
    """Return the correlation of one-hot `y_true` with `probabilities`, or 0 if not significant."""
    is_labeled = ~np.isnan(y_true)
    row_count = is_labeled.sum()
    if row_count < 2:
        return 0.0
    one_hot = y_true[is_labeled, None] == np.arange(probabilities.shape[1])
    centered_labels = one_hot - one_hot.mean(axis=0)
    centered_probabilities = probabilities[is_labeled] - probabilities[is_labeled].mean(axis=0)
    norm = np.sqrt((centered_labels**2).sum() * (centered_probabilities**2).sum())
    correlation = float((centered_labels * centered_probabilities).sum() / norm) if norm else 0.0
    return correlation if correlation * np.sqrt(row_count) >= _MIN_Z_SCORE else 0.0


def _match_labels_to_classes(
    values: list[Label],
    value_indices: np.ndarray,
    classes: tuple[Label, ...],
    probabilities: Floats,
) -> tuple[list[int], PairingBasis] | None:
    """Return a class index for each of the sorted `values`, and the basis of that pairing.

    A convention takes precedence over the predictions, which would hide swapped labels.
    """
    by_boolean = _match_binary_sides(_parse_boolean_labels(values), _parse_boolean_labels(classes))
    if by_boolean:
        return by_boolean, "convention"
    by_event = _match_binary_sides(_find_positive_side(values), _find_positive_side(classes))
    is_encoded = any(not isinstance(labels[0], str) for labels in (values, classes))
    by_order = list(range(len(classes))) if is_encoded and len(values) == len(classes) else None
    if by_event and by_event == by_order:  # a label encoder and a manual mapping give the same
        return by_event, "convention"

    lift = probabilities - probabilities.mean(axis=0)
    gains = np.array([lift[value_indices == index].sum(axis=0) for index in range(len(values))])
    best = linear_sum_assignment(gains, maximize=True)[1].tolist()
    if compute_label_agreement(np.array([*best, np.nan])[value_indices], probabilities):
        if best == by_order and len(classes) > 2:  # a label encoder's order, and no coincidence
            return best, "convention"
        return best, "agreement" if best == (by_event or by_order or best) else "conflict"
    return (by_order, "order") if by_order else None


def _match_binary_sides(
    value_sides: list[int] | None, class_sides: list[int] | None
) -> list[int] | None:
    if value_sides is None or class_sides is None or sorted(class_sides) != [0, 1]:
        return None
    if len(set(value_sides)) < len(value_sides):
        return None
    return [class_sides.index(side) for side in value_sides]


def _parse_boolean_labels(labels: Sequence[Label]) -> list[int] | None:
    """Return 1 for each yes and 0 for each no, or None if a label is neither."""
    keys = [normalize_text(label) if isinstance(label, str) else label for label in labels]
    return [_BOOLEANS[key] for key in keys] if all(key in _BOOLEANS for key in keys) else None


def _find_positive_side(labels: Sequence[Label]) -> list[int] | None:
    """Return 1 for the label that names the event and 0 for the other, or None if unclear."""
    if booleans := _parse_boolean_labels(labels):
        return booleans
    texts = [normalize_text(str(label)) for label in labels]
    not_negated = [int(not _NEGATION.match(text)) for text in texts]
    names_event = [int(has_event_term(text)) for text in texts]
    return next((sides for sides in (not_negated, names_event) if sorted(sides) == [0, 1]), None)
