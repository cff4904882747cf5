"""Invalidation of the kernels' on-disk cache."""

from pathlib import Path

import explainers
from explainers.trees.jit import SOURCE_PATHS

PACKAGE_DIRECTORY = Path(explainers.__file__).parent


def test_source_hash_covers_every_kernel():
    kernel_paths = {
        path.resolve()
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if b"@jit_kernel" in path.read_bytes()
    }
    # The warm-up marker is an empty kernel that no other kernel calls.
    kernel_paths.remove((PACKAGE_DIRECTORY / "cli/warmup.py").resolve())
    assert kernel_paths
    assert kernel_paths <= {path.resolve() for path in SOURCE_PATHS}
