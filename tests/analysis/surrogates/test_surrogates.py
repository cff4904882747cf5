import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from explainers import open_study
from explainers.analysis.surrogates.lime import compute_lime_explanation, compute_rank_stability
from explainers.analysis.surrogates.linear_weights import compute_linear_weights, is_linear_model
from explainers.analysis.surrogates.plots import plot_lime_explanation
from explainers.analysis.surrogates.surrogate_tree import (
    extract_model_tree,
    fit_surrogate_tree,
    is_single_tree,
)
from explainers.analysis.surrogates.text import build_leaf_rules_table
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import LIGHT_THEME
from explainers.utils import cache

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "income": RNG.normal(50_000, 9000, 400).round(-2),
        "age": np.where(np.arange(400) % 10 == 1, np.nan, RNG.integers(20, 70, 400)),
        "home": RNG.choice(["own", "rent", "family"], 400, p=[0.5, 0.3, 0.2]),
    }
)
TARGET = ROWS["income"] / 3000 - ROWS["age"].fillna(45) / 10 + 4 * (ROWS["home"] == "rent")


def fit_pipeline(estimator, target=TARGET, *extra_steps):
    numeric_steps = make_pipeline(SimpleImputer(), *extra_steps, StandardScaler())
    preprocessor = make_column_transformer(
        (numeric_steps, ["income", "age"]), (OneHotEncoder(), ["home"])
    )
    return make_pipeline(preprocessor, estimator).fit(ROWS, target)


def evaluate_conditions(conditions):
    mask = pd.Series(True, ROWS.index)
    for condition in conditions:
        column = ROWS[condition.feature]
        is_met = {
            "at most": lambda column, values: column <= values[0],
            "above": lambda column, values: column > values[0],
            "among": lambda column, values: column.isin(values),
            "outside": lambda column, values: ~column.isin(values),
        }[condition.operator](column, condition.values)
        mask &= is_met.where(column.notna(), condition.includes_missing)
    return mask.to_numpy(bool)


@pytest.fixture(scope="module")
def linear_study():
    return open_study(fit_pipeline(LinearRegression()), ROWS)


def test_linear_weights_reproduce_decision_function():
    model = fit_pipeline(LogisticRegression(), TARGET.median() < TARGET)
    result = compute_linear_weights(open_study(model, ROWS))
    slopes = {term.feature: term.weight for term in result.terms if term.kind == "each"}
    offsets = {
        (term.feature, term.value): term.weight for term in result.terms if term.kind != "each"
    }
    margins = result.intercept + slopes["income"] * ROWS["income"]
    margins += (slopes["age"] * ROWS["age"]).fillna(offsets["age", None])
    margins += [offsets["home", home] for home in ROWS["home"]]
    np.testing.assert_allclose(margins, model.decision_function(ROWS), atol=1e-9)
    assert result.is_complete


def test_linear_weights_nonlinear_feature_has_no_slope():
    study = open_study(fit_pipeline(LinearRegression(), TARGET, FunctionTransformer(np.log)), ROWS)
    result = compute_linear_weights(study)
    assert is_linear_model(study)
    assert not result.is_complete
    assert "each" not in {term.kind for term in result.terms}


def test_decision_path_matches_sklearn():
    model = fit_pipeline(DecisionTreeRegressor(max_depth=6, random_state=0))
    study = open_study(model, ROWS)
    node_indicator = model[-1].decision_path(model[0].transform(ROWS))
    assert is_single_tree(study)
    node_indicator = node_indicator.toarray().astype(bool)
    for row_index in range(4):
        path = extract_model_tree(study).get_decision_path(row_index)
        np.testing.assert_array_equal(
            [evaluate_conditions(node.conditions) for node in path],
            node_indicator.T[node_indicator[row_index]],
        )
        assert path[-1].mean_prediction == pytest.approx(study.predictions[row_index])


def test_surrogate_tree_rules_partition_table_and_match_fidelity(linear_study):
    result = fit_surrogate_tree(linear_study, 3)
    leaf_masks = np.array(
        [evaluate_conditions(node.conditions) for node in result.root.iter_leaves()]
    )
    assert (leaf_masks.sum(axis=0) == 1).all()
    leaf_indices = pd.Series(leaf_masks.argmax(axis=0))
    predictions = pd.Series(linear_study.predictions)
    assert [node.mean_prediction for node in result.root.iter_leaves()] == pytest.approx(
        list(predictions.groupby(leaf_indices).mean())
    )
    leaf_means = leaf_indices[result.test_indices].map(
        predictions.drop(result.test_indices).groupby(leaf_indices).mean()
    )
    assert result.fidelity == pytest.approx(r2_score(predictions[result.test_indices], leaf_means))
    assert (
        "home is rent" in build_leaf_rules_table(StudyFormatter(linear_study), result.root)["If"][0]
    )
    assert not is_single_tree(linear_study)


@pytest.mark.parametrize("row_index", [0, 1])  # row 1 has a missing value
def test_lime_matches_shap_for_linear_model(linear_study, row_index):
    result = compute_lime_explanation(linear_study, row_index)
    np.testing.assert_allclose(
        result.lime_attributions[result.shap_attributions.index],
        result.shap_attributions,
        rtol=0.2,
        atol=0.15,
    )
    assert result.is_reliable
    assert result.sample_count >= 50 * len(ROWS.columns)


def test_lime_is_deterministic_and_defers_to_shap_on_poor_fit():
    model = fit_pipeline(DecisionTreeRegressor(random_state=0), np.sin(ROWS["income"]))
    study = open_study(model, ROWS)
    result = compute_lime_explanation(study, 0)
    cache.clear_cache()
    assert compute_lime_explanation(study, 0).lime_attributions.equals(result.lime_attributions)
    chart = plot_lime_explanation(StudyFormatter(study), result, 0, LIGHT_THEME)
    assert (chart.title, chart.figure.data[0].name) == (
        "LIME is not reliable here, so go by SHAP",
        "SHAP",
    )


def test_rank_stability_counts_shared_top_features():
    assert compute_rank_stability(np.array([[9, -8, 7, 0], [9, -8, 0, 1]])) == pytest.approx(5 / 6)
