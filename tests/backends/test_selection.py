"""Backend selection, fallbacks, and the overrides against the model-agnostic defaults."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from explainers import Settings, attributions, open_study
from explainers.backends import selection
from explainers.backends.model_agnostic import ModelAgnosticBackend
from explainers.backends.options import PER_FEATURE
from explainers.backends.selection import select_backend
from explainers.utils import cache

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
TARGET = TABLE.eval("a * b + c > 0")


class ClippedTree(DecisionTreeRegressor):
    def predict(self, X):
        return np.minimum(super().predict(X), 0.5)


def test_select_backend_logs_fallback_after_failed_validation(caplog):
    cache.clear_cache()
    study = open_study(ClippedTree().fit(TABLE, TABLE.a), TABLE)
    backend = select_backend(study.model_data)
    assert isinstance(backend, ModelAgnosticBackend)
    assert backend.fallback_reason in caplog.text


@pytest.mark.parametrize("method_name", ["predict", "encode"])
@pytest.mark.parametrize("error_type", [MemoryError, OSError])
def test_select_backend_propagates_and_does_not_cache_errors(monkeypatch, method_name, error_type):
    study = open_study(LogisticRegression().fit(TABLE, TARGET), TABLE)
    cache.clear_cache()

    def raise_error(*arguments):
        raise error_type

    with monkeypatch.context() as patch:
        patch.setattr(type(study.model), method_name, raise_error)
        with pytest.raises(error_type):
            select_backend(study.model_data)
    assert select_backend(study.model_data).name == "linear"


def test_require_tree_structure_names_the_backend():
    study = open_study(LogisticRegression().fit(TABLE, TARGET), TABLE)
    with pytest.raises(TypeError, match="'linear'"):
        selection.require_tree_structure(study.model_data)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), GradientBoostingClassifier(n_estimators=8)]
)
def test_backend_overrides_equal_model_agnostic_defaults(model):
    model_data = open_study(model.fit(TABLE, TARGET), TABLE).model_data
    row_indices = np.arange(20)
    permutations = np.array([row_indices[::-1], np.roll(row_indices, 3)])
    axes = [TABLE[["a"]][:4], TABLE[["c"]][:3]]

    def predict_with(backend):
        grid = backend.predict_on_grid(
            model_data, row_indices, axes, lambda block: block.compute_predictions(1)
        )
        permuted = backend.predict_permuted_rows(model_data, (0, 1, 0), row_indices, permutations)
        return np.append(grid, list(permuted))

    backend = select_backend(model_data)
    assert not backend.calls_model
    np.testing.assert_allclose(predict_with(backend), predict_with(ModelAgnosticBackend()))


def test_explain_options_ignore_groups_in_every_unit():
    model = LogisticRegression().fit(TABLE, TARGET)
    grouped = open_study(model, TABLE, settings=Settings(groups={"ab": ["a", "b"]}))
    result = attributions(grouped, [0, 1], options=PER_FEATURE).in_unit("prediction")
    expected = attributions(open_study(model, TABLE), [0, 1]).in_unit("prediction")
    pd.testing.assert_frame_equal(result.values, expected.values)
    assert list(attributions(grouped, [0]).values) == ["ab", "c"]
