"""Studies of small tree models on a table with every kind of column."""

import functools

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from explainers.io.study_loading import open_study


def make_mixed_table(row_count=500):
    rng = np.random.default_rng(0)
    use = rng.uniform(size=row_count)
    return pd.DataFrame(
        {
            "use": use,
            "echo": use + rng.normal(0, 0.03, row_count),
            "income": np.append(rng.lognormal(10, 0.4, row_count - 1), 1e9),
            "age": np.where(
                rng.uniform(size=row_count) < 0.1, np.nan, rng.integers(18, 80, row_count)
            ),
            "visits": rng.integers(0, 4, row_count),
            "owner": rng.uniform(size=row_count) < 0.5,
            "plan": rng.choice(["basic", "plus", "pro"], row_count),
            "town": rng.choice([f"town {n}" for n in range(20)], row_count),
            "constant": 1,
        }
    )


@functools.cache
def make_interaction_study(task="regression"):
    """Return a study in which the slope of `use` is 50 for plan "pro" and 10 otherwise."""
    table = make_mixed_table()
    signal = table.use * np.where(table.plan == "pro", 50, 10) + 2 * table.visits * table.owner
    is_regression = task == "regression"
    target = signal if is_regression else pd.qcut(signal, 2 if task == "binary" else 3, False)
    booster = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["plan", "town"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, booster(max_iter=15, max_depth=3, learning_rate=0.3))
    model.fit(table.assign(echo=0), target)  # so that echo takes none of the effect of use
    return open_study(model, table.assign(spend=target), target="spend")
