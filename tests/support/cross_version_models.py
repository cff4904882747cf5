"""Save or score models under one release of a library, without Whybench, on Python 3.8 or later.

`cross_version_models.py save LIBRARY DIRECTORY [FEATURE ...]` writes FEATURE@VARIANT.SUFFIX files
and `expected.json`, their predictions. A model that the release cannot fit is left out.

`cross_version_models.py score LIBRARY DIRECTORY ...` prints, for each directory, the largest
relative error of each file under this release. It is null if loading or predicting fails.
"""

import json
import pickle
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout, suppress
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import calibration, ensemble, model_selection, multiclass
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

ROW_COUNT = 240
RNG = np.random.RandomState(0)
COMPLETE = pd.DataFrame(RNG.normal(size=(ROW_COUNT, 3)).round(3), columns=["a", "b", "c"])
NUMBERS = COMPLETE.mask(RNG.rand(ROW_COUNT, 3) < 0.1)
CODES = RNG.randint(6, size=ROW_COUNT)
CATEGORIES = NUMBERS.assign(d=pd.Categorical.from_codes(CODES, list("uvwxyz")))
TABLES = {
    "numbers": NUMBERS,
    "complete": COMPLETE,
    "text": CATEGORIES,
    "integers": NUMBERS.assign(d=pd.Categorical(10 * CODES)),
    "unicode": NUMBERS.assign(d=pd.Categorical.from_codes(CODES, list("aé东北南西"))),
}
MARGIN = (COMPLETE.a - COMPLETE.b * COMPLETE.c + CODES % 2 + RNG.normal(size=ROW_COUNT)).to_numpy()
AMOUNTS = np.exp(MARGIN / 3) * 20
BINARY = (MARGIN > 1.2).astype(int)
CLASSES = np.digitize(MARGIN, [-0.7, 1.5])

XGBOOST_TARGETS = {
    **dict.fromkeys(["binary:logistic", "binary:logitraw", "binary:hinge", "reg:logistic"], BINARY),
    **dict.fromkeys(["rank:pairwise", "rank:ndcg", "rank:map"], BINARY),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], CLASSES),
    **dict.fromkeys(["count:poisson", "survival:cox", "survival:aft"], AMOUNTS),
    **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"], AMOUNTS),
    **dict.fromkeys(["reg:absoluteerror", "reg:quantileerror", "reg:expectileerror"], AMOUNTS),
    **dict.fromkeys(["reg:gamma", "reg:tweedie"], AMOUNTS),
}
LIGHTGBM_TARGETS = {
    **dict.fromkeys(["binary", "cross_entropy", "cross_entropy_lambda"], BINARY),
    **dict.fromkeys(["multiclass", "multiclassova"], CLASSES),
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], AMOUNTS),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], AMOUNTS),
}
CATBOOST_TARGETS = {
    **dict.fromkeys(["Logloss", "CrossEntropy"], BINARY),
    **dict.fromkeys(["MultiClass", "MultiClassOneVsAll"], CLASSES),
    **dict.fromkeys(["RMSE", "MAE", "Quantile", "Poisson", "Tweedie:variance_power=1.5"], AMOUNTS),
}
META_ESTIMATORS = {
    "pipeline": lambda base: make_pipeline(StandardScaler(), base),
    "search": lambda base: model_selection.GridSearchCV(base, {"max_depth": [2]}, cv=2),
    "calibration": lambda base: calibration.CalibratedClassifierCV(base, cv=2),
    "one_vs_rest": multiclass.OneVsRestClassifier,
    "one_vs_one": multiclass.OneVsOneClassifier,
    "voting": lambda base: ensemble.VotingClassifier([("base", base)], voting="soft"),
    "stacking": lambda base: ensemble.StackingClassifier([("base", base)], cv=2),
    "bagging": lambda base: ensemble.BaggingClassifier(base, n_estimators=2, random_state=0),
    "selection": lambda base: make_pipeline(SelectFromModel(base), LogisticRegression()),
    "threshold": lambda base: model_selection.TunedThresholdClassifierCV(base, cv=2),
}


def fit_estimator(estimator, table, target, **options):
    return estimator.fit(TABLES[table], target, **options)


def list_pickled_cases(make_classifier, make_regressor):
    """Yield (feature, variant, table name, fit function) for the scikit-learn wrappers."""
    for variant, make_estimator, target in (
        ("binary", make_classifier, BINARY),
        ("multiclass", make_classifier, CLASSES),
        ("regression", make_regressor, AMOUNTS),
    ):
        yield (
            "pickle",
            variant,
            "numbers",
            partial(fit_estimator, make_estimator(), "numbers", target),
        )
    for feature, wrap in META_ESTIMATORS.items():
        target = CLASSES if feature.startswith("one_vs") else BINARY
        with suppress(AttributeError):  # this scikit-learn lacks the meta-estimator
            estimator = wrap(make_classifier())
            yield feature, "any", "complete", partial(fit_estimator, estimator, "complete", target)


def make_xgboost_matrix(xgboost, table, **options):
    if "d" in TABLES[table]:
        options["enable_categorical"] = True
    return xgboost.DMatrix(TABLES[table], **options)


def list_xgboost_cases(xgboost):
    def train_booster(table, objective, parameters):
        target = XGBOOST_TARGETS[objective]
        matrix = make_xgboost_matrix(xgboost, table, label=target)
        parameters = {"objective": objective, "max_depth": 3, "nthread": 1, **parameters}
        if objective.startswith("multi:"):
            parameters["num_class"] = 3
        if objective == "survival:aft":
            matrix.set_float_info("label_lower_bound", target)
            matrix.set_float_info("label_upper_bound", target)
        if objective.endswith(("quantileerror", "expectileerror")):
            parameters[objective[4:-5] + "_alpha"] = 0.8
        return xgboost.train(parameters, matrix, 6)

    for objective in XGBOOST_TARGETS:
        yield (
            objective.replace(":", "-"),
            "any",
            "numbers",
            partial(train_booster, "numbers", objective, {}),
        )
    for feature, variant, table, parameters in (
        ("trees", "forest", "numbers", {"num_parallel_tree": 2, "subsample": 0.7}),
        ("trees", "pruned", "numbers", {"tree_method": "exact", "gamma": 2}),
        ("dart", "any", "numbers", {"booster": "dart", "rate_drop": 0.5}),
        ("gblinear", "any", "numbers", {"booster": "gblinear"}),
        ("categories", "text", "text", {"tree_method": "hist", "max_cat_to_onehot": 1}),
        ("categories", "integers", "integers", {"tree_method": "hist", "max_cat_to_onehot": 9}),
        ("non_ascii_categories", "unicode", "unicode", {"tree_method": "hist"}),
    ):
        for objective in ("reg:squarederror", "binary:logistic", "multi:softprob"):
            name = f"{variant}-{objective.partition(':')[0]}"
            yield feature, name, table, partial(train_booster, table, objective, parameters)
    parameters = {"multi_strategy": "multi_output_tree", "tree_method": "hist"}
    yield (
        "vector_leaf",
        "any",
        "numbers",
        partial(train_booster, "numbers", "multi:softprob", parameters),
    )
    options = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1}
    yield from list_pickled_cases(
        partial(xgboost.XGBClassifier, **options), partial(xgboost.XGBRegressor, **options)
    )


def list_lightgbm_cases(lightgbm):
    def train_booster(table, objective, parameters):
        parameters = {"objective": objective, "num_leaves": 6, "verbose": -1, **parameters}
        if objective.startswith("multiclass"):
            parameters["num_class"] = 3
        dataset = lightgbm.Dataset(TABLES[table], LIGHTGBM_TARGETS[objective])
        return lightgbm.train(parameters, dataset, 6)

    for objective in LIGHTGBM_TARGETS:
        yield "trees", objective, "numbers", partial(train_booster, "numbers", objective, {})
    for variant, table, parameters in (
        ("dart", "numbers", {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        ("forest", "numbers", {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}),
        ("linear", "numbers", {"linear_tree": True}),
        ("zero", "numbers", {"zero_as_missing": True}),
        ("categories", "text", {"min_data_per_group": 5}),
    ):
        yield "trees", variant, table, partial(train_booster, table, "binary", parameters)
    options = {"n_estimators": 6, "num_leaves": 6, "min_child_samples": 5, "verbose": -1}
    yield from list_pickled_cases(
        partial(lightgbm.LGBMClassifier, **options), partial(lightgbm.LGBMRegressor, **options)
    )


def list_catboost_cases(catboost):
    options = {"iterations": 6, "max_depth": 3, "verbose": False, "allow_writing_files": False}
    options["thread_count"] = 1

    def train_model(table, loss, parameters):
        model = catboost.CatBoost({"loss_function": loss, **options, **parameters})
        return fit_estimator(model, table, CATBOOST_TARGETS[loss])

    for loss in CATBOOST_TARGETS:
        yield "trees", loss.partition(":")[0], "numbers", partial(train_model, "numbers", loss, {})
    for variant, table, parameters in (
        ("depthwise", "numbers", {"grow_policy": "Depthwise"}),
        ("counters", "text", {"cat_features": ["d"]}),
        ("one_hot", "text", {"cat_features": ["d"], "one_hot_max_size": 9}),
    ):
        yield "trees", variant, table, partial(train_model, table, "Logloss", parameters)
    yield from list_pickled_cases(
        partial(catboost.CatBoostClassifier, **options),
        partial(catboost.CatBoostRegressor, **options),
    )


def list_imblearn_cases(imblearn):
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    steps = imblearn.over_sampling.SMOTE(random_state=0), StandardScaler(), tree
    ensembles = (
        imblearn.ensemble.BalancedRandomForestClassifier,
        imblearn.ensemble.BalancedBaggingClassifier,
        imblearn.ensemble.EasyEnsembleClassifier,
        imblearn.ensemble.RUSBoostClassifier,
    )
    estimators = [make_estimator(n_estimators=3, random_state=0) for make_estimator in ensembles]
    for estimator in (imblearn.pipeline.make_pipeline(*steps), *estimators):
        fit = partial(fit_estimator, estimator, "complete", BINARY)
        yield "pickle", type(estimator).__name__, "complete", fit


def list_sklearn_cases(_):
    for estimator_type, target in (
        ("classifier", BINARY),
        ("regressor", AMOUNTS),
        ("transformer", BINARY),
    ):
        for name, make_estimator in all_estimators(estimator_type):
            with suppress(TypeError):  # it has required parameters
                if name.endswith(("Learning", "SparsePCA", "TSNE", "MDS")):  # slow to fit
                    continue
                last_steps = [LogisticRegression()] if estimator_type == "transformer" else []
                estimator = make_pipeline(make_estimator(), *last_steps)
                fit = partial(fit_estimator, estimator, "complete", target)
                yield "pickle", f"{name}-{estimator_type}", "complete", fit


def predict_through_booster(library, model, table):
    """Return what `predict_all` does, but unwrap `model` and call its Booster, as Whybench does."""
    model = getattr(model, "best_estimator_", model)
    rows = TABLES[table]
    if hasattr(model, "steps"):
        rows = model.steps[0][1].transform(rows)
        model = model.steps[-1][1]
    if library.__name__ == "xgboost":
        output = model.get_booster().predict(library.DMatrix(rows), validate_features=False)
    else:
        output = model.booster_.predict(rows)
    if type(model).__name__.endswith("Regressor"):
        return output
    probabilities = np.column_stack([1 - output, output]) if output.ndim == 1 else output
    return np.append(probabilities, probabilities.argmax(axis=1))


def predict_all(library, model, table):
    """Return every output of `model` on the table named `table`, as one flat list."""
    if library.__name__ == "xgboost" and isinstance(model, library.Booster):
        matrix = make_xgboost_matrix(library, table)
        outputs = [model.predict(matrix), model.predict(matrix, output_margin=True)]
    else:
        methods = [name for name in ("predict_proba", "predict") if hasattr(model, name)]
        outputs = [getattr(model, name)(TABLES[table]) for name in methods]
    return np.concatenate([np.ravel(output) for output in outputs]).astype(float).tolist()


def load_model(library, path):
    if path.suffix == ".pkl":
        return pickle.loads(path.read_bytes())
    if path.suffix == ".cbm":
        return library.CatBoost().load_model(str(path))
    return library.Booster(model_file=str(path))


def save_models(library, directory, features):
    list_cases, suffixes = {
        "xgboost": (list_xgboost_cases, [".json", ".ubj"]),
        "lightgbm": (list_lightgbm_cases, [".txt"]),
        "catboost": (list_catboost_cases, [".cbm"]),
        "imblearn": (list_imblearn_cases, []),
        "sklearn": (list_sklearn_cases, []),
    }[library.__name__]
    if library.__name__ == "xgboost" and not hasattr(library, "build_info"):
        suffixes = [".json"]  # UBJSON and build_info both came with 1.6
    expected = {}
    for feature, variant, table, fit in list_cases(library):
        if features and feature not in features:
            continue
        try:
            model = fit()
            predictions = predict_all(library, model, table)
        except Exception as error:  # noqa: BLE001 - an older release rejects options in many ways
            sys.stderr.write(f"{feature}@{variant} is left out: {str(error)[:100]!r}\n")
            continue
        is_pickled = feature == "pickle" or feature in META_ESTIMATORS
        for suffix in [".pkl"] if is_pickled else suffixes:
            path = directory / f"{feature}@{variant}{suffix}"
            if is_pickled:
                path.write_bytes(pickle.dumps(model))
            else:
                model.save_model(str(path))
            expected[path.name] = {"table": table, "predictions": predictions}
    (directory / "expected.json").write_text(json.dumps(expected))


def compute_error(library_name, path, case):
    library = import_module(library_name)
    expected = np.array(case["predictions"])
    is_unwrapped = path.name.startswith(("pickle@", "pipeline@", "search@"))
    has_booster = library_name in ("xgboost", "lightgbm")
    predict = predict_through_booster if is_unwrapped and has_booster else predict_all
    with suppress(Exception):
        actual = predict(library, load_model(library, path), case["table"])
        return float((np.abs(actual - expected) / (1 + np.abs(expected))).max())
    return None


def compute_errors(library_name, directory):
    """Score in a child process, because a file of another release can cause a segfault."""
    cases = json.loads((directory / "expected.json").read_text())
    errors = {}
    while remaining := [name for name in cases if name not in errors]:
        with ProcessPoolExecutor(1, get_context("fork")) as pool, suppress(BrokenProcessPool):
            for name in remaining:
                errors[name] = None
                job = pool.submit(compute_error, library_name, directory / name, cases[name])
                errors[name] = job.result()
    return errors


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    command, library_name, *arguments = sys.argv[1:]
    module = import_module(library_name)
    if command == "save":
        save_models(module, Path(arguments[0]), arguments[1:])
    else:
        with redirect_stdout(sys.stderr):
            results = {path: compute_errors(library_name, Path(path)) for path in arguments}
        sys.stdout.write("\n" + json.dumps(results))
