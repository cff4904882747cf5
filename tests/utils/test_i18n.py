import ast
import gettext
import io
import pickle
import re
import string
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from babel.messages import Catalog
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

import explainers
from explainers.analysis.study_summary import build_study_summary
from explainers.cli import main
from explainers.examples import Example, open_example
from explainers.examples.localization import localize_study
from explainers.io.study_loading import apply_settings
from explainers.models.serialization import deserialize, serialize
from explainers.presentation.formatter import StudyFormatter
from explainers.utils import i18n
from explainers.utils.errors import InputError
from explainers.utils.i18n import (
    bind_locale,
    join_sentences,
    retranslate,
    translate,
    translate_in_context,
    translate_plural,
    use_locale,
)
from scripts.update_catalogs import (
    TRANSLATED_LOCALES,
    compile_catalog,
    extract_messages,
    get_catalog_path,
    list_source_files,
    list_untranslated,
    read_catalog,
)

CHINESE_CHARACTER = re.compile("[\u4e00-\u9fff]")


def get_placeholders(template):
    return {(name, spec) for _, name, spec, _ in string.Formatter().parse(template) if name}


def set_language(study, code):
    settings = study.settings.model_copy(update={"language": code})
    return localize_study(apply_settings(study, settings))


@pytest.fixture(scope="module")
def loans():
    return open_example("loans")


@pytest.fixture(scope="module")
def chinese_model_and_table(loans):
    names = {
        "age": "年龄",
        "card_use": "CardUse",
        "defaulted": "是否违约",
        "application_id": "编号",
    }
    table = loans.table[list(names)].head(60).rename(columns=names)
    table["是否违约"] = table["是否违约"].map({0: "否", 1: "是"})
    return KNeighborsClassifier().fit(table.iloc[:, :2], table["是否违约"]), table


@pytest.fixture
def polish_catalog(monkeypatch):
    """Add the locale "pl", which has three plural forms, with a plural and a context entry."""
    catalog = Catalog("pl", fuzzy=False)
    catalog.add(
        ("{count} file", "{count} files"), ("{count} plik", "{count} pliki", "{count} plików")
    )
    catalog.add("order", "kolejność")
    catalog.add("order", "zamówienie", context="purchase")
    catalogs = {
        "en": i18n.load_catalog("en"),
        "pl": gettext.GNUTranslations(io.BytesIO(compile_catalog(catalog))),
    }
    monkeypatch.setattr(i18n, "load_catalog", catalogs.__getitem__)


def test_translate_calls_have_no_computed_template():
    computed = [
        f"{path}:{node.lineno}"
        for path in list_source_files()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "").startswith("translate")
        and isinstance(node.args[0], ast.JoinedStr | ast.BinOp | ast.IfExp)
    ]
    assert computed == []


@pytest.mark.parametrize("locale", TRANSLATED_LOCALES)
def test_catalog_is_complete_and_compiled(locale):
    catalog = read_catalog(locale)
    actual = {(message.id, message.context) for message in catalog}
    expected = {(message.id, message.context) for message in extract_messages()}
    assert actual == expected, "run: make catalogs"
    assert list_untranslated(catalog) == []
    assert get_catalog_path(locale).with_suffix(".mo").read_bytes() == compile_catalog(catalog)


@pytest.mark.parametrize("locale", TRANSLATED_LOCALES)
def test_catalog_keeps_placeholders(locale):
    mismatched = [
        message.id
        for message in read_catalog(locale)
        if message.id
        and get_placeholders("".join(message.id)) != get_placeholders("".join(message.string))
    ]
    assert mismatched == []


@given(st.text())
def test_translate_keeps_user_text_unchanged(text):
    with use_locale("zh"):
        assert translate("Loaded {file}", file=text) == "已载入" + text


def test_translate_inserts_spaces_only_between_latin_words():
    with use_locale("zh"):
        texts = [translate("{amount} {unit}", amount=3, unit=unit) for unit in ("年", "kg")]
    assert texts == ["3年", "3 kg"]
    assert join_sentences(["一。", None, "Two.", "Three."]) == "一。Two. Three."


@pytest.mark.parametrize(
    "round_trip",
    [
        lambda text: str(InputError(text)),
        lambda text: pickle.loads(pickle.dumps(text)),
        lambda text: deserialize(serialize(text)),
    ],
)
def test_retranslate_translates_nested_messages_after_storage(round_trip):
    stored = round_trip(translate("line {line} of {file}", line=3, file=translate("the table")))
    with use_locale("zh"):
        assert retranslate(stored) == "数据表第3行"
        assert retranslate("the table") == "the table"  # a plain string is user text


@pytest.mark.usefixtures("polish_catalog")
@pytest.mark.parametrize(
    ("count", "english", "polish"),
    [
        (0, "0 files", "0 plików"),
        (1, "1 file", "1 plik"),
        (np.int64(2), "2 files", "2 pliki"),
        (5, "5 files", "5 plików"),
    ],
)
def test_translate_plural_selects_form_by_locale_and_count(count, english, polish):
    message = translate_plural("{count} file", "{count} files", count)
    assert message == english
    with use_locale("pl"):
        assert translate_plural("{count} file", "{count} files", count) == polish
        assert retranslate(deserialize(serialize(message))) == polish


def test_translate_plural_falls_back_to_english_forms():
    with use_locale("zh"):
        texts = [
            translate_plural("one {kind} entry", "{count:,} {kind} entries", count, kind="unknown")
            for count in (1, 1200)
        ]
    assert texts == ["one unknown entry", "1,200 unknown entries"]


@pytest.mark.usefixtures("polish_catalog")
def test_translate_in_context_distinguishes_identical_templates():
    message = translate_in_context("purchase", "order")
    assert message == "order"
    with use_locale("pl"):
        assert translate("order") == "kolejność"
        assert translate_in_context("purchase", "order") == "zamówienie"
        assert translate_in_context("unknown context", "order") == "order"
        assert retranslate(deserialize(serialize(message))) == "zamówienie"


def test_bind_locale_keeps_locale_on_another_thread():
    with use_locale("zh"):
        bound_function = bind_locale(lambda: translate("Save"))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(bound_function).result() == "保存"
        assert pool.submit(lambda: translate("Save")).result() == "Save"


def test_localize_study_translates_example_reversibly(loans):
    chinese_study = set_language(loans, "zh")
    for row_index in range(20):
        text = str(explainers.story(chinese_study, row_index))
        assert not re.search("[a-z ]", text)
        assert (
            explainers.story(chinese_study, row_index).explanation.prediction.exact
            == loans.predictions[row_index]
        )
    assert all(CHINESE_CHARACTER.search(rule.name) for rule in chinese_study.settings.rules)
    assert set_language(chinese_study, "en").settings == loans.settings


def test_localize_study_keeps_user_edited_wording(loans):
    wording = loans.settings.wording.model_copy(update={"row": "patron"})
    edited = apply_settings(loans, loans.settings.model_copy(update={"wording": wording}))
    assert set_language(edited, "zh").settings.wording.row == "patron"


def test_cached_results_do_not_leak_locale_between_studies(chinese_model_and_table):
    first = explainers.open_study(*chinese_model_and_table, "是否违约", "是", language="zh")
    second = explainers.open_study(*chinese_model_and_table, "是否违约", "是")
    assert first.notes == ("以“编号”作为ID。",)
    assert second.notes == ("“编号” is taken as the ID.",) == tuple(map(retranslate, first.notes))
    assert "neither linear nor a sum of trees" in build_study_summary(second)["Method"]
    assert str(explainers.story(second, 0)).startswith("The model puts customer L-10001")

    text = str(explainers.story(first, 0))
    assert text.startswith("客户L-10001的违约概率为")
    assert StudyFormatter(second).format_column_in_sentence("CardUse") == "card use"
    with use_locale("zh"):
        assert StudyFormatter(first).format_column_in_sentence("CardUse") == "CardUse"


def test_open_study_rejects_unknown_language(chinese_model_and_table):
    with pytest.raises(InputError, match="language: it must be one of en, zh"):
        explainers.open_study(*chinese_model_and_table, language="xx")


def test_cli_uses_language_of_settings_file(tmp_path, capsys):
    wine = Example("wine")
    settings_path = tmp_path / "settings.yaml"
    settings_path.write_text("language: zh")
    with pytest.raises(SystemExit):
        main(["explain", str(wine.model_path), str(wine.table_path), f"--settings={settings_path}"])
    output = capsys.readouterr()
    assert "而升高" in output.out
    assert "贡献为精确值。" in output.err
    assert translate("Save") == "Save"
