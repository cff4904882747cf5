"""What was saved beside a model to prepare its inputs, and the codes in saved mappings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

MAPPINGS_NAME = "mappings"  # stands for saved dicts among the class names of preprocessors

# A dict with only these keys describes a column, and does not encode it.
_STATISTIC_NAMES = frozenset(
    "center count default lower max maximum mean median min minimum mode q1 q3 scale "  # noqa: SIM905
    "std step upper value var".split()
)


@dataclass(frozen=True)
class SavedPreprocessing:
    """The preprocessors that were saved beside a model.

    Attributes:
        names: Their class names, which `table.skip_preprocessors` accepts.
        codes: The code of each value, by column. They are applied once the table is known.
        rebuild: Returns the `Model` without the preprocessors of the given names.
    """

    names: tuple[str, ...] = ()
    codes: Mapping[str, Mapping[Any, Any]] = field(default_factory=dict)
    rebuild: Callable[[tuple[str, ...]], Any] | None = None


def read_value_codes(item: Any) -> dict[Any, Any] | None:
    """Return `item` as {value: code} if it is such a mapping or its inverse, and otherwise None."""
    if not isinstance(item, Mapping) or not item:
        return None
    pairs = [(_to_scalar(key), _to_scalar(value)) for key, value in item.items()]
    if all(isinstance(value, str) and str(key).isdecimal() for key, value in pairs):
        pairs = [(value, int(key)) for key, value in pairs]
    is_mapping = all(
        isinstance(value, str | Real | None) and isinstance(code, Real) for value, code in pairs
    )
    if not is_mapping or {str(value) for value, _ in pairs} <= _STATISTIC_NAMES:
        return None
    return {"" if pd.isna(value) else value: code for value, code in pairs}


def _to_scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
