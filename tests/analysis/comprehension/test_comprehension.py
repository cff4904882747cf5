import io
import re

import numpy as np
import pandas as pd
import pytest

from explainers.analysis.comprehension.plots import plot_simple_explanation
from explainers.analysis.comprehension.results import (
    AnswerOption,
    FeatureConfusion,
    QuizAnswer,
    compute_feature_confusions,
    select_next_quiz_row,
)
from explainers.analysis.comprehension.simple_explanation import build_simple_explanation
from explainers.analysis.comprehension.text.explanation import format_simple_sentences
from explainers.analysis.comprehension.text.quiz import build_quiz_questions
from explainers.analysis.comprehension.text.readability import find_readability_issues
from explainers.analysis.comprehension.text.results import build_quiz_score_table
from explainers.analysis.recourse.counterfactuals import build_counterfactual_problem
from explainers.analysis.recourse.what_if import apply_row_edits
from explainers.backends.attributions import attributions
from explainers.core.filters import RangeFilter
from explainers.core.settings import GlossaryEntry, Rule
from explainers.examples import EXAMPLES, open_example
from explainers.export.comprehension_results import export_comprehension_csv
from explainers.io.study_loading import apply_settings
from explainers.presentation.theme import LIGHT_THEME
from tests.support.narrative_factories import (
    make_single_feature_study,
    make_study_with_attributions,
    make_study_with_probability,
)

JARGON = r"\b(nan|None|SHAP|cut-off|percentage|log-odds|contribution|baseline|model)\b"


@pytest.mark.parametrize("key", [example.key for example in EXAMPLES])
def test_simple_sentences_contain_only_correct_option(key):
    study = open_example(key)
    for row in np.random.default_rng(0).choice(len(study.table), 3).tolist():
        explanation = build_simple_explanation(study, row)
        sentences = format_simple_sentences(explanation)
        assert not re.search(JARGON, " ".join(sentences))
        for sentence, question in zip(
            sentences, build_quiz_questions(explanation, seed=row), strict=True
        ):
            mentioned = [
                option
                for option in question.options
                if option.text.lower().removeprefix("if ") in sentence.lower()
            ]
            is_unmentioned = (
                question.topic == "help" and not explanation.counterfactual_result.plans
            )
            assert mentioned == ([] if is_unmentioned else [question.correct_option])
            assert len({option.text for option in question.options}) == len(question.options) > 3

        values = attributions(explanation.study, [row]).in_unit("prediction").values.iloc[0]
        assert explanation.main_reason.feature == (
            values.idxmax() if explanation.is_high else values.idxmin()
        )
        problem = build_counterfactual_problem(
            study, row, goal=explanation.counterfactual_result.goal
        )
        rows = [
            apply_row_edits(problem, {step.column: step.after}).after
            for step in explanation.distractors
        ]
        frame = study.load_result.prepare_rows(pd.DataFrame([dict(study.table.iloc[row]), *rows]))
        factual_distance, *distractor_distances = (
            explanation.counterfactual_result.goal.compute_distances(
                study, study.model.predict(frame)
            )
        )
        assert min(distractor_distances) >= factual_distance


def test_main_reason_supports_decision_not_baseline_difference():
    explanation = build_simple_explanation(
        make_study_with_attributions({"debt": 1.0, "income": -0.3}, 0.1, "binary"), 0
    )
    answer, reason, _ = format_simple_sentences(explanation)
    assert answer.endswith("says “no churn”: it puts the chance of churn at about 18 in 100.")
    assert reason == "The main reason is an income of 3."
    figure = plot_simple_explanation(explanation, LIGHT_THEME).figure
    assert figure.data[0].x[0] / figure.data[1].x[0] == pytest.approx(0.3)
    assert not figure.layout.xaxis.visible


def test_quiz_handles_no_reason_and_no_counterfactual():
    explanation = build_simple_explanation(
        make_study_with_probability(0.1, 0.2, rules=(Rule(frozen=("tenure",)),)), 0
    )
    correct_texts = [question.correct_option.text for question in build_quiz_questions(explanation)]
    assert correct_texts == [
        "No churn",
        "Nothing in particular",
        "Nothing that was tried is enough",
    ]


def test_quiz_treats_feature_group_as_one_reason():
    study = make_study_with_attributions(
        {"debt": 2, "loan": 2, "rent": 3}, 10, groups={"Dues": ("debt", "loan")}
    )
    assert build_quiz_questions(build_simple_explanation(study, 0))[
        1
    ].correct_option == AnswerOption("Dues", ("Dues",))


def test_readability_issues_clear_once_glossary_is_set():
    study = make_single_feature_study("CHK_ACCT", ["A11", "A12", "A13", "A14"])

    def list_issues(**entry):
        settings = study.settings.model_copy(
            update={"glossary": {"CHK_ACCT": GlossaryEntry(**entry)}}
        )
        return [
            (issue.column, issue.message)
            for issue in find_readability_issues(
                build_simple_explanation(apply_settings(study, settings), 0)
            )
        ]

    assert list_issues() == [
        ("CHK_ACCT", "“CHK_ACCT” is a raw column name. Give it a label."),
        ("CHK_ACCT", "“A11” in “CHK_ACCT” looks like a code. Say what it means."),
    ]
    values = {"A11": "overdrawn", "A12": "low", "A13": "high", "A14": "none"}
    assert list_issues(label="balance", values=values) == []
    assert (
        "Sentence 2 has 27 words" in list_issues(label="very " * 20 + "long", values=values)[0][1]
    )


def test_quiz_results_are_counted_and_escaped_in_csv():
    study = make_study_with_attributions({"debt": 2, "rent": 1}, 10)
    debt, rent, unsure = (
        AnswerOption("=debt", ("debt",)),
        AnswerOption("Rent", ("rent",)),
        AnswerOption("Not sure"),
    )
    responses = [
        ("=1+1", debt, rent),
        ("=1+1", rent, rent),
        ("Bo", debt, unsure),
        ("Bo", debt, debt),
    ]
    answers = [
        QuizAnswer(name, 0, "reason", "Why?", correct, selected)
        for name, correct, selected in responses
    ]
    assert compute_feature_confusions(answers) == [
        FeatureConfusion("debt", missed_count=2, question_count=3, confused_with=("rent",))
    ]
    assert build_quiz_score_table(answers)["The main reason"].tolist() == [
        "1 of 2",
        "1 of 2",
        "2 of 4",
    ]
    table = pd.read_csv(io.BytesIO(export_comprehension_csv(study, answers)))
    assert table.is_right.tolist() == [False, True, False, True]
    assert (table.listener[0], table.right_answer[0]) == ("'=1+1", "'=debt")
    assert {
        select_next_quiz_row(study, RangeFilter("debt", 2, 3), answers, seed) for seed in range(9)
    } == {2}
