import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from explainers.backends.attributions import attributions
from explainers.core.settings import Settings
from explainers.io.study_loading import open_study
from explainers.presentation.captions import format_attribution_caption
from explainers.presentation.default_wording import infer_row_noun
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.value_phrases import ColumnPhrases
from tests.support.narrative_factories import (
    make_single_feature_study,
    make_study_with_attributions,
    make_study_with_probability,
)


def make_classifier_formatter(target, class_names, model_classes=None, **settings):
    """The last of `class_names` is the rarest class, and so is the outcome."""
    table = pd.DataFrame({"x": np.arange(8.0 * len(class_names) - 3)})
    class_indices = table.index // 8
    model = LogisticRegression().fit(table, np.array(model_classes or class_names)[class_indices])
    if target:
        table[target] = np.array(class_names)[class_indices]
    return StudyFormatter(open_study(model, table, target=target, settings=Settings(**settings)))


@pytest.mark.parametrize(
    ("target", "class_names", "outcome", "output_label"),
    [
        ("Churn", ["No", "Yes"], "churn", "chance of churn"),
        ("is_fraud", [False, True], "fraud", "chance of fraud"),
        ("Survived", [0, 1], "survived", "chance of survival"),
        ("Promoted", [0, 1], "promoted", "chance of “promoted”"),
        ("creditability", ["good", "bad"], "bad", "chance of “bad” creditability"),
        ("species", ["Adelie", "Chinstrap", "Gentoo"], "Gentoo", "chance of “Gentoo”"),
        ("quality", [5, 6, 7], "quality 7", "chance of quality 7"),
        ("y", ["no", "yes"], "yes", "chance of “yes”"),
        (None, [0, 1], "class 1", "chance of class 1"),
    ],
)
def test_outcome_name_is_inferred_from_target(target, class_names, outcome, output_label):
    formatter = make_classifier_formatter(target, class_names)
    assert (formatter.outcome_name, formatter.get_output_label("prediction")) == (
        outcome,
        output_label,
    )


def test_format_class_uses_table_spelling_of_encoded_class():
    formatter = make_classifier_formatter(
        "species", ["Adelie", "Chinstrap", "Gentoo"], model_classes=[0, 1, 2]
    )
    assert [formatter.format_class(label) for label in (0, 1, 2)] == [
        "Adelie",
        "Chinstrap",
        "Gentoo",
    ]


def test_format_class_negates_outcome_unless_glossary_labels_it():
    assert make_classifier_formatter("Churn", ["No", "Yes"]).format_class("No") == "no churn"
    glossary = {"Churn": {"values": {"No": "stayed"}}}
    assert (
        make_classifier_formatter("Churn", ["No", "Yes"], glossary=glossary).format_class("No")
        == "stayed"
    )


@pytest.mark.parametrize(
    ("unit", "output_label", "prediction_text", "delta_text", "delta_unit"),
    [
        ("prediction", "chance of churn", "31%", "+31", "percentage points"),
        ("additive", "log-odds of churn", "0.31", "+0.31", "log-odds"),
        ("score", "score", "0.31", "+0.31", "score points"),
    ],
)
def test_formatter_labels_and_formats_each_unit(
    unit, output_label, prediction_text, delta_text, delta_unit
):
    formatter = StudyFormatter(make_study_with_probability(0.2, 0.6))
    texts = (
        formatter.get_output_label(unit),
        formatter.format_prediction(0.31, unit),
        formatter.format_delta(0.31, unit),
    )
    assert (*texts, formatter.get_delta_unit(unit)) == (
        output_label,
        prediction_text,
        delta_text,
        delta_unit,
    )


def test_format_prediction_uses_unit_and_format_of_regression_target():
    euro_formatter = StudyFormatter(
        make_study_with_attributions({"size": 1}, 5, glossary={"price": {"unit": "euros"}})
    )
    assert euro_formatter.get_output_label("prediction") == "predicted price"
    assert euro_formatter.format_prediction(12400, "prediction") == "12,400 euros"
    percent_formatter = StudyFormatter(
        make_study_with_attributions({"size": 1}, 5, glossary={"price": {"format": "percent"}})
    )
    assert (
        percent_formatter.format_prediction(1.25, "prediction"),
        percent_formatter.get_display_factor("prediction"),
    ) == ("125%", 100)


@pytest.mark.parametrize(
    ("name", "values", "entry", "expected"),
    [
        ("tenure", [1, 5, 9], {}, "a tenure of 1"),
        ("Income", [40000.4, 5, 9], {}, "an income of 40,000"),
        ("MonthlyCharges", [105.65, 5, 9], {}, "monthly charges of 105.65"),
        ("rate", np.float32([0.1, 5, 9]), {}, "a rate of 0.1"),
        ("late_payments", [3, 0, 1], {}, "3 late payments"),
        ("inquiries", [1, 0, 3], {}, "1 inquiry"),
        ("late_payments", [0, 1, 3], {}, "having no late payments"),
        ("bill_length_mm", [39.1, 5, 9], {}, "a bill length of 39.1 mm"),
        ("duration_in_month", [48, 5, 9], {}, "a duration of 48 months"),
        ("number_of_cards", [2, 5, 9], {}, "number of cards being 2"),
        ("years_employed", [8.5, 5, 9], {}, "8.5 years employed"),
        ("x1", [1, 5, 9], {"label": "time in the job", "unit": "years"}, "1 year in the job"),
        ("LIMIT_BAL", range(20000, 20009), {}, "a LIMIT_BAL of 20,000"),
        ("LTV", range(80, 89), {}, "an LTV of 80"),
        ("PAY_0", [-2, 5, 9], {}, "PAY_0 being −2"),
        ("built", [1987, 2001, 2019], {}, "built being 1987"),
        ("Contract", ["Two year", "a", "b"], {}, "contract being “Two year”"),
        ("age", [np.nan, 5, 9], {}, "a missing value for age"),
        ("x1", [0.94, 0, 0.2], {"label": "Card use", "format": "percent"}, "card use of 94%"),
        ("x1", [1, 5, 9], {"label": "loan term", "unit": "years"}, "a loan term of 1 year"),
        ("school", [2.0, 5, 9], {"values": {"2": "university"}}, "school being “university”"),
        ("branch", [10115, 5, 9], {"format": "plain"}, "branch being 10115"),
        ("{x} 收入", [7, 5, 9], {}, "{x} 收入 being 7"),
    ],
)
def test_format_noun_phrase_depends_on_name_values_and_glossary(name, values, entry, expected):
    study = make_single_feature_study(name, values, glossary={name: entry})
    assert (
        ColumnPhrases(StudyFormatter(study), name).format_noun_phrase(study.table[name][0])
        == expected
    )


def test_format_percentile_rank_excludes_ties():
    phrases = ColumnPhrases(
        StudyFormatter(make_single_feature_study("claims", [0] * 85 + [1] * 14 + [7])), "claims"
    )
    assert phrases.format_percentile_rank(0) is None
    assert phrases.format_percentile_rank(1) == "higher than 8 in 10 rows"
    assert phrases.format_percentile_rank(7) == "higher than 99 in 100 rows"


def test_format_attribution_caption_states_unit_rows_and_method():
    study = make_study_with_probability(0.2, 0.6)
    table_caption = format_attribution_caption(study, attributions(study).in_unit("prediction"))
    for part in (
        "chance of churn",
        "percentage points",
        "All 3 customers",
        "Exact SHAP",
        "Rescaled",
    ):
        assert part in table_caption
    subset_caption = format_attribution_caption(study, attributions(study, rows=[0, 1]))
    assert "2 of 3 customers" in subset_caption
    assert "Rescaled" not in subset_caption


@pytest.mark.parametrize(
    ("id_column", "table_name", "column", "expected"),
    [
        ("PassengerId", "train.csv", "Fare", "passenger"),
        ("policy_ref", "customers.csv", "premium", "policy"),
        (None, "claims 2024.csv", "amount", "claim"),
        ("ID", "table.csv", "credit_amount", "customer"),
        (None, "diabetes.csv", "bmi", "row"),
    ],
)
def test_infer_row_noun_uses_id_column_and_table_name(id_column, table_name, column, expected):
    assert infer_row_noun(id_column, table_name, (column,)) == expected


@pytest.mark.parametrize(
    ("wording", "singular", "plural"),
    [
        ({"row": "policy"}, "policy", "policies"),
        ({"row": "line of business"}, "line of business", "lines of business"),
        ({"row": "person"}, "person", "people"),
        ({"rows": "branches"}, "branch", "branches"),
    ],
)
def test_row_noun_and_plural_are_inferred_from_each_other(wording, singular, plural):
    formatter = StudyFormatter(make_study_with_probability(0.2, 0.6, wording=wording))
    assert (formatter.row_noun, formatter.plural_row_noun) == (singular, plural)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"unit": "years"}, "1 to 9 years"),
        ({"unit": "%"}, "1% to 9%"),
        ({"unit": "years", "values": {9: "long"}}, "1 year to long"),
    ],
)
def test_format_range_states_unit_once(entry, expected):
    assert (
        make_classifier_formatter("y", [0, 1], glossary={"x": entry}).format_range("x", 1.0, 9.0)
        == expected
    )
