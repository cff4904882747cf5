"""Sample sizes: how many rows each analysis may use, by the cost of a backend's predictions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto


class Workload(Enum):
    """An analysis that evaluates the model on a grid for each row of a sample."""

    EFFECT_CURVE = auto()
    CURVE_THUMBNAIL = auto()
    CURVE_COMPARISON = auto()
    ICE_HETEROGENEITY = auto()
    JUMP_REFINEMENT = auto()
    MONOTONIC_TREND = auto()
    PAIR_SURFACE = auto()
    CROSSCHECK = auto()


@dataclass(frozen=True)
class Budget:
    """The limits that keep each analysis interactive at one cost per prediction.

    Attributes:
        max_rows: The largest row sample of each workload.
        max_permuted_predictions: The most predictions for permutation importance.
        max_pair_features: The most features whose pairs get a sampled H-statistic.
        max_pair_predictions: The most predictions for those H-statistics. None for a fixed sample.
    """

    max_rows: Mapping[Workload, int]
    max_permuted_predictions: int
    max_pair_features: int
    max_pair_predictions: int | None = None

    def compute_pair_sample_size(self, dependence_count: int) -> int:
        """Return the row count for `dependence_count` partial dependences, each quadratic in it."""
        if self.max_pair_predictions is None:
            return _FIXED_PAIR_SAMPLE_SIZE
        return int(math.sqrt(self.max_pair_predictions / max(1, dependence_count)))


_FIXED_PAIR_SAMPLE_SIZE = 400

# For backends that evaluate the model's trees or coefficients themselves.
KERNEL_BUDGET = Budget(
    max_rows={
        Workload.EFFECT_CURVE: 100_000,
        Workload.CURVE_THUMBNAIL: 2000,
        Workload.CURVE_COMPARISON: 5000,
        Workload.ICE_HETEROGENEITY: 2000,
        Workload.JUMP_REFINEMENT: 1000,
        Workload.MONOTONIC_TREND: 300,
        Workload.PAIR_SURFACE: 100_000,
        Workload.CROSSCHECK: 100_000,
    },
    max_permuted_predictions=20_000_000,
    max_pair_features=8,
)

# For backends that call the model.
MODEL_CALL_BUDGET = Budget(
    max_rows={
        Workload.EFFECT_CURVE: 1000,
        Workload.CURVE_THUMBNAIL: 100,
        Workload.CURVE_COMPARISON: 200,
        Workload.ICE_HETEROGENEITY: 250,
        Workload.JUMP_REFINEMENT: 50,
        Workload.MONOTONIC_TREND: 30,
        Workload.PAIR_SURFACE: 200,
        Workload.CROSSCHECK: 900,  # plus one row per ALE bin, this stays within EFFECT_CURVE
    },
    max_permuted_predictions=100_000,
    max_pair_features=7,
    max_pair_predictions=500_000,
)
