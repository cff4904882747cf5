"""Save models under an older scikit-learn, without Whybench: `old_models.py TABLE DIRECTORY`.

Each model is fitted on the Titanic table, and its predictions are saved in a `.npy` file.
"""

import pickle
import sys
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

table = pd.read_csv(sys.argv[1])
directory = Path(sys.argv[2])
X = table.drop(columns="Survived")
survived = table["Survived"]


def save_pipeline(name, estimator, y=survived, sparse_threshold=0):
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["Age", "Pclass"]),
        (OneHotEncoder(), ["Sex", "Embarked"]),
        sparse_threshold=sparse_threshold,
    )
    model = make_pipeline(encoder, estimator).fit(X, y)
    joblib.dump(model, directory / name, compress=name == "forest")
    np.save(directory / name, getattr(model, "predict_proba", model.predict)(X).reshape(len(X), -1))


save_pipeline("forest", RandomForestClassifier(10, max_depth=5, random_state=0), sparse_threshold=1)
save_pipeline("booster", GradientBoostingRegressor(n_estimators=10), table["Fare"])
trees = GradientBoostingRegressor(n_estimators=10)
save_pipeline(
    "log1p", TransformedTargetRegressor(trees, func=np.log1p, inverse_func=np.expm1), X["Fare"]
)
for name, step in zip(("encoder", "bare"), joblib.load(directory / "log1p"), strict=True):
    joblib.dump(step, directory / name)
save_pipeline("linear", LogisticRegression(), survived.map({0: "lost", 1: "saved"}))
save_pipeline("neighbours", KNeighborsClassifier(9))
save_pipeline("svc", SVC(probability=True, class_weight={0: 1, 1: 5}, random_state=0))
np.save(directory / "svc_labels", joblib.load(directory / "svc").predict(X))
if find_spec("xgboost"):
    from xgboost import XGBClassifier

    save_pipeline("xgboost", XGBClassifier(n_estimators=10, max_depth=3))
    categorical_table = X[["Age", "Embarked"]].astype({"Embarked": "category"})
    booster = XGBClassifier(n_estimators=5, tree_method="hist", enable_categorical=True)
    model = make_pipeline(booster.set_params(max_cat_to_onehot=1)).fit(categorical_table, survived)
    joblib.dump(model, directory / "categories")
    np.save(directory / "categories", model.predict_proba(categorical_table))
(directory / "unlisted").write_bytes(pickle.dumps(FunctionTransformer(np.load)))
