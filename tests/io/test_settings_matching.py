"""Settings files from earlier releases, and from tables with other column names."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

from explainers import InputError, open_study
from explainers.core.settings import GlossaryEntry, Settings
from explainers.io.settings_matching import format_unmatched_settings, match_setting_columns
from explainers.settings_file import settings_from_yaml, settings_to_yaml
from explainers.utils.paths import APP_DIRECTORY

VERSION_1_PATH = Path(__file__).with_name("settings_version_1.yaml")
MODEL_PATH = APP_DIRECTORY / "data/loans/loans_model.json"


@pytest.fixture(scope="module")
def table():
    return pd.read_csv(APP_DIRECTORY / "data/loans/loans.csv", nrows=200)


def test_open_study_version_1_settings_round_trip(table):
    study = open_study(MODEL_PATH, table, settings=VERSION_1_PATH)
    assert yaml.safe_load(settings_to_yaml(study.settings)) == yaml.safe_load(
        VERSION_1_PATH.read_bytes()
    )
    assert (study.target, study.id_column, study.cutoff) == ("defaulted", "application_id", 0.25)
    assert format_unmatched_settings(study.settings, list(table)) == []


def test_match_setting_columns_round_trip(table):
    stored = settings_from_yaml(VERSION_1_PATH.read_bytes(), "settings.yaml")
    uppercase_table = table.rename(columns=lambda name: name.upper().replace("_", " "))
    study = open_study(MODEL_PATH, uppercase_table, settings=VERSION_1_PATH)
    rules = study.settings.rules
    assert (study.target, study.id_column) == ("DEFAULTED", "APPLICATION ID")
    assert study.settings.glossary["CARD USE"] == stored.glossary["card_use"]
    assert study.settings.groups == {"what is owed": ("DEBT", "DEBT TO INCOME")}
    assert (rules[0].frozen, rules[3].relation) == (("SEX",), "`YEARS EMPLOYED` <= AGE - 16")
    assert format_unmatched_settings(study.settings, list(uppercase_table)) == []
    assert match_setting_columns(study.settings, list(table)) == stored


def test_open_study_unmatched_settings_are_reported_and_kept(table):
    stored = settings_from_yaml(
        VERSION_1_PATH.read_bytes().replace(b"sex", b"gender"), "settings.yaml"
    )
    study = open_study(
        MODEL_PATH, table.drop(columns=["defaulted", "application_id"]), settings=stored
    )
    assert (study.target, study.id_column, study.cutoff) == (None, None, 0.25)
    missing_roles = {"target": "defaulted", "id_column": "application_id"}
    for key, name in (missing_roles | {"glossary": "gender", "rules": "gender"}).items():
        assert any(f"“{name}”" in note and f"“{key}”" in note for note in study.notes)
    assert settings_from_yaml(settings_to_yaml(study.settings), "again.yaml") == stored


def test_open_study_target_argument_must_exist(table):
    with pytest.raises(InputError, match="no column “defualted”"):
        open_study(MODEL_PATH, table, target="defualted")


def test_match_setting_columns_keeps_colliding_names():
    glossary = {
        "AGE": GlossaryEntry(label="a"),
        "age": GlossaryEntry(label="b"),
        "Debt": GlossaryEntry(),
        "DEBT": GlossaryEntry(),
    }
    matched = match_setting_columns(Settings(glossary=glossary), ["age", "debt"])
    assert list(matched.glossary) == ["AGE", "age", "debt", "DEBT"]
    assert matched.glossary["age"].label == "b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("glossary: {age: {phrase: old}}", r"glossary\.age\.phrase: it must hold \{value\}"),
        ("groups: {a: [x, y], b: [y, z]}", "groups: “y” is in “a” and again in “b”"),
        ("groups: {a: []}", "groups: the group “a” needs"),
        ("groups: {a: x}", r"groups\.a: "),
    ],
)
def test_settings_from_yaml_invalid_phrase_or_group(text, message):
    with pytest.raises(InputError, match=message):
        settings_from_yaml(text, "settings.yaml")


def test_settings_from_yaml_numeric_column_name_and_label():
    settings = settings_from_yaml("glossary: {2019: {values: {1: 401}}}", "settings.yaml")
    assert settings.glossary == {"2019": GlossaryEntry(values={1: "401"})}
