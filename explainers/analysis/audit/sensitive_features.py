"""Detection of protected and forbidden columns, from the glossary and from column names."""

from explainers.core.feature_stats import get_column_stats
from explainers.core.study import Study
from explainers.io.matching.name_hints import find_protected_term

_MAX_GROUP_COUNT = 12


def list_protected_columns(study: Study) -> list[str]:
    """Return the columns that the glossary marks, then those named like `sex` or `gender_M`."""
    glossary = study.settings.glossary
    columns = [name for name in study.table if name != study.target]
    marked = [name for name in columns if name in glossary and glossary[name].protected]
    recognized = [name for name in columns if _get_protected_attribute(study, name)]
    return list(dict.fromkeys([*marked, *recognized]))


def find_sibling_columns(study: Study, column: str) -> list[str]:
    """Return the other dummies of the attribute that `column` encodes: `sex_F` for `sex_M`."""
    if (attribute := _get_protected_attribute(study, column)) is None:
        return []
    return [
        name
        for name in study.features
        if name != column and _get_protected_attribute(study, name) == attribute
    ]


def _get_protected_attribute(study: Study, column: str) -> str | None:
    """Return the protected term in the name `column`, if there is one.

    A term before the last word counts only for a low-cardinality column, which excludes
    `race_time`.
    """
    if (match := find_protected_term(column)) is None:
        return None
    is_last_word = match.end() == len(match.string)
    is_attribute = is_last_word or len(get_column_stats(study, column).values) <= _MAX_GROUP_COUNT
    return match[0] if is_attribute else None


def list_forbidden_columns(study: Study) -> list[str]:
    """Return the table's columns that the glossary marks as forbidden."""
    glossary = study.settings.glossary
    return [name for name in study.table if name in glossary and glossary[name].forbidden]


def list_sensitive_columns(study: Study) -> list[str]:
    """Return the forbidden columns, then the protected ones, without duplicates."""
    return list(dict.fromkeys([*list_forbidden_columns(study), *list_protected_columns(study)]))
