"""Run the named benchmarks, or all of them, and write the results to docs/performance.md."""

import importlib
import sys

from benchmarks.results_table import write_result_row

BENCHMARKS = (
    "attributions",
    "effects",
    "recourse",
    "model_agnostic",
    "networks",
    "texts",
    "permutation",
    "exports",
    "startup",
    "redraws",
    "service",
    "stream",
    "scaling",
    "sweep",
)


def main() -> None:
    """Import each benchmark module, and record the rows that its `run_benchmark` yields."""
    for name in sys.argv[1:] or BENCHMARKS:
        for row in importlib.import_module(f"benchmarks.{name}").run_benchmark():
            print(row.to_markdown(), flush=True)
            write_result_row(row)


if __name__ == "__main__":
    main()
