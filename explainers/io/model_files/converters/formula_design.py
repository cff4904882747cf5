"""The design matrix of a statsmodels formula, rebuilt from its column names without evaluation.

A name such as `np.log(income):C(job)[T.nurse]` is a product of factors, each of which is either
arithmetic on columns or the indicator of one category.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from explainers.models.categories import encode_categories
from explainers.models.inputs import ModelInput
from explainers.models.pipeline_inspection import to_category_tuple
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError

if TYPE_CHECKING:
    from explainers.core.formulas import Formula

_QUOTED_NAME = re.compile(r"""Q\((["'])(.+?)\1\)""")
_STRING = r"""(?:"[^"]*"|'[^']*')"""
_FUNCTION_CALL = re.compile(r"(?<![\w.])([\w.]+)\s*\(")
_SUPPORTED_FUNCTION = re.compile(r"[CIQ]|Treatment|((np|numpy)\.)?(abs|log|sqrt)")
_IGNORED_PREFIX = re.compile(r"(?<![\w.])(I(?=\()|(np|numpy)\.)")
_FACTOR = re.compile(rf"""(?:{_STRING}|[^:\["'])+""")
_CATEGORICAL_CALL = re.compile(r"C\((.+?)(, ?Treatment(\(.*\))?)?\)")


class UnsupportedFormulaError(ValueError):
    """Only evaluation would give the formula's design matrix. The message is the part at fault."""


@dataclass(frozen=True)
class _Indicator:
    """The factor that is 1 where `column` equals `category`, and NaN where it is missing."""

    column: str
    category: Any

    def evaluate(self, values: pd.DataFrame) -> Floats:
        column = values[self.column]
        return np.where(column.isna(), np.nan, column.isin([self.category]))


@dataclass(frozen=True)
class FormulaDesign:
    """The `inputs` of a formula, and the factors of each of its design columns."""

    inputs: tuple[ModelInput, ...]
    terms: tuple[tuple["_Indicator | Formula", ...], ...]

    def build_matrix(self, features: pd.DataFrame) -> Floats:
        """Return the design matrix, of shape (row_count, term_count)."""
        for column in self.inputs:
            if column.categories:  # raises for an unseen category, as statsmodels does
                encode_categories(
                    features[[column.name]], {0: column.categories}, unknown_is_missing=False
                )
        design = np.ones((len(features), len(self.terms)), order="F")
        for index, factors in enumerate(self.terms):
            for factor in factors:
                design[:, index] *= factor.evaluate(features)
        return design


def parse_design(formula: str, names: Sequence[str], training: Mapping[str, Any]) -> FormulaDesign:
    """Return the design with the column `names`, given the `training` columns by name.

    Raises:
        UnsupportedFormulaError: `formula` or a name is outside the supported syntax.
    """
    for function_name in _FUNCTION_CALL.findall(re.sub(_STRING, "", formula)):
        if not _SUPPORTED_FUNCTION.fullmatch(function_name):
            raise UnsupportedFormulaError(f"{function_name}()")
    parser = _TermParser(training)
    terms = tuple(map(parser.parse_term, names))
    return FormulaDesign(tuple(parser.inputs.values()), terms)


class _TermParser:
    """Parses design column names, and collects the `inputs` that they read."""

    def __init__(self, training: Mapping[str, Any]) -> None:
        self._training = training
        self.inputs: dict[str, ModelInput] = {}

    def parse_term(self, name: str) -> tuple["_Indicator | Formula", ...]:
        factors: list[_Indicator | Formula] = []
        remainder = f"{name}:"
        while match := _FACTOR.match(remainder):
            remainder = remainder[match.end() :]
            if remainder.startswith("["):
                indicator, remainder = self._parse_indicator(match[0], remainder)
                factors.append(indicator)
            else:
                factors.append(self._parse_arithmetic(match[0]))
                remainder = remainder.removeprefix(":")
        if remainder:
            raise UnsupportedFormulaError(name)
        return tuple(factors)

    def _parse_indicator(self, factor: str, remainder: str) -> tuple[_Indicator, str]:
        """Return the indicator of the category that starts `remainder`, and the text after it."""
        call = _CATEGORICAL_CALL.fullmatch(factor)
        column = _QUOTED_NAME.sub(r"\2", call[1] if call else factor)
        if column not in self._training:
            raise UnsupportedFormulaError(factor)
        if not self.inputs.get(column, ModelInput(None)).categories:
            categories = to_category_tuple(pd.Categorical(self._training[column]).categories)
            self.inputs[column] = ModelInput(column, "category", categories)
        for prefix in ("T.", ""):
            for category in self.inputs[column].categories:
                if remainder.startswith(label := f"[{prefix}{category}]:"):
                    return _Indicator(column, category), remainder.removeprefix(label)
        raise UnsupportedFormulaError(factor)

    def _parse_arithmetic(self, factor: str) -> "Formula":
        from explainers.core.formulas import parse_formula  # a worker may run Python 3.10

        text = _QUOTED_NAME.sub(r"`\2`", _IGNORED_PREFIX.sub("", factor))
        try:
            formula = parse_formula(f"`{factor}`" if factor in self._training else text)
        except InputError:
            raise UnsupportedFormulaError(factor) from None
        if formula.is_comparison or not all(name in self._training for name in formula.columns):
            raise UnsupportedFormulaError(factor)
        for column in formula.columns:
            self.inputs.setdefault(column, ModelInput(column, "number"))
        return formula
