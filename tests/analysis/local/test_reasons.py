import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from explainers import InputError, open_study
from explainers.analysis.local.text.reasons import build_reasons_table
from explainers.backends.attributions import attributions
from explainers.cli import main
from explainers.examples import open_example
from explainers.export.notice_text import build_notice
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.value_phrases import ColumnPhrases
from tests.support.narrative_factories import make_study_with_attributions


def test_reasons_table_follows_direction_and_pads():
    study = make_study_with_attributions({"size": 5, "age": -2, "view": 9}, base_value=100)
    assert build_reasons_table(study, attributions(study), max_reasons=3).to_numpy().tolist() == [
        ["raised by a view of 3", "raised by a size of 3", ""],
        ["lowered by a view of 1", "lowered by a size of 1", ""],
        ["", "", ""],
    ]


@pytest.mark.parametrize("key", ["loans", "breast_cancer"])
def test_reasons_table_matches_loop(key):
    study = open_example(key)
    result = attributions(study, rows=range(5, 500, 9)).in_unit("prediction")
    reasons = build_reasons_table(study, result)
    assert list(reasons.columns) == ["reason_1", "reason_2", "reason_3", "reason_4"]
    for row, values in result.values.iterrows():
        is_above_cutoff = study.predictions[row] >= study.cutoff
        supporting = (values if is_above_cutoff else -values).sort_values(
            ascending=False, kind="stable"
        )
        verb = "raised" if is_above_cutoff else "lowered"
        phrases = [
            ColumnPhrases(StudyFormatter(study), feature).format_noun_phrase(
                study.table[feature][row]
            )
            for feature in supporting[supporting > 0].index[:4]
        ]
        expected = [f"{verb} by {phrase}" for phrase in phrases]
        assert [text for text in reasons.loc[row] if text] == expected


@pytest.mark.parametrize("outcome_is", ["good", "bad"])
def test_reasons_against_cutoff_in_cli_and_notice_use_marginal_approvals(
    outcome_is, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(100, size=(300, 5)), columns=list("abcde"))
    model = LogisticRegression().fit(table, table @ [3, -2, 2, 1, -1] > rng.normal(150, 90, 300))
    joblib.dump(model, "model.joblib")
    table.to_csv("table.csv", index=False)
    (tmp_path / "s.yaml").write_text(f"{{cutoff: 0.8, wording: {{outcome_is: {outcome_is}}}}}")
    options = ["--settings", "s.yaml", "--reasons-against", "cutoff", "--out", "out.csv"]
    with pytest.raises(SystemExit, match="0"):
        main(["explain", "model.joblib", "table.csv", *options])
    written = pd.read_csv("out.csv").filter(like="reason")

    probabilities = pd.Series(model.predict_proba(table)[:, 1])
    approved = probabilities[(probabilities >= 0.8) == (outcome_is == "good")]
    marginal_indices = (approved - 0.8).abs().nsmallest(30).index
    relative_attributions = (table - table.loc[marginal_indices].mean()) * model.coef_[0]
    study = open_study(model, table, settings="s.yaml")
    for row in range(0, 300, 7):
        supporting = relative_attributions.loc[row] * (1 if probabilities[row] >= 0.8 else -1)
        features = supporting[supporting > 0].nlargest(4).index
        expected = [
            ColumnPhrases(StudyFormatter(study), feature).format_noun_phrase(
                table[feature][row].item()
            )
            for feature in features
        ]
        assert [text.split(" by ")[1] for text in written.loc[row].dropna()] == expected
    reasons = build_notice(study, 7, "cutoff").sections[0].list_items
    assert [text.lower() for text in reasons] == written.loc[7].dropna().tolist()


def test_reasons_against_cutoff_require_favorable_side():
    study = make_study_with_attributions({"size": 5}, base_value=100, cutoff=100)
    with pytest.raises(InputError, match="outcome_is"):
        build_reasons_table(study, attributions(study), basis="cutoff")
