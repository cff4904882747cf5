"""Errors for optional libraries that are not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

# Module name -> (library name, arguments of `pip install`).
EXTRAS = {
    "captum": ("Captum", "captum"),
    "catboost": ("CatBoost", "catboost"),
    "category_encoders": ("category_encoders", "category-encoders"),
    "feature_engine": ("feature-engine", "feature-engine"),
    "imblearn": ("imbalanced-learn", "imbalanced-learn"),
    "lightgbm": ("LightGBM", "lightgbm"),
    "onnx": ("ONNX", "onnx onnxruntime"),
    "onnxruntime": ("ONNX Runtime", "onnx onnxruntime"),
    "skrub": ("skrub", "skrub"),
    "torch": ("PyTorch", "torch captum"),
}


def make_missing_library_error(module_name: str) -> InputError:
    """Return the error that explains how to install `module_name`, a key of `EXTRAS`."""
    library, packages = EXTRAS[module_name]
    return InputError(
        translate(
            "This model needs {library}, which is not installed. Run “pip install {packages}” in "
            "Whybench's environment and try again.",
            library=library,
            packages=packages,
        )
    )


@contextmanager
def require_optional_library(module_name: str) -> Iterator[None]:
    """Convert an `ImportError` in the block to the installation hint for `module_name`."""
    try:
        yield
    except ImportError as error:
        raise make_missing_library_error(module_name) from error
