"""Make each example's table and model: `python -m data.make_examples`.

The models are saved as XGBoost JSON, which later versions read. A pickle would tie the examples to
the versions of the libraries that made it. The settings files are not generated, except that the
retrain's is the loan book's with its new columns added.
"""

from pathlib import Path

import pandas as pd
import yaml
from sklearn import datasets
from xgboost import XGBClassifier, XGBModel, XGBRegressor

from data.later_book import make_drifted_loan_table
from data.loan_book import make_loan_table
from data.pump_log import make_pump_table
from data.ticket_log import make_ticket_table

DIABETES_COLUMNS = {
    "bp": "blood_pressure",
    "s1": "total_cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "cholesterol_to_hdl",
    "s5": "log_triglycerides",
    "s6": "blood_sugar",
    "target": "progression",
}
RETRAIN_GLOSSARY = {
    "applied_on": {"label": "application date"},
    "title": {"label": "title"},
    "collection_calls": {"label": "collection calls"},
}
DATA_DIRECTORY = Path(__file__).parent

ModelAndTable = tuple[XGBModel, pd.DataFrame]


def make_loans() -> ModelAndTable:
    """Return 5,000 applications, and a model fitted on 60,000 others."""
    model = XGBClassifier(
        n_estimators=200,
        max_depth=4,
        learning_rate=0.06,
        min_child_weight=20,
        enable_categorical=True,
    )
    _fit_model(model, make_loan_table(60_000, seed=1).drop(columns="application_id"), "defaulted")
    return model, make_loan_table(5_000, seed=2)


def make_loans_retrain() -> ModelAndTable:
    """Return 2,500 later applications, and a flawed model fitted on 40,000 others of that year."""
    model = XGBClassifier(
        n_estimators=120,
        max_depth=3,
        learning_rate=0.12,
        min_child_weight=20,
        enable_categorical=True,
    )
    training_table = make_drifted_loan_table(40_000, seed=3).drop(
        columns=["application_id", "applied_on", "sex"]
    )
    _fit_model(model, training_table, "defaulted")
    return model, make_drifted_loan_table(2_500, seed=4)


def make_breast_cancer() -> ModelAndTable:
    """Return a classifier and the Wisconsin diagnostic table, recoded so that 1 is malignant."""
    table = datasets.load_breast_cancer(as_frame=True).frame
    table["malignant"] = 1 - table.pop("target")
    return _fit_on_half(XGBClassifier, table, "malignant")


def make_wine() -> ModelAndTable:
    """Return a three-class classifier and the wine table."""
    table = datasets.load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
    return _fit_on_half(XGBClassifier, table, "cultivar")


def make_diabetes() -> ModelAndTable:
    """Return a regressor and the diabetes table in its original units."""
    table = datasets.load_diabetes(as_frame=True, scaled=False).frame
    return _fit_on_half(XGBRegressor, table.rename(columns=DIABETES_COLUMNS), "progression")


def _fit_on_half(model_class: type[XGBModel], table: pd.DataFrame, target: str) -> ModelAndTable:
    """Fit on half of `table`, so that the other half shows out-of-sample errors."""
    model = model_class(
        n_estimators=80, max_depth=2, learning_rate=0.06, subsample=0.8, colsample_bynode=0.3
    )
    _fit_model(model, table.sample(frac=0.5, random_state=0), target)
    return model, table


def _fit_model(model: XGBModel, table: pd.DataFrame, target: str) -> None:
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number").columns, "category"))
    model.set_params(random_state=0, n_jobs=1).fit(table.drop(columns=target), table[target])


def _write_table(key: str, table: pd.DataFrame) -> None:
    table.to_csv(DATA_DIRECTORY / key / f"{key}.csv", index=False, float_format="%.10g")


def _write_retrain_settings() -> None:
    settings = yaml.safe_load((DATA_DIRECTORY / "loans" / "settings.yaml").read_text())
    settings["glossary"] |= RETRAIN_GLOSSARY
    settings["rules"].insert(
        1, {"name": "The record stays as it is", "frozen": ["title", "collection_calls"]}
    )
    text = yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, width=100)
    (DATA_DIRECTORY / "loans_retrain" / "settings.yaml").write_text(text)


def main() -> None:
    """Write the files into each example's directory."""
    factories = {
        "loans": make_loans,
        "loans_retrain": make_loans_retrain,
        "breast_cancer": make_breast_cancer,
        "wine": make_wine,
        "diabetes": make_diabetes,
    }
    for key, make_example in factories.items():
        model, table = make_example()
        model.get_booster().save_model(DATA_DIRECTORY / key / f"{key}_model.json")
        _write_table(key, table)
    _write_retrain_settings()
    _write_table("pumps", make_pump_table(2_000, seed=0))
    _write_table("tickets", make_ticket_table(1_500, seed=0))


if __name__ == "__main__":
    main()
