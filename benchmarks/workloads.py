"""The reference model and the tables that the benchmarks share."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import xgboost
from sklearn.datasets import make_classification

from explainers.examples import EXAMPLES

LOANS = next(example for example in EXAMPLES if example.key == "loans")
TRAINING_ROW_COUNT = 30_000
PUBLIC_DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"

_PUBLIC_TABLES = {
    "taiwan_default": ("UCI_Credit_Card.csv", "default_payment_next_month", 1),
    "german_credit": ("germancredit.csv", "creditability", "bad"),
    "hmeq": ("hmeq.csv", "BAD", 1),
}


@cache
def make_reference_table() -> tuple[pd.DataFrame, Any]:
    """Return 100,000 rows of 50 columns, and their labels."""
    values, labels = make_classification(
        100_000, 50, n_informative=20, n_redundant=10, random_state=0
    )
    return pd.DataFrame(values, columns=[f"x{index}" for index in range(50)]), labels


@cache
def fit_reference_model() -> Any:
    """Return an XGBoost classifier with 300 trees of depth 6."""
    table, labels = make_reference_table()
    model = xgboost.XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.1)
    return model.fit(table[:TRAINING_ROW_COUNT], labels[:TRAINING_ROW_COUNT])


def load_public_table(name: str) -> tuple[pd.DataFrame, Any]:
    """Return the features of a public credit table, and labels that are 1 for a default.

    Some reference libraries accept neither strings nor missing values, so categories become integer
    codes and missing values become the median.
    """
    file_name, target, positive_label = _PUBLIC_TABLES[name]
    table = pd.read_csv(PUBLIC_DATA_DIRECTORY / name / file_name).drop(
        columns="ID", errors="ignore"
    )
    features = table.drop(columns=target)
    for column in features.select_dtypes(exclude="number"):
        features[column] = pd.factorize(features[column], use_na_sentinel=False)[0]
    return features.fillna(features.median()), (table[target] == positive_label).astype(int)
