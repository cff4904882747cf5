"""How a result was computed. Captions and records are written from this."""

import functools
from dataclasses import dataclass
from importlib import metadata
from typing import Literal

from explainers.utils.version import __version__

Method = Literal[
    "tree", "linear", "enumeration", "permutation", "batched",
    "integrated gradients", "deep", "occlusion",
]  # fmt: skip

_LIBRARIES = ("numpy", "pandas", "scikit-learn", "xgboost", "lightgbm", "torch")


@functools.cache
def get_installed_versions() -> dict[str, str]:
    """Return the versions of the installed libraries that affect the numbers."""
    versions = {"whybench": __version__}
    for name in _LIBRARIES:
        if distribution := next(iter(metadata.distributions(name=name)), None):
            versions[name] = distribution.version
    return versions


@dataclass(frozen=True)
class Provenance:
    """The algorithm and the sample behind a result.

    Attributes:
        method: The algorithm.
        exact: Whether nothing was sampled or approximated.
        background_size: The number of distinct background rows.
        seed: The seed of the sample, if there is one.
        standard_error: The root mean square standard error of the result's own values, in their
            unit. For a single row it is that row's error.
        why_general: Why the model has no exact, fast backend.
        start: The baseline row of Integrated Gradients: "mean" or "median".
        steps: The largest number of integration steps that a row needed.
        gap: The largest convergence delta of a row, relative to its absolute attributions.
        reconstructed: For attributions, whether the model includes `table.transforms`, which were
            not saved with it. `exact` then holds for the model with those steps.
    """

    method: Method
    exact: bool
    background_size: int
    seed: int | None = None
    standard_error: float | None = None
    why_general: str | None = None
    start: str | None = None
    steps: int | None = None
    gap: float | None = None
    reconstructed: bool = False

    @property
    def versions(self) -> dict[str, str]:
        """A copy of the library versions that computed the result."""
        return dict(get_installed_versions())
