"""Every format and dialect of a table gives the same study, or an error that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from explainers.io import limits
from explainers.io.sources import FileSource
from explainers.io.study_loading import open_study
from explainers.utils.errors import InputError
from tests.support.table_files import (
    CLEAN_TABLE,
    MODEL,
    SAVED_VARIANTS,
    STUMP,
    format_csv,
    make_workbook,
    open_table_content,
    rng,
)


@pytest.mark.parametrize("variant", SAVED_VARIANTS)
def test_open_study_equal_across_saved_variants(variant):
    study = open_table_content(SAVED_VARIANTS[variant])
    np.testing.assert_allclose(
        study.predictions, MODEL.predict_proba(CLEAN_TABLE)[:, 1], atol=1e-12
    )
    assert study.model_data.fingerprint == open_study(MODEL, CLEAN_TABLE).model_data.fingerprint
    assert (study.target, study.id_column) == ("late", "id")
    assert study.table["id"].tolist() == CLEAN_TABLE["id"].tolist()


INVALID_CONTENT_BY_MESSAGE = {
    "is empty": "",
    "Line 12 .* zero byte": format_csv().replace("00010", "00\x0010"),
    "no rows": format_csv(CLEAN_TABLE[:0]),
    "more or fewer fields: 12, 81": format_csv().replace("\n00010", "\n00010,x")[:-12],
    "line 81 .* never closed": format_csv()[:-2] + '"1\nmore\n',
    "“age” is “ten” in line 7 of": format_csv(
        CLEAN_TABLE.assign(age=[*"12345", "ten"] + ["7"] * 74)
    ),
    "mixes decimal points": format_csv(CLEAN_TABLE.assign(age=["1.5"] * 79 + ["1,5"])),
    "decimals or thousands": format_csv(CLEAN_TABLE.assign(**{"net income": "1.234"}), sep=";"),
    "“1,234” in line 2 of": format_csv(CLEAN_TABLE.assign(**{"net income": "1,234"}), sep="\t"),
    "more than one column named “age”": format_csv(
        pd.concat([CLEAN_TABLE, CLEAN_TABLE["age"]], axis=1)
    ),
    "Is “net incme” meant to be “net income”": format_csv().replace("income", "incme"),
    "“branch” is “77” in line 81 of": format_csv(CLEAN_TABLE.assign(branch=["01"] * 79 + ["77"])),
    "“age” is “inf” in line 3 of": format_csv(CLEAN_TABLE.assign(age=[1, np.inf] + [2] * 78)),
    "Parquet file that is damaged": CLEAN_TABLE.to_parquet()[:-20],
    "damaged or cut short": make_workbook(Loans=CLEAN_TABLE)[:-200],
    "not a table": b"\x89PNG\r\n\x1a\n" + rng.bytes(2000),
}


@pytest.mark.parametrize("message", INVALID_CONTENT_BY_MESSAGE)
def test_open_study_invalid_table_names_cause(message):
    with pytest.raises(InputError, match=message):
        open_table_content(INVALID_CONTENT_BY_MESSAGE[message])


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
@pytest.mark.parametrize("variant", ["clean", "parquet", "excel"])
def test_check_table_shape_over_limit(monkeypatch, limit, variant):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="too large"):
        open_table_content(SAVED_VARIANTS[variant])


@pytest.mark.parametrize("variant", ["gzip", "parquet", "excel"])
def test_check_decompressed_size_over_limit(monkeypatch, variant):
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to more"):
        open_table_content(SAVED_VARIANTS[variant])


def test_file_source_oversized_file_raises(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        FileSource.from_path(tmp_path / "huge.csv")


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=20), st.sampled_from([",.", ";,"]))
def test_parse_numbers_round_trips_floats(numbers, separators):
    frame = pd.DataFrame({"x": numbers, "half": 0.5})
    study = open_table_content(format_csv(frame, sep=separators[0], decimal=separators[1]), STUMP)
    assert study.table["x"].tolist() == numbers


@given(st.text(alphabet='x1,;."\n\r -', max_size=40))
def test_open_study_arbitrary_text_opens_or_names_file(text):
    try:
        assert open_table_content("x,y\n" + text, STUMP).features == ["x"]
    except InputError as error:
        assert "table.dat" in str(error)  # noqa: PT017


def test_detect_encoding_gbk_header():
    frame = pd.DataFrame({"客户年龄": range(40), "所在城市": ["北京市", "上海市"] * 20})
    model = LinearRegression().fit(frame[["客户年龄"]], range(40))
    assert (
        open_table_content(format_csv(frame).encode("gbk"), model).table.to_dict()
        == frame.to_dict()
    )


@pytest.mark.parametrize("delimiter", ",;")
def test_convert_unused_column_keeps_digit_codes(delimiter):
    text = "x,zip,card\n1,02134,12345678901234567890\n2,94110,12345678901234567891\n"
    table = open_table_content(text.replace(",", delimiter), STUMP).table
    assert table["zip"].tolist() == ["02134", "94110"]
    assert table["card"].tolist() == ["12345678901234567890", "12345678901234567891"]


def test_detect_encoding_late_non_ascii_character():
    text = "x,town\n" + "1,Bern\n" * 60_000 + "2,Zürich\n"
    assert open_table_content(text, STUMP).table["town"].iloc[-1] == "Zürich"


def test_try_parse_dates_ambiguous_order_stays_text():
    table = open_table_content(
        "x,open,sure\n1,01/02/2024,01/02/2024\n2,03/04/2024,13/04/2024\n", STUMP
    ).table
    assert table["open"].tolist() == ["01/02/2024", "03/04/2024"]
    assert table["sure"].tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 4, 13)]


def test_open_study_copies_frame():
    numbers = rng.random((30, 1))
    frame = pd.DataFrame(numbers, columns=["x"], index=range(100, 130), copy=False)
    before = frame.copy()
    study = open_study(STUMP, frame)
    pd.testing.assert_frame_equal(frame, before)
    numbers[:] = -1
    assert study.model_data.rows["x"].tolist() == study.table["x"].tolist() == before["x"].tolist()


def test_open_study_keeps_none_category():
    frame = pd.DataFrame({"kind": pd.Series(["a", None, "b"] * 5, dtype=object)})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    model.fit(frame, [1, 5, 2] * 5)
    np.testing.assert_allclose(open_study(model, frame).predictions, [1, 5, 2] * 5)


def test_compute_fingerprint_changes_with_one_cell():
    changed = [
        CLEAN_TABLE,
        CLEAN_TABLE.assign(age=[17, *CLEAN_TABLE["age"][1:]]),
        CLEAN_TABLE.assign(branch="01"),
    ]
    assert len({open_study(MODEL, frame).model_data.fingerprint for frame in changed}) == 3


def test_study_predict_converts_like_table():
    study = open_table_content(format_csv())
    raw = pd.read_csv(io.StringIO(format_csv()), keep_default_na=False).rename(columns=str.upper)
    np.testing.assert_allclose(study.predict(raw[::-1]), study.predictions[::-1], atol=1e-12)
