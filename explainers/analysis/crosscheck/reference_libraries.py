"""The worker script that calls pdpbox and alibi. It runs in their environment; never import it.

It shares no arithmetic with Whybench: the libraries build the rows, request predictions from the
parent process, and compute the curves.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from alibi.explainers import ALE
from pdpbox.pdp import PDPInteract, PDPIsolate

CallParent = Callable[..., Any]
Array = np.ndarray


def compute_pdp(
    call_parent: CallParent, codes: Array, feature_index: int, grid: Array, class_count: int
) -> dict[str, Array]:
    """Return `pdp` (outputs, grid) and `ice` (outputs, rows, grid), with pdpbox's `grid` order."""
    explanation = PDPIsolate(
        feature=feature_index,
        feature_name="",
        cust_grid_points=grid,
        **_build_pdpbox_arguments(call_parent, codes, class_count),
    )
    return {
        "grid": explanation.feature_info.grids,
        "pdp": np.array([result.pdp for result in explanation.results]),
        "ice": np.array([result.ice_lines for result in explanation.results]),
    }


def compute_pair_pdp(
    call_parent: CallParent, codes: Array, feature_indices: list[int], grids: list[Array]
) -> dict[str, Array]:
    """Return the two-way `pdp` at each pair of grid values in `points`."""
    explanation = PDPInteract(
        features=feature_indices,
        feature_names=["", ""],
        cust_grid_points=grids,
        **_build_pdpbox_arguments(call_parent, codes, 0),
    )
    return {"points": explanation.feature_grid_combos, "pdp": explanation.results[0].pdp}


def compute_ale(
    call_parent: CallParent, codes: Array, feature_index: int, edges: Array
) -> dict[str, Array]:
    """Return the `ale` at the bin `edges` that alibi kept."""
    explanation = ALE(lambda rows: call_parent("predict", codes=rows)).explain(
        codes, features=[feature_index], grid_points={feature_index: edges}
    )
    return {"edges": explanation.feature_values[0], "ale": explanation.ale_values[0][:, 0]}


def _build_pdpbox_arguments(
    call_parent: CallParent, codes: Array, class_count: int
) -> dict[str, Any]:
    """A `class_count` of 0 makes pdpbox treat the single output as a regression."""
    return {
        "model": None,
        "df": pd.DataFrame(codes),
        "model_features": list(range(codes.shape[1])),
        "pred_func": lambda _, rows: call_parent("predict", codes=rows.to_numpy()),
        "n_classes": class_count,
    }


HANDLERS = {
    "compute_pdp": compute_pdp,
    "compute_pair_pdp": compute_pair_pdp,
    "compute_ale": compute_ale,
}
