"""Measure which releases of each model library agree, and write `agreement.json`.

Usage: `measure_agreement WORK_DIRECTORY [LIBRARY ...]`, or `make agreement`. After a new release,
add it to RELEASES and READERS first. Each release saves the models of `cross_version_models.py`,
and each reader scores them, with all other libraries held fixed. It needs a package index, and
Python 3.8 and 3.12. Results that WORK_DIRECTORY already holds are reused.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import uv

from explainers.utils.isolation.environments import EnvironmentSpec, ensure_environment
from tests.support.paths import PROJECT_ROOT

Measurement = tuple[str, str, dict[str, float | None]]

AGREEMENT_PATH = PROJECT_ROOT / "explainers/io/model_files/agreement.json"
MODELS_SCRIPT = PROJECT_ROOT / "tests" / "support" / "cross_version_models.py"
TOLERANCE = 1e-5  # for float32 sums in another order
IMPORT_NAMES = {"imbalanced-learn": "imblearn", "scikit-learn": "sklearn"}
_SUPPORT_PACKAGES = ("six==1.17.0", "packaging==24.2", "setuptools==69.5.1")
BASE = EnvironmentSpec(
    "agreement",
    "3.12",
    (
        *("scikit-learn==1.5.2", "numpy==1.26.4", "scipy==1.14.1", "pandas==2.2.3"),
        *("narwhals==2.31.0", "sklearn-compat==0.1.6", *_SUPPORT_PACKAGES),
    ),
)
OLD_BASE = EnvironmentSpec(
    "agreement",
    "3.8",
    ("scikit-learn==1.0.2", "numpy==1.19.5", "scipy==1.7.3", "pandas==1.3.5", *_SUPPORT_PACKAGES),
)
OLD_RELEASES = {  # these run in OLD_BASE
    "xgboost": "1.0.2 1.1.1 1.2.1 1.3.3 1.4.2 1.5.2 1.6.2",
    "lightgbm": "2.2.3 2.3.1 3.0.0 3.1.1 3.2.1",
    "catboost": "0.24.4 0.25.1 0.26.1 1.0.6 1.1.1",
}
RELEASES = {
    "xgboost": "1.7.6 2.0.3 2.1.4 3.0.5 3.1.0 3.1.3 3.2.0 3.3.0 3.4.0 3.4.1 3.5.0 3.5.1",
    "lightgbm": "3.3.5 4.0.0 4.1.0 4.2.0 4.3.0 4.4.0 4.5.0 4.6.0 4.7.0",
    "catboost": "1.2.3 1.2.8 1.2.10",
    "imbalanced-learn": "0.12.4 0.13.0 0.14.2",
    "scikit-learn": "1.6.0 1.6.1 1.7.0 1.7.2 1.9.0 1.9.1",
}
# The series that the floors allow, and XGBoost 1.6, which reads older files in an environment.
READERS = {
    "xgboost": "1.6.2 3.1.3 3.2.0 3.3.0 3.4.1 3.5.1",
    "lightgbm": "4.6.0 4.7.0",
    "catboost": "1.2.8 1.2.10",
    "imbalanced-learn": RELEASES["imbalanced-learn"],
    "scikit-learn": RELEASES["scikit-learn"],
}


def get_series(release: str) -> str:
    """Return the major and minor version of `release`."""
    return ".".join(release.split(".")[:2])


def get_base_spec(library: str, release: str) -> EnvironmentSpec:
    """Return the environment that `release` of `library` is added to."""
    return OLD_BASE if release in OLD_RELEASES.get(library, "").split() else BASE


def run_script(library: str, release: str, command: str, *arguments: Path) -> bytes:
    """Return the output of MODELS_SCRIPT, with `release` of `library` in its base environment."""
    base = get_base_spec(library, release)
    python = ensure_environment(base)
    overlay = base.directory / "overlays" / f"{library}-{release}"
    if not overlay.exists():
        install: list[str | Path] = [
            uv.find_uv_bin(),
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            "--python",
            python,
        ]
        subprocess.run([*install, "--target", overlay, f"{library}=={release}"], check=True)
    environment = os.environ | {"PYTHONPATH": str(overlay), "OMP_NUM_THREADS": "1"}
    command_line: list[str | Path] = [
        python,
        MODELS_SCRIPT,
        command,
        IMPORT_NAMES.get(library, library),
        *arguments,
    ]
    return subprocess.check_output(command_line, env=environment)


def is_compared(library: str, release: str, reader: str) -> bool:
    """Return whether release `reader` is tested on the models that `release` saved."""
    if library == "scikit-learn":  # it supports no pickle of another series
        return get_series(release) == get_series(reader)
    return get_base_spec(library, reader) is BASE or get_base_spec(library, release) is OLD_BASE


def measure_errors(library: str, work_directory: Path) -> Iterator[Measurement]:
    """Yield (reader, release, {file name: error}) for each pair that is compared."""
    root = work_directory / library
    releases = f"{OLD_RELEASES.get(library, '')} {RELEASES[library]}".split()
    for release in releases:
        if not (root / release / "expected.json").exists():
            (root / release).mkdir(parents=True, exist_ok=True)
            run_script(library, release, "save", root / release)
    for reader in READERS[library].split():
        path = root / f"errors-{reader}.json"
        if not path.exists():
            directories = [root / name for name in releases if is_compared(library, name, reader)]
            path.write_bytes(run_script(library, reader, "score", *directories).splitlines()[-1])
        for directory, errors in json.loads(path.read_bytes()).items():
            yield reader, Path(directory).name, errors


def summarize_errors(measurements: Iterable[Measurement]) -> dict[str, object]:
    """Return the features, and for each pair of series those that are not shown to agree."""
    agreements: dict[tuple[str, str], dict[str, list[bool]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for reader, release, errors in measurements:
        for name, error in errors.items():
            feature = name.partition("@")[0].replace("-", ":")
            agrees = error is not None and error < TOLERANCE
            agreements[get_series(reader), get_series(release)][feature].append(agrees)
    features = sorted({feature for pair in agreements.values() for feature in pair})
    unproved: dict[str, dict[str, str]] = defaultdict(dict)
    for (reader, release), pair in agreements.items():
        names = [feature for feature in features if not all(pair.get(feature, [False]))]
        unproved[reader][release] = " ".join(names)
    return {"features": " ".join(features), "unproved": unproved}


if __name__ == "__main__":
    summaries = {
        library: summarize_errors(measure_errors(library, Path(sys.argv[1]).resolve()))
        for library in sys.argv[2:] or RELEASES
    }
    agreement = json.loads(AGREEMENT_PATH.read_text()) | summaries
    AGREEMENT_PATH.write_text(json.dumps(agreement, indent=2) + "\n")
