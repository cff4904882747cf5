"""The intersection of a feature's bounds."""

import pytest

from explainers.analysis.recourse.actionable_features import _compute_lcm


@pytest.mark.parametrize(
    ("steps", "expected"),
    [([], 0), ([0.3], 0.3), ([4, 6], 12), ([0.5, 0.25], 0.5), ([0.2, 0.3], 0.6), ([0.5, 1], 1)],
)
def test_compute_lcm_decimal_steps(steps, expected):
    assert _compute_lcm(steps) == expected
