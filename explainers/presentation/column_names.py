"""English grammar for column names: `MonthlyCharges` reads as "monthly charges" in a sentence.

In any other locale a name keeps the table's spelling, and gets no article and no plural.
"""

import re

from explainers.utils.i18n import ENGLISH, get_locale, join_with_commas, translate

_WORD_BOUNDARY_PATTERN = re.compile(
    r"[_\s]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z])\.(?=[a-z])"
)
_UNIT_SUFFIX_PATTERN = re.compile(
    r"(?P<stem>.{3,}?)(?P<preposition>[_ ]in)?[_ ]\(?(?P<unit>[A-Za-z]+)\)?"
)
_VOWEL_PATTERN = re.compile("[aeiouy]", re.IGNORECASE)
_VOWEL_SOUND_PATTERN = re.compile(  # a vowel, a silent h, or an initialism such as LDL
    r"[aeio]|u(?!ni|v|[st][aeiu])|hour|hon|[fhlmnrsx][^aeiouy\W_]*(?![a-z])", re.IGNORECASE
)
_PREPOSITIONS = {"of", "in", "at", "on", "to", "by", "per", "for", "with", "since", "from", "last"}
_SHORT_WORDS = _PREPOSITIONS | {"a", "an", "as", "is", "no", "or", "up", "id"}
_UNIT_SYMBOLS = {"mm", "cm", "km", "g", "kg", "mg", "ml", "kwh", "usd", "eur", "gbp"}
_TIME_UNITS = {"year", "month", "week", "day", "hour", "minute"}
_AGGREGATE_WORDS = {"num", "number", "count", "mean", "average", "avg", "max", "min", "pct"}
_KNOWN_ABBREVIATIONS = _AGGREGATE_WORDS | _UNIT_SYMBOLS
_MASS_NOUNS = {"use", "usage", "debt", "time", "experience", "education", "cholesterol", "sugar"}
_IRREGULAR_PLURALS = {"person": "people", "child": "children", "man": "men", "woman": "women"}


def humanize_name(name: str) -> str:
    """Return `name` as lowercase words. A code such as `PAY_0` or `SibSp` is left unchanged."""
    if not _is_english() or not is_natural_language(name):
        return name
    return " ".join(word if word.isupper() else word.lower() for word in _split_words(name))


def is_natural_language(name: str) -> bool:
    """Return whether `name` consists of words, as opposed to codes, and so can take an article."""
    words = _split_words(name)
    return not name.isupper() and len(name) > 2 and bool(words) and all(map(_is_word, words))


def split_unit_suffix(name: str) -> tuple[str, str | None]:
    """Split the unit off a name such as `bill_length_mm`, `age_in_years` or `Mass (g)`.

    A name without a unit gives `(name, None)`.
    """
    match = _UNIT_SUFFIX_PATTERN.fullmatch(name) if _is_english() else None
    if match is None:
        return name, None
    if match["unit"].lower() in _UNIT_SYMBOLS:
        return match["stem"], match["unit"]
    time_unit = match["unit"].lower().removesuffix("s")
    # A plural stem is a rate: "visits in month" is not measured in months.
    if match["preposition"] and time_unit in _TIME_UNITS and not is_plural(match["stem"]):
        return match["stem"], time_unit + "s"
    return name, None


def split_duration(phrase: str) -> tuple[str, str] | None:
    """Split "years employed" or "time in the job" after the first word; None for other phrases."""
    first_word, _, remainder = phrase.partition(" ")
    is_time_unit = first_word.endswith("s") and first_word.removesuffix("s") in _TIME_UNITS
    is_time = first_word == "time" and remainder.partition(" ")[0] in _PREPOSITIONS - {"of"}
    if _is_english() and remainder and (is_time_unit or is_time):
        return first_word, remainder
    return None


def has_preposition(phrase: str) -> bool:
    """Return whether `phrase` has a word such as "of", after which another "of" reads badly."""
    return not _PREPOSITIONS.isdisjoint(phrase.split())


def is_plural(phrase: str) -> bool:
    """Return whether the head noun of `phrase` is plural, as in "late payments in two years"."""
    return _is_english() and bool(re.search(r"[^sui]s$", _find_head_noun(phrase)))


def is_countable(phrase: str) -> bool:
    """Return whether a count can precede `phrase`, as in "3 late payments"."""
    is_aggregate = not _AGGREGATE_WORDS.isdisjoint(phrase.lower().split())
    is_duration = _find_head_noun(phrase)[:-1] in _TIME_UNITS
    return is_plural(phrase) and is_natural_language(phrase) and not (is_aggregate or is_duration)


def is_numeral(text: str) -> bool:
    """Return whether `text` is a bare number, which needs no quotation marks."""
    return bool(re.fullmatch(r"[-−]?[\d.,]+", text))


def singularize(phrase: str) -> str:
    """Return `phrase` with a singular head noun: "late payment in two years"."""
    if not is_plural(phrase):
        return phrase
    head_noun = _find_head_noun(phrase)
    singular = re.sub(r"ies$", "y", head_noun)
    singular = re.sub(r"(?<=ch|sh|ss)es$|(?<=x)es$|s$", "", singular)
    return phrase.replace(head_noun, singular, 1)


def pluralize(phrase: str) -> str:
    """Return `phrase` with a plural head noun: "policies", "lines of credit", "people"."""
    if not _is_english() or not re.search("[a-z]", phrase, re.IGNORECASE):
        return phrase
    head_noun = _find_head_noun(phrase)
    stem = re.sub(r"(ch|sh|s|x|z)$", r"\1e", head_noun)
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", stem)
    prefix, _, suffix = phrase.rpartition(head_noun)
    return prefix + _IRREGULAR_PLURALS.get(head_noun, stem + "s") + suffix


def get_indefinite_article(phrase: str) -> str:
    """Return "a" or "an"; or "" for a plural or a mass noun such as "debt"."""
    if is_plural(phrase) or _find_head_noun(phrase) in _MASS_NOUNS:
        return ""
    return "an" if _VOWEL_SOUND_PATTERN.match(phrase) else "a"


def capitalize_first(phrase: str) -> str:
    """Return `phrase` with its first letter in upper case, and the others unchanged."""
    return phrase[:1].upper() + phrase[1:] if _is_english() else phrase


def join_with_and(items: list[str]) -> str:
    """Join one or more `items` as "a, b and c"."""
    *leading_items, last_item = items
    if not leading_items:
        return last_item
    return translate("{first} and {last}", first=join_with_commas(leading_items), last=last_item)


def _is_english() -> bool:
    return get_locale() == ENGLISH


def _split_words(name: str) -> list[str]:
    return [word for word in _WORD_BOUNDARY_PATTERN.split(name) if word]


def _is_word(token: str) -> bool:
    if not re.fullmatch(r"[A-Za-z]+(-[A-Za-z]+)*", token):
        return False
    if token.isupper():  # an acronym
        return True
    is_long_enough = len(token) > 2 or token.lower() in _SHORT_WORDS
    is_readable = token.lower() in _KNOWN_ABBREVIATIONS or bool(_VOWEL_PATTERN.search(token))
    return is_long_enough and is_readable


def _find_head_noun(phrase: str) -> str:
    """Return the word before the first preposition, or else the last word."""
    words = _split_words(phrase) or [phrase]
    for index in range(1, len(words)):
        if words[index] in _PREPOSITIONS:
            return words[index - 1]
    return words[-1]
