"""Redact a study's IDs for presenter mode."""

import weakref
from collections.abc import Iterable
from dataclasses import replace

from explainers.core.study import Study
from explainers.io.matching.column_roles import infer_id_column
from explainers.io.matching.identifiers import is_identifier
from explainers.presentation.formatter import (
    HiddenGlossaryEntry,
    RedactedGlossaryEntry,
    StudyFormatter,
)
from explainers.utils.quoting import quote_value

# Memoized, because a page asks several times in each run and a study is immutable.
_IDENTIFIER_COLUMNS: weakref.WeakKeyDictionary[Study, tuple[str, ...]] = weakref.WeakKeyDictionary()


def redact_ids(study: Study) -> Study:
    """Return `study` without its ID column, so that every page names a row by its position.

    Other identifier columns stay in the table, as results may depend on them, but are masked.
    """
    identifier_columns = find_identifier_columns(study)
    text_features = study.model_data.text_features
    if not identifier_columns and not text_features:
        return study
    formatter = StudyFormatter(study)
    glossary = dict(study.settings.glossary)
    for feature in text_features:
        glossary[feature] = RedactedGlossaryEntry(**dict(formatter.get_glossary_entry(feature)))
    for column in identifier_columns:
        glossary[column] = HiddenGlossaryEntry(**dict(formatter.get_glossary_entry(column)))
    wording = study.settings.wording.model_copy(update={"row": formatter.row_noun})
    settings = study.settings.model_copy(
        update={"id_column": False, "wording": wording, "glossary": glossary}
    )
    dropped_columns = list({study.id_column} - {None, *study.features})
    table = study.table.drop(columns=dropped_columns)
    return replace(study, table=table, id_column=None, settings=settings)


def drop_identifier_notes(study: Study, notes: Iterable[str]) -> list[str]:
    """Return the `notes` that name no identifier column of `study`. Others may quote its values."""
    names = [quote_value(name) for name in find_identifier_columns(study)]
    return [note for note in notes if not any(name in note for name in names)]


def find_identifier_columns(study: Study) -> tuple[str, ...]:
    """Return the ID column and every other column that identifies a row, in the table's order."""
    if study not in _IDENTIFIER_COLUMNS:
        candidates = [name for name in study.table.columns if name != study.target]
        _IDENTIFIER_COLUMNS[study] = tuple(
            name for name in candidates if _is_identifier_column(study, name)
        )
    return _IDENTIFIER_COLUMNS[study]


def _is_identifier_column(study: Study, name: str) -> bool:
    if name == study.id_column or is_identifier(study.table[name]):
        return True
    # Text that is not a feature and is unique in every row, such as a person's name.
    return name not in study.features and infer_id_column(study.table, [name]) is not None
