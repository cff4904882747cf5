"""Specification of the environment that matches a model file, from a fixed set of libraries."""

import re
import sys
from importlib import metadata

from explainers.io.model_files.compatibility import get_compatible_features
from explainers.io.model_files.versions import (
    CATBOOST,
    CATEGORY_ENCODERS,
    LIGHTGBM,
    SCIKIT_LEARN,
    XGBOOST,
    Version,
    format_saved_version,
    format_version,
    get_installed_version,
    read_saved_versions,
)
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.isolation.environments import EnvironmentSpec
from explainers.utils.isolation.interpreters import find_interpreter

_MIN_VERSIONS = {SCIKIT_LEARN: (1, 0), XGBOOST: (1, 0), LIGHTGBM: (2,)}
# Older releases are replaced: scikit-learn 1.0.0 has no wheel for Python 3.10, and XGBoost
# cannot export its trees to memory before 1.6.
_MIN_INSTALLED_VERSIONS = {SCIKIT_LEARN: (1, 0, 1), XGBOOST: (1, 6, 2)}
_BOOSTER_MODULES = {
    XGBOOST: rb"xgboost\.core",
    LIGHTGBM: rb"lightgbm\.basic",
    CATBOOST: rb"catboost\.core",
}
# For a file that records no version of a booster that is not installed here either.
_DEFAULT_VERSIONS = {XGBOOST: (1, 6, 2), LIGHTGBM: (4, 6, 0), CATBOOST: (1, 2, 10)}
_POST_RELEASES = {"scikit-learn==1.4.1": ".post1", "xgboost==1.7.0": ".post0"}
# From each release on, the first and the last minor version of Python 3 that it has wheels for.
_PYTHON_RANGES: dict[str, dict[Version, tuple[int, int]]] = {
    SCIKIT_LEARN: {
        (1,): (10, 10),
        (1, 1, 3): (10, 11),
        (1, 3, 1): (10, 12),
        (1, 5, 2): (10, 13),
        (1, 7, 2): (10, 14),
        (1, 8): (11, 14),
        (1, 10): (12, 14),
    },
    XGBOOST: {(1,): (10, 14), (3, 3): (12, 14)},
    CATEGORY_ENCODERS: {(2,): (10, 14), (2, 9): (11, 14)},
    "skrub": {(0,): (11, 14)},
    "numpy": {(1,): (10, 12), (2,): (10, 13), (2, 3): (11, 14)},
    "pandas": {(2,): (10, 14), (3,): (11, 14)},
}
_READER_PACKAGES = ("joblib", "cloudpickle", "orjson")  # what Whybench's own reader imports
_GPU_PACKAGES = ("nvidia-nccl-cu12", "nvidia-nccl-cu13")


def build_matching_spec(
    content: bytes, file_name: str, *, is_skops: bool = False
) -> EnvironmentSpec:
    """Pin the libraries that saved `content`, with NumPy, SciPy and pandas of their time."""
    versions = _select_model_libraries(content, file_name)
    scikit_learn = versions[SCIKIT_LEARN]
    versions |= _select_numerical_libraries(scikit_learn, content)
    versions |= _select_encoder_libraries(scikit_learn, content)
    if _contains_module(content, rb"imblearn\.[\w.]+"):  # it records no version, and all agree
        versions["imbalanced-learn"] = (0, 12, 4) if scikit_learn < (1, 6) else (0, 14, 2)
    if versions.get(XGBOOST, (2,)) < (1, 7):  # it imports distutils
        versions["setuptools"] = (69, 5, 1)
    packages = list(_READER_PACKAGES)
    if _contains_module(content, rb"pyarrow\.lib"):
        packages.append("pyarrow")
    if CATBOOST in versions:
        packages.append("flatbuffers")
    if is_skops:
        packages.append("skops")
    pins = [f"{name}=={format_version(version)}" for name, version in versions.items()]
    pins += [f"{name}=={metadata.version(name)}" for name in packages]
    return EnvironmentSpec(
        name=f"scikit-learn-{format_version(scikit_learn)}",
        python_version=_select_python(versions),
        pins=tuple(pin + _POST_RELEASES.get(pin, "") for pin in pins),
        excluded_packages=_GPU_PACKAGES,
    )


def check_saved_versions(files: list[tuple[str, bytes]]) -> None:
    """Raise `InputError` if one of the (name, content) `files` is too old, or two conflict."""
    first_uses: dict[str, tuple[str, Version]] = {}
    for file_name, content in files:
        versions = read_saved_versions(content)
        _check_min_versions(versions, file_name)
        for library, version in versions.items():
            first_name, first_version = first_uses.setdefault(library, (file_name, version))
            if version[:2] != first_version[:2] and not get_compatible_features(
                library, version, first_version, is_pickled=True
            ):
                raise InputError(
                    translate(
                        "{first_file} was saved with {library} {first_version}, and {file} with "
                        "{version}. No environment suits both. Fit and save them with one version.",
                        first_file=first_name,
                        library=library,
                        first_version=format_saved_version(library, first_version),
                        file=file_name,
                        version=format_saved_version(library, version),
                    )
                )


def _select_model_libraries(content: bytes, file_name: str) -> dict[str, Version]:
    versions = read_saved_versions(content)
    _check_min_versions(versions, file_name)
    for library, module in _BOOSTER_MODULES.items():
        if library not in versions and _contains_module(content, module):
            versions[library] = get_installed_version(library) or _DEFAULT_VERSIONS[library]
    # A booster saved alone names no scikit-learn, but older ones break under 1.6 and later.
    is_old = versions.get(XGBOOST, (3,)) < (3,) or versions.get(LIGHTGBM, (4, 6)) < (4, 6)
    versions.setdefault(SCIKIT_LEARN, (1, 3, 2) if is_old else get_installed_version(SCIKIT_LEARN))
    return {
        library: max(version, _MIN_INSTALLED_VERSIONS.get(library, ()))
        for library, version in versions.items()
    }


def _check_min_versions(versions: dict[str, Version], file_name: str) -> None:
    for library, version in versions.items():
        if version < _MIN_VERSIONS.get(library, ()):
            raise InputError(
                translate(
                    "{file} was saved with {library} {saved}, and Whybench is running {running}. "
                    "A matching environment needs {oldest} or later, so fit the model again with "
                    "a newer version.",
                    file=file_name,
                    library=library,
                    saved=format_saved_version(library, version),
                    running=format_version(get_installed_version(library)),
                    oldest=format_version(_MIN_VERSIONS[library]),
                )
            )


def _select_numerical_libraries(scikit_learn: Version, content: bytes) -> dict[str, Version]:
    """Infer NumPy, SciPy and pandas versions, which pickles omit, from the modules in `content`."""
    if scikit_learn < (1, 4, 2):
        return {"numpy": (1, 26, 4), "scipy": (1, 11, 4), "pandas": (2, 1, 4)}
    pandas = (3, 0, 0) if _contains_module(content, rb"pandas(\.arrays)?") else (2, 3, 3)
    if _contains_module(content, rb"numpy\.core\.\w+"):
        return {"numpy": (1, 26, 4), "scipy": (1, 15, 3), "pandas": pandas}
    if scikit_learn < (1, 8):
        return {"numpy": (2, 2, 6), "scipy": (1, 15, 3), "pandas": pandas}
    return {"numpy": (2, 4, 6), "scipy": (1, 17, 1), "pandas": pandas}


def _select_encoder_libraries(scikit_learn: Version, content: bytes) -> dict[str, Version]:
    """Infer their versions, which files omit. The worker refuses an encoder that does not fit."""
    versions: dict[str, Version] = {}
    if _contains_module(content, rb"category_encoders\.[\w.]+"):
        if b"composite_cols" in content:
            versions[CATEGORY_ENCODERS] = (2, 13, 0)
        elif b"use_all_cols" in content:
            versions[CATEGORY_ENCODERS] = (2, 10, 0)
        else:
            versions[CATEGORY_ENCODERS] = (2, 7, 0) if scikit_learn < (1, 6) else (2, 8, 1)
    if _contains_module(content, rb"feature_engine\.[\w.]+"):
        versions["feature-engine"] = (1, 6, 2) if scikit_learn < (1, 4, 2) else (1, 9, 4)
    if _contains_module(content, rb"skrub\.[\w.]+") and scikit_learn >= (1, 5, 2):
        versions["skrub"] = (0, 11, 0)
    return versions


def _select_python(versions: dict[str, Version]) -> str:
    """Return the Python nearest to this one that has wheels, preferring an installed one."""
    ranges = [
        by_release[max(release for release in by_release if release <= versions[library])]
        for library, by_release in _PYTHON_RANGES.items()
        if library in versions
    ]
    first = max(low for low, _ in ranges)
    last = min(high for _, high in ranges)
    minors = sorted(range(first, last + 1), key=lambda minor: abs(minor - sys.version_info.minor))
    candidates = [f"3.{minor}" for minor in minors or [first]]
    return next(filter(find_interpreter, candidates), candidates[0])


def _contains_module(content: bytes, module: bytes) -> bool:
    """Return whether `module` is named, as any protocol of pickle or a skops file writes it."""
    return bool(re.search(rb'(\x8c.|c|")%b[\x94\n"]' % module, content, re.DOTALL))
