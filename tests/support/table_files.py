"""A small table, a model fitted on it, and the table saved in many file formats and dialects."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from explainers.io.sources import FileSource
from explainers.io.study_loading import open_study

rng = np.random.default_rng(0)
CLEAN_TABLE = pd.DataFrame(
    {
        "id": [f"{number:05}" for number in range(80)],
        "net income": rng.normal(3000, 4000, 80).round(2),
        "age": rng.integers(18, 80, 80),
        "region": rng.choice(["NA", "Île-de-France", "Zürich, Süd"], 80),
        "branch": rng.choice(["01", "02", "10"], 80),
        "owner": rng.random(80) < 0.5,
    }
)
CLEAN_TABLE["late"] = (CLEAN_TABLE["net income"] < 2000).astype(int)
# Label noise: a column equal to the model's decisions would count as its saved output.
CLEAN_TABLE.loc[[20, 40], "late"] ^= 1
CLEAN_TABLE.loc[3, "net income"] = np.nan
MODEL = make_pipeline(
    make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["net income", "age"]),
        (OneHotEncoder(), ["region", "branch", "owner"]),
    ),
    LogisticRegression(),
).fit(CLEAN_TABLE.drop(columns=["id", "late"]), CLEAN_TABLE["late"])


def format_csv(frame=CLEAN_TABLE, **options):
    return frame.to_csv(**{"index": False} | options)


def reformat_column(column, format_value):
    return CLEAN_TABLE.assign(**{column: CLEAN_TABLE[column].map(format_value, na_action="ignore")})


def make_workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def open_table_content(content, model=MODEL, **options):
    content = content.encode() if isinstance(content, str) else content
    return open_study(model, FileSource("table.dat", content), **options)


def format_european_number(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def format_accounting_number(value):
    return f"${value}" if value > 0 else f"(${-value})"


SAVED_VARIANTS = {
    "clean": format_csv(),
    "tabs": format_csv(sep="\t"),
    "pipes": format_csv(sep="|"),
    "decimal commas": format_csv(sep=";", decimal=","),
    "thousands": format_csv(reformat_column("net income", "{:,.2f}".format)),
    "european thousands": format_csv(
        reformat_column("net income", format_european_number), sep=";"
    ),
    "accounting": format_csv(reformat_column("net income", format_accounting_number)),
    "all quoted": format_csv(quoting=1),
    "space after commas": format_csv(quoting=1).replace('","', '", "'),
    "windows": format_csv(lineterminator="\r\n").encode("cp1252"),
    "old mac": format_csv(lineterminator="\r"),
    "bom": format_csv().encode("utf-8-sig"),
    "utf-16": format_csv(sep="\t").encode("utf-16"),
    "title": "Loan book\nExported today, by the risk team\n\n" + format_csv(),
    "padded title": "Loan book,,,,,,\n,,,,,,\n" + format_csv(),
    "separator line": "sep=;\n" + format_csv(sep=";"),
    "blank rows": format_csv().replace("\n00010", "\n\n  \n,,,,,,\n00010") + "\n,,,,,,\n",
    "trailing commas": format_csv().replace("\n", ",\n"),
    "units": format_csv().replace("\n", "\n,$,-,,,,\n", 1),
    "total": format_csv() + "Total,123,,,,,\n",
    "concatenated files": format_csv(CLEAN_TABLE[:40]) + format_csv(CLEAN_TABLE[40:]),
    "index column": format_csv(index=True),
    "columns reversed": format_csv(CLEAN_TABLE.iloc[:, ::-1]),
    "missing token": format_csv(na_rep="n/a"),
    "upper case": format_csv(reformat_column("region", str.upper)),
    "stray spaces": format_csv(reformat_column("region", " {} ".format)),
    "zeros lost": format_csv(reformat_column("branch", int)),
    "upper-case booleans": format_csv(reformat_column("owner", lambda value: str(value).upper())),
    "gzip": gzip.compress(format_csv().encode()),
    "parquet": CLEAN_TABLE.to_parquet(),
    "nullable parquet": CLEAN_TABLE.convert_dtypes().set_index("id").to_parquet(),
    "excel": make_workbook(Notes=pd.DataFrame({"About": ["Loans"]}), Loans=CLEAN_TABLE),
}


STUMP = DecisionTreeRegressor().fit(pd.DataFrame({"x": [0.0, 1.0]}), [0, 1])


def save_model_without_categories(values, directory):
    """Save a model as XGBoost did before 3.1. Return its path, training table and predictions."""
    table = pd.DataFrame({"kind": pd.Categorical(values * 20), "n": 1.0})
    model = xgboost.XGBRegressor(n_estimators=5, enable_categorical=True, max_cat_to_onehot=9)
    model.fit(table, [9, 0, 4, 20] * 20)
    saved = json.loads(model.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    (directory / "model.json").write_text(json.dumps(saved))
    return directory / "model.json", table, model.predict(table)
