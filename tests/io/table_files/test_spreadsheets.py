"""Summary rows, notes, accounting formats and workbook features, read whole and in chunks."""

import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from explainers import InputError, Settings, open_study, record, verify
from explainers.core.settings import ParseOptions
from explainers.export.records.hashes import compute_record_fingerprint
from explainers.io.sources import FileSource
from explainers.io.table_files import chunks
from explainers.io.table_files.raw_table import read_raw_table
from explainers.service.streaming.batches import iter_file_batches
from explainers.utils.normalization import ValueMatcher
from tests.support.table_files import format_csv, make_workbook, open_table_content

FEATURES = ["age", "income", "debt"]


def make_table(row_count=120, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "customer": [f"C{index}" for index in range(row_count)],
            "region": np.sort(rng.choice(["east", "north", "south"], row_count)),
            "age": rng.integers(18, 80, row_count),
            "income": rng.integers(12_000, 90_000, row_count),
            "debt": rng.uniform(0, 1, row_count).round(3),
        }
    )


TABLE = make_table()
TARGET = TABLE.income / 1000 + TABLE.age / 2 - 20 * TABLE.debt
TREE_MODEL = GradientBoostingRegressor(n_estimators=15).fit(TABLE[FEATURES], TARGET)
LINEAR_MODEL = LinearRegression().fit(TABLE[FEATURES], TARGET)
SCALED_MODEL = make_pipeline(StandardScaler(), LinearRegression()).fit(TABLE[FEATURES], TARGET)


MODEL_INPUTS = open_study(TREE_MODEL, TABLE).model.inputs


def append_rows(table, *rows):
    return pd.concat([table.astype(object), pd.DataFrame(rows, dtype=object)], ignore_index=True)


def make_summary(table, statistic="sum", **labels):
    return {**table[FEATURES].agg(statistic), **labels}


@pytest.fixture(scope="module")
def read_whole_and_chunked(tmp_path_factory):
    """Return a function that gives the inputs and notes, equal when read whole and streamed."""
    path = tmp_path_factory.mktemp("spreadsheets") / "table"
    background = open_study(TREE_MODEL, TABLE)

    def read_content(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        study = open_study(TREE_MODEL, path)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(chunks, "CHARACTERS_PER_CHUNK", 1500)
            patch.setattr(chunks, "SAMPLE_ROWS", 10)
            batches = list(iter_file_batches(background, path))
        streamed = pd.concat(batch.rows for batch in batches)
        notes = [note for batch in batches for note in batch.notes]
        np.testing.assert_array_equal(streamed, study.table[FEATURES])
        assert set(notes) <= set(study.notes)
        return study.table[FEATURES], " ".join(notes)

    return read_content


def assert_excluded_count(result, count, expected=TABLE):
    rows, notes = result
    np.testing.assert_array_equal(rows, expected[FEATURES])
    assert f"left out ({count})" in notes if count else "left out" not in notes


@pytest.mark.parametrize("label", ["合计", "Summe", "Totals:", "Yhteensä", ""])
@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize(
    "save", [format_csv, lambda table: make_workbook(Loans=table)], ids=["csv", "xlsx"]
)
def test_summary_rows_any_label(read_whole_and_chunked, label, statistic, save):
    table = append_rows(TABLE, make_summary(TABLE, statistic, customer=label))
    assert_excluded_count(read_whole_and_chunked(save(table)), 1)


@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize("has_header", [True, False])
def test_summary_rows_all_numeric_table(read_whole_and_chunked, statistic, has_header):
    table = append_rows(TABLE[FEATURES], make_summary(TABLE, statistic))
    assert_excluded_count(read_whole_and_chunked(format_csv(table, header=has_header)), 1)


@pytest.mark.parametrize(
    "rows",
    [
        [{"income": TABLE.income.sum()}],
        [make_summary(TABLE, customer="Celkem") | {"age": round(TABLE.age.mean(), 1)}],
        [{"customer": "Keskiarvo", **TABLE[FEATURES].mean().round(2)}],
        [make_summary(TABLE, region="Kaikki")],
        [make_summary(TABLE[:100], customer="Total")],
        [
            make_summary(TABLE, name, customer=name[::-1])
            for name in ["min", "median", "std", "sum"]
        ],
        [{"customer": "Zeilen", "age": len(TABLE)}, {"customer": "Quelle: Bank"}],
    ],
    ids=["one cell", "mixed", "rounded", "category", "stale", "statistics", "count"],
)
def test_summary_rows_footer_variants(read_whole_and_chunked, rows):
    assert_excluded_count(
        read_whole_and_chunked(format_csv(append_rows(TABLE, *rows), sep=";", decimal=",")),
        len(rows),
    )


def test_summary_rows_total_above_data(read_whole_and_chunked):
    table = pd.concat([pd.DataFrame([make_summary(TABLE, customer="Alle")]), TABLE])
    assert_excluded_count(read_whole_and_chunked(format_csv(table)), 1)


@pytest.mark.parametrize("label", [{"customer": "小计"}, {"region": "Välisumma"}, {}])
@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_summary_rows_subtotals_and_grand_total(read_whole_and_chunked, label, statistic):
    groups = [TABLE[:50], TABLE[50:51], TABLE[51:53], TABLE[53:]]
    sections = [append_rows(group, make_summary(group, statistic, **label)) for group in groups]
    table = append_rows(pd.concat(sections), make_summary(TABLE, statistic, **label))
    assert_excluded_count(read_whole_and_chunked(format_csv(table)), 5)


@pytest.mark.parametrize(
    "footer",
    [
        "Source: core banking,,,,\n",
        "\n(120 rows affected)\n",
        "Source: Bank of Examples, 2024\n",
        "Figures are provisional, unaudited, rounded, internal, and, of course, private\n",
        "数据来源：核心系统\n",
    ],
)
@pytest.mark.parametrize("columns", [list(TABLE), FEATURES])
def test_summary_rows_footnote(read_whole_and_chunked, footer, columns):
    footer = footer.replace(",,,,", "," * (len(columns) - 1))
    assert_excluded_count(read_whole_and_chunked(format_csv(TABLE[columns]) + footer), 1)


def test_summary_rows_inner_range_subtotal(read_whole_and_chunked):
    table = append_rows(TABLE[:70], make_summary(TABLE[40:70], customer="Välisumma"))
    assert_excluded_count(read_whole_and_chunked(format_csv(pd.concat([table, TABLE[70:]]))), 1)


ARBITRARY_WORDS = st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=5, max_size=12)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(ARBITRARY_WORDS, ARBITRARY_WORDS, st.sampled_from(["sum", "mean"]), st.integers(5, 60))
@example("Insgesamt", "Vertraulich", "sum", 5)
def test_summary_rows_arbitrary_footer_text(label, note, statistic, row_count):
    table = make_table(row_count, seed=row_count)
    footer = [make_summary(table, statistic, customer=label), {"customer": f"{note} {label}"}]
    study = open_table_content(
        format_csv(append_rows(table, *footer)), TREE_MODEL, table={"encoding": "utf-8"}
    )
    assert study.table.customer.tolist() == table.customer.tolist()
    assert f"line {row_count + 2} (“{label}”)" in " ".join(study.notes)


@pytest.mark.parametrize(
    "row",
    [
        {"customer": "Total", "region": "east", "age": 40, "income": 51_234, "debt": 0.25},
        {"customer": "C120", "region": "west", "age": 40, "income": 9e9, "debt": 0.25},
        {"customer": "C120", "region": "east", "age": 40, "income": TABLE.income.sum(), "debt": 0},
        make_summary(TABLE, "mean", customer="C120"),
        make_summary(TABLE, "max", customer="C120", region="east"),
        {"customer": "C120"},
        {"income": 51_234},
        dict(TABLE.iloc[-1]),
    ],
    ids=["name", "outlier", "one sum", "imputed", "maximum", "only ID", "sparse", "duplicate"],
)
def test_summary_rows_keeps_unusual_last_row(row):
    source = FileSource("table.csv", format_csv(append_rows(TABLE, row)).encode())
    assert len(read_raw_table(source, MODEL_INPUTS, ParseOptions()).frame) == len(TABLE) + 1


@pytest.mark.parametrize("seed", range(30))
def test_summary_rows_keeps_coincidental_sums(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 60), rng.integers(1, 4)
    values = rng.integers(0, rng.choice([2, 5, 30]), shape) * rng.choice([1, 0.25, 500])
    table = pd.DataFrame(values).mask(rng.random(shape) < 0.15).add_prefix("x")
    table["kind"] = rng.choice(["a", "b", "c"], len(table))
    source = FileSource("table.csv", format_csv(table).encode())
    assert len(read_raw_table(source, (), ParseOptions()).frame) == len(table)


def test_read_raw_table_public_tables_keep_every_row(shared_data):
    damaged_names = {"hmeq_ragged.csv", "bank-additional.csv"}
    paths = [
        path for suffix in ("csv", "tsv", "data") for path in shared_data.glob(f"*/*.{suffix}")
    ]
    assert paths
    for path in (path for path in paths if path.name not in damaged_names):
        raw_table = read_raw_table(FileSource.from_path(path), (), ParseOptions())
        line_count = sum(bool(line.strip(b", ")) for line in path.read_bytes().splitlines())
        assert len(raw_table.frame) + raw_table.has_header == line_count, path.name


def test_read_raw_table_truncated_last_line_raises():
    with pytest.raises(InputError, match="more or fewer fields: 122"):
        open_table_content(format_csv(TABLE) + "C120,east,4", TREE_MODEL)


@pytest.mark.parametrize(
    ("zero", "template"),
    [(" $-   ", " ${:,.2f} "), ("- €", "{} €"), (" -   ", " {:,} "), ("CHF –", "CHF {}.-")],
)
def test_parse_numbers_accounting_zero(read_whole_and_chunked, zero, template):
    table = TABLE.assign(income=TABLE.income.mask(TABLE.index % 3 == 0, 0))
    cells = [template.format(value) if value else zero for value in table.income]
    assert_excluded_count(read_whole_and_chunked(format_csv(table.assign(income=cells))), 0, table)


def test_parse_numbers_full_width_digits(read_whole_and_chunked):
    full_width = {code: code + 0xFEE0 for code in b"0123456789."}
    table = TABLE.assign(debt=[str(value).translate(full_width) for value in TABLE.debt])
    assert_excluded_count(read_whole_and_chunked(format_csv(table)), 0)


def edit_workbook(edit):
    workbook = openpyxl.Workbook()
    file = io.BytesIO()
    for row in [list(TABLE), *TABLE.to_numpy().tolist()]:
        workbook.active.append(row)
    edit(workbook.active)
    workbook.save(file)
    return file.getvalue()


def write_formulas(column_index, has_results):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, [*TABLE, "spare"])
        for index, row in enumerate(TABLE.to_numpy().tolist(), start=1):
            sheet.write_row(index, 0, row)
            sheet.write_formula(index, column_index, f"={row[3]}", value=row[3] * has_results)
    return file.getvalue()


def test_read_workbook_uncalculated_input_formula_raises():
    without_value = edit_workbook(lambda sheet: sheet.cell(7, 4, "=C7*1000"))
    for content, line in [(without_value, 7), (write_formulas(3, has_results=False), 2)]:
        with pytest.raises(InputError, match=f"“income” holds a formula .* line {line} of"):
            open_table_content(content, TREE_MODEL)


def test_read_workbook_other_formulas(read_whole_and_chunked):
    assert_excluded_count(read_whole_and_chunked(write_formulas(3, has_results=True)), 0)
    assert "missing in “spare”" in read_whole_and_chunked(write_formulas(5, has_results=False))[1]
    total = ["Kokku", None, "=SUM(C2:C121)", "=SUM(D2:D121)"]
    assert_excluded_count(
        read_whole_and_chunked(edit_workbook(lambda sheet: sheet.append(total))), 1
    )


def test_read_workbook_merged_cells_and_hidden_rows():
    def edit_sheet(sheet):
        for _, group in TABLE.groupby("region"):
            sheet.merge_cells(f"B{group.index[0] + 2}:B{group.index[-1] + 2}")
        sheet.row_dimensions[5].hidden = sheet.row_dimensions[9].hidden = True

    study = open_table_content(edit_workbook(edit_sheet), TREE_MODEL)
    assert study.table.region.tolist() == TABLE.region.tolist()
    assert "included (2): line 5, 9." in " ".join(study.notes)


def test_read_workbook_ods_merged_cells_and_hidden_rows():
    def make_row(first_cell, age, attributes=""):
        numbers = f'<table:table-cell office:value-type="float" office:value="{age}"/>' * 3
        return f"<table:table-row {attributes}>{first_cell}{numbers}</table:table-row>"

    def make_text(text, attributes=""):
        cell = f'table:table-cell office:value-type="string" {attributes}'
        return f"<{cell}><text:p>{text}</text:p></table:table-cell>"

    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    rows = (
        f"<table:table-row>{''.join(map(make_text, ['region', *FEATURES]))}</table:table-row>"
        + make_row(make_text("east", 'table:number-rows-spanned="2"'), 30)
        + make_row("<table:covered-table-cell/>", 41, 'table:visibility="collapse"')
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Loans">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    study = open_table_content(file.getvalue(), TREE_MODEL, table={"check_inputs": False})
    assert study.table.region.tolist() == ["east", "east"]
    assert "included (1): line 3." in " ".join(study.notes)


DOT_GROUPED_TABLE = TABLE.assign(income=[f"{value:,}".replace(",", ".") for value in TABLE.income])
AMBIGUOUS_FILES = {
    "xlsx": make_workbook(Loans=DOT_GROUPED_TABLE),
    "tsv": format_csv(DOT_GROUPED_TABLE, sep="\t"),
}


@pytest.mark.parametrize("file_format", AMBIGUOUS_FILES)
def test_resolve_ambiguous_numbers_thousands(read_whole_and_chunked, file_format):
    rows, notes = read_whole_and_chunked(AMBIGUOUS_FILES[file_format])
    np.testing.assert_array_equal(rows, TABLE[FEATURES])
    assert f"is read as {TABLE.income[0]}" in notes
    assert (
        open_table_content(AMBIGUOUS_FILES[file_format], SCALED_MODEL).table.income.tolist()
        == TABLE.income.tolist()
    )


@pytest.mark.parametrize("file_format", AMBIGUOUS_FILES)
def test_resolve_ambiguous_numbers_decimals(file_format):
    table = TABLE.assign(income=TABLE.income / 1000)
    model = GradientBoostingRegressor(n_estimators=15).fit(table[FEATURES], TARGET)
    assert (
        open_table_content(AMBIGUOUS_FILES[file_format], model).table.income.tolist()
        == table.income.tolist()
    )


@pytest.mark.parametrize(
    "content",
    [AMBIGUOUS_FILES["xlsx"], format_csv(DOT_GROUPED_TABLE.assign(debt=1), sep="\t")],
    ids=["xlsx", "tsv"],
)
def test_resolve_ambiguous_numbers_without_model_range_raises(content):
    with pytest.raises(InputError, match="decimals or thousands"):
        open_table_content(content, LINEAR_MODEL)
    study = open_table_content(content, LINEAR_MODEL, table={"decimal_mark": ","})
    assert study.table.income.tolist() == TABLE.income.tolist()


def test_read_workbook_numeric_cells_are_never_thousands():
    table = TABLE.assign(income=TABLE.income / 1000)
    study = open_table_content(
        make_workbook(Loans=table), TREE_MODEL, table={"check_inputs": False}
    )
    assert study.table.income.tolist() == table.income.tolist()


def test_open_study_headerless_names_ignore_language():
    model = LinearRegression().fit(TABLE[FEATURES].to_numpy(), TARGET)
    content = format_csv(TABLE[FEATURES].assign(y=TARGET), header=False)
    stored = Settings(
        language="zh",
        target="第4列",
        glossary={"第1列": {"label": "年龄"}},
        table={"inputs": ["第1列", "第2列", "第3列"]},
    )
    study = open_table_content(content, model, settings=stored)
    assert study.features == ["Column 1", "Column 2", "Column 3"]
    assert (study.target, list(study.settings.glossary)) == ("Column 4", ["Column 1"])
    assert (
        study.model_data.fingerprint
        == open_table_content(content, model, target="Column 4").model_data.fingerprint
    )


def test_verify_stored_chinese_column_names():
    model = LinearRegression().fit(TABLE[FEATURES].to_numpy(), TARGET)
    study = open_table_content(format_csv(TABLE[FEATURES], header=False), model, language="zh")
    text = json.dumps(record(study, 0, counterfactual=False), ensure_ascii=False)
    stored = json.loads(re.sub(r"Column (\d)", r"第\1列", text))
    stored["computation_log"]["versions"]["whybench"] = "0.1.0"
    assert verify(stored | {"fingerprint": compute_record_fingerprint(stored)}, study) == []


def test_value_matcher_unaccented_match_must_be_unique():
    matcher = ValueMatcher(["Zürich", "Peña", "Péna", "バス"])
    assert [matcher.find_match(text) for text in ("zurich", "Pena", "ハス")] == [
        "Zürich",
        None,
        None,
    ]
