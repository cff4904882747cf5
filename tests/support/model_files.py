"""Functions that save a model in each supported file format and return the path to open."""

import pickle
import shutil

import joblib


def save_joblib(model, directory, name="model.joblib"):
    joblib.dump(model, directory / name, compress=3)
    return directory / name


def save_pickle(model, directory):
    (directory / "model.pkl").write_bytes(pickle.dumps(model))
    return directory / "model.pkl"


def save_skops(model, directory):
    import skops.io

    skops.io.dump(model, directory / "model.skops")
    return directory / "model.skops"


def make_native_saver(suffix):
    def save_native(model, directory):
        getattr(model, "booster_", model).save_model(str(directory / f"model.{suffix}"))
        return directory / f"model.{suffix}"

    return save_native


def make_mlflow_directory(directory, flavor):
    (directory / "MLmodel").write_text(f"flavors:\n  python_function: {{}}\n  {flavor}\n")
    (directory / "requirements.txt").write_text("mlflow\n")
    return directory


def save_mlflow_directory(model, directory):
    save_pickle(model, directory)
    return make_mlflow_directory(directory, "sklearn: {pickled_model: model.pkl}")


def zip_directory(model_directory):
    return shutil.make_archive(
        str(model_directory), "zip", model_directory.parent, model_directory.name
    )


def save_mlflow_zip(model, directory):
    model_directory = directory / "run"
    model_directory.mkdir()
    make_native_saver("ubj")(model, model_directory)
    return zip_directory(make_mlflow_directory(model_directory, "xgboost: {data: model.ubj}"))


def save_onnx(model, directory, rows, **options):
    from skl2onnx import to_onnx

    converted = to_onnx(model, rows[:1], options=options or None)
    (directory / "model.onnx").write_bytes(converted.SerializeToString())
    return directory / "model.onnx"
