"""Marginally approved rows, the reference group for reason codes against the cutoff."""

import numpy as np

from explainers.backends.attributions import attributions
from explainers.core.study import Study
from explainers.utils.array_types import Floats, Integers
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.weights import compute_mean

_REFERENCE_FRACTION = 0.05
_MIN_REFERENCE_ROWS = 30
_MAX_REFERENCE_ROWS = 200


def has_approval_cutoff(study: Study) -> bool:
    """Return whether the study has a cutoff whose favorable side is known."""
    rule = study.decision_rule
    return rule.has_score_cutoff and rule.is_favorable_side_known


def select_marginal_approvals(study: Study) -> Integers:
    """Return the 5% of approved rows nearest the cutoff: at least 30 if present, at most 200."""
    if not has_approval_cutoff(study):
        raise InputError(
            translate(
                "Reasons against the cut-off need a chance or a value with a cut-off, and must "
                "know which side passes. Set wording.outcome_is to good or bad in the settings."
            )
        )
    approved_indices = np.flatnonzero(~study.decision_rule.get_unfavorable_mask())
    if len(approved_indices) == 0:
        raise InputError(
            translate(
                "No row passes the cut-off, so there is none to compare with. Move the cut-off."
            )
        )
    row_count = int(
        np.clip(
            _REFERENCE_FRACTION * len(approved_indices), _MIN_REFERENCE_ROWS, _MAX_REFERENCE_ROWS
        )
    )
    margins = study.decision_rule.compute_boundary_distances()[approved_indices]
    return np.sort(approved_indices[np.argsort(margins, kind="stable")[:row_count]])


def compute_marginal_approval_attributions(study: Study) -> Floats:
    """Return each feature's mean attribution over the marginal approvals, on the margin scale."""
    values = attributions(study, select_marginal_approvals(study)).values
    return np.asarray(
        compute_mean(values.to_numpy(), study.model_data.get_weights(values.index.to_numpy()))
    )
