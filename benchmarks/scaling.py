"""Time and peak memory at 100,000 and a million rows, each in a new process that reads files."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.cases import CASES, Case, save_case
from benchmarks.timing import TimingComparison, get_peak_megabytes
from explainers import attributions, counterfactuals, effect, interactions, open_study
from explainers.core.study import Study
from explainers.examples import open_example

SMALL_ROW_COUNT = 100_000


def run_benchmark() -> Iterator[TimingComparison]:
    """Compare the time for a million rows with ten times that for a tenth of them."""
    model, table = CASES["A million rows"]()
    seconds, megabytes = _measure_in_subprocess((model, table))
    small_seconds, small_megabytes = _measure_in_subprocess((model, table[:SMALL_ROW_COUNT]))
    yield TimingComparison(
        "Open, contributions, a curve, all pairs and plans, a million rows",
        seconds,
        "ten times our own at 100,000 rows",
        10 * small_seconds,
        f"{megabytes:,.0f} MB above the idle process, against {small_megabytes:,.0f} MB",
    )


def _measure_in_subprocess(case: Case) -> tuple[float, float]:
    with (
        tempfile.TemporaryDirectory() as directory,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
    ):
        return executor.submit(_measure_analyses, *save_case(case, Path(directory))).result()


def _measure_analyses(model_path: Path, table_path: Path) -> tuple[float, float]:
    """Return the elapsed seconds, and the growth of the peak memory in megabytes."""
    _run_analyses(open_example("loans"))  # loads the libraries and the kernels
    idle_megabytes = get_peak_megabytes()
    start_time = time.perf_counter()
    _run_analyses(open_study(model_path, table_path))
    return time.perf_counter() - start_time, get_peak_megabytes() - idle_megabytes


def _run_analyses(study: Study) -> None:
    attributions(study)
    effect(study, study.features[0])
    interactions(study)
    counterfactuals(study, 0)
