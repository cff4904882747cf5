"""Validation and completion of unpickled category_encoders, feature-engine and skrub objects."""

import inspect

from sklearn.base import BaseEstimator

from explainers.io.model_files.compatibility import OtherVersionError
from explainers.io.model_files.unsafe_parameters import iter_nested_objects
from explainers.io.model_files.versions import (
    CATEGORY_ENCODERS,
    ENCODER_LIBRARIES,
    format_version,
    get_installed_version,
)
from explainers.models.inert import restore_pandas_objects
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


def restore_encoders(model: object, file_name: str) -> None:
    """Check the version of each encoder in `model`, and rebuild its lookup tables in place.

    Only `mapping`, which is indexed and never called, receives real pandas objects. As a pipeline
    step, a DataFrame's `transform` would call any of its methods by name.
    """
    for instance in list(iter_nested_objects(model)):
        module = type(instance).__module__.partition(".")[0]
        if module not in ENCODER_LIBRARIES or not isinstance(instance, BaseEstimator):
            continue
        _check_parameters(instance, ENCODER_LIBRARIES[module], file_name)
        if module == "category_encoders" and "mapping" in vars(instance):
            # A new dict, because the file may hold another reference to the old one.
            mapping = restore_pandas_objects(instance.mapping)
            instance.__dict__ = vars(instance) | {"mapping": mapping}


def _check_parameters(encoder: BaseEstimator, library: str, file_name: str) -> None:
    """Raise unless `encoder` has the parameters of the installed class. Files record no version."""
    parameters = set(inspect.signature(type(encoder)).parameters)
    saved = {name for name in vars(encoder) if name == name.strip("_")}
    unknown = saved - parameters - _list_referenced_names(type(encoder))
    missing = parameters - saved
    if not missing and not unknown:
        return
    mismatch = translate(
        "{file} was saved with another version of {library} than {running}: its {kind} differs "
        "in {parameter}.",
        file=file_name,
        library=library,
        running=format_version(get_installed_version(library)),
        kind=type(encoder).__name__,
        parameter=min(missing | unknown)[:200],
    )
    if library == CATEGORY_ENCODERS and missing:  # its attributes identify an older release
        raise OtherVersionError(mismatch)
    hint = translate("Install Whybench into the environment that made the model and run it there.")
    raise InputError(f"{mismatch} {hint}")


def _list_referenced_names(encoder_class: type) -> set[str]:
    """Return the names that the methods of `encoder_class` use, including all its attributes."""
    members = [member for base in encoder_class.__mro__ for member in vars(base).values()]
    methods = map(inspect.unwrap, filter(inspect.isfunction, members))
    return {name for method in methods for name in method.__code__.co_names}
