"""The names that releases have published. Extend these lists, but never remove or rename an entry.

Only published import paths are used, so internal modules may move freely.
"""

import ast
import functools
import inspect
import io
import re
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import joblib
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

import explainers
from explainers.cli import main
from explainers.examples import open_example
from explainers.export.formats import deck_file
from explainers.export.review_deck import review_deck
from explainers.settings_file import settings_to_yaml
from tests.support.paths import PROJECT_ROOT

FEATURES = ["income", "debt", "age"]
TIMEOUT_SECONDS = 120

# Parameters before "*" keep their positions; those after it are passed by keyword.
SIGNATURES = {
    "Goal": "at_least at_most label",
    "attributions": "study rows",
    "compare": "study model data * other_is_earlier preprocessor match_versions trust",
    "counterfactuals": "study row max_changes rules goal max_plans",
    "effect": "study column grid rows unit",
    "interactions": "study",
    "launch": "model data target outcome cutoff settings "
    "* preprocessor match_versions trust port block open_browser",
    "open_study": "model data target outcome cutoff settings "
    "* table language match_versions preprocessor trust",
    "record": "study row counterfactual",
    "review": "study refit",
    "story": "study row unit",
    "surface": "study first second first_grid second_grid rows unit",
    "top_words": "study column rows",
    "verify": "record study search",
    "with_rows": "study frame",
    "word_pushes": "study row column unit",
}
COMMON_FLAGS = (
    "--target --outcome --cutoff --settings --preprocessor --match-versions --trust --language"
)
COMMAND_FLAGS = {
    "open": "--port --no-browser",
    "explain": "--out --reasons-against --background --scheduler",
    "report": "--out --run-id",
    "review": "--json --refit",
    "compare": "--json --model --data --other-is-earlier --other-preprocessor",
    "crosscheck": "--column --rows --shap-only --out",
    "record": "--row --no-counterfactual --out",
    "verify": "--search",
    "serve": "--port --host",
}
REVIEW_CHECK_IDS = (
    "leakage identifiers forbidden proxies fairness fit training_data calibration directions "
    "cliffs robustness correlated importances extrapolation adds_up refits"
)
COMPARISON_CHECK_IDS = (
    "decisions ranks columns_added columns_dropped curves data_drift prediction_drift "
    "contribution_drift shift"
)
SEVERITIES = "severe warning note passed skipped"
SETTINGS_KEYS = (
    "version language target id_column outcome cutoff method gradients_from table wording score "
    "glossary groups rules"
)
SETTINGS_SECTION_KEYS = {
    "table": "sheet encoding separator header decimal_mark day_first na_is_category "
    "exact_spelling columns inputs categories leave_out_unscorable",
    "wording": "row rows outcome outcome_is above_cutoff below_cutoff",
    "score": "points odds points_to_double",
    "glossary": "label unit format values phrase action direction protected forbidden",
    "rules": "name enabled frozen only_up only_down between max_change step allowed moves effort "
    "relation together derived within_data known_values round_numbers sensible_directions "
    "room_to_spare",
}
RECORD_SCHEMAS = {
    "Record": "version fingerprint row input outcome decision prediction confidence_score cutoff "
    "baseline top3_contributing_features contributions sentences counterfactual_example "
    "computation_log",
    "Contributor": "feature value contribution",
    "Counterfactual": "steps changes prediction cost proven max_changes sentence",
    "ComputationLog": "model model_hash model_is_file data data_hash settings settings_hash "
    "study_fingerprint algorithm exact background_rows seed versions",
}
PAGES = "compare customer deck effects grandma interactions overview review sandbox settings start"
# Names that no published function returns. Each group must occur as string literals in the source.
SOURCE_LITERALS = {
    "check_ids": f"{REVIEW_CHECK_IDS} {COMPARISON_CHECK_IDS}",
    "severities": SEVERITIES,
    "difference_kinds": "fingerprint model data settings number text plan",
    "tally_headings": "listener row id topic question right_answer given_answer is_right "
    "right_column given_column",
    "url_parameters": "study open row column first second other unit segment among from to present",
    "environment_variables": "WHYBENCH_CACHE_MB WHYBENCH_STUDIES_MB WHYBENCH_THREADS "
    "WHYBENCH_TOKEN WHYBENCH_ENVIRONMENTS",
    "deck_formats": "pptx html pdf",
}


def assert_has_attributes(result, names):
    assert [name for name in names.split() if not hasattr(result, name)] == []


def assert_has_keys(container, names):
    assert set(names.split()) - set(container) == set()


def assert_has_parameters(function, signature):
    positional_names, _, keyword_names = signature.partition("*")
    parameters = inspect.signature(function).parameters
    positional = [
        name
        for name, parameter in parameters.items()
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    ]
    assert positional[: len(positional_names.split())] == positional_names.split()
    assert_has_keys(parameters, keyword_names)


def run_cli(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    return exit_info.value.code


@functools.cache
def collect_source_literals():
    paths = [*PROJECT_ROOT.glob("explainers/**/*.py")]
    paths += PROJECT_ROOT.glob("components/**/*.py")
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))
    return {node.value for node in nodes if isinstance(node, ast.Constant)}


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(50, 10, (200, 3)).round(1), columns=FEATURES)
    margin = frame.debt - frame.income + generator.normal(0, 10, 200)
    customer_ids = [f"C{index:03}" for index in range(200)]
    return frame.assign(defaulted=(margin > 5).astype(int), customer_id=customer_ids)


@pytest.fixture(scope="module")
def paths(table, tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    model_path, table_path = directory / "model.joblib", directory / "table.csv"
    joblib.dump(LogisticRegression().fit(table[FEATURES], table.defaulted), model_path)
    table.to_csv(table_path, index=False)
    return model_path, table_path


@pytest.fixture(scope="module")
def study(paths):
    settings = explainers.Settings(wording={"outcome_is": "bad"})
    return explainers.open_study(*paths, target="defaulted", settings=settings)


@pytest.fixture(scope="module")
def declined_row(study):
    return int(np.abs(study.predictions - 0.6).argmin())


def test_package_exports():
    assert_has_keys(explainers.__all__, " ".join([*SIGNATURES, "InputError", "Settings"]))
    assert issubclass(explainers.InputError, Exception)


@pytest.mark.parametrize("name", SIGNATURES)
def test_export_signature(name):
    assert_has_parameters(getattr(explainers, name), SIGNATURES[name])


def test_documented_import_path_signatures():
    assert_has_parameters(open_example, "key")
    assert_has_parameters(settings_to_yaml, "settings")
    assert_has_parameters(review_deck, "study")
    assert_has_parameters(deck_file, "deck kind")


def test_study_attributes(study, table):
    assert_has_attributes(study, "features predictions notes target cutoff settings")
    np.testing.assert_allclose(study.predict(frame=table), study.predictions)
    assert len(explainers.with_rows(study, table.head(2)).predictions) == 2


def test_attributions_attributes(study):
    result = explainers.attributions(study)
    assert_has_attributes(result, "values baseline output scale provenance to_shap")
    assert_has_attributes(result.provenance, "exact method why_general steps gap")
    scales = [result.in_unit(unit=unit).scale for unit in ("prediction", "additive", "score")]
    assert scales == ["probability", "log-odds", "score"]


@pytest.mark.parametrize(
    ("model", "method", "scale"),
    [
        (LogisticRegression(), "linear", "log-odds"),
        (LinearRegression(), "linear", "prediction"),
        (DecisionTreeClassifier(max_depth=2), "tree", "probability"),
        (XGBClassifier(n_estimators=2), "tree", "log-odds"),
        (XGBRegressor(n_estimators=2, objective="count:poisson"), "tree", "log"),
        (KNeighborsClassifier(), "enumeration", "probability"),
    ],
)
def test_attributions_method_and_scale_values(table, model, method, scale):
    study = explainers.open_study(model.fit(table[FEATURES], table.defaulted), table)
    result = explainers.attributions(study, [0]).in_unit("additive")
    assert (result.provenance.method, result.scale) == (method, scale)


def test_remaining_method_and_scale_values():
    values = {"raw score", "permutation", "batched", "integrated gradients", "deep", "occlusion"}
    assert values - collect_source_literals() == set()


def test_effect_and_surface_attributes(study):
    effect = explainers.effect(study, "debt")
    assert_has_attributes(effect, "grid ice rows pdp pdp_by_class ale provenance")
    surface = explainers.surface(study, "debt", "income")
    assert_has_attributes(surface, "grids pdp interaction interaction_scale counts provenance")


def test_interactions_attributes(study):
    result = explainers.interactions(study)
    assert_has_attributes(result, "scale output_spread has_every_pair provenance")
    assert_has_keys(result.pairs, "first second h strength flagged")
    assert_has_keys(result.columns, "h strength")
    assert_has_parameters(result.strongest_partner, "column")


def test_story_attributes(study):
    assert "C000" in " ".join(explainers.story(study, 0).sentences)


def test_counterfactuals_attributes(study, declined_row):
    result = explainers.counterfactuals(study, declined_row, goal=explainers.Goal(at_most=0.4))
    assert_has_attributes(result, "plans proven closest already_met")
    assert_has_attributes(result.plans[0], "steps follows changes cost prediction")


def test_word_result_attributes(table):
    phrases = np.where(table.defaulted, "a late payment on the card", "paid in full on the day")
    texts = pd.DataFrame(
        {"message": [f"{text} number {index}" for index, text in enumerate(phrases)]}
    )
    vectorizer = make_column_transformer((CountVectorizer(), "message"))
    model = make_pipeline(vectorizer, LogisticRegression()).fit(texts, table.defaulted)
    study = explainers.open_study(model, texts)
    assert_has_attributes(explainers.word_pushes(study, 0), "phrases rest total pieces")
    top_words = explainers.top_words(study)
    assert_has_parameters(top_words.leading, "output most pattern lowering")
    assert_has_keys(top_words.leading(), "word push texts")


def test_review_findings(study):
    findings = explainers.review(study, refit=True)
    assert_has_keys({finding.check for finding in findings}, "leakage fit adds_up refits")
    assert {finding.severity for finding in findings} <= set(SEVERITIES.split())
    for finding in findings:
        assert_has_attributes(finding, "check columns severity message table")
        assert_has_keys(finding.as_json(), "check columns severity message")
    assert isinstance(next(finding for finding in findings if finding.table).table(), pd.DataFrame)


def test_compare_check_ids(table):
    before, after = (
        LogisticRegression().fit(table[columns], table.defaulted)
        for columns in (["income", "debt"], ["debt", "age"])
    )
    study = explainers.open_study(before, table)
    findings = explainers.compare(study, after, table.assign(debt=table.debt + 10))
    assert_has_keys({finding.check for finding in findings}, COMPARISON_CHECK_IDS)


def test_settings_keys():
    settings = explainers.Settings(glossary={"debt": {}}, rules=[{}])
    content = settings.model_dump()
    assert_has_keys(content, SETTINGS_KEYS)
    sections = content | {"glossary": content["glossary"]["debt"], "rules": content["rules"][0]}
    for section, keys in SETTINGS_SECTION_KEYS.items():
        assert_has_keys(sections[section], keys)


@pytest.mark.parametrize(
    "content",
    [
        *({"method": method} for method in ("shapley", "integrated_gradients", "deep")),
        *({"gradients_from": baseline} for baseline in ("mean", "median")),
        *({"language": language} for language in ("en", "zh")),
        *({"wording": {"outcome_is": value}} for value in ("good", "bad")),
        *({"glossary": {"x": {"format": value}}} for value in ("number", "percent", "plain")),
        *({"glossary": {"x": {"direction": value}}} for value in ("raises", "lowers")),
    ],
)
def test_settings_values(content):
    settings = explainers.Settings(**content)
    assert explainers.Settings(**yaml.safe_load(settings_to_yaml(settings))) == settings


def test_record_keys(study, declined_row):
    record = explainers.record(study, declined_row)
    assert_has_keys(record, RECORD_SCHEMAS["Record"])
    assert_has_keys(record["top3_contributing_features"][0], RECORD_SCHEMAS["Contributor"])
    assert_has_keys(record["counterfactual_example"], RECORD_SCHEMAS["Counterfactual"])
    assert_has_keys(record["computation_log"], RECORD_SCHEMAS["ComputationLog"])
    differences = explainers.verify(record | {"prediction": 0.0}, study)
    assert [difference.kind for difference in differences] == ["fingerprint", "number"]
    assert "prediction" in differences[1].message


def test_open_example_keys():
    with pytest.raises(explainers.InputError) as error_info:
        open_example("unknown")
    listed_keys = re.findall(r"\w+", str(error_info.value))
    assert_has_keys(listed_keys, "loans loans_retrain pumps tickets breast_cancer wine diabetes")


@pytest.mark.parametrize("command", COMMAND_FLAGS)
def test_cli_flags(command, capsys):
    assert run_cli(command, "--help") == 0
    flags = re.findall(r"--[a-z-]+", capsys.readouterr().out)
    assert_has_keys(flags, f"{COMMON_FLAGS} {COMMAND_FLAGS[command]}")


def test_cli_default_command_is_open(capsys):
    assert run_cli("--no-browser", "--help") == 0
    assert "whybench open" in capsys.readouterr().out


def test_cli_exit_codes(paths, tmp_path):
    record_path = tmp_path / "record.json"
    assert run_cli("record", *paths, "--row", 0, "--no-counterfactual", "--out", record_path) == 0
    assert run_cli("verify", record_path, *paths) == 0
    assert run_cli("verify", record_path, *paths, "--cutoff", 0.01) == 1
    assert run_cli("verify", tmp_path / "absent.json", *paths) == 2


def test_explain_csv_headings(paths, capsys):
    assert run_cli("explain", *paths) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).columns.tolist() == [
        "customer_id",
        "prediction",
        "baseline",
        *(f"contribution_{name}" for name in FEATURES),
        *(f"reason_{number}" for number in range(1, 5)),
    ]


def test_explain_csv_prefixes_id_column_on_name_collision(paths, table, tmp_path, capsys):
    table_path, settings_path = tmp_path / "table.csv", tmp_path / "settings.yaml"
    table.rename(columns={"customer_id": "baseline"}).to_csv(table_path, index=False)
    settings_path.write_text("id_column: baseline")
    assert run_cli("explain", paths[0], table_path, "--settings", settings_path) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).columns[0] == "id_baseline"


def test_report_mlflow_artifacts_and_tags(paths, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    client = pytest.importorskip("mlflow").MlflowClient()
    run_id = client.create_run(client.create_experiment("released")).info.run_id
    assert run_cli("report", *paths, "--out", tmp_path / "deck.html", "--run-id", run_id) == 0

    tags = client.get_run(run_id).data.tags
    for name in ("model_hash", "data_hash", "settings_hash", "study_fingerprint"):
        assert f"whybench.{name}" in tags
    artifact_path = f"whybench/{tags['whybench.study_fingerprint']}"
    directory = Path(client.download_artifacts(run_id, artifact_path, str(tmp_path)))
    assert (directory / "settings.yaml").is_file()
    assert_has_keys(
        pd.read_csv(directory / "importances.csv"), "column importance share rows exact"
    )


@pytest.fixture
def service_client(paths):
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        port = server_socket.getsockname()[1]
    command = [sys.executable, "-c", "from explainers.cli import main; main()", "serve", *paths]
    command += ["--port", str(port)]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stderr=subprocess.PIPE, cwd=PROJECT_ROOT) as process:
        try:
            assert any(url.encode() in line for line in process.stderr)
            with httpx.Client(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


def test_service_routes_and_schemas(service_client):
    assert_has_keys(service_client.get("/health").json(), "status study_fingerprint")
    assert service_client.get("/docs").status_code == 200
    row = {"income": 45, "debt": 55, "age": 40}
    response = service_client.post("/explain?counterfactual=true", json=row)
    assert_has_keys(response.json()["counterfactual_example"], RECORD_SCHEMAS["Counterfactual"])
    schemas = service_client.get("/openapi.json").json()["components"]["schemas"]
    for name, keys in RECORD_SCHEMAS.items():
        assert_has_keys(schemas[name]["properties"], keys)


@pytest.mark.parametrize("group", SOURCE_LITERALS)
def test_source_literals(group):
    assert_has_keys(collect_source_literals(), SOURCE_LITERALS[group])


def test_page_url_paths():
    assert_has_keys((path.stem for path in PROJECT_ROOT.glob("pages/*.py")), PAGES)


def test_packaging_names():
    project = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]
    assert project["scripts"]["whybench"] == "explainers.cli:main"
    assert_has_keys(project["optional-dependencies"], "lightgbm catboost onnx torch dask mlflow")
    targets = re.findall(r"^(\w+):", (PROJECT_ROOT / "Makefile").read_text(), re.MULTILINE)
    assert_has_keys(targets, "run test")
