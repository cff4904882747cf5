"""Feature attributions (SHAP values): the public function and its result."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from explainers.backends.base import AttributionConfig
from explainers.backends.margin_attributions import compute_margin_attributions
from explainers.backends.options import DEFAULT_OPTIONS, ExplainOptions, get_attribution_config
from explainers.backends.provenance import Provenance
from explainers.backends.results import AttributionArray, replace_standard_error
from explainers.backends.scales import (
    Unit,
    compute_scorecard_scaling,
    rescale_to_prediction,
    rescale_to_score,
)
from explainers.backends.selection import select_backend
from explainers.backends.validation import RowSelection, validate_row_indices, validate_unit
from explainers.core.feature_groups import FeatureGroups, GroupIndices, get_feature_groups
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.models.links import Link
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.study_locale import use_study_language

if TYPE_CHECKING:
    import shap


@dataclass(frozen=True, eq=False)
class Attributions:
    """Additive attributions: `baseline + values.sum(axis=1)` equals `output`.

    They are interventional SHAP values, unless `provenance` names a gradient method. They describe
    the model, and are not causal effects.

    Attributes
    ----------
    values : pandas.DataFrame of shape (row_count, group_count)
        Indexed by position in the table, with a column for each of `feature_groups`.
    baseline : float
        The base value from which the attributions start.
    output : ndarray of shape (row_count,)
        The model's output for each row.
    unit : {"prediction", "additive", "score"}
        The unit of `values`, `baseline` and `output`.
    scale : str
        The name of that unit for this model, such as "log-odds" or "probability".
    rescaled : bool
        Whether `values` were rescaled through the link. They then keep their sum, but are not
        Shapley values in their own unit.
    provenance : Provenance
        The algorithm and its sample.
    feature_groups : FeatureGroups
        The features behind each column of `values`.
    """

    values: pd.DataFrame
    baseline: float
    output: Floats
    unit: Unit
    scale: str
    rescaled: bool
    provenance: Provenance
    feature_groups: FeatureGroups
    _study: Study = field(repr=False)
    _row_indices: Integers | None = field(repr=False)
    _options: ExplainOptions = field(repr=False)
    _standard_errors: Floats | None = field(repr=False)

    @property
    def standard_errors(self) -> pd.DataFrame | None:
        """The sampling error of each of `values`; None if exact or from a gradient method.

        `provenance.standard_error` is their root mean square.
        """
        if self._standard_errors is None:
            return None
        return pd.DataFrame(self._standard_errors, self.values.index, self.values.columns)

    @property
    def data(self) -> pd.DataFrame:
        """The explained rows' feature values, in the shape of `values`. A group's value is ""."""
        rows = self._study.model_data.rows
        rows = rows.copy(deep=False) if self._row_indices is None else rows.iloc[self._row_indices]
        if not self.feature_groups.multi_feature_groups:
            return rows
        return rows.reindex(columns=self.values.columns, fill_value="")

    def in_unit(self, unit: Unit) -> "Attributions":
        """Convert the attributions to another unit.

        Parameters
        ----------
        unit : {"prediction", "additive", "score"}
            The unit of `Study.predict`, the model's margin, or scorecard points.

        Returns
        -------
        Attributions
            The same rows in `unit`.

        Raises
        ------
        InputError
            If `unit` is unknown, or is "score" and the model is not binary with a logit link.
        """
        return _convert_unit(self._study, self._row_indices, unit, self._options)

    def select_row(self, index: int) -> "Attributions":
        """Return the attributions of one row. `index` counts this result's rows, from 0."""
        row_slice = slice(index, index + 1)
        row_indices = (
            np.array([index]) if self._row_indices is None else self._row_indices[row_slice]
        )
        standard_errors = None
        provenance = self.provenance
        if self._standard_errors is not None:
            standard_errors = self._standard_errors[row_slice]
            provenance = replace_standard_error(provenance, standard_errors)
        return replace(
            self,
            values=self.values.iloc[row_slice],
            output=self.output[row_slice],
            provenance=provenance,
            _row_indices=row_indices,
            _standard_errors=standard_errors,
        )

    def to_shap(self) -> "shap.Explanation":
        """Convert the attributions for use with shap's plots.

        Returns
        -------
        shap.Explanation
            Copies of `values` and `data`, with `baseline` as each row's base value.
        """
        import shap

        return shap.Explanation(
            values=self.values.to_numpy(copy=True),
            base_values=np.full(len(self.values), self.baseline),
            data=self.data.to_numpy(copy=True),
            feature_names=list(self.values.columns),
        )


def attributions(
    study: Study, rows: RowSelection = None, *, options: ExplainOptions = DEFAULT_OPTIONS
) -> Attributions:
    """Compute each feature's contribution to the study's outcome.

    The players are the table's columns before preprocessing, or the settings' groups of them. The
    background is the whole table.

    Parameters
    ----------
    study : Study
        The model, table and settings.
    rows : int, sequence of int or None, default=None
        Positions in the table, from 0. None explains every row.
    options : ExplainOptions, optional
        Overrides the settings' method and groups for this call.

    Returns
    -------
    Attributions
        In the unit "additive", the scale on which the model is a sum, such as log-odds. Use
        `Attributions.in_unit` for another unit.

    Raises
    ------
    InputError
        If one of `rows` is not an integer position in the table.
    """
    row_indices = None if rows is None else validate_row_indices(study, rows)
    return _build_attributions(study, row_indices, "additive", options)


def has_slow_attributions(study: Study, options: ExplainOptions = DEFAULT_OPTIONS) -> bool:
    """Return whether a row costs so much that interactive views should start from a sample."""
    group_indices = get_feature_groups(study, options.use_groups).group_indices
    backend = select_backend(study.model_data)
    return backend.has_slow_attributions(study.model_data, group_indices, study.outcome_index)


def get_additive_scale(study: Study) -> str:
    """Return the name of the model's margin scale, such as "log-odds"."""
    link = select_backend(study.model_data).link
    return "probability" if link is Link.IDENTITY and study.model.classes else link.value


@use_study_language
def _convert_unit(
    study: Study, row_indices: Integers | None, unit: Unit, options: ExplainOptions
) -> Attributions:
    return _build_attributions(study, row_indices, validate_unit(study, unit), options)


def _build_attributions(
    study: Study, row_indices: Integers | None, unit: Unit, options: ExplainOptions
) -> Attributions:
    model_data = study.model_data
    groups = get_feature_groups(study, options.use_groups)
    config = get_attribution_config(study, options)
    arguments = (model_data, groups.group_indices, study.outcome_index, row_indices, config)
    is_rescaled = unit == "prediction" and select_backend(model_data).link is not Link.IDENTITY
    if unit == "score":
        result = _compute_score_attributions(*arguments, compute_scorecard_scaling(study.settings))
        scale = "score"
    elif is_rescaled:
        result = _compute_prediction_attributions(*arguments)
        scale = "probability" if study.model.classes else "prediction"
    else:
        result = compute_margin_attributions(*arguments)
        scale = get_additive_scale(study)
    values = pd.DataFrame(
        result.values, index=row_indices, columns=list(groups.members), copy=False
    )
    return Attributions(
        values=values,
        baseline=result.baseline,
        output=result.baseline + result.values.sum(axis=1),
        unit=unit,
        scale=scale,
        rescaled=is_rescaled,
        provenance=replace(result.provenance, reconstructed=bool(study.settings.table.transforms)),
        feature_groups=groups,
        _study=study,
        _row_indices=row_indices,
        _options=options,
        _standard_errors=result.standard_errors,
    )


@cached
def _compute_prediction_attributions(
    model_data: ModelData,
    group_indices: GroupIndices,
    output_index: int,
    row_indices: Integers | None,
    config: AttributionConfig,
) -> AttributionArray:
    def compute_for_output(index: int) -> AttributionArray:
        return compute_margin_attributions(model_data, group_indices, index, row_indices, config)

    return rescale_to_prediction(model_data, output_index, compute_for_output)


@cached
def _compute_score_attributions(
    model_data: ModelData,
    group_indices: GroupIndices,
    output_index: int,
    row_indices: Integers | None,
    config: AttributionConfig,
    scaling: tuple[float, float],
) -> AttributionArray:
    log_odds = compute_margin_attributions(
        model_data, group_indices, output_index, row_indices, config
    )
    return rescale_to_score(log_odds, scaling)
