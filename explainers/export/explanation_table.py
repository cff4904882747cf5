"""The table of predictions, attributions and reasons that `whybench explain` writes."""

import pandas as pd

from explainers.analysis.local.text.reasons import ReasonBasis, build_reasons_table
from explainers.backends.attributions import Attributions, attributions
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.method_names import format_gradient_method
from explainers.utils.i18n import join_sentences, translate


def build_explanation_table(
    study: Study, result: Attributions, basis: ReasonBasis = "all"
) -> pd.DataFrame:
    """Return the ID, prediction, baseline, contributions and reasons of each row in `result`.

    The prediction is the model's output. The baseline and the contributions sum to it within the
    precision of the model's arithmetic.
    """
    result = result.in_unit("prediction")
    row_indices = result.values.index
    totals = pd.DataFrame(
        {"prediction": study.predictions[row_indices].astype(float), "baseline": result.baseline},
        row_indices,
    )
    contributions = result.values.add_prefix("contribution_")
    reasons = build_reasons_table(study, result, basis=basis)
    table = pd.concat([totals, contributions, reasons], axis=1)
    if study.id_column is not None:
        name = f"id_{study.id_column}" if study.id_column in table else study.id_column
        table.insert(0, name, study.table[study.id_column].iloc[row_indices])
    return table


def format_explanation_table_note(study: Study) -> str:
    """Return the scale and exactness of the table. Unlike charts, it never uses percentages."""
    formatter = StudyFormatter(study)
    output_label = formatter.get_output_label("prediction")
    if formatter.get_display_factor("prediction") == 1:
        scale_note = translate(
            "The numbers are on the scale of the {quantity}.", quantity=output_label
        )
    else:
        scale_note = translate(
            "The numbers are on the scale of the {quantity}, from 0 to 1.", quantity=output_label
        )
    provenance = attributions(study, [0]).in_unit("prediction").provenance
    if provenance.exact:
        return join_sentences([scale_note, translate("The contributions are exact.")])
    method_note = format_gradient_method(provenance) or translate(
        "The contributions are estimates."
    )
    return join_sentences([scale_note, method_note])
