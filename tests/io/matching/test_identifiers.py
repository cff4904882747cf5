import numpy as np
import pandas as pd
import pytest

from explainers.io.matching.identifiers import is_identifier

ROW_COUNT = 300
RNG = np.random.default_rng(0)
SPARSE_INTEGERS = RNG.choice(900_000, ROW_COUNT, replace=False) + 100


@pytest.mark.parametrize(
    "name",
    ["account_number", "SK_ID_CURR", "CustomerID", "custid", "Policy No", "客户编号", "Loan #"],
)
@pytest.mark.parametrize(
    "values",
    [
        SPARSE_INTEGERS,
        np.repeat(SPARSE_INTEGERS[:30], 10),
        np.where(np.arange(ROW_COUNT) % 7, SPARSE_INTEGERS, np.nan),
        pd.Categorical(SPARSE_INTEGERS.astype(str)),
    ],
    ids=["unique", "repeated", "missing", "categorical"],
)
def test_is_identifier_accepts_an_identifier_name(name, values):
    assert is_identifier(pd.Series(values, name=name))


@pytest.mark.parametrize(
    "values",
    [
        RNG.permutation(ROW_COUNT) + 5000,
        SPARSE_INTEGERS + 4 * 10**9,
        [f"AB-{number}" for number in SPARSE_INTEGERS],
        [f"person{number}@mail.invalid" for number in SPARSE_INTEGERS],
    ],
)
def test_is_identifier_accepts_codes_under_any_name(values):
    assert is_identifier(pd.Series(values, name="x"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", SPARSE_INTEGERS),
        ("amount_paid", SPARSE_INTEGERS),
        ("number_of_visits", SPARSE_INTEGERS % 50),
        ("visits_num", SPARSE_INTEGERS % 50),
        ("price", SPARSE_INTEGERS * 10 + 2 * 10**7),
        ("region_id", SPARSE_INTEGERS % 5),
        ("reference", RNG.normal(size=ROW_COUNT)),
        ("year", np.arange(1800, 2100)),
        ("opened", pd.date_range("2020", periods=ROW_COUNT)),
        ("comment", [f"parcel {number} was late" for number in SPARSE_INTEGERS]),
        ("id", [np.nan] * ROW_COUNT),
    ],
)
def test_is_identifier_rejects_measurements_and_categories(name, values):
    assert not is_identifier(pd.Series(values, name=name))
