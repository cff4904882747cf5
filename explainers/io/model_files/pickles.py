"""Loading of pickle, joblib and skops files, restricted to the names on the allow-list."""

import functools
import io
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib.numpy_pickle import NumpyUnpickler

from explainers.io.file_formats import FileFormat, detect_format, make_damaged_file_error
from explainers.io.model_files import native_probe, tree_validation
from explainers.io.model_files.allow_list import load_allowed_names, normalize_module_name
from explainers.io.model_files.compatibility import check_compatibility, check_same_minor_version
from explainers.io.model_files.converters.formula_design import UnsupportedFormulaError
from explainers.io.model_files.encoder_libraries import restore_encoders
from explainers.io.model_files.inert_loading import (
    TABLE_STORING_LIBRARIES,
    convert_inert_model,
    find_substitute,
)
from explainers.io.model_files.unsafe_parameters import find_unsafe_parameter, iter_nested_objects
from explainers.io.sources import FileSource
from explainers.models.inert import InertObject
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.optional_imports import EXTRAS, make_missing_library_error

_DISTRIBUTION_NAME = re.compile(r"scipy\.stats\._\w+\.\w+_(gen|frozen)|numpy\.vectorize")


class _DistributionStub:
    """A stub for the distributions of a randomized search, which prediction does not use.

    SciPy's distributions would execute source text from the file when they are unpickled.
    """

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


class _ValidatingUnpickler(NumpyUnpickler):  # type: ignore[misc]
    """joblib's unpickler, which also reads plain pickles, with validation of native models."""

    def __init__(self, source: FileSource) -> None:
        super().__init__("", io.BytesIO(source.content), ensure_native_byte_order=True)
        self._file_name = source.name
        self.dispatch = NumpyUnpickler.dispatch | {
            pickle.BUILD[0]: _ValidatingUnpickler._load_validated_build
        }

    def _load_validated_build(self) -> None:
        instance, state = self.stack[-2:]
        with native_probe.validate_restored_object(instance, state):
            self.load_build()
        if isinstance(instance, InertObject):
            self._replace_inert_model(instance)

    def _replace_inert_model(self, instance: InertObject) -> None:
        """Put the estimator that `instance` describes on the stack and in the memo."""
        try:
            model = convert_inert_model(instance)
        except UnsupportedFormulaError as error:
            part = translate("{term} in its formula", term=str(error)[:150])
            raise _make_disallowed_name_error(part, self._file_name) from None
        if model is not instance:
            self.stack[-1] = model
            self.memo.update({key: model for key, item in self.memo.items() if item is instance})

    def find_class(self, module: str, name: str) -> Any:
        if module == "__main__" and not hasattr(sys.modules[module], name.partition(".")[0]):
            raise InputError(
                translate(
                    "{file} uses {name}, which exists only in the script or notebook that saved "
                    "it. Call explainers.launch(model, data) there, or move {name} into a module "
                    "and save the model again.",
                    file=self._file_name,
                    name=name[:200],
                )
            )
        return super().find_class(module, name)


class _RestrictedUnpickler(_ValidatingUnpickler):
    """A validating unpickler that imports only names on the allow-list."""

    _accepts_tables = False

    def find_class(self, module: str, name: str) -> Any:
        module = normalize_module_name(module)
        qualified_name = f"{module}.{name}"
        if _DISTRIBUTION_NAME.fullmatch(qualified_name):
            return _DistributionStub
        if qualified_name == "builtins.getattr":
            return functools.partial(_get_stub_method, self._file_name)
        self._accepts_tables |= module.partition(".")[0] in TABLE_STORING_LIBRARIES
        if substitute := find_substitute(qualified_name, accepts_tables=self._accepts_tables):
            return substitute
        if module.startswith("pandas") and name == "DataFrame":
            raise InputError(
                translate(
                    "{file} holds a pandas DataFrame, which is not loaded from a pickle. Save the "
                    "model alone, and the table as CSV or Parquet.",
                    file=self._file_name,
                )
            )
        if "." in name or qualified_name not in load_allowed_names():
            raise _make_disallowed_name_error(qualified_name, self._file_name)
        return super().find_class(module, name)


def _get_stub_method(file_name: str, instance: object, name: str) -> None:
    """Replace `getattr`, which pickle uses for bound methods. Only a stub's are accepted."""
    if not isinstance(instance, _DistributionStub | InertObject):
        raise _make_disallowed_name_error(
            f"getattr({type(instance).__name__}, {name!r})", file_name
        )


def read_pickle(source: FileSource, trust: bool) -> object:
    """Return the object in a pickle or joblib file. `trust` disables the allow-list."""
    if not source.content.endswith(pickle.STOP):
        raise make_damaged_file_error(source)
    content = extract_searchable_bytes(source)
    check_compatibility(content, source.name, is_pickled=True)
    unpickler = _ValidatingUnpickler(source) if trust else _RestrictedUnpickler(source)
    with _wrap_load_errors(source, content):
        model = unpickler.load()
        restore_encoders(model, source.name)
    return model if trust else _validate_parameters(model, source.name)


def read_skops(source: FileSource, trust: bool) -> object:
    """Return the object in a skops file. Types that skops distrusts must be on the allow-list."""
    import skops.io  # slow to import, and only these files need it

    content = extract_searchable_bytes(source)
    check_compatibility(content, source.name, is_pickled=True)
    with _wrap_load_errors(source, content):
        names = skops.io.get_untrusted_types(data=source.content)
    for name in names:
        module, _, member_name = name.rpartition(".")
        qualified_name = f"{normalize_module_name(module)}.{member_name}"
        if not trust and qualified_name not in load_allowed_names():
            raise _make_disallowed_name_error(name, source.name)
    with _wrap_load_errors(source, content):
        native_probe.probe_skops_boosters(source.content)
        model = skops.io.loads(source.content, trusted=names)
        for instance in iter_nested_objects(model):
            tree_validation.validate_sklearn_trees(instance)
        restore_encoders(model, source.name)
    return model if trust else _validate_parameters(model, source.name)


def extract_searchable_bytes(source: FileSource) -> bytes:
    """Return the bytes in which a model file names its types and versions, with no encoding."""
    if source.content.startswith(pickle.GLOBAL):  # pickle protocol 0 escapes control characters
        return source.content.decode("raw_unicode_escape", "ignore").encode("latin-1", "ignore")
    if detect_format(source) != FileFormat.SKOPS:
        return source.content
    with _wrap_load_errors(source, b""):
        archive = zipfile.ZipFile(io.BytesIO(source.content))
        boosters = [name for name in archive.namelist() if name.endswith(".bin")]
        return b"".join(map(archive.read, ["schema.json", *boosters]))


@contextmanager
def _wrap_load_errors(source: FileSource, searchable_bytes: bytes) -> Iterator[None]:
    """Convert any exception to `InputError`. Wrap only deserialization, or bugs get misreported."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a broken file can fail in any way
        check_same_minor_version(searchable_bytes, source.name)
        raise _make_load_error(source.name, error) from error


def _validate_parameters(model: object, file_name: str) -> object:
    if parameter := find_unsafe_parameter(model):
        raise _make_disallowed_name_error(parameter, file_name)
    return model


def _make_disallowed_name_error(name: str, file_name: str) -> InputError:
    return InputError(
        translate(
            "{file} was not opened, because it uses {name}, which is not among the model parts "
            "known to be safe to load. If you trust the file, there are two ways: load it in your "
            "own Python and call explainers.launch(model, data), or add --trust on the command "
            "line, as in: whybench MODEL DATA --trust",
            file=file_name,
            name=name[:200],
        )
    )


def _make_load_error(file_name: str, error: Exception) -> InputError:
    if not isinstance(error, ImportError):
        return InputError(
            translate(
                "{file} is damaged or cut short, or was saved with other versions of its "
                "libraries. Save or copy it again, or install Whybench into the environment that "
                "made it. Loading stopped at {error}: {detail}",
                file=file_name,
                error=type(error).__name__,
                detail=str(error)[:200],
            )
        )
    if (library := str(error.name).partition(".")[0]) in EXTRAS:
        return make_missing_library_error(library)
    return InputError(
        translate(
            "{file} needs {module}, which is not installed here. Install Whybench into the "
            "environment that made the model and run it there.",
            file=file_name,
            module=error.name,
        )
    )
