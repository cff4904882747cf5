"""Creation of explanation records, for rows of the table and for new rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from explainers.analysis.local.explanation import LocalExplanation, build_local_explanation
from explainers.analysis.local.text.decisions import format_decision_phrase
from explainers.analysis.local.text.narrative import build_narrative
from explainers.analysis.recourse.constraints import build_constraint_set
from explainers.analysis.recourse.counterfactuals import CounterfactualResult, counterfactuals
from explainers.analysis.recourse.suggested_rules import get_effective_rules
from explainers.analysis.recourse.text.counterfactuals import format_counterfactual_summary
from explainers.backends.attributions import attributions
from explainers.backends.validation import validate_row_indices
from explainers.core.study import Study
from explainers.export.records.hashes import (
    compute_input_hashes,
    compute_record_fingerprint,
    to_json_value,
)
from explainers.export.records.schema import RECORD_VERSION, Json
from explainers.io.new_rows import with_rows
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate, use_locale

_TOP_FEATURE_COUNT = 3
_TIE_DECIMALS = 9  # relative to the largest contribution, so that rounding errors decide no order


def record(study: Study, row: int, counterfactual: bool = True) -> Json:
    """Return a verifiable record of one row's explanation. It is the same on every run.

    Parameters
    ----------
    study : Study
        The result of `open_study` or `with_rows`.
    row : int
        The row's position in the table, from 0.
    counterfactual : bool, default=True
        Whether to search for a counterfactual, which is stored as `counterfactual_example`.

    Returns
    -------
    dict
        JSON-serializable data with the fields of `Record`: the input, prediction, decision,
        contributions, sentences, computation log and fingerprint. `verify` checks it.

    Raises
    ------
    InputError
        If `row` is not a position in the table.
    """
    builder = RecordBuilder(study.background)
    if study.background_study:
        frame = study.table.iloc[validate_row_indices(study, row)]
        return builder.build_for_new_rows(frame, counterfactual)[0]
    return builder.build_for_row(row, counterfactual)


class RecordBuilder:
    """Builds the records of one study, computing their shared fields once."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._input_hashes = compute_input_hashes(study)
        self._formatter = StudyFormatter(study)
        rule_columns = build_constraint_set(study, get_effective_rules(study)).encodings
        id_columns = [study.id_column] if study.id_column else []
        self.input_columns = list(dict.fromkeys([*id_columns, *study.features, *rule_columns]))

    def build_for_row(self, row_index: int, counterfactual: bool) -> Json:
        """Return the record of the table's row at `row_index`."""
        row_indices = validate_row_indices(self.study, row_index).tolist()
        return self._build_records(self.study, row_indices, counterfactual)[0]

    def build_for_new_rows(self, frame: pd.DataFrame, counterfactual: bool) -> list[Json]:
        """Return a record for each row of `frame`. Each is independent of the other rows."""
        return self._build_records(self.build_new_row_study(frame), None, counterfactual)

    def build_new_row_study(self, frame: pd.DataFrame) -> Study:
        """Return a study of `frame` whose text does not mention row positions."""
        return replace(with_rows(self.study, frame, translate("the input")), has_row_numbers=False)

    def _build_records(
        self, study: Study, row_indices: list[int] | None, counterfactual: bool
    ) -> list[Json]:
        table = study.table if row_indices is None else study.table.iloc[row_indices]
        columns = [name for name in self.input_columns if name in table.columns]
        row_values = table[columns].to_numpy(object).tolist()
        records = []
        with use_locale(study.settings.language):
            formatter = StudyFormatter(study, self._formatter)
            batch_attributions = attributions(study, row_indices).in_unit("prediction")
            for index, row_index in enumerate(row_indices or range(len(table))):
                explanation = build_local_explanation(
                    study, row_index, batch_attributions.select_row(index)
                )
                input_values = dict(
                    zip(columns, map(to_json_value, row_values[index]), strict=True)
                )
                records.append(
                    self._build_record(formatter, explanation, input_values, counterfactual)
                )
        return records

    def _build_record(
        self,
        formatter: StudyFormatter,
        explanation: LocalExplanation,
        input_values: Json,
        counterfactual: bool,
    ) -> Json:
        study = formatter.study
        row_index = explanation.row_index
        example = None
        if counterfactual:
            result = counterfactuals(study, row_index, max_plans=1)
            example = serialize_counterfactual(formatter, result)
        row_attributions = explanation.attributions
        provenance = row_attributions.provenance
        names = row_attributions.feature_groups.members
        contributions = dict(zip(names, explanation.attribution_values.tolist(), strict=True))
        confidence = None
        if study.model.has_predict_proba:
            confidence = explanation.decision.predicted_class_probability
        content = {
            "version": RECORD_VERSION,
            "fingerprint": "",
            "row": None if study.background_study else row_index,
            "input": input_values,
            "outcome": to_json_value(study.outcome),
            "decision": format_decision_phrase(formatter, explanation),
            "prediction": explanation.decision.prediction,
            "confidence_score": confidence,
            "cutoff": None if study.cutoff is None else float(study.cutoff),
            "baseline": float(row_attributions.baseline),
            "top3_contributing_features": select_top_features(contributions, input_values),
            "contributions": contributions,
            "sentences": list(build_narrative(formatter, explanation).sentences),
            "counterfactual_example": example,
            "computation_log": {
                **self._input_hashes,
                "algorithm": provenance.method,
                "exact": provenance.exact,
                "background_rows": int(provenance.background_size),
                "seed": provenance.seed,
                "versions": dict(provenance.versions),
            },
        }
        return content | {"fingerprint": compute_record_fingerprint(content)}


def serialize_counterfactual(formatter: StudyFormatter, result: CounterfactualResult) -> Json:
    """Return the `counterfactual_example` for the best counterfactual in `result`, if any."""
    best = result.plans[0] if result.plans else None
    return {
        "steps": [step.column for step in best.steps] if best else [],
        "changes": {name: to_json_value(value) for name, value in best.changes.items()}
        if best
        else {},
        "prediction": best and best.prediction,
        "cost": best and float(best.cost),
        "proven": bool(result.proven),
        "max_changes": result.max_changes,
        "sentence": format_counterfactual_summary(formatter, result),
    }


def select_top_features(contributions: dict[str, float], input_values: Json) -> list[Json]:
    """Return the entries of `top3_contributing_features`, by descending absolute contribution."""
    names = list(contributions)
    magnitudes = np.abs(list(contributions.values()))
    relative_magnitudes = (magnitudes / (magnitudes.max() or 1)).round(_TIE_DECIMALS)
    top_names = [
        names[index]
        for index in np.argsort(-relative_magnitudes, kind="stable")[:_TOP_FEATURE_COUNT]
    ]
    return [
        {"feature": name, "value": input_values.get(name), "contribution": contributions[name]}
        for name in top_names
    ]
