"""One row of a neural network, explained by a gradient method and by Shapley values."""

from dataclasses import dataclass

import pandas as pd

from explainers.backends.attributions import Attributions, attributions
from explainers.backends.options import SHAPLEY, ExplainOptions, get_attribution_config
from explainers.backends.scales import Unit
from explainers.core.settings import MethodName
from explainers.core.study import Study


@dataclass(frozen=True)
class MethodComparison:
    """Two sets of attributions that reach the same prediction from different baselines."""

    method: MethodName
    gradient: Attributions
    shapley: Attributions

    @property
    def sorted_values(self) -> tuple[pd.Series, pd.Series]:
        """The gradient and Shapley attributions, by decreasing sum of their magnitudes."""
        gradient = self.gradient.values.iloc[0]
        shapley = self.shapley.values.iloc[0]
        order = (gradient.abs() + shapley.abs()).sort_values(ascending=False, kind="stable").index
        return gradient[order], shapley[order]


def compare_attribution_methods(
    study: Study, row_index: int, unit: Unit = "prediction"
) -> MethodComparison:
    """Compare Shapley values with the Deep explainer if configured, else Integrated Gradients."""
    method: MethodName = (
        "deep" if get_attribution_config(study).method == "deep" else "integrated_gradients"
    )
    gradient = attributions(study, [row_index], options=ExplainOptions(method=method))
    shapley = attributions(study, [row_index], options=SHAPLEY)
    return MethodComparison(method, gradient.in_unit(unit), shapley.in_unit(unit))
