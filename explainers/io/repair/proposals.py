"""The search over all layouts of a table, and the conversion of its results to `Repair`s."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.parse_report import suppress_reporting
from explainers.core.settings import ParseOptions, Settings
from explainers.core.transforms import apply_transforms
from explainers.io.column_names import find_columns
from explainers.io.matching.column_types import convert_feature_column, convert_unused_column
from explainers.io.repair.diagnosis import MIN_ROW_COUNT, sample_row_indices
from explainers.io.repair.errors import Repair
from explainers.io.repair.fit import Fit
from explainers.io.repair.layouts import Layout, list_layouts
from explainers.io.repair.plans import Plan, PlanEvaluator, format_plan
from explainers.io.repair.search import PlanSearch, SearchResult
from explainers.io.repair.trials import PREDICTED_ROW_COUNT, Trial, TrialRunner, rank_trial
from explainers.io.sources import FileSource
from explainers.io.table_files.raw_table import convert_frame_to_raw_table, read_raw_table
from explainers.models.model import Model
from explainers.models.training_stats import MAX_COLUMN_COUNT
from explainers.trees.binning import BinMapper
from explainers.trees.ensemble import TreeEnsemble, UnsupportedTreesError
from explainers.trees.forest import compile_forest
from explainers.utils.errors import InputError
from explainers.utils.i18n import join_with_commas, translate

_SAMPLE_ROW_COUNT = 10_000
_MAX_LAYOUTS = 4
_MAX_REPAIRS = 4


@dataclass(frozen=True)
class Proposal:
    """The best search result, and its repairs, best first."""

    result: SearchResult
    repairs: tuple[Repair, ...]


def propose_repairs(
    model: Model, data: Any, settings: Settings, fit_before: Fit | None = None
) -> Proposal | None:
    """Return the steps to add to `settings.table`, or None if the search finds none.

    `fit_before` is the fit of the table as it is, if the model can score that.
    """
    if not 0 < len(model.inputs) <= MAX_COLUMN_COUNT:
        return None
    try:
        table, index_columns = _read_plain_table(model, data, settings.table)
    except InputError:
        return None
    if len(table) < MIN_ROW_COUNT:
        return None
    with np.errstate(all="ignore"):  # a wrong candidate may overflow, and is then discarded
        results = _search_layouts(model, table, index_columns, settings)
    if not results:
        return None
    best = results[0]
    for result in results[1:]:
        best = result if rank_trial(result.best, best.best) == 2 else best
    rivals = [
        result
        for result in results
        if rank_trial(result.best, best.best) >= 0 and result.best.differs_from(best.best)
    ]
    trials = [
        (best.runner.layout, best.best),
        *((result.runner.layout, result.best) for result in rivals),
        *((best.runner.layout, trial) for trial in best.alternatives),
    ]
    repairs: list[Repair] = []
    for layout, trial in trials:
        repair = _build_repair(table, layout, trial, settings.table, fit_before)
        if repair is None and not repairs:
            return None
        if repair and all(repair.options != other.options for other in repairs):
            is_supported = best.is_supported and not rivals and not repairs
            repairs.append(replace(repair, is_supported=is_supported))
        if len(repairs) == _MAX_REPAIRS:
            break
    return Proposal(best, tuple(repairs))


def add_metrics(repair: Repair, before: Fit | None, after: Fit | None) -> Repair:
    """Return `repair` with the metric of the two fits."""
    if after is None:
        return repair
    name, value = after.compute_metric()
    value_before = before.compute_metric()[1] if before else None
    return replace(repair, metric_name=name, metric_before=value_before, metric_after=value)


def _read_plain_table(
    model: Model, data: Any, options: ParseOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Return the table with inferred dtypes, after `options.transforms`, and its index columns."""
    with suppress_reporting():
        if isinstance(data, FileSource):
            raw_table = read_raw_table(data, model.inputs, options)
        else:
            raw_table = convert_frame_to_raw_table(data, translate("the table"), model.inputs)
        source_info = raw_table.source_info
        frame = raw_table.frame.reset_index(drop=True)
        columns = {
            name: convert_unused_column(column, source_info, model.classes, options)
            for name, column in frame.items()
        }
        typed_inputs = {
            model_input.name: model_input
            for model_input in model.inputs
            if model_input.name and model_input.kind in ("category", "text")
        }
        for name, column in find_columns(list(typed_inputs), list(columns)).items():
            model_input = typed_inputs[name]
            columns[column] = convert_feature_column(
                frame[column], model_input, source_info, options
            )
    for name, column in columns.items():
        if isinstance(column.dtype, pd.CategoricalDtype) and name not in typed_inputs:
            columns[name] = column.astype(object).infer_objects()
    table = apply_transforms(pd.DataFrame(columns), options.transforms)
    return table, list(raw_table.index_columns)


def _search_layouts(
    model: Model, table: pd.DataFrame, index_columns: list[str], settings: Settings
) -> list[SearchResult]:
    roles = (settings.target, settings.id_column, settings.weight_column, settings.exposure_column)
    role_columns = find_columns([name for name in roles if name], list(table.columns))
    excluded_columns = {*index_columns, *role_columns.values()}
    layouts = list_layouts(model, table, settings.table, excluded_columns)[:_MAX_LAYOUTS]
    if not layouts:
        return []
    sample = table.take(sample_row_indices(len(table), _SAMPLE_ROW_COUNT)).reset_index(drop=True)
    bin_mapper = _build_bin_mapper(model)
    results = []
    for layout in layouts:
        runner = TrialRunner(model, sample, layout)
        if target := role_columns.get(settings.target or ""):
            runner.target = sample[target].head(PREDICTED_ROW_COUNT)
        search = PlanSearch(runner, table, excluded_columns)
        with suppress(InputError):  # the original error says more than one from a candidate
            if result := search.run(bin_mapper, infers_target=settings.target is None):
                results.append(result)
    return results


def _build_bin_mapper(model: Model) -> BinMapper | None:
    try:
        structure = model.adapter.extract_structure()
    except (UnsupportedTreesError, InputError):
        return None
    if structure is None or not isinstance(ensemble := structure.margin_model, TreeEnsemble):
        return None
    column_count = 1 + max((int(tree.column.max(initial=0)) for tree in ensemble.trees), default=0)
    return compile_forest(ensemble, np.arange(column_count), column_count).bin_mapper


def _build_repair(
    table: pd.DataFrame, layout: Layout, trial: Trial, options: ParseOptions, before: Fit | None
) -> Repair | None:
    """Return the repair of `trial`, or None if it changes nothing."""
    plan = trial.plan
    plan_without_dummies = plan.merge(Plan(formulas=dict.fromkeys(layout.dummies)))
    parts = [format_plan(plan_without_dummies)]
    if layout.is_positional and layout.dummies:
        parts.insert(0, translate("make dummies of the text columns"))
    elif not any(map(plan.scalings.get, layout.dummies)):
        plan = plan_without_dummies  # column matching makes them from the inputs' names
    if not any(parts):
        return None
    transforms = (*options.transforms, *PlanEvaluator(table).build_transforms(plan))
    inputs = layout.names if layout.is_positional else options.inputs
    repaired = options.model_copy(update={"transforms": transforms, "inputs": inputs})
    return add_metrics(Repair(repaired, join_with_commas(filter(None, parts))), before, trial.fit)
