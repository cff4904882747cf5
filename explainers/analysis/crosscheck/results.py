"""The result types of a crosscheck, and its numerical tolerance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from explainers.core.study import Study
from explainers.utils.array_types import Floats

ComparisonKind = Literal["pdp", "ice", "classes", "ale", "surface", "contributions"]
ReferenceLibrary = Literal["pdpbox", "alibi", "shap"]

# Boosters sum their trees in float32. This is relative to the model's largest output.
RELATIVE_TOLERANCE = 2e-5


def compute_rounding_tolerance(study: Study) -> float:
    """Return the largest rounding difference between two computations of one prediction."""
    max_output = 1.0 if study.model.classes else float(np.abs(study.predictions).max())
    return RELATIVE_TOLERANCE * max_output


@dataclass(frozen=True, eq=False)
class ReferenceComparison:
    """Whybench's values (`actual`) and those of `library` (`expected`).

    The last dimensions of both arrays correspond to `axes`.
    """

    kind: ComparisonKind
    library: ReferenceLibrary
    features: tuple[str, ...]
    axes: tuple[pd.Index, ...]
    actual: Floats
    expected: Floats
    tolerance: float
    row_count: int  # the size of the background
    scale: str = "prediction"  # or the additive scale, for contributions
    is_estimate: bool = False  # `actual` is sampled, and `tolerance` includes its error

    @property
    def max_difference(self) -> float:
        """The largest absolute difference. It is NaN if either array has a NaN."""
        return float(np.abs(self.actual - self.expected).max())

    @property
    def is_within_tolerance(self) -> bool:
        """Whether every difference is within `tolerance`. A NaN is not."""
        return self.max_difference <= self.tolerance


@dataclass(frozen=True)
class SkippedComparison:
    """A comparison that could not be made."""

    kind: ComparisonKind
    features: tuple[str, ...]
    reason: str


ComparisonOutcome = ReferenceComparison | SkippedComparison


@dataclass(frozen=True, eq=False)
class CrosscheckResult:
    """All comparisons, and the version of each reference library that was used."""

    comparisons: tuple[ReferenceComparison, ...]
    skipped: tuple[SkippedComparison, ...]
    versions: dict[str, str]

    @property
    def disagreements(self) -> tuple[ReferenceComparison, ...]:
        """The comparisons that are beyond their tolerance."""
        return tuple(
            comparison for comparison in self.comparisons if not comparison.is_within_tolerance
        )
