"""Formulas with conditions and text, which `table.transforms` uses to derive columns.

As in pandas, a condition is 1 or 0, and a missing value satisfies only `!=` and `not in`.
"""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from explainers.core import formulas
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import ValueMatcher
from explainers.utils.quoting import quote_value

_TOKEN_PATTERN = re.compile(
    r"""(?P<text>'[^']*'|"[^"]*")|(?P<test>\bis\s+(?:not\s+)?missing\b)"""
    rf"|(?P<keyword>\b(?:and|or|not|in|True|False)\b)|(?P<column>{formulas.COLUMN_PATTERN.pattern})"
)
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.GtE: np.greater_equal,
    ast.Gt: np.greater,
}
_BOOLEAN_OPERATORS = {ast.And: np.logical_and, ast.Or: np.logical_or}


@dataclass(frozen=True)
class Expression:
    """A parsed expression.

    Attributes:
        columns: The columns that it reads, in order of first use.
        numeric_columns: Those of `columns` that it reads as numbers.
    """

    columns: tuple[str, ...]
    numeric_columns: frozenset[str]
    _texts: Mapping[str, str]  # the text literals, by variable
    _tree: ast.expr  # names `columns[i]` by the variable `c<i>`

    @property
    def is_copy(self) -> bool:
        """Whether the expression is just one column."""
        return isinstance(self._tree, ast.Name)

    def evaluate(self, *columns: pd.Series) -> Any:
        """Return the element-wise float result for one Series per entry of `self.columns`."""
        variables = {f"c{index}": column for index, column in enumerate(columns)}
        with np.errstate(all="ignore"):
            return _Evaluator(variables, self._texts, set()).evaluate(self._tree)


def parse_expression(text: str) -> Expression:
    """Parse `text`. Raises an `InputError` that lists the supported syntax if it is invalid."""
    formulas.check_formula_length(text)
    variable_by_column: dict[str, str] = {}
    texts: dict[str, str] = {}

    def substitute_token(match: re.Match[str]) -> str:
        if match["text"]:
            variable = f"t{len(texts)}"
            texts[variable] = match["text"][1:-1]
            return f" {variable} "
        if match["column"]:
            name = match["column"].strip("`")
            return f" {variable_by_column.setdefault(name, f'c{len(variable_by_column)}')} "
        return match[0].replace("missing", "None")

    numeric_variables: set[str] = set()
    try:
        tree = formulas.parse_syntax_tree(_TOKEN_PATTERN.sub(substitute_token, text))
        variables = dict.fromkeys(variable_by_column.values(), pd.Series([1.0]))
        with np.errstate(all="ignore"):  # a trial run rejects unsupported nodes
            _Evaluator(variables, texts, numeric_variables).evaluate(tree)
    except formulas.PARSE_ERRORS:
        message = translate(
            "“{formula}” is not a formula. Use columns, numbers, + − * / ^, comparisons, and, or, "
            "not, in, is missing, and the functions {functions}. Write text as 'Yes', and a name "
            "that has spaces as `loan size`.",
            formula=text,
            functions=", ".join([*formulas.FUNCTION_NAMES, "where"]),
        )
        raise InputError(message) from None
    numeric_columns = frozenset(
        name for name, variable in variable_by_column.items() if variable in numeric_variables
    )
    return Expression(tuple(variable_by_column), numeric_columns, texts, tree)


def convert_to_floats(column: pd.Series) -> Any:
    """Return `column` as a float array. Raises an `InputError` that names a non-numeric value."""
    if column.dtype.kind not in "biuf":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if len(invalid_values := column[numbers.isna() & column.notna()]):
            message = translate(
                "{column} holds {value}, which is not a number.",
                column=quote_value(column.name),
                value=quote_value(invalid_values.iloc[0]),
            )
            raise InputError(message)
        column = numbers
    return column.to_numpy(np.float64, na_value=np.nan)


def get_match_mask(column: pd.Series, values: list[Any]) -> Any:
    """Return which cells of `column` equal one of `values`, in any spelling."""
    if column.dtype.kind in "iuf" and not any(isinstance(value, str) for value in values):
        return np.isin(column.to_numpy(np.float64, na_value=np.nan), values)
    matchers = [ValueMatcher([value]) for value in values]
    codes, cells = pd.factorize(column)
    is_match = [
        any(matcher.find_match(cell) is not None for matcher in matchers) for cell in cells.tolist()
    ]
    return np.array([*is_match, False])[codes]


@dataclass(frozen=True)
class _Evaluator:
    """Interprets a syntax tree, and adds each variable that it reads as a number to a set."""

    columns: Mapping[str, pd.Series]
    texts: Mapping[str, str]
    numeric_variables: set[str]

    def evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                self.numeric_variables.add(name)
                return convert_to_floats(self.columns[name])
            case ast.Compare(left, operators, comparators):
                results = map(self._compare, operators, pairwise([left, *comparators]))
                return np.asarray(reduce(np.logical_and, results), np.float64)
            case ast.BoolOp(operator, operands):
                results = map(self.evaluate, operands)
                return np.asarray(reduce(_BOOLEAN_OPERATORS[type(operator)], results), np.float64)
            case ast.UnaryOp(ast.Not(), operand):
                return np.asarray(self.evaluate(operand) == 0, np.float64)
            case ast.Call(ast.Name("where"), [_, _, _] as arguments, []):
                return np.where(*map(self.evaluate, arguments))
        return formulas.apply_arithmetic(node, self.evaluate)

    def _compare(self, operator: ast.cmpop, operands: tuple[ast.expr, ast.expr]) -> Any:
        left, right = sorted(operands, key=self._is_text)
        match operator, right:
            case ast.Is() | ast.IsNot(), ast.Constant(None):
                is_match = self._get_column(left).isna().to_numpy()
            case ast.In() | ast.NotIn(), _:
                members = right.elts if isinstance(right, ast.Tuple) else [right]
                values = list(map(self._get_literal, members))
                is_match = get_match_mask(self._get_column(left), values)
            case ast.Eq() | ast.NotEq(), _ if self._is_text(right):
                is_match = get_match_mask(self._get_column(left), [self._get_literal(right)])
            case _:
                return _COMPARISONS[type(operator)](*map(self.evaluate, operands))
        return is_match != isinstance(operator, ast.IsNot | ast.NotIn | ast.NotEq)

    def _is_text(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in self.texts

    def _get_literal(self, node: ast.expr) -> str | float:
        if isinstance(node, ast.Name):
            return self.texts[node.id]
        return float(ast.literal_eval(node))

    def _get_column(self, node: ast.expr) -> pd.Series:
        if isinstance(node, ast.Name):
            return self.columns[node.id]
        return pd.Series(np.atleast_1d(self.evaluate(node)))
