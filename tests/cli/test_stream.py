"""`explain --background` matches reading the whole file, wherever the chunk boundaries are."""

import gzip
import io
import os
import signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainers import InputError, attributions, open_study, with_rows
from explainers.core.settings import ParseOptions
from explainers.io.sources import FileSource
from explainers.io.table_files import chunks
from explainers.io.table_files.raw_table import read_raw_table
from tests.support.loan_factories import fit_loan_model, make_loan_table, save_loan_files

LONG_TABLE = make_loan_table(600, seed=5)
CSV = LONG_TABLE.to_csv(index=False)
HEADER, *LINES = CSV.splitlines(keepends=True)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return save_loan_files(tmp_path_factory.mktemp("book"))


@pytest.fixture(scope="module", autouse=True)
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHARACTERS_PER_CHUNK", 4000)
        patch.setattr(chunks, "CELLS_PER_CHUNK", 500)
        patch.setattr(chunks, "SAMPLE_ROWS", 10)
        yield


@pytest.fixture
def run_stream(whybench, paths, tmp_path):
    def run_command(content, *options):
        data = tmp_path / "long"
        data.write_bytes(content.encode() if isinstance(content, str) else content)
        return whybench("explain", paths[0], data, "--background", paths[1], *options)

    return run_command


@pytest.fixture(scope="module")
def expected(paths):
    return attributions(with_rows(open_study(*paths), LONG_TABLE)).in_unit("prediction").values


def assert_complete_output(result, expected):
    assert result.code == 0, result.err
    table = pd.read_csv(io.StringIO(result.out))
    assert list(table.customer_id) == list(LONG_TABLE.customer_id)
    probabilities = fit_loan_model().predict_proba(LONG_TABLE[["income", "visits", "job"]])[:, 1]
    np.testing.assert_allclose(table.prediction, probabilities, atol=1e-12)
    np.testing.assert_allclose(table.filter(like="contribution_"), expected, atol=1e-12)


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        gzip.compress(CSV.encode()),
        CSV.encode("utf-16"),
        "".join(LINES),
        LONG_TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        "".join(
            ["Loans\n\n", HEADER, *LINES[:300], "\n" * 9000, HEADER, *LINES[300:], "Total,,,,"]
        ),
        LONG_TABLE.assign(note='a,\n"b"\n').to_csv(index=False),
        LONG_TABLE.astype({"job": "category"})
        .set_index("customer_id")
        .to_parquet(row_group_size=250),
    ],
    ids=["plain", "gzip", "utf-16", "no header", "commas", "untidy", "quotes", "parquet"],
)
def test_stream_writes_each_row_once_in_order(run_stream, expected, content):
    assert_complete_output(run_stream(content), expected)


@pytest.mark.parametrize("basis", ["all", "cutoff"])
def test_stream_of_background_equals_in_memory_output(whybench, paths, tmp_path, basis):
    (tmp_path / "settings.yaml").write_text("wording: {outcome_is: bad}")
    arguments = (
        "explain",
        *paths,
        "--settings",
        tmp_path / "settings.yaml",
        "--reasons-against",
        basis,
    )
    streamed = whybench(*arguments, "--background", paths[1])
    assert (streamed.code, streamed.out) == (0, whybench(*arguments).out)


def test_stream_infers_id_if_background_has_none(whybench, paths, tmp_path):
    no_id_path = tmp_path / "no_id.csv"
    make_loan_table().drop(columns=["customer_id", "bad"]).to_csv(no_id_path, index=False)
    for data, first_heading in [(paths[1], '"customer_id"'), (no_id_path, '"prediction"')]:
        assert whybench("explain", paths[0], data, "--background", no_id_path).out.startswith(
            first_heading
        )


CELLS = st.sampled_from(["1", "", "x y", '5" nail', '"a,b"', '"a\nb"', '"say ""hi""\n,"', "é"])


@settings(max_examples=15)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=30), st.integers(200, 260))
def test_iter_table_chunks_matches_whole_file(tmp_path_factory, rows, chunk_size):
    path = tmp_path_factory.mktemp("cut") / "table.csv"
    lines = [f"{number},{a},{b}\n" for number, (a, b) in enumerate([("p", "q")] * 30 + rows * 3)]
    path.write_text("".join(["n,a,b\n", *lines]), encoding="utf-8")
    options = ParseOptions(separator=",", encoding="utf-8")
    whole_table = read_raw_table(FileSource.from_path(path), (), options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHARACTERS_PER_CHUNK", chunk_size)
        raw_tables = [chunk.raw_table for chunk in chunks.iter_table_chunks(path, (), options)]
    assert pd.concat([raw_table.frame for raw_table in raw_tables], ignore_index=True).equals(
        whole_table.frame
    )
    assert [
        line for raw_table in raw_tables for line in raw_table.source_info.line_numbers
    ] == list(whole_table.source_info.line_numbers)


def test_stream_detects_encoding_from_late_bytes(run_stream):
    ids = [*LONG_TABLE.customer_id[:-1], "Hélène a préféré la crème brûlée à côté de l'hôtel"]
    content = LONG_TABLE.assign(customer_id=ids, job="clerk").to_csv(index=False)
    assert ids[-1] in run_stream(content.encode("cp1252")).out


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("X,lots,1,clerk,0\n", "“income” is “lots” in line 502"),
        ('X,"1,5",1,clerk,0\n', "decimal"),
        ("X,50,1,judge,0\n", "“job” is “judge” in line 502"),
        ("X,50,1,clerk,0,7,8\n", "more or fewer fields: 502"),
    ],
)
def test_stream_reports_late_error_and_keeps_previous_output(
    run_stream, tmp_path, line, expected_text
):
    output_path = tmp_path / "out.csv"
    output_path.write_text("yesterday's")
    result = run_stream("".join([HEADER, *LINES[:500], line, *LINES[500:]]), "--out", output_path)
    assert (result.code, output_path.read_text()) == (2, "yesterday's")
    assert expected_text in result.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["long", "out.csv"]


def test_stream_skips_unscorable_rows_if_enabled(run_stream, expected, tmp_path):
    settings_path = tmp_path / "settings.yaml"
    settings_path.write_text("table: {leave_out_unscorable: true}")
    lines = [HEADER, *LINES[:500], "X,lots,1,clerk,0\n", "Y,50,1,judge,0\n", *LINES[500:]]
    result = run_stream("".join(lines), "--settings", settings_path)
    assert_complete_output(result, expected)
    assert "line 502" in result.err
    assert "line 503" in result.err


def test_stream_rejects_truncated_or_empty_file(run_stream):
    for content in (gzip.compress(CSV.encode())[:-50], LONG_TABLE.to_parquet()[:-50], b"", HEADER):
        assert run_stream(content).code == 2


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # of the worker that is killed
def test_stream_survives_killed_dask_worker(whybench, run_stream, paths, expected, monkeypatch):
    from distributed import LocalCluster

    from explainers.service.streaming import dask_cluster

    cluster_options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit=0, **cluster_options
    ) as cluster:
        address = cluster.scheduler_address
        worker_pid = cluster.workers[0].pid
        killed = []
        background_result = whybench("explain", *paths, "--scheduler", address)
        assert background_result.out == whybench("explain", *paths).out
        with pytest.raises(InputError, match="could not do the work"):
            next(dask_cluster.explain_on_cluster("nonsense://", None, "all", []))
        rejected_result = run_stream(CSV + "X,50,1,judge,0\n", "--scheduler", address)
        assert (rejected_result.code, "line 602" in rejected_result.err) == (2, True)

        def kill_mid_run(fraction):
            if 0.1 < fraction < 0.9 and not killed:
                killed.append(os.kill(worker_pid, signal.SIGKILL))

        monkeypatch.setattr(
            "explainers.service.streaming.csv_output.progress.report_fraction", kill_mid_run
        )
        result = run_stream(LONG_TABLE.to_parquet(), "--scheduler", address)
        assert killed
        assert_complete_output(result, expected)
        assert not cluster.scheduler.worker_plugins.keys() - {"shuffle"}
