"""Detect one-hot (dummy) columns in a table, so that each set is explained as one feature."""

import os.path
import re
from collections import defaultdict

import numpy as np
import pandas as pd

_SEPARATOR_PATTERN = re.compile(r"(?<=[^_\s.=:|-])[_\s.=:|-]")
_BOOLEAN_PREFIXES = {"is", "has", "had", "was", "no", "flag"}  # shared by unrelated flags
_PRECHECK_ROW_COUNT = 100


def find_dummy_groups(rows: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Return the sets of mutually exclusive 0/1 columns with a common prefix, by that prefix."""
    columns_by_prefix = defaultdict(list)
    for name, values in rows.items():
        if _is_binary(values.iloc[:_PRECHECK_ROW_COUNT]) and _is_binary(values):
            for separator in _SEPARATOR_PATTERN.finditer(name):
                columns_by_prefix[name[: separator.start()]].append(name)
    # The prefix `job` also matches the dummies of `job_type`, so it is retried without them.
    shortest_first = sorted(columns_by_prefix, key=len)
    longest_first = sorted(columns_by_prefix, key=len, reverse=True)
    groups: dict[str, tuple[str, ...]] = {}
    for prefix in shortest_first + longest_first:
        grouped_columns = {name for columns in groups.values() for name in columns}
        columns = [name for name in columns_by_prefix[prefix] if name not in grouped_columns]
        is_candidate = len(columns) > 1 and prefix.casefold() not in _BOOLEAN_PREFIXES
        if is_candidate and rows[columns].to_numpy(np.uint8).sum(axis=1).max() == 1:
            groups[_find_common_prefix(columns)] = tuple(columns)
    return groups


def _is_binary(values: pd.Series) -> bool:
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def _find_common_prefix(names: list[str]) -> str:
    """Return the longest common prefix of `names` that is followed by a separator."""
    prefix = os.path.commonprefix(names)  # noqa: RUF071 - the names are not paths
    return prefix[: max(separator.start() for separator in _SEPARATOR_PATTERN.finditer(prefix))]
