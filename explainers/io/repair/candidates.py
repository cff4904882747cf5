"""The candidate steps for one column, in the order in which training scripts usually take them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations
from typing import Any

import pandas as pd

from explainers.core.settings import Label
from explainers.io.repair.layouts import is_text_column
from explainers.io.repair.plans import get_expression, quote_column
from explainers.utils.normalization import split_name_tokens

MAX_PERMUTED_LEVELS = 4
NAMED_SCORE = 3.0  # of a formula that the name of the input spells out

_MAX_SWAPPED_LEVELS = 8
_MAX_LEVEL_COUNT = 1000
_MAX_PAIRED_SOURCES = 14
_SENTINELS = (0, -1, -999, -9999, -99, 999, 9999)
_POWERS_OF_TEN = (1000, 100, 10, 10_000, 100_000, 1_000_000)
_YEAR_RANGE = (1800, 2100)
_MAX_YEARS_AHEAD = 25
_NUMERAL = re.compile(r"\W*\d[\d.,:/\s-]*[^\w+]*")
_CODE_TOKENS = {"encoded", "enc", "encode", "code", "codes", "coded", "le", "label", "num", "n"}
_CODE_TOKENS |= {"numeric", "int", "idx", "index", "cat", "bin", "binary", "flag", "is"}
# The name tokens that announce each form. `a` and `b` are columns.
_UNARY_FORMS = {
    "{a}": _CODE_TOKENS,
    "log({a})": {"log", "ln"},
    "log({a} + 1)": {"log", "ln", "log1p", "1", "p"},
    "log({a}) / log(10)": {"log", "log10", "10"},
    "{a} ^ 2": {"sq", "squared", "square", "2"},
    "sqrt({a})": {"sqrt", "root"},
}
_PRODUCT_TOKENS = {"interaction", "x", "times", "product", "inter"}
_RATIO_TOKENS = {"ratio", "per", "rate", "to", "avg", "average", "density", "share", "over"}
_SYMMETRIC_FORMS = {"{a} + {b}": {"total", "sum", "plus", "combined"}, "{a} * {b}": _PRODUCT_TOKENS}
_ORDERED_FORMS = {
    "{a} / {b}": _RATIO_TOKENS,
    "{a} / ({b} + 1)": _RATIO_TOKENS,
    "{a} - {b}": {"diff", "difference", "minus", "net", "gap", "age", "delta", "change"},
}
_AGE_TOKENS = {"age", "years", "year", "old", "since", "yrs"}


def can_encode(column: pd.Series) -> bool:
    """Return whether `column` holds categories, as opposed to numbers with some invalid cells."""
    counts = column.value_counts()
    if not 2 <= len(counts) <= min(_MAX_LEVEL_COUNT, len(column) / 2):
        return False
    is_numeral = [bool(_NUMERAL.fullmatch(str(value))) for value in counts.index]
    label_count = counts.sum() - counts[is_numeral].sum()
    return sum(is_numeral) <= 10 and bool(label_count >= max(3, 0.02 * len(column)))


def list_conventional_codes(column: pd.Series) -> list[dict[Any, int]]:
    """Return sorted codes, codes in order of appearance, and sorted codes that start at 1."""
    levels = column.dropna().unique().tolist()
    ordered = sorted(levels, key=str)
    return [_number_levels(ordered), _number_levels(levels), _number_levels(ordered, 1)]


def list_manual_codes(column: pd.Series) -> list[dict[Any, int]]:
    """Return all orders of a few levels, or else the orders near the sorted one."""
    levels = sorted(column.dropna().unique().tolist(), key=str)
    orders: list[Sequence[Any]] = [levels[::-1], column.value_counts().index.tolist()]
    if len(levels) <= MAX_PERMUTED_LEVELS:
        orders = list(permutations(levels))
    elif len(levels) <= _MAX_SWAPPED_LEVELS:
        for first, second in combinations(levels, 2):
            swap = {first: second, second: first}
            orders.append([swap.get(level, level) for level in levels])
    return [*list_conventional_codes(column), *map(_number_levels, orders)]


def _number_levels(levels: Sequence[Any], start: int = 0) -> dict[Any, int]:
    return {level: code for code, level in enumerate(levels, start)}


def list_fill_values(column: pd.Series) -> list[Label]:
    """Return the replacements for missing values, with the usual one first."""
    modes = column.mode().tolist()[:1]
    if is_text_column(column) or not modes:
        return modes
    statistics = [float(column.median()), float(column.mean()), *map(float, modes)]
    return list(dict.fromkeys([*statistics, *_SENTINELS]))


def list_unit_formulas(name: str) -> list[str]:
    """Return the changes of unit and the logs of the column `name`."""
    column = quote_column(name)
    return [
        *(f"{column} {operator} {factor}" for factor in _POWERS_OF_TEN for operator in "/*"),
        f"log({column})",
        f"log({column} + 1)",
    ]


def rank_derivations(name: str, sources: Mapping[str, pd.Series]) -> dict[str, float]:
    """Return formulas over `sources` for the missing input `name`, by descending name score.

    The score is 1 if `name` announces the formula's form, plus up to 1 for naming its columns.
    """
    tokens = set(split_name_tokens(name))
    overlaps = {source: _compute_overlap(source, tokens) for source in sources}
    scores = {}
    for form, form_tokens, columns in _iter_forms(sources, overlaps):
        formula = form.format(**dict(zip("ab", map(quote_column, columns), strict=False)))
        used_tokens = {token for column in columns for token in split_name_tokens(column)}
        other_tokens = tokens - used_tokens
        overlap = sum(overlaps[column] for column in columns) / len(columns)
        if form in _UNARY_FORMS:
            if overlap == 1 and other_tokens and other_tokens <= form_tokens:
                scores[formula] = NAMED_SCORE  # the name is the column's name plus the form's
        else:
            is_announced = bool(form_tokens & tokens) or (overlap == 1 and len(columns) == 2)
            scores[formula] = is_announced + overlap
    if NAMED_SCORE in scores.values():
        scores = {formula: score for formula, score in scores.items() if score == NAMED_SCORE}
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def list_text_sources(formula: str, table: pd.DataFrame) -> list[str]:
    """Return the text columns of `table` that `formula` reads, which need codes."""
    columns = get_expression(formula).columns
    return [name for name in columns if name in table and is_text_column(table[name])]


def _compute_overlap(source: str, tokens: set[str]) -> float:
    source_tokens = set(split_name_tokens(source))
    return len(source_tokens & tokens) / max(1, len(source_tokens))


def _iter_forms(
    sources: Mapping[str, pd.Series], overlaps: Mapping[str, float]
) -> Iterator[tuple[str, set[str], tuple[str, ...]]]:
    for name, column in sources.items():
        for form, form_tokens in _UNARY_FORMS.items():
            if form == "{a}" or not is_text_column(column):
                yield form, form_tokens, (name,)
        if column.dtype.kind in "iuf" and column.dropna().between(*_YEAR_RANGE).all():
            for offset in range(_MAX_YEARS_AHEAD if column.notna().any() else 0):
                yield f"{int(column.max()) + offset} - {{a}}", _AGE_TOKENS, (name,)
    operands = [
        name
        for name in sorted(sources, key=lambda name: -overlaps[name])
        if not is_text_column(sources[name]) or sources[name].nunique() == 2
    ][:_MAX_PAIRED_SOURCES]
    for forms, list_pairs in ((_SYMMETRIC_FORMS, combinations), (_ORDERED_FORMS, permutations)):
        for form, form_tokens in forms.items():
            for pair in list_pairs(operands, 2):
                yield form, form_tokens, pair
