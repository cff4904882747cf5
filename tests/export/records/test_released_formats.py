"""Whybench 0.1.0 wrote the files in `release_0_1_0`, from generated data. Never rewrite them."""

import copy
import functools
import hashlib
import json
import math
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import explainers
from explainers import open_study, verify
from explainers.cli import main
from explainers.export.records.hashes import compute_record_fingerprint
from explainers.export.records.verification import read_recorded_settings
from explainers.settings_file import settings_from_yaml, settings_to_yaml

FIXTURE_DIRECTORY = Path(__file__).with_name("release_0_1_0")
VALID_RECORDS = sorted(path.stem for path in FIXTURE_DIRECTORY.glob("record_*.json"))
COUNTERFACTUAL_KEY = "counterfactual_example"
RELEASED_TEXT_DATA_HASH = "62cf21dcf98b96dfa5152480ec7f057eedcb8370e51f2ac6ff26e77a574f51b2"


def load_record(name):
    return json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_bytes())


def get_input_paths(record):
    log = record["computation_log"]
    if log["model"].endswith(".onnx"):
        pytest.importorskip("onnxruntime")
    return FIXTURE_DIRECTORY / log["model"], FIXTURE_DIRECTORY / log["data"]


@functools.cache
def open_recorded_study(name):
    record = load_record(name)
    return open_study(*get_input_paths(record), settings=read_recorded_settings(record))


def forge_record(record, changes):
    """Return a copy with each key path in `changes` set, and a matching fingerprint."""
    record = copy.deepcopy(record)
    for path, value in changes.items():
        functools.reduce(lambda node, key: node[key], path[:-1], record)[path[-1]] = value
    return record | {"fingerprint": compute_record_fingerprint(record)}


def iterate_numbers(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from iterate_numbers(node[key], (*path, key))
    elif isinstance(node, int | float) and not isinstance(node, bool):
        yield path, node


def run_verify_command(name, capsys, *options):
    paths = FIXTURE_DIRECTORY / f"{name}.json", *get_input_paths(load_record(name))
    with pytest.raises(SystemExit) as exit_info:
        main(["verify", *map(str, paths), *options])
    return exit_info.value.code, capsys.readouterr().out


@pytest.mark.parametrize("name", ["settings_every_key", "settings_false_values"])
def test_settings_file_round_trips_without_loss(name):
    content = (FIXTURE_DIRECTORY / f"{name}.yaml").read_text(encoding="utf-8")
    assert settings_to_yaml(settings_from_yaml(content, name)) == content


def test_open_study_applies_every_settings_key():
    path = FIXTURE_DIRECTORY / "settings_every_key.yaml"
    study = open_study(*get_input_paths(load_record("record_stated_rules")), settings=path)
    assert yaml.safe_load(settings_to_yaml(study.settings)) == yaml.safe_load(path.read_bytes())


@pytest.mark.parametrize("name", VALID_RECORDS)
def test_verify_command_accepts_released_record(name, capsys):
    exit_code, output = run_verify_command(name, capsys, "--search")
    assert exit_code == 0, output


@pytest.mark.parametrize("name", ["record_suggested_rules", "record_estimated"])
def test_verify_accepts_released_record_under_detected_settings(name):
    record = load_record(name)
    result = verify(record, open_study(*get_input_paths(record)))
    assert result == []
    assert any("wording was not compared" in note for note in result.notes)


def test_verify_uses_id_column_that_the_release_detected():
    record = load_record("record_suggested_rules")
    study = open_study(*get_input_paths(record), settings=explainers.Settings(id_column=False))
    unidentified = explainers.record(study, 0, counterfactual=False)
    unidentified = forge_record(
        unidentified, {("computation_log", "versions", "whybench"): "0.1.0"}
    )
    assert verify(unidentified, open_study(*get_input_paths(record))) == []
    assert "settings" in {item.kind for item in verify(record, study)}


# The settings of the excluded record name columns as 0.1.0 did, and are respelled on opening.
@pytest.mark.parametrize("name", sorted(set(VALID_RECORDS) - {"record_chinese_column_names"}))
def test_hashes_equal_those_of_the_release(name):
    record = load_record(name)
    recorded = record["computation_log"]
    current = explainers.record(open_recorded_study(name), 0, False)["computation_log"]
    for key in ("model_hash", "data_hash", "settings", "settings_hash", "study_fingerprint"):
        assert current[key] == recorded[key]
    model_bytes = get_input_paths(record)[0].read_bytes()
    assert current["model_hash"] == hashlib.sha256(model_bytes).hexdigest()
    assert compute_record_fingerprint(record) == record["fingerprint"]


def test_data_hash_of_text_column_equals_that_of_the_release():
    table = pd.read_csv(FIXTURE_DIRECTORY / "loans.csv")
    model = make_pipeline(OneHotEncoder(), LogisticRegression())
    study = open_study(model.fit(table[["city", "housing"]], table.defaulted), table)
    log = explainers.record(study, 0, counterfactual=False)["computation_log"]
    assert log["data_hash"] == RELEASED_TEXT_DATA_HASH


@pytest.mark.parametrize("name", ["record_stated_rules", "record_estimated"])
def test_verify_rejects_any_forged_number(name):
    record = load_record(name)
    study = open_recorded_study(name)
    unchecked_keys = {"version", "max_changes"}
    if name == "record_estimated":
        unchecked_keys |= {"background_rows", "seed"}
    for path, value in iterate_numbers(record):
        if not unchecked_keys & set(path):
            changed = value + (1 if isinstance(value, int) else 0.01)
            assert verify(forge_record(record, {path: changed}), study), path


@pytest.mark.parametrize(("fraction", "is_accepted"), [(0.03, True), (0.08, False)])
def test_verify_estimate_tolerance(fraction, is_accepted):
    record = load_record("record_estimated")
    contributions = record["contributions"]
    shift = fraction * sum(map(abs, contributions.values()))
    first, second = sorted(contributions, key=lambda name: abs(contributions[name]))[:2]
    changes = {
        ("contributions", first): contributions[first] + shift,
        ("contributions", second): contributions[second] - shift,
        ("top3_contributing_features",): record["top3_contributing_features"][::-1],
        ("computation_log", "algorithm"): "batched",
        ("computation_log", "seed"): 99,
    }
    differences = verify(forge_record(record, changes), open_recorded_study("record_estimated"))
    assert (differences == []) == is_accepted


def test_verify_compares_sentences_only_within_a_release():
    study = open_recorded_study("record_stated_rules")
    released = load_record("record_stated_rules")
    changes = {
        ("sentences", 0): "Other wording.",
        (COUNTERFACTUAL_KEY, "sentence"): "Other wording.",
    }
    assert verify(forge_record(released, changes), study) == []
    unsigned = verify(released | {"sentences": ["Other wording."]}, study)
    assert [item.kind for item in unsigned] == ["fingerprint"]
    current = forge_record(explainers.record(study, released["row"]), changes)
    assert [item.kind for item in verify(current, study)] == ["text", "text"]


@pytest.mark.parametrize(
    ("name", "decision"),
    [("record_stated_rules", "approved"), ("record_suggested_rules", "classed as “not defaulted”")],
)
def test_verify_rejects_forged_decision(name, decision):
    forged = forge_record(load_record(name), {("decision",): decision})
    assert [item.kind for item in verify(forged, open_recorded_study(name))] == ["text"]


@pytest.mark.parametrize("step", [{"age": 69}, {"sex": 1}, {"debt": 20.2}, {"income": 40}])
def test_verify_rejects_plan_against_stated_rules(step):
    record = load_record("record_stated_rules")
    if step == {"sex": record["input"]["sex"]}:
        step = {"sex": 0}
    new_values = {"debt": record[COUNTERFACTUAL_KEY]["changes"]["debt"]} | step
    forged = forge_record(
        record,
        {
            (COUNTERFACTUAL_KEY, "steps"): list(new_values),
            (COUNTERFACTUAL_KEY, "changes"): new_values,
        },
    )
    (difference,) = verify(forged, open_recorded_study("record_stated_rules"))
    assert (difference.kind, "rules allow" in difference.message) == ("plan", True)


def test_verify_ignores_suggested_rules_for_released_plan(monkeypatch):
    record = load_record("record_suggested_rules")
    freeze_steps = explainers.Settings(
        rules=[{"frozen": record[COUNTERFACTUAL_KEY]["steps"]}]
    ).rules
    monkeypatch.setattr(
        "explainers.analysis.recourse.suggested_rules.suggest_rules", lambda study: freeze_steps
    )
    assert verify(record, open_recorded_study("record_suggested_rules")) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [("wrong_total_row", "total or footnote lines"), ("wrong_model_kind", "for regressions")],
)
def test_verify_command_explains_corrected_error(name, cause, capsys):
    exit_code, output = run_verify_command(name, capsys)
    assert exit_code == 1
    assert cause in output
    assert "since been corrected" in output


def test_verify_explains_raw_score_stored_as_probability():
    record = load_record("record_suggested_rules")
    raw_score = math.log(record["prediction"] / (1 - record["prediction"]))
    study = open_recorded_study("record_suggested_rules")
    assert (
        "raw score" in verify(forge_record(record, {("prediction",): raw_score}), study)[0].message
    )
    edited = verify(record | {"prediction": raw_score}, study)
    assert not any("corrected" in item.message for item in edited)
