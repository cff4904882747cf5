"""Warm-up of imports and numba kernels. `python -m explainers.cli.warmup` compiles the kernels.

The app compiles in a subprocess, because compilation holds the GIL and would stall the pages. It
then loads the machine code from numba's disk cache.
"""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np

from explainers.trees.jit import jit_kernel


def is_compiling() -> bool:
    """Return whether the kernels are compiling. The first call starts compilation if needed."""
    process = _start_compiler()
    return process is not None and process.poll() is None


@functools.cache
def _start_compiler() -> subprocess.Popen[bytes] | None:
    if not _needs_compilation():
        return None
    return subprocess.Popen(
        [sys.executable, "-m", "explainers.cli.warmup"],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.DEVNULL,
    )


def _needs_compilation() -> bool:
    """Return whether numba has a cache directory that does not yet hold all kernels."""
    cache_directory = _mark_compiled.stats.cache_path  # type: ignore[attr-defined]
    index_pattern = f"*{_mark_compiled.__qualname__}*.py3{sys.version_info.minor}.nbi"
    return cache_directory is not None and not any(Path(cache_directory).glob(index_pattern))


@functools.cache
def preload_backend() -> None:
    """Load the libraries and any cached kernels that the first chart needs."""
    from explainers.analysis.importance.attribution_subset import select_attributions
    from explainers.analysis.importance.plots import plot_importance
    from explainers.backends.attributions import attributions
    from explainers.examples import open_example
    from explainers.io.model_files.allow_list import load_allowed_names
    from explainers.presentation.theme import LIGHT_THEME

    load_allowed_names()
    if not is_compiling():
        study = open_example("loans")
        plot_importance(study, select_attributions(study, attributions(study)), LIGHT_THEME)


def compile_kernels() -> None:
    """Use every kernel once, in the order in which the pages need them."""
    from explainers.analysis.dependence.partial_dependence import effect
    from explainers.analysis.interaction.h_statistic import interactions
    from explainers.analysis.recourse.counterfactuals import counterfactuals
    from explainers.backends.attributions import attributions
    from explainers.backends.selection import require_tree_structure
    from explainers.examples import open_example
    from explainers.trees.shap_sampled import add_traversal_attributions, plan_sampled_traversal

    study = open_example("loans")
    attributions(study)
    tree_structure = require_tree_structure(study.model_data)
    forest = tree_structure.forests.outputs[0]
    codes = tree_structure.codes[:, :2].copy()
    # Only deep trees use the sampled kernels, so they are called directly.
    traversal = plan_sampled_traversal(forest, forest.roots, codes, 1, forest.player_count, seed=0)
    add_traversal_attributions(forest, traversal, codes, np.zeros((forest.player_count, 2)))
    effect(study, study.features[0])
    interactions(study)
    counterfactuals(study, int(study.predictions.argmax()))
    _mark_compiled()


@jit_kernel
def _mark_compiled() -> None:
    """Do nothing. It is compiled last, so its cache entry shows that all kernels are cached."""


if __name__ == "__main__" and _needs_compilation():
    compile_kernels()
