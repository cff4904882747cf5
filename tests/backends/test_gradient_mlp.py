"""Integrated Gradients on scikit-learn's MLPs, against oracles that use only the user's model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from explainers import Settings, attributions, effect, open_study, with_rows
from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.backends import gradient
from explainers.backends.options import ExplainOptions, list_supported_methods
from explainers.export import deck_text
from explainers.export.explanation_table import format_explanation_table_note
from explainers.models.serialization import deserialize, serialize
from explainers.presentation.captions import format_attribution_caption
from explainers.presentation.formatter import StudyFormatter
from tests.support.oracles import compute_ice_by_loop, compute_shapley_by_enumeration

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

GENERATOR = np.random.default_rng(0)
NUMERIC_TABLE = pd.DataFrame(GENERATOR.normal(size=(40, 3)), columns=["a", "b", "c"])
TABLE = NUMERIC_TABLE.assign(kind=GENERATOR.choice(["x", "y", "z"], 40))
TARGET = NUMERIC_TABLE.a * NUMERIC_TABLE.b + NUMERIC_TABLE.c + (TABLE.kind == "x")
FAST_FIT_PARAMS = {"solver": "lbfgs", "max_iter": 15, "random_state": 0}


def fit_network_pipeline(network, target, is_sparse=False):
    preprocessor = make_column_transformer(
        (OneHotEncoder(), ["kind"]),
        (StandardScaler(), list(NUMERIC_TABLE)),
        sparse_threshold=is_sparse,
    )
    return make_pipeline(preprocessor, network).fit(TABLE, target)


def integrate_finite_differences(predict, baseline_row, row, step_count=1000):
    """Sum each column's central differences along the line from `baseline_row` to `row`."""
    delta = row - baseline_row
    midpoints = baseline_row + (np.arange(step_count)[:, None] + 0.5) / step_count * delta
    half_steps = np.diag(delta) / step_count / 2
    return np.array(
        [(predict(midpoints + step) - predict(midpoints - step)).sum() for step in half_steps]
    )


@pytest.fixture(scope="module")
def classifier():
    return fit_network_pipeline(MLPClassifier((6, 4), alpha=1, **FAST_FIT_PARAMS), TARGET > 0)


@pytest.mark.parametrize("baseline_kind", ["mean", "median"])
def test_integrated_gradients_of_linear_network_equal_closed_form(baseline_kind):
    model = MLPRegressor(hidden_layer_sizes=(4, 3), activation="identity", **FAST_FIT_PARAMS).fit(
        NUMERIC_TABLE, TARGET
    )
    result = attributions(
        open_study(model, NUMERIC_TABLE, settings=Settings(gradients_from=baseline_kind))
    )
    weights = np.linalg.multi_dot(model.coefs_)[:, 0]
    np.testing.assert_allclose(
        result.values, (NUMERIC_TABLE - NUMERIC_TABLE.agg(baseline_kind)) * weights, atol=1e-12
    )
    assert (result.provenance.start, result.provenance.steps) == (baseline_kind, 20)
    assert result.provenance.gap < 1e-12


@settings(max_examples=6)
@given(
    activation=st.sampled_from(["relu", "tanh", "logistic"]),
    layers=st.lists(st.integers(2, 6), min_size=1, max_size=3),
    is_sparse=st.booleans(),
    row=st.integers(0, 39),
)
def test_integrated_gradients_equal_finite_difference_path_integral(
    activation, layers, is_sparse, row
):
    model = fit_network_pipeline(
        MLPRegressor(hidden_layer_sizes=layers, activation=activation, **FAST_FIT_PARAMS),
        TARGET,
        is_sparse,
    )
    encoded = model[0].transform(TABLE)
    encoded = encoded.toarray() if hasattr(encoded, "toarray") else encoded
    by_column = integrate_finite_differences(model[-1].predict, encoded.mean(axis=0), encoded[row])
    result = attributions(open_study(model, TABLE), [row])
    expected = [*by_column[3:], by_column[:3].sum()]
    np.testing.assert_allclose(result.values.iloc[0], expected, atol=0.02 * np.abs(by_column).sum())
    np.testing.assert_allclose(result.output, model.predict(TABLE)[[row]])


@pytest.mark.parametrize(
    ("network", "target", "scale"),
    [
        (MLPClassifier(5, **FAST_FIT_PARAMS), TARGET > 0, "log-odds"),
        (MLPClassifier(5, **FAST_FIT_PARAMS), pd.qcut(TARGET, 3, labels=False), "raw score"),
        (
            MLPRegressor(hidden_layer_sizes=5, loss="poisson", **FAST_FIT_PARAMS),
            TARGET.abs(),
            "log",
        ),
        (
            TransformedTargetRegressor(
                MLPRegressor(hidden_layer_sizes=5, **FAST_FIT_PARAMS), transformer=StandardScaler()
            ),
            100 * TARGET + 7,
            "prediction",
        ),
    ],
)
def test_attributions_sum_to_prediction_for_every_method_and_outcome(network, target, scale):
    base_study = open_study(fit_network_pipeline(network, target), TABLE)
    assert list_supported_methods(base_study) == ("integrated_gradients", "shapley")
    for outcome in base_study.model.classes or [None]:
        for method in list_supported_methods(base_study):
            study = replace(base_study, outcome=outcome)
            result = attributions(study, range(8), options=ExplainOptions(method=method))
            assert result.scale == scale
            outputs = result.in_unit("prediction").output
            np.testing.assert_allclose(outputs, study.predictions[:8], atol=1e-9)


def test_integrated_gradients_add_steps_until_convergence(classifier, monkeypatch):
    provenance = attributions(open_study(classifier, TABLE)).provenance
    assert provenance.steps > 50
    assert 0 < provenance.gap <= 2 * gradient.CONVERGENCE_TOLERANCE
    monkeypatch.setattr(gradient, "_STEP_COUNTS", (20,))
    assert (
        attributions(open_study(classifier, TABLE), range(39)).provenance.gap > 5 * provenance.gap
    )


def test_integrated_gradients_are_equal_for_single_batch_and_new_rows(classifier):
    study = open_study(classifier, TABLE)
    all_rows = attributions(study)
    single_row = attributions(study, [7])
    new_row = attributions(with_rows(study, TABLE.iloc[[7]]))
    np.testing.assert_allclose(single_row.values, all_rows.values.iloc[[7]], atol=1e-12)
    np.testing.assert_allclose(new_row.values, single_row.values, atol=1e-12)
    assert new_row.provenance.steps == single_row.provenance.steps


def test_shapley_method_gives_exact_values_in_log_odds(classifier):
    study = open_study(classifier, TABLE, settings=Settings(method="shapley"))
    expected, baseline = compute_shapley_by_enumeration(
        lambda rows: special.logit(classifier.predict_proba(rows)[:, 1]), TABLE, 3
    )
    result = attributions(study, [3])
    np.testing.assert_allclose([*result.values.iloc[0], result.baseline], [*expected, baseline])
    assert result.provenance.exact


def test_importance_cache_distinguishes_attribution_methods(classifier):
    study = open_study(classifier, TABLE)
    for method in ("shapley", "deep"):
        result = attributions(study, options=ExplainOptions(method=method))
        top_feature = compute_global_importance(select_attributions(study, result)).features[0]
        assert top_feature.mean_abs == pytest.approx(result.values.abs().mean().max())


def test_effect_of_network_equals_ice_by_loop(classifier):
    study = open_study(classifier, TABLE)
    curves = effect(study, "a", [-1, 0, 2])
    expected = compute_ice_by_loop(
        lambda rows: classifier.predict_proba(rows)[:, 1], TABLE, "a", curves.grid
    )
    np.testing.assert_allclose(curves.ice, expected)


def test_captions_name_integrated_gradients(classifier):
    study = open_study(classifier, TABLE)
    result = attributions(study)
    assert (result.provenance.method, result.provenance.exact) == ("integrated gradients", False)
    deck_fact = dict(deck_text.format_method_facts(StudyFormatter(study), result))["Contributions"]
    for text in (
        format_attribution_caption(study, result),
        format_explanation_table_note(study),
        deck_fact,
    ):
        assert "Integrated Gradients from the mean row, not Shapley values." in text
        assert "Interventional" not in text


def test_attributions_fall_back_with_note_when_preprocessing_combines_columns():
    model = make_pipeline(PCA(2), MLPRegressor(hidden_layer_sizes=3, **FAST_FIT_PARAMS)).fit(
        NUMERIC_TABLE, TARGET
    )
    study = open_study(model, NUMERIC_TABLE, settings=Settings(method="integrated_gradients"))
    assert attributions(study, [0]).provenance.method == "enumeration"
    assert "“Shapley values” is used" in study.notes[-1]


def test_network_structure_survives_serialization(classifier):
    structure = open_study(classifier, TABLE).model.adapter.extract_structure()
    rows = GENERATOR.normal(size=(3, 6))
    restored = deserialize(serialize(structure)).margin_model
    np.testing.assert_array_equal(
        restored.compute_margins(rows), structure.margin_model.compute_margins(rows)
    )
