"""Property tests: a corrupted table or settings file either loads or raises `InputError`."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainers.core.settings import ParseOptions
from explainers.settings_file import settings_from_yaml, settings_to_yaml
from explainers.utils.errors import InputError
from explainers.utils.paths import APP_DIRECTORY
from tests.support.table_files import CLEAN_TABLE, SAVED_VARIANTS, format_csv, open_table_content

FRAGMENTS = [b"", b"\0", b"\xff", b"\n", b"\r", b'"', b",", b";", b" ", b"NA", b"1e999", b"9" * 30]
YAML_FRAGMENTS = [
    b": ",
    b"- ",
    b"[",
    b"{",
    b"? ",
    b"&a ",
    b"*a",
    b"<<: ",
    b"=",
    b"0x_",
    b"9" * 5000,
]
YAML_FRAGMENTS += [f"!!{tag} ".encode() for tag in ("int", "float", "bool", "set", "map", "binary")]
PARSE_OPTIONS = st.builds(
    ParseOptions,
    encoding=st.sampled_from([None, None, None, "utf-16", "latin-1", "hex", ""]),
    separator=st.sampled_from([None, None, ",", "\t"]),
    header=st.sampled_from([None, None, False, 1, 2]),
    leave_out_unscorable=st.booleans(),
)


@st.composite
def corrupt_bytes(draw, content, fragments):
    """Replace up to three byte ranges of `content`, which may truncate it."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 0, 1, 1, 7, len(content)]))
        content = content[:start] + draw(st.sampled_from(fragments) | st.binary()) + content[end:]
    return content


@pytest.mark.parametrize(
    "content",
    [
        format_csv(CLEAN_TABLE[:5]).encode(),
        SAVED_VARIANTS["gzip"],
        SAVED_VARIANTS["parquet"],
        SAVED_VARIANTS["excel"],
    ],
    ids=["csv", "gzip", "parquet", "excel"],
)
@given(data=st.data(), options=st.none() | PARSE_OPTIONS)
def test_open_study_corrupted_table(content, data, options):
    with suppress(InputError):
        study = open_table_content(data.draw(corrupt_bytes(content, FRAGMENTS)), table=options)
        assert len(study.predictions) == len(study.table) > 0


@settings(max_examples=100)
@given(
    corrupt_bytes(
        (APP_DIRECTORY / "data" / "loans" / "settings.yaml").read_bytes(),
        FRAGMENTS + YAML_FRAGMENTS,
    )
)
def test_settings_from_yaml_corrupted_file(content):
    try:
        loaded = settings_from_yaml(content, "settings.yaml")
    except InputError:
        return
    assert settings_from_yaml(settings_to_yaml(loaded), "saved") == loaded


@pytest.mark.parametrize(
    "value",
    ["!!int x", "!!float x", "!!set 1", "!!map [1]", "0x_", "9" * 5000, "{[1]: 2}", "&a [*a]"],
    ids=lambda value: value[:9],
)
def test_settings_from_yaml_unconstructible_value(value):
    with pytest.raises(InputError, match=r"settings\.yaml"):
        settings_from_yaml(f"cutoff: {value}", "settings.yaml")
