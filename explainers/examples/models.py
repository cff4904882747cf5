"""The example models that have no version-independent file format. Each is fitted on opening."""

from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def fit_pumps_model(table_path: Path) -> Pipeline:
    """Fit a neural network with two hidden layers."""
    numeric_features = ["temperature", "vibration", "load", "days_since_service", "age_years"]
    preprocessor = make_column_transformer(
        (StandardScaler(), numeric_features), (OneHotEncoder(), ["fluid"])
    )
    network = MLPClassifier((16, 8), alpha=1.0, learning_rate_init=0.02, tol=1e-3, random_state=0)
    return _fit_on_even_rows(make_pipeline(preprocessor, network), table_path, "failed")


def fit_tickets_model(table_path: Path) -> Pipeline:
    """Fit a logistic regression on TF-IDF terms and three tabular features."""
    preprocessor = make_column_transformer(
        (TfidfVectorizer(stop_words="english"), "message"),
        (StandardScaler(), ["earlier_contacts", "order_value"]),
        (OneHotEncoder(), ["channel"]),
    )
    pipeline = make_pipeline(preprocessor, LogisticRegression(C=3))
    return _fit_on_even_rows(pipeline, table_path, "escalated")


def _fit_on_even_rows(pipeline: Pipeline, table_path: Path, target: str) -> Pipeline:
    training_rows = pd.read_csv(table_path, index_col=0).iloc[::2]
    return pipeline.fit(training_rows.drop(columns=target), training_rows[target])


MODEL_FITTERS = {"pumps": fit_pumps_model, "tickets": fit_tickets_model}
