"""Arithmetic expressions on columns. A formula's syntax tree is interpreted, never executed."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

MAX_FORMULA_LENGTH = 300

_RELATIVE_TOLERANCE = 1e-9  # so that 0.1 + 0.2 <= 0.3 is true

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_UNARY_FUNCTIONS = {
    name: getattr(np, name)
    for name in ("abs", "log", "log1p", "log10", "log2", "exp", "sqrt", "floor", "ceil", "round")
}
_VARIADIC_FUNCTIONS = {"min": np.minimum, "max": np.maximum}
FUNCTION_NAMES = (*_VARIADIC_FUNCTIONS, *_UNARY_FUNCTIONS)
# For each comparison, the signs of (left - right) that satisfy it.
_COMPARISON_SIGNS: dict[type, tuple[int, ...]] = {
    ast.Lt: (-1,),
    ast.LtE: (-1, 0),
    ast.Eq: (0,),
    ast.NotEq: (-1, 1),
    ast.GtE: (0, 1),
    ast.Gt: (1,),
}
_TO_PYTHON_OPERATORS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "–": "-", "×": "*", "÷": "/", "^": "**"}
)
# Group 1 is a name in backticks; group 2 is a bare name that is not a function call.
COLUMN_PATTERN = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*\()")
_SINGLE_EQUALS_PATTERN = re.compile(r"(?<![<>=!])=(?!=)")
# Rejected before parsing, because Python's parser would emit a warning for these.
_INVALID_TOKEN_PATTERN = re.compile(r"[^\w\s.,()*/+<>=!-]|(?<!log)\d[^\W\deE]")
PARSE_ERRORS = (
    SyntaxError,
    ValueError,
    TypeError,
    KeyError,
    OverflowError,
    RecursionError,
    MemoryError,
)


@dataclass(frozen=True)
class Formula:
    """A parsed expression. A column name with spaces or symbols is written in backticks.

    Attributes:
        text: The source text.
        columns: The columns that it reads, in order of first use.
    """

    text: str
    columns: tuple[str, ...]
    _tree: ast.expr  # names `columns[i]` by the variable `c<i>`

    @property
    def is_comparison(self) -> bool:
        """Whether the result is boolean, as opposed to numeric."""
        return isinstance(self._tree, ast.Compare)

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """Return the element-wise result for `values`, by column. Comparing NaN gives False."""
        variables = {f"c{index}": values[column] for index, column in enumerate(self.columns)}
        with np.errstate(all="ignore"):
            if not isinstance(self._tree, ast.Compare):
                return _evaluate_arithmetic(self._tree, variables)
            nodes = (self._tree.left, *self._tree.comparators)
            operands = [_evaluate_arithmetic(node, variables) for node in nodes]
            results = map(_evaluate_comparison, self._tree.ops, pairwise(operands))
            return reduce(np.logical_and, results)


def check_formula_length(text: str) -> None:
    """Raise `InputError` if `text` is longer than `MAX_FORMULA_LENGTH`."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(
            translate(
                "A formula may have at most {max_length} characters, but this one has {length}.",
                max_length=MAX_FORMULA_LENGTH,
                length=len(text),
            )
        )


def parse_syntax_tree(source: str) -> ast.expr:
    """Parse `source`, in which variables stand for the columns. Raises one of `PARSE_ERRORS`."""
    source = _SINGLE_EQUALS_PATTERN.sub("==", source.translate(_TO_PYTHON_OPERATORS))
    if _INVALID_TOKEN_PATTERN.search(source):
        raise SyntaxError
    return ast.parse(" ".join(source.split()), mode="eval").body


def parse_formula(text: str) -> Formula:
    """Parse `text`. Raises an `InputError` that lists the supported syntax if it is invalid."""
    check_formula_length(text)
    columns: list[str] = []

    def substitute_variable(match: re.Match[str]) -> str:
        column = match[1] or match[2]
        if column not in columns:
            columns.append(column)
        return f" c{columns.index(column)} "

    try:
        tree = parse_syntax_tree(COLUMN_PATTERN.sub(substitute_variable, text))
        formula = Formula(text, tuple(columns), tree)
        formula.evaluate(dict.fromkeys(columns, 1.0))  # rejects unsupported nodes
    except PARSE_ERRORS:
        raise InputError(
            translate(
                "“{formula}” is not a formula. Use columns, numbers, + − * / ^, brackets, and min, "
                "max, abs, log or sqrt. Write a name that has spaces as `loan size`.",
                formula=text,
            )
        ) from None
    return formula


def rename_formula_columns(text: str, rename_column: Callable[[str], str]) -> str:
    """Return the formula `text` with `rename_column` applied to each column name."""

    def substitute_name(match: re.Match[str]) -> str:
        old_name = match[1] or match[2]
        new_name = rename_column(old_name)
        if new_name == old_name:
            return match[0]
        return new_name if new_name.isidentifier() else f"`{new_name}`"

    return COLUMN_PATTERN.sub(substitute_name, text)


def apply_arithmetic(node: ast.expr, evaluate_operand: Callable[[ast.expr], Any]) -> Any:
    """Return the value of a number, operator or function call. Other nodes raise `ValueError`."""
    match node:
        case ast.Constant(int() | float() as number):
            return np.float64(number)
        case ast.UnaryOp(operator, operand):
            return _OPERATORS[type(operator)](evaluate_operand(operand))
        case ast.BinOp(left, operator, right):
            return _OPERATORS[type(operator)](evaluate_operand(left), evaluate_operand(right))
        case ast.Call(ast.Name(name), [argument], []):
            return _UNARY_FUNCTIONS[name](evaluate_operand(argument))
        case ast.Call(ast.Name(name), arguments, []):
            return reduce(_VARIADIC_FUNCTIONS[name], map(evaluate_operand, arguments))
    raise ValueError(f"node must be an arithmetic expression, got {type(node).__name__}.")


def _evaluate_arithmetic(node: ast.expr, variables: Mapping[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return np.asarray(variables[node.id], np.float64)
    return apply_arithmetic(node, partial(_evaluate_arithmetic, variables=variables))


def _evaluate_comparison(operator: ast.cmpop, operands: tuple[Any, Any]) -> Any:
    left, right = operands
    is_equal = np.isclose(left, right, rtol=_RELATIVE_TOLERANCE, atol=0)
    signs = np.where(is_equal, 0, np.sign(left - right))
    return np.isin(signs, _COMPARISON_SIGNS[type(operator)])
