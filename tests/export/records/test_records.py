import copy
import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from explainers import InputError, counterfactuals, open_study, record, story, verify, with_rows
from explainers.examples import open_example
from explainers.export.records.counterfactual_verification import rescore_counterfactual
from explainers.export.records.hashes import compute_record_fingerprint
from explainers.export.records.schema import Record, read_record, serialize_record
from explainers.export.records.verification import read_recorded_settings
from tests.support.loan_factories import fit_loan_model, make_loan_table, save_loan_files

FIXTURE_DIRECTORY = Path(__file__).with_name("version_1")
ROW_INDEX = 1


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return save_loan_files(tmp_path_factory.mktemp("book"))


@pytest.fixture(scope="module")
def study(paths):
    return open_study(*paths, cutoff=0.4)


@pytest.fixture(scope="module")
def row_record(study):
    return json.loads(serialize_record(record(study, ROW_INDEX)))


def get_difference_kinds(record, study):
    return {difference.kind for difference in verify(record, study)}


def iter_leaves(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from iter_leaves(value[key], (*path, key))
    elif value is not None:
        yield path, value


def edit_record(record, path, value, forged=False):
    node = record = copy.deepcopy(record)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return record | {"fingerprint": compute_record_fingerprint(record)} if forged else record


def perturb_value(value):
    if isinstance(value, bool):
        return not value
    return value + {str: "x" if "\n" not in str(value) else "\n", int: 1, float: 0.001}[type(value)]


def test_record_matches_model_story_and_counterfactual(study, row_record):
    model = fit_loan_model()
    row = make_loan_table().iloc[[ROW_INDEX]].drop(columns=["customer_id", "bad"])
    probability = model.predict_proba(row)[0, 1]
    assert row_record["prediction"] == pytest.approx(probability)
    assert row_record["confidence_score"] == pytest.approx(
        probability if probability >= 0.4 else 1 - probability
    )
    assert row_record["baseline"] + sum(row_record["contributions"].values()) == pytest.approx(
        probability
    )
    ranked_features = sorted(
        row_record["contributions"], key=lambda name: -abs(row_record["contributions"][name])
    )
    assert [top["feature"] for top in row_record["top3_contributing_features"]] == ranked_features
    assert row_record["sentences"] == list(story(study, ROW_INDEX).sentences)
    counterfactual = row_record["counterfactual_example"]
    assert counterfactual["changes"] == counterfactuals(study, ROW_INDEX).plans[0].changes
    new_probability = model.predict_proba(row.assign(**counterfactual["changes"]))[0, 1]
    assert counterfactual["prediction"] == pytest.approx(new_probability)
    assert Record.model_validate(row_record).model_dump() == row_record
    assert verify(row_record, study) == []


def test_fingerprint_changes_with_any_edit(row_record):
    for path, value in iter_leaves(row_record):
        if path != ("fingerprint",):
            assert (
                compute_record_fingerprint(edit_record(row_record, path, perturb_value(value)))
                != row_record["fingerprint"]
            ), path


def test_verify_detects_edit_with_forged_fingerprint(study, row_record):
    unchecked_keys = {"version", "fingerprint", "versions", "model", "data", "model_is_file"}
    unchecked_keys |= {"proven", "max_changes"}
    for path, value in iter_leaves(row_record):
        if not unchecked_keys & set(path):
            assert verify(
                edit_record(row_record, path, perturb_value(value), forged=True), study
            ), path


@settings(max_examples=6)
@given(st.floats(-3e-7, 3e-7))
def test_verify_tolerates_rounding_noise(study, row_record, noise):
    noisy_record = edit_record(row_record, ("prediction",), row_record["prediction"] + noise)
    noisy_record = edit_record(
        noisy_record, ("contributions", "job"), row_record["contributions"]["job"] - noise, True
    )
    assert verify(noisy_record, study) == []


def test_verify_tolerates_key_order_and_fewer_digits(study, row_record):
    text = json.dumps(row_record, sort_keys=True)
    assert verify(json.loads(text, parse_float=lambda x: float(f"{float(x):.15g}")), study) == []


def test_verify_accepts_same_table_in_other_formats(paths, row_record, tmp_path):
    table = make_loan_table().iloc[:, ::-1].assign(note="new")
    table.astype({"job": "category", "income": "float32"}).to_parquet(tmp_path / "a.parquet")
    table.to_csv(tmp_path / "b.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    table.astype({"visits": float}).to_excel(tmp_path / "c.xlsx", index=False)
    for file in tmp_path.iterdir():
        assert (
            verify(
                row_record, open_study(paths[0], file, settings=read_recorded_settings(row_record))
            )
            == []
        )


def test_verify_names_the_input_that_differs(paths, row_record, tmp_path):
    other_model_path = tmp_path / "other.joblib"
    joblib.dump(fit_loan_model(seed=1), other_model_path)
    table = make_loan_table()
    table.loc[50, "visits"] += 1
    for kind, study in {
        "model": open_study(other_model_path, paths[1], cutoff=0.4),
        "data": open_study(paths[0], table, cutoff=0.4),
        "settings": open_study(*paths, cutoff=0.3),
    }.items():
        assert get_difference_kinds(row_record, study) & {
            "model",
            "data",
            "settings",
            "fingerprint",
        } == {kind}


def test_verify_rescores_counterfactual_without_search(study, row_record, monkeypatch):
    monkeypatch.delattr("explainers.analysis.recourse.counterfactuals._solve_problem")
    assert verify(row_record, study) == []
    column = row_record["counterfactual_example"]["steps"][0]
    no_op_record = edit_record(
        row_record, ("counterfactual_example", "changes", column), row_record["input"][column], True
    )
    assert get_difference_kinds(no_op_record, study) == {"plan"}


def test_verify_search_confirms_true_proof_and_refutes_false_one():
    table = make_loan_table()
    rows = table[["income", "visits"]].fillna(50)
    tree_study = open_study(
        DecisionTreeClassifier(max_depth=3, random_state=0).fit(rows, table.bad), rows
    )
    valid_record = record(tree_study, ROW_INDEX)
    assert valid_record["counterfactual_example"]["proven"]
    assert verify(valid_record, tree_study, search=True) == []

    without_steps = edit_record(valid_record, ("counterfactual_example", "steps"), [])
    impossible = rescore_counterfactual(tree_study, ROW_INDEX, without_steps)
    forged_record = edit_record(valid_record, ("counterfactual_example",), impossible, True)
    assert verify(forged_record, tree_study) == []
    assert "a better plan" in verify(forged_record, tree_study, search=True)[0].message


def test_verify_search_rejects_unrepeatable_proof(study, row_record):
    assert not row_record["counterfactual_example"]["proven"]
    claimed = edit_record(row_record, ("counterfactual_example", "proven"), True, forged=True)
    assert "cannot repeat" in verify(claimed, study, search=True)[0].message


def test_verify_new_row_from_recorded_input(study):
    new_row_study = with_rows(study, pd.DataFrame([{"income": 20.5, "visits": 5, "job": None}]))
    row_record = record(new_row_study, 0)
    assert row_record["row"] is None
    assert "this customer" in row_record["sentences"][0]
    assert verify(row_record, study) == []
    assert "number" in get_difference_kinds(
        edit_record(row_record, ("input", "visits"), 0, forged=True), study
    )


@pytest.mark.parametrize("example", ["wine", "diabetes"])
def test_record_for_multiclass_and_regression(example):
    study = open_example(example)
    row_record = json.loads(serialize_record(record(study, 3, counterfactual=False)))
    np.testing.assert_allclose(row_record["prediction"], study.predictions[3])
    assert (row_record["confidence_score"] is None) == (example == "diabetes")
    assert verify(row_record, study) == []


@pytest.mark.filterwarnings("ignore:.*old encoding for string category")  # XGBoost 3.5
def test_verify_accepts_stored_version_1_record():
    """Never regenerate this fixture: it represents the records that users have stored."""
    stored = read_record(FIXTURE_DIRECTORY / "record.json")
    study = open_study(
        FIXTURE_DIRECTORY / "model.json",
        FIXTURE_DIRECTORY / "book.csv",
        settings=read_recorded_settings(stored),
    )
    assert verify(stored, study) == []


def test_read_record_rejects_malformed_file(row_record, tmp_path):
    text = json.dumps(row_record)
    file = tmp_path / "record.json"
    for content, message in [
        (text[:-1], "not a record"),
        (f"[{text}]", "not a record"),
        ('{"prediction": 0.9, ' + text[1:], "not a record"),
        (json.dumps(row_record | {"version": 2}), "later Whybench"),
        (json.dumps(row_record | {"baseline": "low"}), "baseline"),
    ]:
        file.write_text(content)
        with pytest.raises(InputError, match=message):
            read_record(file)
    file.write_text(text, encoding="utf-16")  # as PowerShell's > writes it
    assert read_record(file) == row_record
