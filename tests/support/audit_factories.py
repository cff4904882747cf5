"""A small synthetic credit table with known weights, and studies of it for the audit tests."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from explainers import Settings, open_study

TRUE_WEIGHTS = {"debt": 1.0, "income": -0.8, "years": -0.5}
GLOSSARY = {
    "sex": {"protected": True},
    "debt": {"direction": "raises"},
    "income": {"direction": "lowers"},
}


def make_credit_table(row_count=800, seed=0):
    """Return the table. `sex` and `noise` are independent of the target `default`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(row_count, 4)), columns=[*TRUE_WEIGHTS, "noise"])
    probabilities = expit(table[list(TRUE_WEIGHTS)] @ pd.Series(TRUE_WEIGHTS) - 0.5)
    return table.assign(
        sex=rng.choice(["f", "m"], row_count), default=rng.binomial(1, probabilities)
    )


def make_audit_study(model, table, glossary=GLOSSARY, **settings):
    settings = {"target": "default", "wording": {"outcome_is": "bad"}} | settings
    return open_study(model, table, settings=Settings(glossary=glossary, **settings))


def make_logistic_study(weights=TRUE_WEIGHTS, table=None, intercept=-0.5, **settings):
    """Return the study of a logistic regression with exactly `weights` and `intercept`."""
    table = make_credit_table() if table is None else table
    model = LogisticRegression().fit(table[list(weights)][:2], [0, 1])
    model.coef_, model.intercept_ = np.array([[*weights.values()]]), np.array([intercept])
    return make_audit_study(model, table, **settings)
