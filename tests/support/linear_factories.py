"""Studies of linear models, whose attributions are known: weight * (value - mean)."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.backends.attributions import attributions
from explainers.io.study_loading import open_study


def make_linear_study(weights, row_count=300, table=None):
    """Return a regression of "price" with `weights` by feature and an intercept of 100.

    Without `table`, the features are `row_count` standard normal values.
    """
    if table is None:
        values = np.random.default_rng(0).normal(size=(row_count, len(weights)))
        table = pd.DataFrame(values, columns=list(weights))
    model = LinearRegression().fit(table, np.zeros(len(table)))
    model.coef_ = np.array(list(weights.values()), dtype=float)
    model.intercept_ = 100.0
    return open_study(model, table.assign(price=model.predict(table)), target="price")


def compute_linear_attributions(study, weights):
    rows = study.model_data.rows
    return (rows - rows.mean()) * pd.Series(weights)


def make_attribution_subset(study, unit="prediction", segment=None, row_indices=None):
    return select_attributions(study, attributions(study, row_indices).in_unit(unit), segment)
