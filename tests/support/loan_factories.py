"""A small loan table with numeric, categorical and missing values, and a model fitted on it."""

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def make_loan_table(row_count=120, seed=0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": [f"C{row_index:05}" for row_index in range(row_count)],
            "income": generator.normal(50, 15, row_count).round(2),
            "visits": generator.integers(0, 6, row_count),
            "job": generator.choice(["clerk", "nurse", "pâtissier"], row_count),
        }
    )
    noise = generator.normal(size=row_count)
    risk = table.visits - 0.1 * table.income + (table.job == "clerk") + noise
    table["job"] = table.job.mask(generator.random(row_count) < 0.1)
    table["income"] = table.income.mask(generator.random(row_count) < 0.1)
    return table.assign(bad=(risk > -1.5).astype(int))


def fit_loan_model(seed=0):
    table = make_loan_table(seed=seed)
    preprocessor = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "visits"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["job"]),
    )
    model = make_pipeline(preprocessor, LogisticRegression())
    return model.fit(table[["income", "visits", "job"]], table.bad)


def save_loan_files(directory):
    """Write the model and the table to `directory`, and return their paths."""
    model_path = directory / "model.joblib"
    table_path = directory / "book.csv"
    joblib.dump(fit_loan_model(), model_path)
    make_loan_table().to_csv(table_path, index=False)
    return model_path, table_path
