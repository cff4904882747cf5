"""Translate the text that Whybench itself wrote into settings. User-written text is unchanged."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import pandas as pd

from explainers.analysis.recourse.suggested_rules import RULE_NAMES
from explainers.core.settings import GlossaryEntry, Settings, SettingsSection
from explainers.core.study import Study
from explainers.examples import EXAMPLES, Example
from explainers.examples.models import MODEL_FITTERS
from explainers.io.study_loading import apply_settings
from explainers.settings_file import settings_from_yaml
from explainers.utils.i18n import LANGUAGES, load_catalog

_Section = TypeVar("_Section", bound=SettingsSection)
_Translator = Callable[[str], str]

_WORDING_FIELDS = ("row", "rows", "outcome", "above_cutoff", "below_cutoff")
_GLOSSARY_FIELDS = ("label", "phrase", "action")
_MAX_TRANSLATED_CATEGORIES = 12


def localize_study(study: Study) -> Study:
    """Return `study` with suggested rule names and an example's text in `settings.language`."""
    example = next((example for example in EXAMPLES if _is_example_study(study, example)), None)
    example_messages = list_example_messages(example) if example else []
    settings = study.settings
    if example:
        translator = _build_translator(example_messages, settings.language)
        settings = _translate_settings(settings, study.model_data.rows, translator)
    if settings.rules:
        translator = _build_translator([*RULE_NAMES.values(), *example_messages], settings.language)
        rules = tuple(_translate_fields(rule, ("name",), translator) for rule in settings.rules)
        settings = settings.model_copy(update={"rules": rules})
    return study if settings == study.settings else apply_settings(study, settings)


def list_example_messages(example: Example) -> list[str]:
    """Return the translatable English text of an example: its settings and its categories."""
    settings = settings_from_yaml(example.settings_path.read_bytes(), example.settings_path.name)
    messages = [rule.name for rule in settings.rules or () if rule.name]

    def record_message(message: str) -> str:
        messages.append(message)
        return message

    _translate_settings(settings, pd.read_csv(example.table_path), record_message)
    return messages


def _is_example_study(study: Study, example: Example) -> bool:
    is_same_model = example.key in MODEL_FITTERS or study.model_name == example.model_path.name
    return is_same_model and study.table_name == example.table_path.name


def _build_translator(english_messages: list[str], language: str) -> _Translator:
    """Return a function that maps these messages, in any language, to `language`."""
    translations = {
        load_catalog(source_language).gettext(message): load_catalog(language).gettext(message)
        for source_language in LANGUAGES
        for message in english_messages
    }
    return lambda text: translations.get(text, text)


def _translate_settings(
    settings: Settings, rows: pd.DataFrame, translator: _Translator
) -> Settings:
    """Translate the wording and the glossary, and label the categories of `rows`."""
    glossary = {
        column: _translate_entry(column, entry, translator)
        for column, entry in settings.glossary.items()
    }
    wording = _translate_fields(settings.wording, _WORDING_FIELDS, translator)
    for column, entry in glossary.items():
        if column in rows and not pd.api.types.is_numeric_dtype(rows[column]):
            glossary[column] = _add_category_labels(entry, rows[column], translator)
    return settings.model_copy(update={"wording": wording, "glossary": glossary})


def _translate_entry(column: str, entry: GlossaryEntry, translator: _Translator) -> GlossaryEntry:
    # A unit is keyed with its column, because "years" of age may have its own translation.
    prefix = f"{column}: "
    unit = entry.unit and translator(prefix + entry.unit).removeprefix(prefix)
    values = {code: translator(label) for code, label in entry.values.items()}
    translated_entry = _translate_fields(entry, _GLOSSARY_FIELDS, translator)
    return translated_entry.model_copy(update={"unit": unit, "values": values})


def _add_category_labels(
    entry: GlossaryEntry, values: pd.Series, translator: _Translator
) -> GlossaryEntry:
    """Translate categories as value labels, because the model needs the table unchanged."""
    categories = values.dropna().unique()
    if len(categories) > _MAX_TRANSLATED_CATEGORIES:
        return entry
    labels: Mapping[Any, str] = {code: translator(code) for code in categories} | entry.values
    changed_labels = {code: label for code, label in labels.items() if label != code}
    return entry.model_copy(update={"values": changed_labels})


def _translate_fields(
    section: _Section, field_names: tuple[str, ...], translator: _Translator
) -> _Section:
    updates = {name: translator(text) for name in field_names if (text := getattr(section, name))}
    return section.model_copy(update=updates)
