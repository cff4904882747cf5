"""Table formats other than plain CSV give the same study as the DataFrame that was saved."""

import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from explainers import InputError, open_study
from explainers.io import limits
from explainers.io.file_kinds import detect_file_kind
from explainers.io.sources import FileSource

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "version": RNG.integers(0, 9, 60),
        "ratio": RNG.random(60).round(6),
        "region": RNG.choice(["north", "south"], 60),
    }
)
FRAME["y"] = FRAME["version"] + 3 * FRAME["ratio"] + (FRAME["region"] == "north")
MODEL = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough"),
    LinearRegression(),
).fit(FRAME.drop(columns="y"), FRAME["y"])
EXPECTED = MODEL.predict(FRAME.drop(columns="y"))
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def write_spss(path, frame=FRAME, **options):
    pytest.importorskip("pyreadstat").write_sav(frame, str(path), **options)


def write_sas_transport(path):
    pytest.importorskip("pyreadstat").write_xport(FRAME, str(path), file_format_version=5)


def write_trailing_header_comma(path):
    path.write_text(FRAME.to_csv(index=False).replace("\n", ",\n", 1))


def write_quoted_lines(path):
    lines = FRAME.to_csv(index=False, quoting=2).replace('"', '""').splitlines()
    path.write_bytes("".join(f'"{line}"\r\n' for line in lines).encode())


WRITERS = {
    "zip": lambda path: FRAME.to_csv(path, index=False, compression="zip"),
    "json_records": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "json_columns": FRAME.to_json,
    "json_split": lambda path: FRAME.to_json(path, orient="split"),
    "json_table": lambda path: FRAME.to_json(path, orient="table", index=False),
    "json_lines": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "feather": FRAME.to_feather,
    "stata_114": lambda path: FRAME.to_stata(path, write_index=False),
    "stata_118": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "spss": write_spss,
    "sas_transport": write_sas_transport,
    "trailing_header_comma": write_trailing_header_comma,
    "quoted_lines": write_quoted_lines,
}


@pytest.mark.parametrize("file_format", WRITERS)
def test_open_study_table_format(tmp_path, file_format):
    path = tmp_path / "table"
    WRITERS[file_format](path)
    study = open_study(MODEL, path, target="y")
    np.testing.assert_allclose(study.predictions, EXPECTED, atol=1e-9)
    assert (study.table["version"] == FRAME["version"]).all()
    assert detect_file_kind(FileSource.from_path(path)) == "table"


@pytest.mark.parametrize("file_format", ["json_records", "feather", "stata_118", "spss"])
def test_open_study_truncated_or_oversized_table(tmp_path, monkeypatch, file_format):
    path = tmp_path / "table"
    WRITERS[file_format](path)
    with pytest.raises(InputError, match=r"damaged|not a JSON table"):
        open_study(MODEL, FileSource("table", path.read_bytes()[:400]))
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="too large"):
        open_study(MODEL, path)


def test_open_study_parquet_directory(tmp_path):
    FRAME.to_parquet(tmp_path / "sales", partition_cols=["region"], index=False)
    (tmp_path / "sales" / "_SUCCESS").touch()
    study = open_study(MODEL, tmp_path / "sales", target="y")
    assert study.table_name == "sales"
    np.testing.assert_allclose(np.sort(study.predictions), np.sort(EXPECTED))
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="Parquet files"):
        open_study(MODEL, tmp_path / "empty")


@pytest.mark.parametrize("is_categorical", [False, True])
def test_open_study_arrow_stream_interface(is_categorical):
    table = pa.Table.from_pandas(FRAME)
    regions = pa.array(FRAME["region"].tolist(), pa.string_view())  # Polars' types
    if is_categorical:
        codes = pa.array((FRAME["region"] == "south").astype("uint32"))
        regions = pa.DictionaryArray.from_arrays(codes, pa.array(["north", "south"], regions.type))
    table = table.set_column(2, "region", regions).replace_schema_metadata()

    class Frame:
        def __arrow_c_stream__(self, requested_schema=None):
            return table.__arrow_c_stream__(requested_schema)

    study = open_study(MODEL, Frame())
    np.testing.assert_allclose(study.predictions, EXPECTED)
    np.testing.assert_allclose(study.predict(Frame()), EXPECTED)


def test_open_study_value_labels_follow_model_input(tmp_path):
    coded = FRAME.assign(region=(FRAME["region"] == "south") + 1)
    path = tmp_path / "table.dta"
    coded.to_stata(path, write_index=False, value_labels={"region": {1: "north", 2: "south"}})
    np.testing.assert_allclose(open_study(MODEL, path).predictions, EXPECTED)
    coded_model = LinearRegression().fit(coded.drop(columns="y"), coded["y"])
    assert open_study(coded_model, path).table["region"].tolist() == coded["region"].tolist()


def test_open_study_zip_with_several_files():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("train.csv", FRAME.to_csv())
        archive.writestr("test.csv", FRAME.to_csv())
    with pytest.raises(InputError, match="Unpack it"):
        open_study(MODEL, FileSource("tables.zip", file.getvalue()))


def test_open_study_git_lfs_pointer():
    with pytest.raises(InputError, match=r"model\.pkl is a Git LFS pointer"):
        open_study(FileSource("model.pkl", LFS_POINTER), FRAME)
    with pytest.raises(InputError, match=r"table\.csv is a Git LFS pointer"):
        open_study(MODEL, FileSource("table.csv", LFS_POINTER))
