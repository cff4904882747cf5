"""Readers that deserialize a fitted model, selected by the file's content and not its extension."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from explainers.io.file_formats import (
    TABLE_FORMATS,
    FileFormat,
    decompress_source,
    detect_format,
    make_damaged_file_error,
)
from explainers.io.model_files import native_probe, tree_validation
from explainers.io.model_files.compatibility import check_compatibility, check_same_minor_version
from explainers.io.model_files.pickles import read_pickle, read_skops
from explainers.io.model_files.text_preprocessors import read_text_preprocessor
from explainers.io.sources import FileSource
from explainers.models.adapters.onnx_graph import check_self_contained
from explainers.models.adapters.torch import SavedProgram
from explainers.models.bundles import ModelBundle
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.optional_imports import require_optional_library

_DELIMITED_TEXT = re.compile(rb"(?![\[{<])(?:.*\n){0,5}?(?:[^,;\t|\n]*[,;\t|].*(?:\n|$)){2}")


def read_model_bundle(parts: Sequence[object], *, trust: bool = False) -> object:
    """Read `parts`, a model followed by its preprocessors, each a `FileSource` or an object.

    A single part is returned as is. Several are returned in a dict, keyed by file or type name.
    """
    model = read_model(parts[0], trust=trust) if isinstance(parts[0], FileSource) else parts[0]
    preprocessors = [
        read_preprocessor(part, trust=trust) if isinstance(part, FileSource) else part
        for part in parts[1:]
    ]
    if not preprocessors:
        return model
    container = {"model": model}
    for part, preprocessor in zip(parts[1:], preprocessors, strict=True):
        name = part.name if isinstance(part, FileSource) else type(part).__name__
        bundle = ModelBundle.from_container(preprocessor)
        # The model and preprocessor may be swapped, but a second model must not be ignored.
        if bundle == ModelBundle() or (bundle.models and ModelBundle.from_container(model).models):
            raise InputError(
                translate(
                    "{file} is not a preprocessor. Give a fitted transformer, such as a scaler, "
                    "a dict of mappings by column, or a list of column names.",
                    file=name,
                )
            )
        container[f"{name.partition('.')[0]}_{len(container)}"] = preprocessor
    return container


def read_preprocessor(source: FileSource, *, trust: bool = False) -> object:
    """Like `read_model`, but also reads mappings or column names that were saved as text."""
    source = decompress_source(source)
    if (contents := read_text_preprocessor(source)) is not None:
        return contents
    if detect_format(source) == FileFormat.JSON:
        raise make_damaged_file_error(source)
    return read_model(source, trust=trust)


def read_model(source: FileSource, *, trust: bool = False) -> object:
    """Return the estimator or booster in `source`. `trust` lets the file run any code."""
    source = decompress_source(source)
    readers: dict[FileFormat, Callable[[FileSource], object]] = {
        FileFormat.PICKLE: partial(read_pickle, trust=trust),
        FileFormat.SKOPS: partial(read_skops, trust=trust),
        FileFormat.XGBOOST: _read_xgboost,
        FileFormat.LIGHTGBM: _read_lightgbm,
        FileFormat.CATBOOST: _read_catboost,
        FileFormat.ONNX: _read_onnx,
        FileFormat.TORCH_PROGRAM: partial(_read_torch_program, trust=trust),
    }
    file_format = detect_format(source)
    if file_format not in readers:
        raise InputError(_format_unsupported_file_message(source, file_format))
    return readers[file_format](source)


def _read_xgboost(source: FileSource) -> object:
    import xgboost  # slow to import, and only some models need it

    if not source.content.rstrip().endswith((b"}", b"]")):
        raise make_damaged_file_error(source)
    check_compatibility(source.content, source.name)
    try:
        native_probe.probe_xgboost(source.content)
        # XGBoost warns about files of older versions; `check_compatibility` has checked this one.
        with xgboost.config_context(verbosity=0):
            booster = xgboost.Booster(model_file=bytearray(source.content))
        tree_validation.validate_xgboost_trees(booster)
    except ValueError as error:  # includes XGBoostError
        check_same_minor_version(source.content, source.name)
        raise InputError(
            translate(
                "XGBoost {version} cannot read {file}: it is damaged, cut short, or not a saved "
                'model. Save it again with save_model("model.json").',
                version=xgboost.__version__,
                file=source.name,
            )
        ) from error
    return booster


def _read_lightgbm(source: FileSource) -> object:
    with require_optional_library("lightgbm"):
        import lightgbm

    text = source.content.decode(errors="replace").replace("\r\n", "\n")
    has_footer = "\npandas_categorical:" in text or "end of parameters" in text
    if "\nend of trees" not in text or ("\nparameters:" in text and not has_footer):
        raise make_damaged_file_error(source)
    check_compatibility(source.content, source.name)
    try:
        text = re.sub(r"\ntree_sizes=.*", "", text, count=1)  # disables threaded parsing
        native_probe.probe_lightgbm(text)
        return lightgbm.Booster(model_str=text)
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        check_same_minor_version(source.content, source.name)
        raise make_damaged_file_error(source) from error


def _read_catboost(source: FileSource) -> object:
    with require_optional_library("catboost"):
        import catboost

    check_compatibility(source.content, source.name)
    try:
        native_probe.probe_catboost(source.content)
        return catboost.CatBoost().load_model(blob=source.content)
    except (catboost.CatBoostError, ValueError) as error:
        check_same_minor_version(source.content, source.name)
        raise make_damaged_file_error(source) from error


def _read_onnx(source: FileSource) -> object:
    with require_optional_library("onnx"):
        import onnx

    try:
        model = onnx.load_model_from_string(source.content)  # does not load external data
    except Exception as error:  # protobuf's DecodeError, which ONNX does not export
        raise make_damaged_file_error(source) from error
    if not (model.graph.output and model.opset_import):
        raise make_damaged_file_error(source)
    check_self_contained(model)  # before the probe, which would open external data files
    try:
        native_probe.probe_onnx(source.content)
    except tree_validation.CorruptModelError as error:
        raise make_damaged_file_error(source) from error
    return model


def _read_torch_program(source: FileSource, *, trust: bool) -> object:
    if not trust:
        raise InputError(
            translate(
                "{file} is a PyTorch program, which can run any code when it is loaded. If you "
                "trust it, open it from the command line with --trust.",
                file=source.name,
            )
        )
    return SavedProgram(source.content)


def _format_unsupported_file_message(source: FileSource, file_format: FileFormat) -> str:
    if file_format == FileFormat.TORCH_PICKLE:
        return translate(
            "{file} is from torch.save or TorchScript, which Whybench does not read. Save the "
            "network with torch.export.save, or hand it to launch() in Python.",
            file=source.name,
        )
    if file_format == FileFormat.XGBOOST_LEGACY:
        return translate(
            "{file} is in XGBoost's old binary format, which XGBoost no longer reads. Load it in "
            'XGBoost 3.0 or older and save it with save_model("model.json").',
            file=source.name,
        )
    if file_format == FileFormat.XGBOOST_DUMP:
        return translate(
            "{file} is a printout of XGBoost's trees from dump_model, which cannot be loaded. Save "
            'the model with save_model("model.json").',
            file=source.name,
        )
    if file_format == FileFormat.ARCHIVE:
        return translate(
            "{file} is a zip archive. Unpack it and use the model inside.", file=source.name
        )
    head = source.content[: 2**12]
    if file_format in TABLE_FORMATS or (b"\0\0" not in head and _DELIMITED_TEXT.match(head)):
        return translate(
            "{file} is a table, not a model. Check that the two are not swapped.", file=source.name
        )
    return translate(
        "{file} is not a model file that Whybench reads. It reads joblib, pickle, skops, XGBoost "
        "JSON or UBJ, LightGBM text, CatBoost .cbm, ONNX, and MLflow model folders.",
        file=source.name,
    )
