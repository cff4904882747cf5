"""Held-out benchmark cases: models and tables for which nothing was tuned."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

TARGET = "outcome"

Case = tuple[Any, pd.DataFrame]


def make_mixed_table(
    row_count: int = 10_000, feature_count: int = 20, class_count: int = 2
) -> pd.DataFrame:
    """Return numeric features, two string-valued categorical features, and the target."""
    values, labels = make_classification(
        row_count,
        feature_count,
        n_informative=10,
        n_redundant=4,
        n_classes=class_count,
        random_state=7,
    )
    table = pd.DataFrame(np.round(100 + 20 * values[:, 2:], 2)).add_prefix("amount_")
    table["region"] = pd.qcut(values[:, 0], 6, labels=list("CAFBED")).astype(str)
    table["channel"] = np.where(values[:, 1] > 0, "branch", "online")
    table[TARGET] = labels
    return table


def fit_pipeline_case(estimator: Any, table: pd.DataFrame, max_training_rows: int = 30_000) -> Case:
    """Fit a Pipeline of scaling, one-hot encoding and `estimator` on the first rows of `table`."""
    preprocessor = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    training_table = table[:max_training_rows]
    model = make_pipeline(preprocessor, estimator)
    return model.fit(training_table.drop(columns=TARGET), training_table[TARGET]), table


def _fit_high_cardinality_case() -> Case:
    table = make_mixed_table(50_000)
    merchant_bins = table["amount_2"].rank(method="first").astype(int) // 10
    merchant_ids = np.random.default_rng(0).permutation(merchant_bins.max() + 1)[merchant_bins]
    table["merchant"] = pd.Categorical([f"M{number}" for number in merchant_ids])
    table = table.drop(columns="amount_2").astype({"region": "category", "channel": "category"})
    model = LGBMClassifier(verbose=-1, min_data_per_group=5, cat_smooth=1)
    return model.fit(table.drop(columns=TARGET), table[TARGET]), table


def _fit_catboost_case() -> Case:
    table = make_mixed_table()
    model = CatBoostClassifier(
        verbose=False, allow_writing_files=False, cat_features=["region", "channel"]
    )
    return model.fit(table.drop(columns=TARGET), table[TARGET]), table


CASES: dict[str, Callable[[], Case]] = {
    "300 rows": lambda: fit_pipeline_case(XGBClassifier(), make_mixed_table(300)),
    "10,000 rows": lambda: fit_pipeline_case(XGBClassifier(), make_mixed_table()),
    "A million rows": lambda: fit_pipeline_case(XGBClassifier(), make_mixed_table(1_000_000)),
    "500 columns": lambda: fit_pipeline_case(XGBClassifier(), make_mixed_table(feature_count=500)),
    "5,000 categories": _fit_high_cardinality_case,
    "Ten classes": lambda: fit_pipeline_case(XGBClassifier(), make_mixed_table(class_count=10)),
    "Default random forest": lambda: fit_pipeline_case(
        RandomForestClassifier(random_state=0), make_mixed_table()
    ),
    "LightGBM, 255 leaves": lambda: fit_pipeline_case(
        LGBMClassifier(num_leaves=255, verbose=-1), make_mixed_table()
    ),
    "CatBoost": _fit_catboost_case,
    "Calibrated booster": lambda: fit_pipeline_case(
        CalibratedClassifierCV(HistGradientBoostingClassifier(random_state=0), method="isotonic"),
        make_mixed_table(),
    ),
    "SVM": lambda: fit_pipeline_case(
        CalibratedClassifierCV(SVC(), ensemble=False), make_mixed_table(), 5_000
    ),
}


def save_case(case: Case, directory: Path) -> tuple[Path, Path]:
    """Write the model with joblib and the table as CSV, and return both paths."""
    model, table = case
    model_path = directory / "model.joblib"
    table_path = directory / "table.csv"
    joblib.dump(model, model_path)
    table.to_csv(table_path, index=False)
    return model_path, table_path
