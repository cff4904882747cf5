"""How well a table's features predict another column, measured without the user's model."""

import numpy as np
import pandas as pd
from scipy import special

from explainers.utils.array_types import Floats

_MAX_CATEGORIES = 8  # per feature
_MAX_DESIGN_COLUMNS = 200
_ROWS_PER_DESIGN_COLUMN = 5
_ALPHA = 0.001


def build_design_matrix(features: pd.DataFrame) -> Floats:
    """Return an intercept, numeric features as ranks, and indicators of frequent categories."""
    max_columns = min(_MAX_DESIGN_COLUMNS, len(features) // _ROWS_PER_DESIGN_COLUMN)
    columns = [np.ones(len(features))]
    for name in features:
        feature = features[name]
        if len(columns) > max_columns:
            break
        if feature.dtype.kind in "biufM":
            columns.append(feature.rank(pct=True).to_numpy(float, na_value=0.5))
            if feature.hasnans:
                columns.append(feature.isna().to_numpy(float))
        else:
            codes = pd.factorize(feature, use_na_sentinel=False)[0]
            frequent_codes = np.argsort(-np.bincount(codes), kind="stable")[:_MAX_CATEGORIES]
            columns += [(codes == code).astype(float) for code in frequent_codes]
    return np.column_stack(columns)


def compute_predictability(design_matrix: Floats, values: Floats) -> float:
    """Return the adjusted multiple correlation of the ranks of `values` with `design_matrix`.

    The result is 0 unless the F-test of the regression is significant.
    """
    is_known = np.isfinite(values)
    ranks = pd.Series(values[is_known]).rank(pct=True).to_numpy()
    design_matrix = design_matrix[is_known]
    coefficients, _, matrix_rank, _ = np.linalg.lstsq(design_matrix, ranks, rcond=None)
    model_dof = matrix_rank - 1
    residual_dof = len(ranks) - matrix_rank
    if min(model_dof, residual_dof) < 1 or not np.ptp(ranks):
        return 0.0
    unexplained = min(1, np.var(ranks - design_matrix @ coefficients) / ranks.var())
    if special.betainc(residual_dof / 2, model_dof / 2, unexplained) > _ALPHA:
        return 0.0
    return float(np.sqrt(max(0, 1 - unexplained * (len(ranks) - 1) / residual_dof)))
