"""The counterfactual search against exhaustive enumeration with independently coded rules."""

from itertools import product

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from explainers import Goal, counterfactuals, open_study

CHOICES = {"a": range(7), "b": range(5), "c": range(4), "job": ["w", "x", "y", "z"]}
ALL_ROWS = pd.DataFrame(product(*CHOICES.values()), columns=list(CHOICES))
NUMERIC_COLUMNS = ["a", "b", "c"]


def make_encoded_pipeline(estimator, numeric_transformer=None):
    columns = make_column_transformer(
        (OneHotEncoder(), ["job"]),
        (numeric_transformer or StandardScaler(), NUMERIC_COLUMNS),
        sparse_threshold=0,
    )
    return make_pipeline(columns, estimator)


# name: (model factory, class count, whether it uses the tree backend)
MODELS = {
    "xgboost": (
        lambda: make_encoded_pipeline(xgb.XGBClassifier(n_estimators=12, n_jobs=1)),
        2,
        True,
    ),
    "forest": (lambda: make_encoded_pipeline(RandomForestClassifier(10, random_state=0)), 2, True),
    "forest classes": (
        lambda: make_encoded_pipeline(RandomForestClassifier(5, random_state=0)),
        3,
        True,
    ),
    "softmax": (
        lambda: make_encoded_pipeline(xgb.XGBClassifier(n_estimators=5, n_jobs=1)),
        3,
        True,
    ),
    "native": (
        lambda: HistGradientBoostingRegressor(
            max_iter=15, min_samples_leaf=3, categorical_features=["job"], loss="gamma"
        ),
        0,
        True,
    ),
    "splines": (
        lambda: make_encoded_pipeline(
            lgb.LGBMRegressor(n_estimators=12, min_child_samples=3, verbose=-1, n_jobs=1),
            SplineTransformer(),
        ),
        0,
        True,
    ),
    "logistic": (lambda: make_encoded_pipeline(LogisticRegression()), 2, False),
    "neighbours": (lambda: make_encoded_pipeline(KNeighborsRegressor()), 0, False),
}


def sample_rules(rng):
    pool = [
        {"frozen": [str(rng.choice(list(CHOICES)))]},
        {"only_up": ["a"]},
        {"only_down": ["b"]},
        {"between": {"a": sorted(rng.integers(0, 7, 2).tolist())}},
        {"max_change": {"a": 2, "b": "50%"}},
        {"step": {"b": 2}},
        {"allowed": {"job": ["w", "x", "z"]}},
        {"moves": {"job": {"w": ["x", "y"], "x": ["z"]}}},
        {"effort": {"a": 3, "job": 0.4}},
        {"relation": "b <= a + 1"},
    ]
    return [{"within_data": True}, *(rule for rule in pool if rng.random() < 0.25)]


def compute_feasible_mask(rules, factual, rows):
    """Return a mask of the `rows` that `rules` allow as changes to `factual`."""
    allowed = pd.Series(True, rows.index)
    for rule in rules:
        ((kind, content),) = rule.items()
        if kind == "relation":
            allowed &= rows.eval(content) | ((rows.a == factual.a) & (rows.b == factual.b))
        for name in content if kind not in ("relation", "within_data", "effort") else ():
            new, old = rows[name], factual[name]
            allowed &= (new == old) | is_change_allowed(kind, content, name, new, old)
    return allowed


def is_change_allowed(kind, content, name, new, old):
    return {
        "frozen": lambda: False,
        "only_up": lambda: new > old,
        "only_down": lambda: new < old,
        "between": lambda: new.between(*content[name]),
        "max_change": lambda: (new - old).abs() <= (old / 2 if name == "b" else 2),
        "step": lambda: new % 2 == 0,
        "allowed": lambda: new.isin(content[name]),
        "moves": lambda: new.isin(content[name].get(old, [])),
    }[kind]()


def compute_costs(rules, table, factual, rows):
    effort = next((rule["effort"] for rule in rules if "effort" in rule), {})
    sizes = (rows[NUMERIC_COLUMNS] - factual[NUMERIC_COLUMNS].astype(int)).abs() / table[
        NUMERIC_COLUMNS
    ].std(ddof=0)
    sizes["job"] = rows.job != factual.job
    return sum(sizes[name] * effort.get(name, 1) for name in sizes)


def sample_goal(rng, model, class_count, factual):
    """Return a random goal, and the distance from it of each of `ALL_ROWS`."""
    if class_count == 3 and rng.random() < 0.5:
        probabilities = model.predict_proba(ALL_ROWS)
        label = int(model.predict_proba(factual.to_frame().T)[0].argmin())
        return Goal(label=label), np.delete(probabilities, label, 1).max(1) - probabilities[
            :, label
        ] + 1e-9
    predictions = model.predict_proba(ALL_ROWS)[:, 1] if class_count else model.predict(ALL_ROWS)
    low, high = np.sort(rng.uniform(predictions.min(), predictions.max(), 2)).tolist()
    low, high = [(low, None), (None, high), (low, high)][rng.integers(3)]
    distances = np.maximum((low or -np.inf) - predictions, predictions - (high or np.inf))
    return Goal(low, high), distances


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=8)
@given(seed=st.integers(0, 10_000))
def test_counterfactuals_equal_exhaustive_search(name, seed):
    make_model, class_count, uses_tree_backend = MODELS[name]
    rng = np.random.default_rng(seed)
    table = ALL_ROWS.sample(150, random_state=seed, ignore_index=True)
    signal = np.sin(table.a) + table.b * table.job.isin(["w", "y"]) / 2 + rng.normal(size=150)
    model = make_model().fit(
        table, pd.qcut(signal, class_count, labels=False) if class_count else np.exp(signal)
    )
    study = open_study(model, table, outcome=1 if class_count else None)

    for row in range(4):
        factual, rules, max_changes = table.iloc[row], sample_rules(rng), int(rng.integers(1, 5))
        goal, distances = sample_goal(rng, model, class_count, factual)
        change_counts = (factual != ALL_ROWS).sum(axis=1)
        allowed = compute_feasible_mask(rules, factual, ALL_ROWS) & (change_counts <= max_changes)
        row_costs = compute_costs(rules, table, factual, ALL_ROWS)

        result = counterfactuals(study, row, max_changes, rules, goal)

        assert result.already_met == (distances[change_counts == 0] < 0).all()
        assert result.proven == (result.already_met or name != "neighbours")
        cheapest = row_costs[allowed & (distances < 0) & (not result.already_met)].min()
        assert (result.plans[0].cost if result.plans else np.nan) == pytest.approx(
            cheapest, nan_ok=True
        )
        for counterfactual in result.plans:
            (position,) = np.flatnonzero(
                (pd.Series(dict(factual) | counterfactual.changes) == ALL_ROWS).all(axis=1)
            )
            assert (allowed[position], distances[position] < 0, row_costs[position]) == (
                True,
                True,
                pytest.approx(counterfactual.cost),
            )
        if result.closest and uses_tree_backend and None in (goal.at_least, goal.at_most):
            position = (pd.Series(dict(factual) | result.closest.changes) == ALL_ROWS).all(axis=1)
            assert distances[position] == pytest.approx(distances[allowed].min(), abs=1e-6)
