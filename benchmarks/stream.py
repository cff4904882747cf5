"""`whybench explain --background` on a long file: peak memory, and scaling with the row count."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv

from benchmarks.browser import WHYBENCH_EXECUTABLE
from benchmarks.timing import TimingComparison
from benchmarks.workloads import LOANS

ROWS_PER_CHUNK = 100_000
SIZE_RATIO = 5


def run_benchmark(row_count: int = 5_000_000) -> Iterator[TimingComparison]:
    """Time the loan model. Linear scaling gives a ratio of 1, and start-up time raises it."""
    small_row_count = row_count // SIZE_RATIO
    small_seconds, small_megabytes = _measure_explain_command(small_row_count)
    seconds, megabytes = _measure_explain_command(row_count)
    yield TimingComparison(
        f"{row_count:,} rows, CSV to CSV",
        seconds,
        f"{SIZE_RATIO} runs of {small_row_count:,} rows",
        SIZE_RATIO * small_seconds,
        f"peak memory {megabytes:,.0f} MB, and {small_megabytes:,.0f} MB",
    )


def _measure_explain_command(row_count: int) -> tuple[float, float]:
    """Return the command's elapsed seconds and its peak resident memory in megabytes."""
    with tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, "input.csv")
        output_path = Path(directory, "output.csv")
        _write_loan_table(input_path, row_count)
        options = [
            "--background",
            LOANS.table_path,
            "--settings",
            LOANS.settings_path,
            "--out",
            output_path,
        ]
        command = [WHYBENCH_EXECUTABLE, "explain", LOANS.model_path, input_path, *options]
        peak_bytes = 0
        start_time = time.perf_counter()
        with psutil.Popen(command) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak_bytes = max(peak_bytes, process.memory_info().rss)
                time.sleep(0.02)
        seconds = time.perf_counter() - start_time
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, "whybench explain")
        with output_path.open("rb") as file:
            assert sum(1 for _ in file) == row_count + 1
    return seconds, peak_bytes / 1e6


def _write_loan_table(path: Path, row_count: int) -> None:
    """Write a CSV file whose columns are resampled independently, so that rows do not repeat."""
    table = pd.read_csv(LOANS.table_path)
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, row_count, ROWS_PER_CHUNK):
            chunk_size = min(ROWS_PER_CHUNK, row_count - start)
            chunk = {name: rng.choice(table[name].to_numpy(), chunk_size) for name in table}
            chunk["application_id"] = np.array(
                [f"L-{start + offset}" for offset in range(chunk_size)]
            )
            options = csv.WriteOptions(include_header=start == 0, quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(pd.DataFrame(chunk)), file, options)
