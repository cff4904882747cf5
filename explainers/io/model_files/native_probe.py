"""Validation of saved models before they reach native code, where a crash ends the process.

Each model is first loaded in a subprocess. That does not visit tree nodes that only some rows
reach, so `tree_validation` also checks every node index.
"""

import io
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from explainers.io.model_files import tree_validation
from explainers.utils.compat import lightgbm as lightgbm_compat
from explainers.utils.compat import xgboost as xgboost_compat

_PROBE_SCRIPT = Path(__file__).with_name("native_probe_script.py")
_PICKLED_XGBOOST = re.compile(rb"\{L\0{7}\x06Config")
_QUOTED_LIGHTGBM = re.compile(rb'"content": ("\\"tree\\\\nversion=.*")')  # JSON within JSON
_BASE_TIMEOUT_SECONDS = 30
_MIN_BYTES_PER_SECOND = 2**20


def probe_xgboost(content: bytes, *, is_pickled: bool = False) -> None:
    """Raise `CorruptModelError` unless XGBoost loads `content`, a model or a pickled state."""
    _probe_in_subprocess(
        "pickled xgboost" if is_pickled else "xgboost", xgboost_compat.get_library_path(), content
    )


def probe_catboost(content: bytes) -> None:
    """Raise `CorruptModelError` if CatBoost crashes while loading or scoring `content`."""
    _probe_in_subprocess("catboost", os.pathsep.join(sys.path), content)


def probe_onnx(content: bytes) -> None:
    """Raise `CorruptModelError` if onnxruntime crashes or hangs on a self-contained model."""
    _probe_in_subprocess("onnx", os.pathsep.join(sys.path), content)


def probe_lightgbm(text: str) -> None:
    """Raise `CorruptModelError` unless the trees in `text` are valid and LightGBM loads it."""

    tree_validation.validate_lightgbm_trees(text)
    _probe_in_subprocess("lightgbm", lightgbm_compat.get_library_path(), text.encode())


@contextmanager
def validate_restored_object(instance: Any, state: Any) -> Iterator[None]:
    """Wrap the restoring of `state` into `instance`, validating any model that runs natively."""
    library = type(instance).__module__.partition(".")[0]
    is_booster = type(instance).__name__ == "Booster"
    if library == "xgboost" and is_booster:
        import xgboost

        probe_xgboost(bytes(state["handle"]), is_pickled=True)
        # XGBoost warns about any pickle of another version; `compatibility` has checked this one.
        with xgboost.config_context(verbosity=0):
            yield
        tree_validation.validate_xgboost_trees(instance)
        return
    if library == "lightgbm" and is_booster:
        probe_lightgbm(state.get("_handle") or state["handle"])
    elif library == "catboost" and "__model" in state:
        probe_catboost(bytes(state["__model"]))
    else:
        tree_validation.validate_sklearn_trees(instance, state)
    yield


def probe_skops_boosters(content: bytes) -> None:
    """Probe the boosters in a skops file: XGBoost's are zip members, and LightGBM's are text."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    for member in map(archive.read, archive.namelist()):
        if _PICKLED_XGBOOST.match(member):
            import xgboost

            booster = xgboost.Booster()
            state = {"handle": bytearray(member)}
            with validate_restored_object(booster, state):
                booster.__setstate__(state)
    for text in set(_QUOTED_LIGHTGBM.findall(archive.read("schema.json"))):
        probe_lightgbm(orjson.loads(orjson.loads(text)))


def _probe_in_subprocess(model_format: str, library_path: str, content: bytes) -> None:
    try:
        subprocess.run(  # noqa: S603 - no shell, and our own script
            [sys.executable, "-I", "-S", _PROBE_SCRIPT, model_format, library_path],
            input=content,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            timeout=_BASE_TIMEOUT_SECONDS + len(content) / _MIN_BYTES_PER_SECOND,
            check=True,
        )
    except subprocess.SubprocessError as error:
        raise tree_validation.CorruptModelError(
            f"the {model_format} model crashed, timed out or failed to load in a subprocess"
        ) from error
