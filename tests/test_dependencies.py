import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp

from explainers.utils.paths import APP_DIRECTORY

PROJECT = tomllib.loads((APP_DIRECTORY / "pyproject.toml").read_text())["project"]
FIRST_PARTY_PACKAGES = {"components", "explainers"}
WORKER_ONLY_PACKAGES = {"alibi", "pdpbox"}
# Users' models need these extras, and Whybench never imports them by name.
MODEL_ONLY_PACKAGES = {
    "category-encoders",
    "feature-engine",
    "interpret-core",
    "skrub",
    "statsmodels",
}


def parse_package_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def get_declared_packages():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    return {parse_package_name(line) for line in PROJECT["dependencies"] + extras}


def test_declared_dependencies_equal_imported_distributions():
    graph = grimp.build_graph(*FIRST_PARTY_PACKAGES, include_external_packages=True, cache_dir=None)
    modules = (
        {module.split(".")[0] for module in graph.modules}
        - FIRST_PARTY_PACKAGES
        - sys.stdlib_module_names
    )
    modules -= WORKER_ONLY_PACKAGES
    distributions = packages_distributions()
    assert get_declared_packages() - MODEL_ONLY_PACKAGES == {
        parse_package_name(distributions[module][0]) for module in modules
    }


def test_declared_dependencies_are_pinned():
    paths = APP_DIRECTORY.glob("requirements*.txt")
    lines = [line for path in paths for line in path.read_text().splitlines()]
    assert get_declared_packages() <= {parse_package_name(line) for line in lines if "==" in line}
