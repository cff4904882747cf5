"""`POST /explain` against an equivalent route built on shap, and under a steady load."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import psutil

from benchmarks.browser import WHYBENCH_EXECUTABLE, run_server
from benchmarks.load_client import LoadTestResult, run_load_test
from benchmarks.timing import TimingComparison
from benchmarks.workloads import (
    LOANS,
    TRAINING_ROW_COUNT,
    fit_reference_model,
    make_reference_table,
)

CONNECTION_COUNT = 64
REQUESTS_PER_SECOND = 200


def run_benchmark(duration_seconds: float = 60) -> Iterator[TimingComparison]:
    """Time single-row requests over TCP connections on loopback."""
    yield from _compare_with_shap(duration_seconds / 8)
    yield _measure_steady_load(duration_seconds)


def _compare_with_shap(duration_seconds: float) -> Iterator[TimingComparison]:
    table = make_reference_table()[0]
    bodies = _encode_rows(table.tail(5_000))
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        model_path = directory / "model.json"
        table_path = directory / "table.parquet"
        fit_reference_model().save_model(model_path)
        table.head(TRAINING_ROW_COUNT).to_parquet(table_path)
        shap_command = [sys.executable, "-P", Path(__file__).with_name("shap_route.py")]
        results, reference_results = (
            _measure_throughput(
                [*command, model_path, table_path], directory, bodies, duration_seconds
            )
            for command in ([WHYBENCH_EXECUTABLE, "serve"], shap_command)
        )
    for connection_count, result in results.items():
        reference = reference_results[connection_count]
        yield TimingComparison(
            f"A request, {connection_count} at a time, reference model",
            result.seconds_per_request,
            "shap, 100 background rows",
            reference.seconds_per_request,
            f"{result.cpu_milliseconds_per_request:.1f} against "
            f"{reference.cpu_milliseconds_per_request:.1f} ms of CPU; ours has "
            f"{TRAINING_ROW_COUNT:,} background rows and sentences; "
            f"{result.error_count + reference.error_count} errors",
        )


def _measure_throughput(
    command: Sequence[object], directory: Path, bodies: list[bytes], duration_seconds: float
) -> dict[int, LoadTestResult]:
    """Return the results of the server that `command` starts, by number of connections."""
    with run_server(command, directory) as server:
        run_load_test(server, bodies, 1, CONNECTION_COUNT)  # warm-up
        return {
            connection_count: run_load_test(server, bodies, duration_seconds, connection_count)
            for connection_count in (CONNECTION_COUNT, 1)
        }


def _measure_steady_load(duration_seconds: float) -> TimingComparison:
    bodies = _encode_rows(pd.read_csv(LOANS.table_path))
    command = [
        WHYBENCH_EXECUTABLE,
        "serve",
        LOANS.model_path,
        LOANS.table_path,
        "--settings",
        LOANS.settings_path,
    ]
    with tempfile.TemporaryDirectory() as directory, run_server(command, Path(directory)) as server:
        process = psutil.Process(server.process.pid)
        run_load_test(server, bodies, 2, CONNECTION_COUNT)  # warm-up
        initial_megabytes = process.memory_info().rss / 2**20
        result = run_load_test(
            server, bodies, duration_seconds, CONNECTION_COUNT, REQUESTS_PER_SECOND
        )
        final_megabytes = process.memory_info().rss / 2**20
    median_milliseconds, p99_milliseconds = np.percentile(result.latencies, [50, 99]) * 1000
    job = f"{REQUESTS_PER_SECOND} requests a second, loans"
    remark = (
        f"{len(result.latencies):,} requests, {result.error_count} errors; "
        f"median {median_milliseconds:.0f} ms, 99th percentile {p99_milliseconds:.0f} ms; "
        f"{result.cpu_milliseconds_per_request:.1f} ms of CPU each; "
        f"memory from {initial_megabytes:.0f} to {final_megabytes:.0f} MB"
    )
    return TimingComparison(job, result.elapsed_seconds, "on time", duration_seconds, remark)


def _encode_rows(table: pd.DataFrame) -> list[bytes]:
    return [orjson.dumps(row) for row in table.to_dict("records")]
