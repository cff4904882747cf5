"""The allow-list of names that a pickle may import. See docs/model-guard.md for the rationale."""

import functools
import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module, resources

_MODULE_ALIASES = {
    "__builtin__": "builtins",  # pickle protocol 2 writes this name and the next
    "copy_reg": "copyreg",
    "_loss": "sklearn._loss._loss",  # as scikit-learn 1.6 and 1.7 write it
}
_SKIPPED_MODULES = {"conftest", "estimator_checks", "experimental", "externals", "setup", "tests"}


def normalize_module_name(module: str) -> str:
    """Return the name under which `module` appears in the allow-list."""
    return _MODULE_ALIASES.get(module, module)


@functools.cache
def load_allowed_names() -> frozenset[str]:
    """Return the qualified names in `allowed.txt`, and those of scikit-learn's estimators."""
    names = {f"{cls.__module__}.{cls.__name__}" for cls in iter_estimator_classes("sklearn")}
    return load_names("allowed.txt") | names


@functools.cache
def load_names(file_name: str) -> frozenset[str]:
    """Return the qualified names that the package's resource `file_name` lists by module."""
    names = set()
    text = resources.files(__package__).joinpath(file_name).read_text(encoding="utf-8")
    module = ""
    for line in text.splitlines():
        for token in line.partition("#")[0].split():
            if token.endswith(":"):
                module = token[:-1]
            else:
                names.add(f"{module}.{token}")
    return frozenset(names)


def iter_estimator_classes(package: str) -> Iterator[type]:
    """Yield the classes that `all_estimators` lists, without its side effect of importing torch."""
    from sklearn.base import BaseEstimator

    for _, name, is_package in pkgutil.iter_modules(import_module(package).__path__):
        if name.startswith("_") or name in _SKIPPED_MODULES:
            continue
        for class_name, cls in inspect.getmembers(
            import_module(f"{package}.{name}"), inspect.isclass
        ):
            is_concrete = not (
                class_name.startswith("_") or cls is BaseEstimator or inspect.isabstract(cls)
            )
            if is_concrete and issubclass(cls, BaseEstimator):
                yield cls
        if is_package:
            yield from iter_estimator_classes(f"{package}.{name}")
