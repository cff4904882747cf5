import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.export import spreadsheet


def round_trip_csv(table):
    file = io.BytesIO()
    spreadsheet.write_csv(table, file)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "＝1"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_write_csv_escapes_formulas(text, dtype):
    table = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert round_trip_csv(table) == [["'" + text], ["'" + text]]


@pytest.mark.parametrize("text", ["007", "-12", "+4.5", "a=b", '年龄, "x"\ny'])
def test_write_csv_keeps_harmless_text(text):
    assert round_trip_csv(pd.DataFrame({"id": [text]})) == [["id"], [text]]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_write_csv_adds_at_most_an_apostrophe(text):
    _, (cell,) = round_trip_csv(pd.DataFrame({"id": [text]}))
    assert cell in {text, "'" + text}
    assert cell[0] not in "=@\t\r"


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_write_csv_keeps_full_precision(numbers):
    _, *lines = round_trip_csv(pd.DataFrame({"x": numbers}))
    assert [float(cell) for (cell,) in lines] == numbers


def test_write_csv_in_chunks_has_one_header_and_blank_missing_values(monkeypatch):
    monkeypatch.setattr(spreadsheet, "ROWS_PER_CHUNK", 2)
    table = pd.DataFrame({"n": [1, 2, 3], "text": ["a", None, None]})
    assert round_trip_csv(table) == [["n", "text"], ["1", "a"], ["2", ""], ["3", ""]]
