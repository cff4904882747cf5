"""Token attributions, against oracles that use only the original pipeline."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from data.ticket_log import make_ticket_table
from explainers import (
    InputError,
    attributions,
    counterfactuals,
    effect,
    interactions,
    open_study,
    story,
    top_words,
    with_rows,
    word_pushes,
)
from explainers.analysis.local.text.tokens import (
    compute_column_token_attributions,
    format_token_attribution_caption,
)
from explainers.analysis.tokens.tokenization import TokenizedText
from explainers.presentation.formatter import StudyFormatter
from tests.support.oracles import compute_shapley_by_enumeration

LOG = make_ticket_table(80, seed=1)
TABLE, TEXTS = LOG[["order_value", "message", "earlier_contacts"]], LOG.message
HAS_REFUND = TEXTS.str.contains("refund")
CHINESE = [
    "我要退款，太差了",
    "质量很好，谢谢",
    "请尽快退款",
    "快递很快，很好",
    "退款 退款",
    "很好用",
] * 4


def fit_mixed_pipeline(vectorizer, estimator, target=HAS_REFUND):
    numeric_columns = ["order_value", "earlier_contacts"]
    encoder = make_column_transformer((StandardScaler(), numeric_columns), (vectorizer, "message"))
    return make_pipeline(encoder, estimator).fit(TABLE, target)


@pytest.fixture(scope="module")
def linear():
    return fit_mixed_pipeline(TfidfVectorizer(), LogisticRegression(C=10))


def test_attributions_treat_text_as_one_player(linear):
    expected, _ = compute_shapley_by_enumeration(linear.decision_function, TABLE, 5)
    np.testing.assert_allclose(
        attributions(open_study(linear, TABLE), [5]).values.iloc[0], expected
    )


def test_word_pushes_equal_weight_times_centered_value(linear):
    vectorizer = linear[0].named_transformers_["tfidfvectorizer"]
    terms = pd.DataFrame(
        vectorizer.transform(TEXTS).toarray(), columns=vectorizer.get_feature_names_out()
    )
    expected_values, is_present = (terms - terms.mean()) * linear[-1].coef_[0, 2:], terms > 0
    study = open_study(linear, TABLE)
    result = word_pushes(study, 5, unit="additive")
    assert result.phrases.to_dict() == pytest.approx(
        expected_values.loc[5, is_present.loc[5]].to_dict()
    )
    assert result.rest == pytest.approx(expected_values.loc[5, ~is_present.loc[5]].sum())
    expected = expected_values.where(is_present, 0).mean()
    for output, lowering, sign in ((1, False, 1), (1, True, -1), (0, False, -1)):
        top = top_words(study).leading(output, most=3, lowering=lowering)
        np.testing.assert_allclose(top.push.abs(), (sign * expected).nlargest(3))
        assert top.texts.tolist() == is_present[top.word].sum().tolist()


@pytest.mark.parametrize(
    ("steps", "target"),
    [
        ([TfidfVectorizer(ngram_range=(1, 3), stop_words="english"), Ridge()], 9.0 * HAS_REFUND),
        (
            [CountVectorizer(), TfidfTransformer(), SelectKBest(chi2), LogisticRegression()],
            HAS_REFUND,
        ),
        (
            [CountVectorizer(analyzer="char_wb", ngram_range=(2, 4)), LogisticRegression()],
            HAS_REFUND,
        ),
        (
            [make_union(TfidfVectorizer(), CountVectorizer(analyzer="char")), Ridge()],
            9.0 * HAS_REFUND,
        ),
        ([CountVectorizer(), MultinomialNB()], HAS_REFUND),
        ([CountVectorizer(), ComplementNB()], LOG.channel),
    ],
)
def test_word_pushes_are_additive_in_every_unit(steps, target):
    base_study = open_study(make_pipeline(*steps).fit(TEXTS, target), LOG)
    assert base_study.features == ["message"]
    for outcome in base_study.model.classes or [None]:
        study = replace(base_study, outcome=outcome)
        for unit in ("prediction", "additive"):
            result = word_pushes(study, 2, unit=unit)
            column = attributions(study, [2]).in_unit(unit).values.message.item()
            assert result.provenance.exact
            assert result.phrases.sum() + result.rest == pytest.approx(column)
            located_total = result.phrases.drop(" ", errors="ignore").sum()
            assert sum(piece.push for piece in result.pieces) == pytest.approx(located_total)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "steps",
    [
        [CountVectorizer(), RandomForestClassifier(10, max_features=None, random_state=0)],
        [CountVectorizer(), MLPClassifier(4, solver="lbfgs", max_iter=30, random_state=0)],
        [CountVectorizer(), LinearSVC()],
        [HashingVectorizer(n_features=2**12), LogisticRegression(C=100)],
        [CountVectorizer(), TruncatedSVD(20, random_state=0), LogisticRegression()],
    ],
)
def test_occlusion_finds_predictive_word(steps):
    study = open_study(make_pipeline(*steps).fit(TEXTS, HAS_REFUND), LOG)
    result = word_pushes(study, int(HAS_REFUND.argmax()))
    assert result.phrases.index[0] in ("want", "refund")
    assert (result.provenance.method, result.provenance.seed) == ("occlusion", 0)
    assert top_words(study, rows=np.flatnonzero(HAS_REFUND)[:4]).leading(1).word[0] in (
        "want",
        "refund",
    )


def test_occlusion_is_exact_for_additive_model():
    model = fit_mixed_pipeline(HashingVectorizer(norm=None, n_features=2**10), LogisticRegression())
    result = word_pushes(open_study(model, TABLE), 0, unit="additive")
    empty = model.decision_function(TABLE[:1].assign(message=""))
    for word, attribution in result.phrases.items():
        repeats = sum(piece.text.lower() == word for piece in result.pieces)
        alone = model.decision_function(TABLE[:1].assign(message=f"{word} " * repeats))
        absence_fraction = 1 - TEXTS.str.contains(rf"\b{re.escape(word)}\b", case=False).mean()
        assert attribution == pytest.approx((alone - empty).item() * absence_fraction, abs=1e-9)


def test_attributions_on_sparse_text_equal_enumeration():
    vectorizer = CountVectorizer(analyzer="char", ngram_range=(2, 4))
    model = fit_mixed_pipeline(vectorizer, KNeighborsClassifier(weights=lambda d: np.exp(-d / 5)))
    table = TABLE[:12]
    expected, _ = compute_shapley_by_enumeration(
        lambda rows: model.predict_proba(rows)[:, 1], table, 1
    )
    np.testing.assert_allclose(attributions(open_study(model, table), [1]).values.iloc[0], expected)


def test_attributions_assign_unseen_terms_to_text_feature(linear):
    study = open_study(linear, TABLE[~HAS_REFUND])
    edited = attributions(with_rows(study, study.table[:1].assign(message="refund"))).values
    before = attributions(study, [0]).values
    np.testing.assert_allclose(edited.drop(columns="message"), before.drop(columns="message"))


@pytest.mark.parametrize(
    "vectorizer",
    [
        CountVectorizer(analyzer="char", ngram_range=(2, 2)),
        CountVectorizer(token_pattern="退款|很好|谢谢"),
    ],
)
def test_word_pushes_locate_chinese_terms(vectorizer):
    table = pd.DataFrame({"留言": CHINESE})
    model = make_pipeline(vectorizer, LogisticRegression()).fit(
        CHINESE, table.留言.str.contains("退")
    )
    study = open_study(model, table, outcome=True)
    assert "“退款”" in story(study, 0).sentences[1]
    pieces = sorted(word_pushes(study, 0).pieces, key=lambda piece: -piece.push)
    assert {piece.text for piece in pieces[:2]} == {"退", "款"}


@given(st.text("aAbéÉİß 退款,!<>\n\t'", max_size=30), st.sampled_from(["word", "char", "char_wb"]))
def test_find_term_spans_locates_every_nonblank_term(text, analyzer):
    vectorizer = CountVectorizer(analyzer=analyzer, ngram_range=(1, 2), strip_accents="unicode")
    terms = {term for term in vectorizer.build_analyzer()(text) if term.strip()}
    spans = TokenizedText(text).find_term_spans(vectorizer, terms)
    assert all(spans[term] for term in terms)


def test_token_text_quotes_words_and_states_absent_attribution(linear):
    study, row = open_study(linear, TABLE), int(HAS_REFUND.argmax())
    narrative = story(study, row)
    assert "the wording of the message, above all “refund” and “want”" in narrative.sentences[1]
    token_attributions = compute_column_token_attributions(study, narrative.explanation, "message")
    caption = format_token_attribution_caption(
        StudyFormatter(study), narrative.explanation, token_attributions
    )
    present, absent, total = map(int, re.findall(r"\+(\d+)", caption))
    assert present + absent == total == 100 * narrative.explanation.steps[0].attribution.rounded
    assert absent == pytest.approx(100 * token_attributions.rest, abs=1)


def test_leading_filters_by_pattern_and_rejects_invalid_pattern(linear):
    result = top_words(open_study(linear, TABLE))
    assert result.leading(1, pattern="^REF|lawyer$").word[0] == "refund"
    assert result.leading(1, pattern="no such word").empty
    with pytest.raises(InputError, match="not a pattern"):
        result.leading(1, pattern="(")


def test_text_feature_is_excluded_from_effects_and_counterfactuals(linear):
    study = open_study(linear, TABLE, cutoff=float(np.median(linear.predict_proba(TABLE)[:, 1])))
    with pytest.raises(InputError, match="free text"):
        effect(study, "message")
    assert "message" not in interactions(study).pairs[["first", "second"]].to_numpy()
    nearest = int(np.abs(study.predictions - study.cutoff).argmin())
    plans = counterfactuals(study, nearest, rules=[]).plans
    assert plans
    assert all("message" not in counterfactual.changes for counterfactual in plans)


def test_open_study_preserves_csv_text(tmp_path):
    texts = ["NA", "", "007", ' two\nlines, "quoted" ', *TEXTS[4:]]
    LOG.assign(message=texts).to_csv(tmp_path / "log.csv", index=False)
    vectorizer = CountVectorizer(analyzer="char")
    model = LogisticRegression().fit(vectorizer.fit_transform(texts), HAS_REFUND)
    study = open_study((vectorizer, model), tmp_path / "log.csv")
    assert study.table.message.tolist() == texts
    assert word_pushes(study, 1).phrases.empty
    assert word_pushes(study, 0).provenance.exact


def test_open_study_rejects_table_without_text_column():
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(TEXTS, HAS_REFUND)
    with pytest.raises(InputError, match="pick the model's columns"):
        open_study(model, LOG[["channel", "earlier_contacts", "escalated"]])


def test_missing_text_reaches_pipeline_imputer():
    imputer = SimpleImputer(strategy="constant", fill_value="refund")
    text_pipeline = make_pipeline(imputer, FunctionTransformer(np.ravel), CountVectorizer())
    model = make_pipeline(
        make_column_transformer((text_pipeline, ["message"])), LogisticRegression()
    )
    table = TABLE.assign(message=TEXTS.mask(TEXTS.index == 0))
    study = open_study(model.fit(table, HAS_REFUND), table)
    np.testing.assert_allclose(study.predictions, special.expit(model.decision_function(table)))
    assert word_pushes(study, 0).phrases.index.tolist() == ["refund"]


def test_token_attributions_keep_matrix_sparse():
    rows, terms = 1000, 20_000
    token_ids = np.random.default_rng(0).integers(terms, size=(rows, 20))
    table = pd.DataFrame({"text": [" ".join(f"w{n}" for n in row) for row in token_ids]})
    vectorizer = TfidfVectorizer(vocabulary=[f"w{n}" for n in range(terms)])
    model = make_pipeline(vectorizer, Ridge()).fit(table.text, token_ids[:, 0] % 2)
    tracemalloc.start()
    study = open_study(model, table)
    attributions(study), word_pushes(study, 0), top_words(study)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows * terms * 8 / 8
