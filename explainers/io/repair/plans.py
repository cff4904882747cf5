"""`Plan`, a candidate for what a training script did, and its conversion to `table.transforms`."""

import keyword
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.expressions import parse_expression
from explainers.core.settings import Label, Scaling, Transform
from explainers.utils.array_types import Floats
from explainers.utils.i18n import join_with_commas, translate, translate_plural
from explainers.utils.quoting import format_quoted_list

_MAX_CACHED_COLUMNS = 500

get_expression = lru_cache(maxsize=4096)(parse_expression)


@dataclass(frozen=True)
class Plan:
    """Steps by column, applied in the order of the fields. A value of None means no step.

    Attributes:
        fills: The replacement of a column's missing values.
        codes: The code of each value of a text column.
        formulas: The expression of an input. It may read the column of the same name.
        scalings: "standard", "sample" (standard with `ddof=1`), "robust" or "minmax".
    """

    fills: Mapping[str, Label | None] = field(default_factory=dict)
    codes: Mapping[str, Mapping[Any, int] | None] = field(default_factory=dict)
    formulas: Mapping[str, str | None] = field(default_factory=dict)
    scalings: Mapping[str, str | None] = field(default_factory=dict)

    def merge(self, other: "Plan") -> "Plan":
        """Return the plan with the entries of `other` replacing its own."""
        merged = {name: {**steps, **getattr(other, name)} for name, steps in vars(self).items()}
        return replace(self, **merged)

    def list_columns(self) -> list[str]:
        """Return the columns that have a step."""
        names = (name for steps in vars(self).values() for name in steps if steps[name] is not None)
        return list(dict.fromkeys(names))


def quote_column(name: str) -> str:
    """Return `name` as it is written in an expression."""
    is_plain = name.isidentifier() and not keyword.iskeyword(name) and name != "missing"
    return name if is_plain else f"`{name}`"


class PlanEvaluator:
    """Computes the inputs that plans produce from `table`, and caches them by their steps."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._cache: dict[Hashable, pd.Series] = {}

    def compute_input(self, plan: Plan, name: str) -> pd.Series:
        """Return the input `name` after all steps of `plan`."""
        key = self.get_cache_key(plan, name)
        if key not in self._cache:
            if len(self._cache) >= _MAX_CACHED_COLUMNS:
                self._cache.clear()
            column = self._compute_unscaled(plan, name)
            if method := plan.scalings.get(name):
                values = column.to_numpy(float)
                scaling = _fit_scaling(values, method)
                column = pd.Series((values - scaling.center) / scaling.scale)
            self._cache[key] = column
        return self._cache[key]

    def get_cache_key(self, plan: Plan, name: str) -> Hashable:
        """Return a value that identifies the steps on which the input `name` depends."""
        formula = plan.formulas.get(name)
        source_keys = tuple(
            (plan.fills.get(source), tuple((plan.codes.get(source) or {}).items()))
            if source in self.table
            else self.get_cache_key(plan, source)
            for source in (get_expression(formula).columns if formula else [name])
        )
        return name, formula, plan.scalings.get(name), source_keys

    def _compute_unscaled(self, plan: Plan, name: str) -> pd.Series:
        if not (formula := plan.formulas.get(name)):
            return self._compute_source(plan, name)
        expression = get_expression(formula)
        sources = [self._compute_source(plan, source) for source in expression.columns]
        return pd.Series(expression.evaluate(*sources), dtype=float)

    def _compute_source(self, plan: Plan, name: str) -> pd.Series:
        if name not in self.table:
            return self._compute_unscaled(plan, name)
        column = self.table[name]
        if (fill_value := plan.fills.get(name)) is not None:
            column = column.fillna(fill_value)
        if codes := plan.codes.get(name):
            return column.astype(object).fillna("").map(codes).astype(float)
        return column

    def build_transforms(self, plan: Plan) -> list[Transform]:
        """Return the steps of `plan`, with its scalers fitted on the table."""
        formulas = _drop_unset(plan.formulas)
        steps = {
            "impute": _drop_unset(plan.fills),
            "encode": _drop_unset(plan.codes),
            # New columns come first, because they read the others before any change of unit.
            "derive": dict(sorted(formulas.items(), key=lambda item: item[0] in self.table)),
            "scale": {
                name: _fit_scaling(self._compute_unscaled(plan, name).to_numpy(float), method)
                for name, method in _drop_unset(plan.scalings).items()
            },
        }
        return [Transform.model_validate({kind: step}) for kind, step in steps.items() if step]


def _drop_unset(steps: Mapping[str, Any]) -> dict[str, Any]:
    return {name: step for name, step in steps.items() if step is not None}


def _fit_scaling(values: Floats, method: str) -> Scaling:
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Scaling()
    if method == "minmax":
        return Scaling(center=float(values.min()), scale=float(np.ptp(values)) or 1.0)
    if method == "robust":
        low, median, high = np.percentile(values, [25, 50, 75]).tolist()
        return Scaling(center=median, scale=high - low or 1.0)
    scale = float(values.std(ddof=int(method == "sample")))
    return Scaling(center=float(values.mean()), scale=scale or 1.0)


def format_plan(plan: Plan) -> str:
    """Return a one-line summary, such as "encode “sex”, standardize 8 columns"."""
    parts = []
    if fills := _drop_unset(plan.fills):
        parts.append(translate("fill the blanks of {names}", names=format_quoted_list(fills, 3)))
    if codes := _drop_unset(plan.codes):
        parts.append(translate("encode {names}", names=format_quoted_list(codes, 3)))
    formulas = _drop_unset(plan.formulas)
    if len(formulas) > 3:
        parts.append(translate("derive {names}", names=format_quoted_list(formulas, 3)))
    else:
        parts += [f"{name} = {formula}" for name, formula in formulas.items()]
    methods = list(_drop_unset(plan.scalings).values())
    if count := len(methods) - methods.count("minmax"):
        parts.append(
            translate_plural("standardize {count} column", "standardize {count} columns", count)
        )
    if count := methods.count("minmax"):
        parts.append(
            translate_plural("min-max scale {count} column", "min-max scale {count} columns", count)
        )
    return join_with_commas(parts)
