"""Each row's main reasons as short phrases, vectorized over a table."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explainers.analysis.local.marginal_approvals import compute_marginal_approval_attributions
from explainers.backends.attributions import Attributions
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.value_phrases import ColumnPhrases
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.i18n import translate

ReasonBasis = Literal["all", "cutoff"]

_NO_FEATURE = -1
_ROWS_PER_BLOCK = 50_000  # avoids copying the whole attribution matrix


def build_reasons_table(
    study: Study,
    attributions: Attributions,
    max_reasons: int = 4,
    basis: ReasonBasis = "all",
    *,
    toward_decision: bool = False,
) -> pd.DataFrame:
    """Return columns `reason_1` onward, such as "raised by 3 late payments", strongest first.

    With `toward_decision`, or if the favorable side is known, the reasons are the attributions that
    support the row's decision. Otherwise, as in `story`, they follow the row's direction from the
    base value. `basis` selects the reference: all rows, or the marginal approvals. A row with fewer
    than `max_reasons` reasons is padded with empty strings.
    """
    reference_attributions: Floats | float = 0.0
    if basis == "cutoff":
        reference_attributions = compute_marginal_approval_attributions(study.background)
        attributions = attributions.in_unit("additive")
    values = attributions.values.to_numpy()
    is_upward = _get_upward_mask(study, attributions, toward_decision)
    top_indices = np.full((len(values), max_reasons), _NO_FEATURE)
    for start in range(0, len(values), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        relative_values = values[block] - reference_attributions
        _rank_positive_values(
            np.where(is_upward[block, None], relative_values, -relative_values),
            out=top_indices[block],
        )

    reasons = np.full(top_indices.shape, "", dtype=object)
    for feature_index, feature in enumerate(attributions.values.columns):
        row_indices, ranks = np.nonzero(top_indices == feature_index)
        feature_values = attributions.data[feature].iloc[row_indices]
        reasons[row_indices, ranks] = _format_reason_phrases(
            StudyFormatter(study), feature, feature_values, is_upward[row_indices]
        )
    headings = [f"reason_{rank + 1}" for rank in range(max_reasons)]
    return pd.DataFrame(reasons, index=attributions.values.index, columns=headings)


def _get_upward_mask(study: Study, attributions: Attributions, toward_decision: bool) -> Booleans:
    """Return for each row whether its reasons are its positive attributions."""
    rule = study.decision_rule
    if rule.has_decisions and (toward_decision or rule.is_favorable_side_known):
        is_reversed = attributions.unit == "score" and not rule.is_higher_favorable
        return np.asarray(
            rule.get_outcome_mask(attributions.values.index.to_numpy()) != is_reversed
        )
    return np.asarray(attributions.values.to_numpy().sum(axis=1) >= 0)


def _rank_positive_values(values: Floats, out: Integers) -> None:
    """Write the indices of each row's largest positive `values` to `out`. Overwrites `values`."""
    row_indices = np.arange(len(values))
    for rank in range(out.shape[1]):
        max_indices = values.argmax(axis=1)
        out[:, rank] = np.where(values[row_indices, max_indices] > 0, max_indices, _NO_FEATURE)
        values[row_indices, max_indices] = 0


def _format_reason_phrases(
    formatter: StudyFormatter, feature: str, feature_values: pd.Series, is_upward: Booleans
) -> NDArray[np.object_]:
    """Return a phrase for each value. Values with the same display form are formatted once."""
    codes, distinct_values = pd.factorize(
        formatter.round_column_for_display(feature, feature_values), use_na_sentinel=False
    )
    phrases = list(map(ColumnPhrases(formatter, feature).format_noun_phrase, distinct_values))
    raised = np.array(
        [translate("raised by {reason}", reason=text) for text in phrases], dtype=object
    )
    lowered = np.array(
        [translate("lowered by {reason}", reason=text) for text in phrases], dtype=object
    )
    return np.asarray(np.where(is_upward, raised[codes], lowered[codes]))
