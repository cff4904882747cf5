"""Real servers on loopback: one started by the command, and others on a thread."""

import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from explainers import InputError, open_study, record, verify
from explainers.export.records.creation import RecordBuilder
from explainers.service import access, routes
from tests.support.loan_factories import make_loan_table, save_loan_files
from tests.support.service_server import make_http_client, start_test_service

ROWS = json.loads(make_loan_table().to_json(orient="records"))
TOKEN = "a-secret-of-some-length"
IDENTICAL_KEYS = ("input", "decision", "sentences", "cutoff", "computation_log")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return save_loan_files(tmp_path_factory.mktemp("book"))


@pytest.fixture(scope="module")
def study(paths):
    return open_study(*paths)


@pytest.fixture(scope="module")
def client(study):
    with start_test_service(study) as client:
        yield client


def test_serve_command_matches_library_record_and_logs_no_data(paths, study):
    command = [sys.executable, "-c", "from explainers.cli import main; main()", "serve", *paths]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, "--port", "0"], **output) as process:
        try:
            matches = (
                re.search(r"(http://127\.0\.0\.1:\d+)/docs", line) for line in process.stdout
            )
            with make_http_client(next(filter(None, matches))[1]) as client:
                served = client.post("/explain?counterfactual=true", json=ROWS[1]).json()
                assert client.post("/explain?private", json=ROWS[1] | {"job": "private"}).is_error
        finally:
            process.terminate()
        assert process.stdout.read() == ""
    expected = record(study, 1)
    assert [served[key] for key in IDENTICAL_KEYS] == [expected[key] for key in IDENTICAL_KEYS]
    assert served["contributions"] == pytest.approx(expected["contributions"], abs=1e-12)
    assert (
        served["counterfactual_example"]["changes"] == expected["counterfactual_example"]["changes"]
    )
    assert verify(served, study) == []


def test_explain_result_is_independent_of_batching(client):
    row_without_id = {key: value for key, value in ROWS[0].items() if key != "customer_id"}
    rows = [*ROWS[:10], row_without_id, row_without_id | {"job": None, "income": None}]
    expected_fingerprints = [
        client.post("/explain", json=row).json()["fingerprint"] for row in rows
    ]
    assert [
        result["fingerprint"] for result in client.post("/explain", json=rows).json()
    ] == expected_fingerprints
    with ThreadPoolExecutor(13) as pool:
        request_rows = [*rows[:6], ROWS[0] | {"job": "judge"}, *rows[6:]]
        responses = list(pool.map(lambda row: client.post("/explain", json=row), request_rows))
    assert responses.pop(6).status_code == 422
    assert [response.json()["fingerprint"] for response in responses] == expected_fingerprints


@pytest.mark.parametrize(
    ("body", "status_code", "expected_text"),
    [
        ({"income": 1, "job": "clerk"}, 422, "“visits” is required"),
        (ROWS[0] | {"income": "lots"}, 422, "“income” must be a number"),
        (ROWS[0] | {"job": ["clerk"]}, 422, "“job” must be text"),
        (ROWS[0] | {"income": None, "job": "judge"}, 422, "“job” is “judge”"),
        ([ROWS[0], ROWS[1] | {"visits": {}}], 422, '["body",1,"visits"]'),
        ([3], 422, "JSON object"),
        ([], 422, "no rows"),
        ([{}] * 1001, 413, "1,000"),
        (b'{"income": NaN}', 400, "null"),
        (b"\xff", 400, "JSON"),
    ],
)
def test_explain_reports_invalid_request(client, body, status_code, expected_text):
    response = client.post(
        "/explain", content=body if isinstance(body, bytes) else json.dumps(body)
    )
    assert (response.status_code, expected_text in response.text) == (status_code, True), (
        response.text
    )


def test_explain_rejects_large_body_without_content_length(client, monkeypatch):
    monkeypatch.setattr(routes, "MAX_BODY_BYTES", 1000)
    assert client.post("/explain", content=iter([b" " * 600] * 2)).status_code == 413


def test_service_rejects_foreign_host_and_origin(client):
    assert client.get("/health", headers={"Host": "localhost:1"}).json()["status"] == "ok"
    for headers in ({"Host": "bank.example"}, {"Origin": "https://bank.example"}):
        assert client.post("/explain", json=ROWS[0], headers=headers).status_code == 403


def test_docs_page_is_offline_and_example_is_valid(client):
    links = re.findall(r'(?:src|href)="(.*?)"', client.get("/docs").text)
    assert links
    assert all(link.startswith("/") and client.get(link).is_success for link in links)
    route = client.get("/openapi.json").json()["paths"]["/explain"]["post"]
    example = route["requestBody"]["content"]["application/json"]["example"]
    assert client.post("/explain", json=example).is_success


def test_service_requires_token_beyond_loopback(study):
    for host, token in [("0.0.0.0", None), ("", None), ("127.0.0.1", "short")]:
        with pytest.raises(InputError, match="WHYBENCH_TOKEN"):
            access.check_host_and_token(host, token)
    with start_test_service(study, TOKEN) as client:
        for authorization, status_code in [
            ("x", 401),
            ("Bearer wrong", 401),
            (f"Bearer {TOKEN}", 200),
        ]:
            headers = {"Authorization": authorization, "Host": "bank.example"}
            assert client.post("/explain", json=ROWS[0], headers=headers).status_code == status_code
        assert "pâtissier" not in client.get("/openapi.json").text


def test_explain_returns_503_while_queue_is_full(study, monkeypatch, caplog):
    monkeypatch.setitem(routes.MAX_QUEUED_ROWS, False, 2)
    started = threading.Event()
    resume = threading.Event()

    def block_then_fail(*_):
        started.set()
        resume.wait(60)
        raise RuntimeError("private")

    with start_test_service(study) as client, ThreadPoolExecutor(1) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(RecordBuilder, "build_for_new_rows", block_then_fail)
            first_request = pool.submit(client.post, "/explain", json=ROWS[:2])
            started.wait(60)
            busy = client.post("/explain", json=ROWS[0])
            health = client.get("/health")
            resume.set()
        assert (busy.status_code, busy.headers["Retry-After"]) == (503, "1")
        assert (health.status_code, first_request.result().status_code) == (200, 500)
        assert client.post("/explain", json=ROWS[:2]).is_success
    assert "RuntimeError" in caplog.text
    assert "private" not in caplog.text + first_request.result().text
