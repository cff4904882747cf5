"""Small studies with known attributions, and a parser for the numbers in a narrative."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor

from explainers.core.settings import Settings
from explainers.io.study_loading import open_study

NUMBER_PATTERN = r"[+−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]\d+)?"


def make_study_with_attributions(attributions, base_value, task="regression", **settings):
    """Return a study in which row 0 has exactly `attributions`, in log-odds if binary."""
    table = pd.DataFrame({name: [3.0, 1.0, 2.0] for name in attributions})
    weights = np.array(list(attributions.values()), dtype=float)
    if task == "regression":
        model = LinearRegression().fit(table, [0, 1, 2])
        model.coef_ = weights
        model.intercept_ = base_value - 2 * weights.sum()
        table["price"] = model.predict(table)
    else:
        model = LogisticRegression().fit(table, ["Yes", "No", "No"])
        model.coef_ = weights[None, :]
        model.intercept_ = np.array([logit(base_value) - 2 * weights.sum()])
        table["Churn"] = ["Yes", "No", "No"]
    return open_study(model, table, settings=Settings(target=table.columns[-1], **settings))


def make_study_with_probability(base_value, probability, **settings):
    """Return a one-feature binary study in which row 0 has `probability`."""
    return make_study_with_attributions(
        {"tenure": logit(probability) - logit(base_value)}, base_value, "binary", **settings
    )


def make_single_feature_study(name, values, **settings):
    """Return a regression study with one feature of any dtype."""

    table = pd.DataFrame({name: values})
    is_number = pd.api.types.is_numeric_dtype(table[name])
    encoder = make_column_transformer(("passthrough" if is_number else OrdinalEncoder(), [name]))
    model = make_pipeline(encoder, DecisionTreeRegressor(max_depth=3))
    return open_study(model.fit(table, np.arange(len(table))), table, settings=Settings(**settings))


def parse_displayed_number(text):
    return Decimal(text.replace(",", "").replace("−", "-"))


def parse_narrative_numbers(sentences):
    """Return the base value, the contributions in order, and the prediction, as displayed."""
    first_sentence = sentences[0]
    remaining_text = " ".join(sentences[1:])
    qualifier = r"(?:about |under |over )?"
    prediction, base_value = re.search(
        rf"({NUMBER_PATTERN})%?, against {qualifier}({NUMBER_PATTERN})", first_sentence
    ).groups()
    changes = [
        parse_displayed_number(text)
        for text in re.findall(rf"\((?:an estimated )?(?=[+−])({NUMBER_PATTERN})", remaining_text)
    ]
    remainder_match = re.search(
        rf"everything else (adds|takes off) ({NUMBER_PATTERN})", remaining_text
    )
    if remainder_match:
        changes.append(
            parse_displayed_number(remainder_match[2]) * (1 if remainder_match[1] == "adds" else -1)
        )
    return (
        _parse_output_value(base_value, first_sentence),
        changes,
        _parse_output_value(prediction, first_sentence),
    )


def _parse_output_value(text, sentence):
    if text == "0.01" and "under 0.01%" in sentence:
        return Decimal(0)
    return (
        Decimal(100)
        if text == "99.99" and "over 99.99%" in sentence
        else parse_displayed_number(text)
    )
