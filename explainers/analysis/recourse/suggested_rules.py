"""Default rules for a study whose settings have none.

They are heuristics on column names and values, so each is a separate rule that can be disabled.
"""

import re
from collections.abc import Iterable, Iterator

from explainers.analysis.recourse.feature_encoding import (
    FeatureEncoding,
    find_dummy_sets,
    get_feature_encodings,
)
from explainers.core.feature_stats import get_feature_stats
from explainers.core.settings import Label, Rule
from explainers.core.study import Study
from explainers.io.matching.identifiers import has_identifier_name, is_identifier
from explainers.utils.i18n import mark_for_translation, translate

# Saved settings hold these names as text, so they are matched again when the language changes.
RULE_NAMES = {
    "exposure": mark_for_translation("The exposure stays as it is"),
    "protected": mark_for_translation("Protected columns stay as they are"),
    "within_data": mark_for_translation("Stay within the data's range"),
    "known_values": mark_for_translation("Keep to a column's few values"),
    "round_numbers": mark_for_translation("Round numbers"),
    "sensible_directions": mark_for_translation("Sensible directions"),
    "room_to_spare": mark_for_translation("Room to spare"),
    "traits": mark_for_translation("Personal traits stay as they are"),
    "identifiers": mark_for_translation("Identifiers stay as they are"),
    "background": mark_for_translation("Background stays as it is"),
    "debts": mark_for_translation("Never borrow or owe more"),
    "elapsed_time": mark_for_translation("Time only goes forward"),
    "non_negative": mark_for_translation("No negative amounts"),
    "informative_categories": mark_for_translation("No move to “unknown” or “no …”"),
}

_TRAIT_KEYWORDS = (
    "age birth born dob sex gender male female race ethnicity ethnic nationality native foreign "
    "citizen citizenship religion marital marriage married disability disabled pregnant senior "
    "年龄 出生 性别 民族 种族 国籍 籍贯 宗教 婚 残疾"
)
_BACKGROUND_KEYWORDS = (
    "education educational schooling dependents dependants children kids partner relationship "
    "学历 教育 子女"
)
_CATEGORICAL_BACKGROUND_KEYWORDS = "job occupation profession purpose reason history 职业 用途 历史"
_DEBT_KEYWORDS = (
    "debt loan bill limit owed arrears overdue late delinq delinquent delinquencies derog "
    "负债 欠款 贷款 账单 额度 逾期"
)
_ELAPSED_TIME_KEYWORDS = "since ago age tenure seniority yoj 距 工龄"
_UNINFORMATIVE_CATEGORY = re.compile(r"unknown|missing|^no \w|未知|不详", re.IGNORECASE)
_MAX_NEGATIVE_FRACTION = 0.05
_MAX_LISTED_CATEGORIES = 30


def get_effective_rules(study: Study) -> tuple[Rule, ...]:
    """Return the rules in the settings, or else the suggested rules.

    A rule is added to freeze each protected feature that no rule, even a disabled one, controls,
    and another to freeze the exposure.
    """
    rules = suggest_rules(study) if study.settings.rules is None else study.settings.rules
    covered = {name for rule in rules for name in _get_controlled_columns(rule)}
    uncovered = tuple(name for name in _list_protected_features(study) if name not in covered)
    if study.exposure_column and study.exposure_column not in covered:
        rules = (
            *rules,
            Rule(name=translate(RULE_NAMES["exposure"]), frozen=(study.exposure_column,)),
        )
    if uncovered:
        return (*rules, Rule(name=translate(RULE_NAMES["protected"]), frozen=uncovered))
    return rules


def suggest_rules(study: Study) -> tuple[Rule, ...]:
    """Return rules that freeze immutable features and exclude harmful or implausible changes."""
    return (
        *_iter_column_rules(study),
        Rule(name=translate(RULE_NAMES["within_data"]), within_data=True),
        Rule(name=translate(RULE_NAMES["known_values"]), known_values=True),
        Rule(name=translate(RULE_NAMES["round_numbers"]), round_numbers=True),
        Rule(name=translate(RULE_NAMES["sensible_directions"]), sensible_directions=True),
        Rule(name=translate(RULE_NAMES["room_to_spare"]), room_to_spare=True),
    )


def is_likely_immutable(name: str) -> bool:
    """Return whether the column `name` suggests a protected or immutable trait."""
    return _contains_keyword(name, _TRAIT_KEYWORDS)


def _iter_column_rules(study: Study) -> Iterator[Rule]:
    protected = _list_protected_features(study)
    traits = tuple(
        name for name in study.features if name in protected or is_likely_immutable(name)
    )
    # The name must match too, since a quantity's values can look like identifiers.
    identifiers = tuple(
        name
        for name in study.features
        if has_identifier_name(name) and is_identifier(study.background.table[name])
    )
    frozen = {*traits, *identifiers, study.exposure_column}
    unfrozen = [
        encoding
        for encoding in get_feature_encodings(study.model_data).values()
        if encoding.name not in frozen
    ]
    background = tuple(
        encoding.name for encoding in unfrozen if _is_personal_background(study, encoding)
    )
    mutable = [encoding for encoding in unfrozen if encoding.name not in background]
    if traits:
        yield Rule(name=translate(RULE_NAMES["traits"]), frozen=traits)
    if identifiers:
        yield Rule(name=translate(RULE_NAMES["identifiers"]), frozen=identifiers)
    if background:
        yield Rule(name=translate(RULE_NAMES["background"]), frozen=background)
    if debts := tuple(encoding.name for encoding in mutable if _is_debt(encoding)):
        yield Rule(name=translate(RULE_NAMES["debts"]), only_down=debts)
    if durations := tuple(encoding.name for encoding in mutable if _is_elapsed_time(encoding)):
        yield Rule(name=translate(RULE_NAMES["elapsed_time"]), only_up=durations)
    if amounts := [encoding.name for encoding in mutable if _is_rarely_negative(study, encoding)]:
        yield Rule(
            name=translate(RULE_NAMES["non_negative"]), between=dict.fromkeys(amounts, (0, None))
        )
    if allowed := {
        encoding.name: informative
        for encoding in mutable
        if (informative := _list_informative_categories(study, encoding))
    }:
        yield Rule(name=translate(RULE_NAMES["informative_categories"]), allowed=allowed)


def _is_personal_background(study: Study, encoding: FeatureEncoding) -> bool:
    is_categorical = encoding.is_categorical or encoding.name in find_dummy_sets(study.model_data)
    return _contains_keyword(encoding.name, _BACKGROUND_KEYWORDS) or (
        is_categorical and _contains_keyword(encoding.name, _CATEGORICAL_BACKGROUND_KEYWORDS)
    )


def _is_debt(encoding: FeatureEncoding) -> bool:
    is_quantity = not (encoding.is_categorical or _is_elapsed_time(encoding))
    return is_quantity and _contains_keyword(encoding.name, _DEBT_KEYWORDS)


def _is_elapsed_time(encoding: FeatureEncoding) -> bool:
    return not encoding.is_categorical and _contains_keyword(encoding.name, _ELAPSED_TIME_KEYWORDS)


def _is_rarely_negative(study: Study, encoding: FeatureEncoding) -> bool:
    if encoding.is_categorical or encoding.observed_values[0] >= 0:
        return False
    return (
        get_feature_stats(study.model_data, encoding.name).compute_fraction_below(0)
        < _MAX_NEGATIVE_FRACTION
    )


def _list_informative_categories(study: Study, encoding: FeatureEncoding) -> tuple[Label, ...]:
    """Return the allowed categories if some, such as "unknown", are excluded; otherwise ()."""
    if dummy_set := find_dummy_sets(study.model_data).get(encoding.name):
        level = encoding.name[len(dummy_set.name) + 1 :]
        unset = encoding.dtype.type(0).item()
        return (
            (unset,)
            if len(encoding.observed_values) > 1 and _UNINFORMATIVE_CATEGORY.search(level)
            else ()
        )
    categories = [] if encoding.categories is None else encoding.categories.tolist()
    informative = tuple(
        value for value in categories if not _UNINFORMATIVE_CATEGORY.search(str(value))
    )
    return informative if len(informative) < len(categories) <= _MAX_LISTED_CATEGORIES else ()


def _list_protected_features(study: Study) -> list[str]:
    glossary = study.settings.glossary
    return [name for name in study.features if name in glossary and glossary[name].protected]


def _get_controlled_columns(rule: Rule) -> Iterable[str]:
    return (
        *rule.frozen,
        *rule.derived,
        *(name for rates in rule.together.values() for name in rates),
    )


def _contains_keyword(name: str, keywords: str) -> bool:
    """Match English `keywords` as whole words ("wage" is not "age"), and Chinese as substrings."""
    tokens = {token.lower() for token in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)}
    return any(token in (tokens if token.isascii() else name) for token in keywords.split())
