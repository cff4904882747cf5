"""Unique labels for the options of a list widget."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from explainers.presentation.formatter import StudyFormatter

Option = TypeVar("Option", bound=Hashable)


def make_labels_unique(labels: Sequence[str], values: Sequence[object]) -> list[str]:
    """Return `labels` with each duplicate followed by its entry in `values`: "Other (3)".

    Streamlit identifies an option by its label, so of two equal labels it always selects the last.
    """
    label_counts = Counter(labels)
    unique_labels: dict[str, None] = {}
    for label, value in zip(labels, values, strict=True):
        is_ambiguous = label_counts[label] > 1 and label != str(value)
        qualified_label = f"{label} ({value})" if is_ambiguous else label
        candidate = qualified_label
        suffix = 1
        while candidate in unique_labels:
            suffix += 1
            candidate = f"{qualified_label} #{suffix}"
        unique_labels[candidate] = None
    return list(unique_labels)


def get_option_labels(
    options: Iterable[Option], format_option: Callable[[Option], str]
) -> dict[Option, str]:
    """Return a unique label for each of `options`."""
    values = list(dict.fromkeys(options))
    labels = make_labels_unique(list(map(format_option, values)), values)
    return dict(zip(values, labels, strict=True))


def get_column_labels(formatter: StudyFormatter) -> dict[str, str]:
    """Return a unique label for each column of the study's table."""
    columns = [*formatter.study.features, *formatter.study.table.columns]
    return get_option_labels(columns, formatter.get_column_label)


def get_value_labels(formatter: StudyFormatter, column: str, values: Sequence[object]) -> list[str]:
    """Return a unique label for each of the `values` of `column`. Redacted values are numbered."""
    labels = [formatter.format_value(column, value) for value in values]
    qualifiers = range(1, len(values) + 1) if formatter.is_hidden(column) else values
    return make_labels_unique(labels, qualifiers)


def get_class_labels(formatter: StudyFormatter) -> list[str]:
    """Return a unique label for each of the model's classes."""
    return list(get_option_labels(formatter.study.model.classes, formatter.format_class).values())
