"""A small table, and the check that a study reproduces a library's model."""

import numpy as np
import pandas as pd

from explainers import attributions, open_study
from explainers.backends.selection import select_backend
from tests.support.oracles import compute_shapley_by_enumeration


def make_table(row_count=90):
    """Return features, a binary target and a positive continuous target."""
    rng = np.random.default_rng(0)
    features = pd.DataFrame(
        {
            "age": rng.normal(40, 10, row_count).round(1),
            "income": rng.uniform(1, 5, row_count).round(2),
            "region": rng.choice(["east", "north", "west"], row_count),
            "grade": rng.integers(1, 4, row_count),
        }
    )
    margins = (features.age - 40) / 10 + (features.region == "west") * features.income / 2
    margins += rng.normal(size=row_count) - features.grade / 3
    return features, (margins > 0).astype(int), np.exp(margins / 4)


def assert_study_matches(source, features, predict, predict_margin, backend_name, **options):
    """Compare the study of `source` with the library's `predict`, and with enumerated SHAP values.

    `predict_margin` returns the scale that is explained. Both return one value for each row.
    """
    study = open_study(source, features, **options)
    np.testing.assert_allclose(study.predictions, predict(features), rtol=1e-5, atol=1e-6)
    assert select_backend(study.model_data).name == backend_name
    result = attributions(study, [3])
    expected, baseline = compute_shapley_by_enumeration(predict_margin, features, 3)
    actual = result.values.reindex(columns=features.columns, fill_value=0.0).iloc[0]
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    np.testing.assert_allclose(result.baseline, baseline, atol=1e-5)
    return study
