"""The arrays that backends return."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from explainers.backends.provenance import Provenance
from explainers.models.custom_links import AnyLink
from explainers.models.links import Link
from explainers.utils.array_types import Floats, Integers


@dataclass(frozen=True)
class AttributionArray:
    """Attributions for one model output: `baseline + values.sum(axis=1)` is that output.

    Attributes:
        values: Shape (row_count, group_count). Read-only, because results are cached.
        baseline: The output from which the attributions start, in the unit of `values`.
        provenance: How `values` was computed.
        standard_errors: The sampling error of each element of `values`, in the same shape and
            unit, or None. `provenance.standard_error` is set to their root mean square.
    """

    values: Floats
    baseline: float
    provenance: Provenance
    standard_errors: Floats | None = None

    def __post_init__(self) -> None:
        """Freeze the arrays, and summarize `standard_errors` in `provenance`."""
        self.values.flags.writeable = False
        if self.standard_errors is not None:
            self.standard_errors.flags.writeable = False
            provenance = replace_standard_error(self.provenance, self.standard_errors)
            object.__setattr__(self, "provenance", provenance)

    def take_rows(self, row_indices: Integers) -> "AttributionArray":
        """Return the attributions and standard errors of the rows at `row_indices`."""
        errors = None if self.standard_errors is None else self.standard_errors[row_indices]
        return replace(self, values=self.values[row_indices], standard_errors=errors)


def replace_standard_error(provenance: Provenance, standard_errors: Floats) -> Provenance:
    """Return `provenance` with the root mean square of `standard_errors` as its standard error."""
    mean_variance = np.square(standard_errors).sum() / max(1, standard_errors.size)
    return replace(provenance, standard_error=float(np.sqrt(mean_variance)))


class GridPredictions(NamedTuple):
    """The model's output for a block of rows at every point of a grid.

    Attributes:
        row_slice: The block's positions within the requested row indices.
        margins: Outputs before `link`, of shape (row_count, first_axis_length,
            second_axis_length, margin_count). For a binary classifier only the last margin,
            that of class 1, is read.
        link: Maps margins to predictions.
        is_binary: Whether the model is a binary classifier.
    """

    row_slice: slice
    margins: Floats
    link: AnyLink
    is_binary: bool

    def get_margins(self, output_index: int) -> Floats:
        """Return one output before the link, in the shape of `margins` less its last axis."""
        if not self.is_binary:
            return self.margins[..., output_index]
        margins = self.margins[..., -1]
        return margins if output_index == 1 else get_binary_margin_sum(self.link) - margins

    def compute_predictions(self, output_index: int) -> Floats:
        """Return one output in the unit of `predict`, in the shape of `get_margins`."""
        if self.link is Link.SOFTMAX:
            return self.link.to_prediction(self.margins)[..., output_index]
        link = self.link.select_class(output_index) if self.is_binary else self.link
        return link.to_prediction(self.get_margins(output_index))


def get_binary_margin_sum(link: AnyLink) -> float:
    """Return the sum of a binary classifier's two margins: 1 for probabilities, otherwise 0."""
    return 1.0 if link is Link.IDENTITY else 0.0
