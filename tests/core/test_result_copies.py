"""Editing a public result either fails or leaves the next result unchanged."""

import dataclasses
import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import explainers

FEATURES = ["income", "debt", "age"]
TABULAR_RESULTS = {
    "predictions": lambda study: study.predictions,
    "attributions": explainers.attributions,
    "attributions_of_rows": lambda study: explainers.attributions(study, [1, 2]),
    "in_unit": lambda study: explainers.attributions(study).in_unit("prediction"),
    "effect": lambda study: explainers.effect(study, "debt"),
    "effect_as_score": lambda study: explainers.effect(study, "debt", unit="score"),
    "surface": lambda study: explainers.surface(study, "debt", "age"),
    "interactions": explainers.interactions,
    "story": lambda study: explainers.story(study, 0),
    "counterfactuals": lambda study: explainers.counterfactuals(study, 0),
    "record": lambda study: explainers.record(study, 0),
    "finding_tables": lambda study: [
        finding.table() for finding in explainers.review(study) if finding.table
    ],
}
TEXT_RESULTS = {
    "top_words": explainers.top_words,
    "word_pushes": lambda study: explainers.word_pushes(study, 0),
}


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(5)
    frame = pd.DataFrame(generator.normal(50, 10, (150, 3)).round(1), columns=FEATURES)
    return frame.assign(target=frame.debt - frame.income + generator.normal(0, 9, 150) > 0)


@pytest.fixture(scope="module")
def tabular_study(table):
    model = GradientBoostingClassifier(n_estimators=5, random_state=0)
    return explainers.open_study(model.fit(table[FEATURES], table.target), table)


@pytest.fixture(scope="module")
def text_study(table):
    texts = pd.DataFrame({"note": [f"debt of {debt:.0f} on the card" for debt in table.debt]})
    vectorizer = make_column_transformer((CountVectorizer(), "note"))
    model = make_pipeline(vectorizer, LogisticRegression()).fit(texts, table.target)
    return explainers.open_study(model, texts)


def list_parts(value):
    """Return `value` and everything reachable through public fields and containers."""
    children = []
    if dataclasses.is_dataclass(value):
        children = [getattr(value, name) for name in vars(value) if not name.startswith("_")]
    elif isinstance(value, dict):
        children = value.values()
    elif isinstance(value, list | tuple):
        children = value
    return [value, *(part for child in children for part in list_parts(child))]


def take_snapshot(result):
    snapshot = []
    for part in list_parts(result):
        if isinstance(part, pd.DataFrame | pd.Series):
            snapshot.append(part.to_csv())
        elif isinstance(part, np.ndarray | pd.Index):
            snapshot.append(repr((part.tolist(), getattr(part, "name", None))))
        elif isinstance(part, str | int | float):
            snapshot.append(repr(part))
    return snapshot


def mutate_part(part):
    if isinstance(part, np.ndarray):
        part[...] = 7
    elif isinstance(part, pd.Index):
        part.name = "edited"
    elif isinstance(part, pd.DataFrame | pd.Series):
        with suppress(ValueError):
            part.iloc[:] = part.iloc[::-1].to_numpy()
        part.index.name = "edited"
        part["edited"] = 7
    elif isinstance(part, dict | list):
        part.clear()


@pytest.mark.parametrize("name", [*TABULAR_RESULTS, *TEXT_RESULTS])
def test_public_result_is_isolated_from_edits(name, request):
    study = request.getfixturevalue("text_study" if name in TEXT_RESULTS else "tabular_study")
    compute_result = (TABULAR_RESULTS | TEXT_RESULTS)[name]
    result = compute_result(study)
    expected = take_snapshot(result)
    assert expected
    for part in list_parts(result):
        with suppress(ValueError, TypeError):
            mutate_part(part)
    assert take_snapshot(compute_result(study)) == expected


def test_public_result_shares_read_only_arrays(tabular_study):
    first, second = (explainers.effect(tabular_study, "debt") for _ in range(2))
    assert np.shares_memory(first.ice, second.ice)
    with pytest.raises(ValueError, match="WRITEABLE"):
        first.ice.flags.writeable = True


def test_public_result_can_be_pickled(tabular_study):
    result = explainers.interactions(tabular_study)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).pairs, result.pairs)
