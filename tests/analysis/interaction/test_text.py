import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.analysis.interaction.contrasts import find_interaction_contrast
from explainers.analysis.interaction.pair_dependence import compute_pair_dependence
from explainers.analysis.interaction.text import (
    format_interaction_term_summary,
    format_pair_summary,
    format_pair_title,
    round_contrast_changes,
)
from explainers.core.filters import CategoryFilter
from explainers.examples import open_example
from explainers.presentation.formatter import StudyFormatter
from tests.support.interaction_factories import make_interaction_study, make_mixed_table
from tests.support.linear_factories import make_linear_study

NON_CONSTANT_FEATURES = [feature for feature in make_mixed_table() if feature != "constant"]


def format_pair_texts(study, *pair, **options):
    formatter = StudyFormatter(study)
    dependence = compute_pair_dependence(study, *pair, **options)
    contrast = find_interaction_contrast(dependence)
    return format_pair_title(formatter, dependence, contrast), format_pair_summary(
        formatter, dependence, contrast
    )


@given(
    st.sampled_from(["regression", "binary", "multiclass"]),
    st.permutations(NON_CONSTANT_FEATURES),
    st.booleans(),
)
def test_round_contrast_changes_match_model(task, features, use_segment):
    study = make_interaction_study(task)
    segment = CategoryFilter("visits", (1, 3)) if use_segment else None
    dependence = compute_pair_dependence(study, *features[:2], segment=segment)
    contrast = find_interaction_contrast(dependence)
    rows = study.table[segment.compute_mask(study.table)] if segment else study.table

    def compute_pdp_at(i, j):
        grid_values = {
            dependence.x_axis.feature: dependence.x_axis.grid[i],
            dependence.y_axis.feature: dependence.y_axis.grid[j],
        }
        return study.predict(rows.assign(**grid_values)).mean() * (
            1 if task == "regression" else 100
        )

    for slice_index, stated in zip(
        contrast.slice_indices,
        round_contrast_changes(StudyFormatter(study), dependence, contrast),
        strict=True,
    ):
        expected = compute_pdp_at(contrast.end_index, slice_index) - compute_pdp_at(
            contrast.start_index, slice_index
        )
        last_digit = 10.0 ** stated.as_tuple().exponent
        assert float(stated) == pytest.approx(expected, abs=last_digit / 2 + 1e-4)


def test_pair_summary_numbers_match_loan_model():
    study = open_example("loans")
    title, sentence = format_pair_texts(study, "late_payments", "card_use")
    assert title == "The effect of card use depends on late payments"
    start, end, larger_change, late_payments, smaller_change = map(
        float,
        re.fullmatch(
            r"Raising card use from (\d+)% to (\d+)% adds (\d+) percentage points to the chance of "
            r"default for applicants with (\d) late payments?, and (\d+) for those with no late "
            r"payments\.",
            sentence,
        ).groups(),
    )
    for payments, stated in ((late_payments, larger_change), (0, smaller_change)):
        before, after = (
            study.predict(study.table.assign(card_use=use / 100, late_payments=payments)).mean()
            for use in (start, end)
        )
        assert round(100 * (after - before)) == stated


@pytest.mark.parametrize(
    ("changes", "phrases"),
    [
        ((21.2, 4.4), ("adds 21 to", ", and 4 for those")),
        ((-21.2, -4.4), ("takes 21 off", ", and 4 for those")),
        ((2.12, -1.0), ("adds 2.1 to", ", but takes off 1.0 for those")),
        ((-2120, 440), ("takes 2,100 off", ", but adds 400 for those")),
        ((21.2, -0.3), ("adds 21 to", ", but next to nothing for those")),
        ((21.2, 20.9), ("adds 21 to", ", and as much for those")),
        ((1e-12, 0), ("leaves the predicted spend as it is", "alike")),
    ],
)
def test_pair_summary_verbs_match_signs(changes, phrases):
    study = make_interaction_study()
    dependence = compute_pair_dependence(study, "use", "plan")
    sentence = format_pair_summary(
        StudyFormatter(study),
        dependence,
        replace(find_interaction_contrast(dependence), changes=changes),
    )
    assert all(phrase in sentence for phrase in phrases), sentence


def test_pair_summary_reverses_direction_for_score():
    _, sentence = format_pair_texts(
        open_example("loans"), "card_use", "late_payments", unit="score"
    )
    assert re.search(r"takes \d+ points off the score", sentence)


def test_pair_title_reports_no_interaction_for_additive_pair():
    study = make_linear_study({"age": 2, "size": -1})
    title, sentence = format_pair_texts(study, "age", "size")
    assert title == "Age and size do not interact"
    assert "and as much for those" in sentence
    assert "simply add up" in format_interaction_term_summary(
        StudyFormatter(study), compute_pair_dependence(study, "age", "size")
    )


def test_pair_summary_warns_of_unobserved_combinations():
    _, sentence = format_pair_texts(
        make_interaction_study(), "use", "plan", segment=CategoryFilter("plan", ("pro",))
    )
    assert sentence.endswith("have some of these combinations.")


def test_pair_summary_reports_constant_feature():
    assert (
        "only one value of constant"
        in format_pair_texts(make_interaction_study(), "use", "constant")[1]
    )
