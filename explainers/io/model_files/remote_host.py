"""The worker script behind a `RemoteModel`. It runs in the model's matching environment.

It reads and wraps the model with the same code as the parent process, allow-list included. That
code may therefore import, at module level, only the packages that `environment_specs` installs.
"""

import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from explainers.io.model_files.compatibility import OtherVersionError
from explainers.io.model_files.pickles import extract_searchable_bytes
from explainers.io.model_files.readers import read_model_bundle
from explainers.io.model_files.versions import (
    SCIKIT_LEARN,
    format_version,
    get_installed_version,
    read_saved_versions,
)
from explainers.io.sources import FileSource
from explainers.models.factory import wrap_model
from explainers.models.links import Link
from explainers.models.outputs import select_model_output
from explainers.models.prediction_errors import MultipleOutputsError
from explainers.models.serialization import deserialize, serialize
from explainers.models.training_stats import read_training_stats
from explainers.trees.ensemble import UnsupportedTreesError
from explainers.utils.errors import InputError

_state = SimpleNamespace(model=None, load_error=None, custom_link=None, libraries=())


def _load_model(
    _callback: object,
    files: list[Any],
    trust: bool,
    directories: list[str],
    table: Any = None,
    output_index: int | None = None,
    skipped_preprocessors: Sequence[str] = (),
) -> None:
    """Load the model in `files`. A load error is stored, and returned by every later call."""
    sys.path.extend(directories)
    sources = [FileSource(name, content.tobytes()) for name, content in files]
    saved_versions = read_saved_versions(extract_searchable_bytes(sources[0]))
    _state.libraries = dict.fromkeys([SCIKIT_LEARN, *saved_versions])
    try:
        _state.model = wrap_model(read_model_bundle(sources, trust=trust))
        if skipped_preprocessors:
            _state.model = _state.model.saved_preprocessing.rebuild(tuple(skipped_preprocessors))
        if output_index is not None:
            _state.model = select_model_output(_state.model, output_index)
        if table is not None:
            _state.model = _state.model.infer_metadata(deserialize(table))
    except OtherVersionError as error:
        _state.load_error = error.mismatch
    except InputError as error:
        _state.load_error = str(error)


def _make_handler(function: Callable[..., Any]) -> Callable[..., dict[str, Any]]:
    """Wrap `function` to deserialize its arguments, and serialize its result or `InputError`."""

    def handle_call(_callback: object, **arguments: Any) -> dict[str, Any]:
        if _state.load_error:
            return {"error": serialize(_state.load_error)}
        try:
            return {"value": serialize(function(*map(deserialize, arguments.values())))}
        except MultipleOutputsError as error:
            return {"output_count": error.output_count}
        except InputError as error:
            return {"error": serialize(str(error))}

    return handle_call


def _make_method_handler(method_name: str) -> Callable[..., dict[str, Any]]:
    """Return a handler that calls a method of the loaded `Model` on a batch of rows."""

    def call_method(rows: Any) -> Any:
        return getattr(_state.model, method_name)(rows)

    return _make_handler(call_method)


def _read_training_stats(rows: Any) -> Any:
    return read_training_stats(_state.model, rows)


def _get_native_importances() -> Any:
    return _state.model.adapter.get_native_importances()


def _get_metadata() -> dict[str, Any]:
    """Return the model's attributes that do not depend on a table."""
    model = _state.model
    return {
        "description": model.description,
        "notes": model.notes,
        "classes": model.classes,
        "has_predict_proba": model.has_predict_proba,
        "output_names": model.adapter.output_names,
        "has_default_output": model.adapter.has_default_output,
        "quantile": model.adapter.quantile,
        "replaced_intercept": model.adapter.replaced_intercept,
        "has_independent_labels": model.adapter.has_independent_labels,
        "score_cutoff": model.adapter.score_cutoff,
        "has_complete_metadata": model.adapter.has_complete_metadata,
        "threshold": model.threshold,
        "training_inputs": model.training_inputs,
        "preprocessor_names": model.saved_preprocessing.names,
        "saved_codes": model.saved_preprocessing.codes,
        "dropped_indices": sorted(model.dropped_indices),
        "versions": [
            f"{name} {format_version(get_installed_version(name))}" for name in _state.libraries
        ],
    }


def _extract_structure() -> Any:
    """Return the `ModelStructure`, None, or the reason why the trees are unsupported.

    A custom link cannot be serialized, so it stays here and only the margin model is returned.
    """
    try:
        structure = _state.model.adapter.extract_structure()
    except UnsupportedTreesError as error:
        return str(error)
    if structure is None or isinstance(structure.link, Link):
        return structure
    _state.custom_link = structure.link
    return structure.margin_model


def _apply_custom_link(margins: Any) -> Any:
    if _state.custom_link is None:  # the worker has restarted since `_extract_structure` ran
        _extract_structure()
    return _state.custom_link.to_prediction(margins)


HANDLERS = {
    "start": _load_model,
    "get_metadata": _make_handler(_get_metadata),
    "predict": _make_method_handler("predict"),
    "predict_class_indices": _make_method_handler("predict_class_indices"),
    "encode": _make_method_handler("encode"),
    "predict_encoded": _make_method_handler("predict_encoded"),
    "read_training_stats": _make_handler(_read_training_stats),
    "get_native_importances": _make_handler(_get_native_importances),
    "extract_structure": _make_handler(_extract_structure),
    "apply_custom_link": _make_handler(_apply_custom_link),
}
