"""Decimal rounding, including rounding that preserves a sum."""

from decimal import Decimal

import numpy as np

from explainers.utils.array_types import Floats


def round_to_decimal(value: float, decimals: int) -> Decimal:
    """Round `value` to `decimals` places. Negative `decimals` round to tens, hundreds and so on."""
    return Decimal(round(Decimal(float(value)).scaleb(decimals))).scaleb(-decimals)


def round_preserving_sum(values: Floats, total: Decimal, decimals: int) -> list[Decimal]:
    """Round `values` to `decimals` places so that they sum to `total` (largest remainder method).

    If `total` is within one unit in the last place of the true sum, each result is within one unit
    of its value, and none changes sign. A larger difference, such as a model's float32 error, is
    added to the value of the largest magnitude.
    """
    scaled_values = np.asarray(values, dtype=float) * 10.0**decimals
    units = np.floor(scaled_values).astype(np.int64)
    remainders = scaled_values - units
    deficit = int(total.scaleb(decimals)) - int(units.sum())
    round_up_count = int(np.clip(deficit, 0, np.count_nonzero(remainders)))
    units[np.argsort(-remainders, kind="stable")[:round_up_count]] += 1
    units[np.abs(scaled_values).argmax()] += deficit - round_up_count
    return [Decimal(int(unit_count)).scaleb(-decimals) for unit_count in units]
