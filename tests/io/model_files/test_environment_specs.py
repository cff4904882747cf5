"""Environment specs for model files, and the serialization of tables for their workers."""

import datetime as dt
import io
import re

import numpy as np
import pandas as pd
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

from explainers.cli import app
from explainers.io.model_files.environment_specs import build_matching_spec
from explainers.models.serialization import deserialize, serialize
from explainers.utils.errors import InputError
from explainers.utils.isolation.environments import EnvironmentSpec
from explainers.utils.isolation.rpc import Message, receive_message, send_message

ALLOWED_PACKAGES = (
    "scikit-learn numpy scipy pandas xgboost lightgbm pyarrow joblib cloudpickle orjson"
)


def send_through_pipe(value):
    pipe = io.BytesIO()
    send_message(pipe, Message("call", "", serialize(value)))
    pipe.seek(0)
    return deserialize(receive_message(pipe).value)


def test_serialize_table_round_trip():
    timestamps = pd.to_datetime(["2020-01-01 10:00", None, "1999-12-31 00:00"])
    frame = pd.DataFrame(
        {
            "narrow": np.array([0.1, np.nan, np.inf], np.float32),
            "large": [2**62 + 1, 0, -1],
            "flag": [True, False, True],
            "nullable": pd.array([1, None, 3], "Int64"),
            "城市": pd.Series(["北京", None, np.nan], dtype=object),
            "ordered": pd.Categorical([3, None, 1], [3, 2, 1], ordered=True),
            "moment": timestamps,
            "zoned": timestamps.tz_localize("UTC"),
            "day": [dt.date(2020, 2, 29), None, "unknown"],
            0: [1.0, 2.0, 3.0],
        }
    )
    received = send_through_pipe(frame.set_axis([7, 7, 2]))
    pd.testing.assert_frame_equal(received, frame, check_exact=True)
    assert [cell is None for cell in received["城市"]] == [False, True, False]


@pytest.mark.parametrize(
    ("content", "pins"),
    [
        (b"_sklearn_version\x94\x8c\x051.2.2", {"scikit-learn==1.2.2", "numpy==1.26.4"}),
        (b"\x8c\x15numpy.core.multiarray\x94_sklearn_version 1.5.2", {"numpy==1.26.4"}),
        (b"\x8c\x16numpy._core.multiarray\x94_sklearn_version 1.5.2", {"numpy==2.2.6"}),
        (b"ccategory_encoders.woe\n_sklearn_version 1.3.2", {"category-encoders==2.7.0"}),
        (
            b"ccategory_encoders.woe\nuse_all_cols _sklearn_version 1.6.1",
            {"category-encoders==2.10.0"},
        ),
        (b"cfeature_engine.encoding.woe\n_sklearn_version 1.3.2", {"feature-engine==1.6.2"}),
        (b"cskrub._to_str\n_sklearn_version 1.7.2", {"skrub==0.11.0"}),
        (b'"version":[1,3,3] tree\nversion=v3\n', {"xgboost==1.6.2", "lightgbm==2.3.1"}),
    ],
)
def test_build_matching_spec_pins_follow_file(content, pins):
    assert pins <= set(build_matching_spec(content, "model").pins)


def test_build_matching_spec_too_old_raises():
    with pytest.raises(InputError, match=r"scikit-learn 0\.24\.2.*1\.0"):
        build_matching_spec(b"_sklearn_version 0.24.2", "model")


@given(st.integers(0, 99), st.text())
def test_build_matching_spec_ignores_file_text(minor, text):
    spec = build_matching_spec(f"_sklearn_version 1.{minor}{text}".encode(), "model")
    assert all(
        re.fullmatch(rf"({ALLOWED_PACKAGES.replace(' ', '|')})==[\d.]+", pin) for pin in spec.pins
    )


@pytest.mark.parametrize("pin", ["--no-index", "numpy @ ./wheel", "numpy==1.0\n-e .", "numpy"])
def test_environment_spec_rejects_non_pins(pin):
    with pytest.raises(InputError, match="not a plain name or version"):
        EnvironmentSpec("model", "3.11", (pin,))


def test_cli_model_commands_have_match_versions_and_trust():
    for name, command in typer.main.get_command(app).commands.items():
        options = {option.name for option in command.params}
        assert "model" not in options or {"match_versions", "trust"} <= options, name
