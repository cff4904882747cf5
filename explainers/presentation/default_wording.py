"""Default names for the target, the classes and a row, inferred from the table."""

import functools
import re

from explainers.core.settings import GlossaryEntry, Label
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats
from explainers.utils.i18n import ENGLISH, get_locale, mark_for_translation, translate, use_locale
from explainers.utils.normalization import split_name_tokens

_POSITIVE_LABELS = {"1", "true", "yes", "y", "t", "是"}
_NEGATIVE_LABELS = {"0", "-1", "false", "no", "n", "f", "否"}
_GENERIC_TARGET_NAMES = {"target", "y", "label", "labels", "class", "outcome", "result", "response"}
_BOOLEAN_AFFIX_PATTERN = re.compile(r"^(is|has) | flag$|^是否(?=.)|(?<=.)标[志识记]$")
_NOUN_BY_PARTICIPLE = {
    "approved": "approval",
    "cancelled": "cancellation",
    "churned": "churn",
    "converted": "conversion",
    "defaulted": "default",
    "died": "death",
    "exited": "exit",
    "failed": "failure",
    "readmitted": "readmission",
    "survived": "survival",
}

_CUSTOMER_KEYWORDS = {"bank", "churn", "credit", "cust", "customer", "default", "loan", "payment"}
_CHINESE_CUSTOMER_KEYWORDS = ("客户", "贷款", "违约", "逾期", "信用", "流失")
_ROW_NOUNS = (
    mark_for_translation("account"),
    mark_for_translation("animal"),
    mark_for_translation("applicant"),
    mark_for_translation("application"),
    mark_for_translation("borrower"),
    mark_for_translation("car"),
    mark_for_translation("claim"),
    mark_for_translation("client"),
    mark_for_translation("company"),
    mark_for_translation("customer"),
    mark_for_translation("employee"),
    mark_for_translation("flight"),
    mark_for_translation("house"),
    mark_for_translation("household"),
    mark_for_translation("invoice"),
    mark_for_translation("lead"),
    mark_for_translation("loan"),
    mark_for_translation("member"),
    mark_for_translation("order"),
    mark_for_translation("passenger"),
    mark_for_translation("patient"),
    mark_for_translation("penguin"),
    mark_for_translation("player"),
    mark_for_translation("policy"),
    mark_for_translation("product"),
    mark_for_translation("property"),
    mark_for_translation("respondent"),
    mark_for_translation("sample"),
    mark_for_translation("student"),
    mark_for_translation("subscriber"),
    mark_for_translation("ticket"),
    mark_for_translation("transaction"),
    mark_for_translation("trip"),
    mark_for_translation("user"),
    mark_for_translation("vehicle"),
    mark_for_translation("visit"),
    mark_for_translation("wine"),
)


def get_target_entry(study: Study) -> GlossaryEntry:
    """Return the target's glossary entry, or an empty one."""
    return study.settings.glossary.get(study.target or "", GlossaryEntry())


def get_value_label(entry: GlossaryEntry, value: object) -> str | None:
    """Return the label of `value` in `entry.values`, or None. 2, 2.0 and "2" are the same code."""
    for code, label in entry.values.items():
        if code == value or number_formats.format_code(code) == number_formats.format_code(value):
            return label
    return None


def format_target_name(study: Study) -> str | None:
    """Return the target's name for a sentence; None if it is absent or generic, such as `y`."""
    if label := get_target_entry(study).label:
        return label
    if study.target is None or study.target.lower() in _GENERIC_TARGET_NAMES:
        return None
    return column_names.humanize_name(study.target)


def format_class_name(study: Study, label: Label) -> str:
    """Return the display name of the class `label`: "churn", "no churn", "Gentoo", "quality 6"."""
    if name := _get_glossary_class_name(study, label) or _get_outcome_wording(study, label):
        return name
    table_name = _get_table_class_name(study, label)
    if event := _infer_event_name(study):
        if table_name.lower() in _POSITIVE_LABELS:
            return event
        if _is_participle(event):
            return translate("not {event}", event=event)
        return translate("no {event}", event=event)
    if not column_names.is_numeral(table_name):
        return table_name
    if target := format_target_name(study):
        return translate("{target} {label}", target=target, label=table_name)
    return translate("class {label}", label=table_name)


def format_class_in_sentence(study: Study, label: Label) -> str:
    """Return the class name to follow "chance of", in quotation marks unless it is a known noun."""
    if noun := _get_outcome_wording(study, label):
        return noun
    name = format_class_name(study, label)
    if name in _NOUN_BY_PARTICIPLE and get_locale() == ENGLISH:
        return _NOUN_BY_PARTICIPLE[name]
    target = format_target_name(study)
    is_value = name in (_get_glossary_class_name(study, label), _get_table_class_name(study, label))
    if is_value and target and study.model.task == "binary" and not _has_boolean_classes(study):
        return translate("“{value}” {target}", value=name, target=target)
    return translate("“{value}”", value=name) if is_value or _is_participle(name) else name


def infer_row_noun(id_column: str | None, table_name: str, columns: tuple[str, ...]) -> str:
    """Return a noun from `id_column` or `table_name`; else "customer" if it fits; else "row"."""
    return translate(_infer_english_row_noun(id_column, table_name, columns))


def _get_outcome_wording(study: Study, label: Label) -> str | None:
    return study.settings.wording.outcome if label == study.outcome else None


def _get_glossary_class_name(study: Study, label: Label) -> str | None:
    entry = get_target_entry(study)
    table_name = _get_table_class_name(study, label)
    return get_value_label(entry, table_name) or get_value_label(entry, label)


def _get_table_class_name(study: Study, label: Label) -> str:
    """Return the class as the target column spells it: "Yes" for the model's class 1."""
    return study.class_names[study.model.classes.index(label)].removesuffix(".0")


def _infer_event_name(study: Study) -> str | None:
    """Return the event that a boolean target indicates: "fraud" for `is_fraud`."""
    if study.outcome is None or not _has_boolean_classes(study):
        return None
    is_outcome_positive = _get_table_class_name(study, study.outcome).lower() in _POSITIVE_LABELS
    if is_outcome_positive and study.settings.wording.outcome:
        return study.settings.wording.outcome
    target = format_target_name(study)
    return target and _BOOLEAN_AFFIX_PATTERN.sub("", target)


def _has_boolean_classes(study: Study) -> bool:
    names = {_get_table_class_name(study, label).lower() for label in study.model.classes}
    return len(names) == 2 and bool(names & _POSITIVE_LABELS) and bool(names & _NEGATIVE_LABELS)


def _is_participle(phrase: str) -> bool:
    return phrase.lower().endswith("ed")


@functools.lru_cache(maxsize=64)
@use_locale(ENGLISH)
def _infer_english_row_noun(
    id_column: str | None, table_name: str, columns: tuple[str, ...]
) -> str:
    noun_by_form = {
        form: noun for noun in _ROW_NOUNS for form in (noun, column_names.pluralize(noun))
    }
    for token in (*split_name_tokens(id_column or ""), *split_name_tokens(table_name)):
        if token in noun_by_form:
            return noun_by_form[token]
    if any(map(_has_customer_keyword, (table_name, *columns))):
        return mark_for_translation("customer")
    return mark_for_translation("row")


def _has_customer_keyword(name: str) -> bool:
    has_chinese_keyword = any(keyword in name for keyword in _CHINESE_CUSTOMER_KEYWORDS)
    return has_chinese_keyword or not _CUSTOMER_KEYWORDS.isdisjoint(split_name_tokens(name))
