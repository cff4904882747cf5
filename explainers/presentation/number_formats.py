"""Format numbers for display: 31%, 12,400, 0.04%, −3.

A float is rounded. A `Decimal` keeps all its digits, because the caller has already rounded it so
that the displayed numbers add up.
"""

import math
from decimal import Decimal

import numpy as np

from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate

Number = float | Decimal

MINUS = "\N{MINUS SIGN}"

_FIXED_POINT_EXPONENTS = range(-8, 15)  # other powers of ten use scientific notation


def format_number(value: Number, digits: int = 3) -> str:
    """Return the full integer part of `value`, and decimals up to `digits` significant digits."""
    if math.isinf(value):
        return "∞" if value > 0 else f"{MINUS}∞"
    rounded = value if isinstance(value, Decimal) else _round_significant(value, digits)
    is_scientific = rounded and rounded.adjusted() not in _FIXED_POINT_EXPONENTS
    text = f"{abs(rounded).normalize():e}" if is_scientific else f"{abs(rounded):,f}"
    return MINUS + text if rounded < 0 else text


def format_signed(value: Number, digits: int = 2) -> str:
    """Like `format_number`, with a sign unless `value` is zero: +13, −0.4, 0."""
    return ("+" if value > 0 else "") + format_number(value, digits)


def format_plain_number(value: float) -> str:
    """Return a year or a code, unrounded and without a thousands separator."""
    return str(int(value)) if float(value).is_integer() else str(value)


def format_code(value: object) -> str:
    """Return an ID or a category code of any type. The float 2.0 gives "2"."""
    return format_plain_number(value) if isinstance(value, float) else str(value)


def format_count(count: int) -> str:
    """Return `count` with thousands separators: 12,400."""
    return f"{count:,}"


def format_percent(fraction: Number) -> str:
    """Return `fraction`, which may be outside [0, 1], as a percentage: 31.4% for 0.314."""
    return translate("{number}%", number=format_number(to_percent(fraction)))


def format_probability(probability: Number) -> str:
    """Return an integer percentage, with decimals only if it would round to 0% or 100%."""
    if isinstance(probability, Decimal):
        return format_percent(probability)
    for decimals in (2, 3, 4):
        rounded = round(Decimal(float(probability)), decimals)
        if 0 < rounded < 1 or rounded == probability:
            return format_percent(rounded)
    return translate("under 0.01%") if probability < 0.5 else translate("over 99.99%")


def round_for_display(values: float | Floats) -> Floats:
    """Round table values: to integers from 1,000 up, else to 2 decimals or 3 significant digits."""
    numbers = np.asarray(values, dtype=float)
    magnitudes = np.abs(numbers).clip(1e-300)
    decimals = np.maximum(2, 2 - np.floor(np.log10(magnitudes)))
    scale = 10.0 ** np.where(magnitudes < 1000, decimals, 0)
    return np.asarray(np.rint(numbers * scale) / scale)


def to_percent(fraction: Number) -> Number:
    """Return 100 times `fraction`. A `Decimal` gains no digits: 0.31 becomes 31, not 31.00."""
    return fraction.scaleb(2) if isinstance(fraction, Decimal) else fraction * 100


def _round_significant(value: float, digits: int) -> Decimal:
    """Round to `digits` significant digits, but keep the integer part in fixed-point notation."""
    if 10**digits <= abs(value) < 10.0**_FIXED_POINT_EXPONENTS.stop:
        return Decimal(round(value))
    return Decimal(f"{value:.{digits}g}")
