"""Load a model from standard input and score one row: `native_probe_script.py FORMAT LIBRARY`.

The script isolates native crashes from the server. It calls a C library through ctypes, because
importing the Python package would take twenty times as long as the probe. CatBoost and onnxruntime
have no such library, so for them LIBRARY is the import search path.
"""

import ctypes
import os
import sys
from contextlib import suppress
from typing import Any

_MAX_ROW_LENGTH = 10_000_000  # values in an input or output row
_ONNX_TYPES = {"float": "float32", "string": "str"}
_XGBOOST_PREDICT_CONFIG = (
    b'{"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0,'
    b' "strict_shape": false}'
)


def _run_xgboost_probe(library: ctypes.CDLL, load_function: Any, content: bytes) -> None:
    booster = ctypes.c_void_p()
    feature_count = ctypes.c_uint64()
    _exit_if_false(library.XGBoosterCreate(None, ctypes.c_uint64(0), ctypes.byref(booster)) == 0)
    _exit_if_false(load_function(booster, content, ctypes.c_uint64(len(content))) == 0)
    _exit_if_false(library.XGBoosterGetNumFeature(booster, ctypes.byref(feature_count)) == 0)
    matrix = ctypes.c_void_p()
    output_size = ctypes.c_uint64()
    output = ctypes.c_void_p()
    zeros = _allocate_zeros(feature_count.value)
    library.XGDMatrixCreateFromMat(
        zeros, ctypes.c_uint64(1), feature_count, ctypes.c_float(-1), ctypes.byref(matrix)
    )
    # The status is ignored: a valid model may reject this synthetic row. Only a crash counts.
    shape = ctypes.c_void_p()
    library.XGBoosterPredictFromDMatrix(
        booster,
        matrix,
        _XGBOOST_PREDICT_CONFIG,
        ctypes.byref(shape),
        ctypes.byref(output_size),
        ctypes.byref(output),
    )
    status = library.XGBoosterSaveModelToBuffer(
        booster, b'{"format": "ubj"}', ctypes.byref(output_size), ctypes.byref(output)
    )
    _exit_if_false(status == 0)
    library.XGBoosterFree(booster)


def _run_lightgbm_probe(library: ctypes.CDLL, content: bytes) -> None:
    booster = ctypes.c_void_p()
    iteration_count = ctypes.c_int()
    feature_count = ctypes.c_int()
    class_count = ctypes.c_int()
    status = library.LGBM_BoosterLoadModelFromString(
        content, ctypes.byref(iteration_count), ctypes.byref(booster)
    )
    _exit_if_false(status == 0)
    library.LGBM_BoosterGetNumFeature(booster, ctypes.byref(feature_count))
    library.LGBM_BoosterGetNumClasses(booster, ctypes.byref(class_count))
    row = _allocate_zeros(feature_count.value)
    output = _allocate_zeros(class_count.value)
    output_size = ctypes.c_int64()
    library.LGBM_BoosterPredictForMat(
        booster, row, 0, 1, feature_count, 1, 0, 0, -1, b"", ctypes.byref(output_size), output
    )
    library.LGBM_BoosterSaveModelToString(
        booster, 0, -1, 0, ctypes.c_int64(0), ctypes.byref(output_size), None
    )
    library.LGBM_BoosterFree(booster)


def _run_catboost_probe(content: bytes) -> None:
    import catboost

    model = catboost.CatBoost().load_model(blob=content)
    string_indices = {*model.get_cat_feature_indices(), *model.get_text_feature_indices()}
    feature_indices = range(len(model.feature_names_))
    rows = [
        ["a" if index in string_indices else value for index in feature_indices]
        for value in (-1e30, 0, 1e30)
    ]
    with suppress(catboost.CatBoostError):
        model.predict(rows)


def _run_onnx_probe(content: bytes) -> None:
    """Suppress exceptions, which the server reports itself. Only a crash or a hang counts."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with suppress(Exception):
        import numpy as np
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        for value in (1, 0, -(2**30), 2**30):
            feed = {}
            for tensor in session.get_inputs():
                dtype = tensor.type.removeprefix("tensor(").removesuffix(")")
                shape = [size if isinstance(size, int) else 1 for size in tensor.shape]
                feed[tensor.name] = np.full(shape, value).astype(_ONNX_TYPES.get(dtype, dtype))
            with suppress(Exception):
                session.run(None, feed)


def _allocate_zeros(count: int) -> Any:
    _exit_if_false(0 < count <= _MAX_ROW_LENGTH)
    return (ctypes.c_double * count)()


def _exit_if_false(condition: bool) -> None:
    if not condition:
        sys.exit(1)


def _limit_memory(file_bytes: int) -> None:
    """Cap the data segment, because a corrupt count can request all available memory."""
    with suppress(ImportError, ValueError, OSError):  # not every system has these limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (2**30 + 100 * file_bytes,) * 2)


def main(model_format: str, library_path: str) -> None:
    """Probe the model on standard input. A nonzero exit status means that it is corrupt."""
    content = sys.stdin.buffer.read()
    if run_probe := {"catboost": _run_catboost_probe, "onnx": _run_onnx_probe}.get(model_format):
        sys.path[:] = library_path.split(os.pathsep)
        run_probe(content)
        return
    try:
        library = ctypes.CDLL(library_path)
    except OSError:  # the library loads only through its package, so the file cannot be probed
        return
    _limit_memory(len(content))
    if model_format == "lightgbm":
        _run_lightgbm_probe(library, content)
    elif model_format == "xgboost":
        _run_xgboost_probe(library, library.XGBoosterLoadModelFromBuffer, content)
    else:
        _run_xgboost_probe(library, library.XGBoosterUnserializeFromBuffer, content)


if __name__ == "__main__":
    # ctypes raises AttributeError for a function that the library lacks: the file may be valid.
    with suppress(AttributeError):
        main(*sys.argv[1:])
