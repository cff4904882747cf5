"""`open_study`: load a model and a table, bind them, and resolve the settings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from explainers.backends.options import format_method_name, get_attribution_config
from explainers.backends.selection import select_backend
from explainers.core.dummy_groups import find_dummy_groups
from explainers.core.model_data import get_model_outputs
from explainers.core.settings import Label, ParseOptions, Settings, TargetScale
from explainers.core.study import Study
from explainers.io.limits import check_file_size
from explainers.io.matching import column_roles
from explainers.io.matching.binding import bind_model_to_table, reload_study
from explainers.io.matching.by_name import resolve_column_name
from explainers.io.matching.outcome import (
    get_class_names,
    resolve_cutoff,
    resolve_outcome,
    select_default_outcome,
)
from explainers.io.matching.output_selection import select_target_candidates
from explainers.io.matching.table_loading import snapshot_table_input
from explainers.io.matching.target_scale import (
    detect_target_scale,
    format_target_scale_note,
    set_target_scale,
)
from explainers.io.matching.weight_columns import list_exposure_notes
from explainers.io.model_files.loading import load_model
from explainers.io.repair.checking import apply_first_repair, check_study, open_checked_study
from explainers.io.repair.errors import InputMismatchError
from explainers.io.settings_matching import format_unmatched_settings, match_setting_columns
from explainers.io.sources import FileInput, FileSource, read_file_source
from explainers.models.model import Model
from explainers.models.outputs import get_log_scale
from explainers.settings_file import MAX_SETTINGS_BYTES, settings_from_yaml, validate_settings
from explainers.utils import i18n
from explainers.utils.errors import InputError
from explainers.utils.i18n import retranslate, translate
from explainers.utils.quoting import format_quoted_list, quote_value

_BINDING_KEYS = (
    "output",
    "table",
    "weight_column",
    "exposure_column",
)  # they determine the model data


def open_study(
    model: object,
    data: FileInput | pd.DataFrame,
    target: str | None = None,
    outcome: Label | None = None,
    cutoff: float | None = None,
    settings: FileInput | Settings | None = None,
    *,
    table: ParseOptions | Mapping[str, object] | None = None,
    weight_column: str | None = None,
    exposure_column: str | Literal[False] | None = None,
    output: str | float | None = None,
    target_scale: TargetScale | None = None,
    preprocessor: object = None,
    match_versions: bool = False,
    trust: bool = False,
    language: str | None = None,
    auto_repair: bool = False,
    check_inputs: bool = True,
) -> Study:
    """Load a fitted model and a table, and check that the model scores every row.

    `target`, `outcome`, `cutoff`, `table` and `language` override the same keys in `settings`.

    Parameters
    ----------
    model : str, path-like or object
        A model file, an MLflow model directory, or a fitted model.
    data : str, path-like, pandas.DataFrame or 2-D numpy.ndarray
        A table file, a Parquet directory, or a table in memory, which is copied. Polars and
        Arrow frames are accepted too.
    target : str, optional
        The column of true labels or values. By default it is inferred, and may be absent.
    outcome : str, int, float or bool, optional
        The class to explain. By default 1 or True if the model has that class, otherwise the
        rarest class. Not valid for a regression.
    cutoff : float, optional
        The decision threshold on the prediction. For a binary classifier it lies in (0, 1), and
        defaults to the model's stored threshold or 0.5. Not valid for a multiclass model.
    settings : str, path-like or Settings, optional
        A YAML settings file or a `Settings` object.
    table : mapping, optional
        Parse options, with the keys of the settings' `table` section, as in `{"sheet": "Loans"}`.
    weight_column : str, optional
        The column of row weights, which are numbers of 0 or more. A row of weight w counts as w
        rows in the background, averages, curves and metrics. Overrides the settings' key.
    exposure_column : str or False, optional
        The column whose log a log-link model was given as an offset in training. It becomes a
        feature, and predictions are expected counts. False states that there was no offset.
        Overrides the settings' key.
    output : str, int or float, optional
        The name or index of the output to explain, if the model has several targets or quantiles.
    target_scale : {"identity", "log", "log1p"}, optional
        The function of the target on which a regression was fitted. By default it is inferred.
    preprocessor : str, path-like, object or list of these, optional
        Fitted transformers that were saved separately from the model, as files or objects.
    match_versions : bool, default False
        If a model file, pickled or in a booster's native format, needs other library versions,
        install those in a separate environment and run the model there.
    trust : bool, default False
        Skip the allow-list, so that the model file can load custom classes and run any code.
    language : {"en", "zh"}, optional
        The language of the study's notes and sentences.
    auto_repair : bool, default False
        If the table is not in the form that the model was fitted on, accept the proposed
        `table.transforms` instead of raising an error. They are stored in `study.settings`.
    check_inputs : bool, default True
        False states that the table is right as it is, and sets `table.check_inputs` to False.

    Returns
    -------
    Study
        The model, the table and the resolved settings. `notes` reports what was inferred.

    Raises
    ------
    InputError
        If the model, the table or the settings are invalid, or do not match each other.

    Examples
    --------
    >>> study = open_study("model.joblib", "loans.csv", target="defaulted")  # doctest: +SKIP
    >>> study.predictions[:3]  # doctest: +SKIP
    """
    merged_settings = _merge_settings(
        settings,
        target=target,
        outcome=outcome,
        cutoff=cutoff,
        table=table,
        language=language,
        output=output,
        target_scale=target_scale,
        weight_column=weight_column,
        exposure_column=exposure_column,
    )
    if not check_inputs:
        merged_settings = merged_settings.replace_parse_options(check_inputs=False)
    with i18n.use_locale(merged_settings.language):
        loaded_model, model_name = load_model(
            model, preprocessor, trust=trust, match_versions=match_versions
        )
        inputs = (loaded_model, model_name, snapshot_table_input(data))
        open_with_options = partial(_open_unchecked_study, *inputs, merged_settings, target, output)
        try:
            return open_checked_study(open_with_options, loaded_model, inputs[2], merged_settings)
        except InputMismatchError as error:
            if not auto_repair:
                raise
            return apply_first_repair(error, open_with_options)


def check_study_inputs(study: Study) -> None:
    """Run the input check of `open_study` on a study that was reloaded or given other settings.

    Raises `InputMismatchError` if the table is not in the form that the model was fitted on.
    """
    check_study(
        study,
        lambda options: apply_settings(study, study.settings.model_copy(update={"table": options})),
    )


def _open_unchecked_study(
    model: Model,
    model_name: str,
    data: FileSource | pd.DataFrame,
    settings: Settings,
    target: str | None,
    output: object,
    options: ParseOptions,
) -> Study:
    """Bind `model` to `data` under `settings`, with `options` as their `table` section."""
    if options is not settings.table:
        settings = settings.model_copy(update={"table": options})
    bound_study = bind_model_to_table(model, model_name, data, settings)
    if output is not None and not bound_study.load_result.parse_report.outputs:
        raise InputError(
            translate("The model has one output, so remove output={output}.", output=output)
        )
    if target:  # unlike a target in a settings file, this argument must name a column
        resolve_column_name(str(target), list(bound_study.table.columns), bound_study.table_name)
    study = apply_settings(*_add_dummy_groups(bound_study, settings))
    select_backend(study.model_data)
    return study


def apply_settings(study: Study, settings: Settings) -> Study:
    """Return `study` under `settings`, reusing its model data and cached results.

    Entries for columns that the table lacks are kept, and reported in the notes. The table is
    parsed again only if `table`, `weight_column` or `exposure_column` is set and differs from the
    study's.
    """
    current = {key: getattr(study.settings, key) for key in _BINDING_KEYS}
    settings = settings.model_copy(
        update={key: current[key] for key in current.keys() - settings.model_fields_set}
    )
    is_changed = any((getattr(settings, key) or None) != (current[key] or None) for key in current)
    if is_changed and study.load_result.inputs:
        study = reload_study(study, settings)
    settings = match_setting_columns(settings, list(study.table.columns))
    notes = [
        *study.load_result.notes,
        *format_unmatched_settings(settings, list(study.table.columns)),
    ]
    notes += _format_method_fallback_notes(replace(study, settings=settings))
    if scale := settings.target_scale:
        study = set_target_scale(study, None if scale == "identity" else scale)
    target = _resolve_target(study, settings, notes)
    if target and not scale:
        study = detect_target_scale(study, target.y_true)
    if log_scale := get_log_scale(study.model):
        notes.append(format_target_scale_note(log_scale))
    id_column = _resolve_id_column(study, settings, target, notes)
    class_names = get_class_names(study.model, target)
    if settings.outcome is None:
        outcome = select_default_outcome(study.model, target, get_model_outputs(study.model_data))
    else:
        outcome = resolve_outcome(settings.outcome, study.model, class_names)
    study = replace(
        study,
        settings=settings,
        target=target.name if target else None,
        id_column=id_column,
        outcome=outcome,
        class_names=class_names,
        cutoff=resolve_cutoff(settings.cutoff, study.model_data, outcome),
        y_true=target.y_true if target else None,
    )
    return replace(study, notes=tuple(map(retranslate, [*notes, *list_exposure_notes(study)])))


def _add_dummy_groups(study: Study, settings: Settings) -> tuple[Study, Settings]:
    """Group the dummy columns of each categorical variable, unless `settings.groups` is set."""
    if "groups" in settings.model_fields_set:
        return study, settings
    groups = find_dummy_groups(study.model_data.rows)
    if not groups:
        return study, settings
    note = translate(
        "Dummy columns start out as one group each: {groups}.", groups=format_quoted_list(groups)
    )
    load_result = replace(study.load_result, notes=(*study.load_result.notes, note))
    return replace(study, load_result=load_result), settings.model_copy(update={"groups": groups})


def _format_method_fallback_notes(study: Study) -> list[str]:
    """Return a note, not an error, if `method` is unsupported: settings may suit another model."""
    requested = study.settings.method
    if requested is None:
        return []
    used = get_attribution_config(study).method
    if used == requested:
        return []
    params = {"requested": format_method_name(requested), "used": format_method_name(used)}
    return [
        translate(
            "The method “{requested}” does not suit this model, so “{used}” is used.", **params
        )
    ]


def _merge_settings(settings: FileInput | Settings | None, **arguments: object) -> Settings:
    """Merge the active locale, `settings` and non-None `arguments`, in increasing precedence."""
    if settings is not None and not isinstance(settings, Settings):
        source = read_file_source(settings)
        check_file_size(source.name, len(source.content), MAX_SETTINGS_BYTES)
        settings = settings_from_yaml(source.content, source.name)
    overrides = {
        key: value.item() if isinstance(value, np.generic) else value
        for key, value in arguments.items()
        if value is not None
    }
    explicit_fields = (
        {key: getattr(settings, key) for key in settings.model_fields_set} if settings else {}
    )
    defaults = {"language": i18n.get_locale()}
    return validate_settings(defaults | explicit_fields | overrides, translate("these settings"))


def _list_unused_columns(study: Study, *excluded: object) -> list[str]:
    used_names = {*study.features, study.weight_column, *excluded}
    return [name for name in study.table.columns if name not in used_names]


def _resolve_target(
    study: Study, settings: Settings, notes: list[str]
) -> column_roles.Target | None:
    """Return the configured or inferred target, and append any notes about it to `notes`."""
    classes = study.model.classes
    predictions = get_model_outputs(study.model_data)
    target = None
    if (name := settings.target) and name in study.table.columns:
        if name in study.features:
            raise InputError(
                translate(
                    "{column} cannot be the target, because the model reads it as an input. "
                    "Choose the column that the model predicts, or none.",
                    column=quote_value(name),
                )
            )
        target = column_roles.validate_target(study.table[name], classes, predictions)
    elif settings.target is not False:
        candidates = _list_unused_columns(study, settings.id_column)
        if settings.output is not None and study.load_result.parse_report.outputs:
            candidates = select_target_candidates(study.table, candidates, predictions[:, -1])
        target = column_roles.infer_target(
            study.table, candidates, study.model_data.rows, classes, predictions
        )
        if target:
            notes.append(
                translate("{column} is taken as the target.", column=quote_value(target.name))
            )
    if target and target.encoding and (note := target.encoding.format_note(target.name, classes)):
        notes.append(note)
    return target


def _resolve_id_column(
    study: Study, settings: Settings, target: column_roles.Target | None, notes: list[str]
) -> str | None:
    """Return the configured or inferred ID column, and append a note to `notes` if inferred."""
    if settings.id_column and settings.id_column in study.table.columns:
        return settings.id_column
    if settings.id_column is False:
        return None
    name = column_roles.infer_id_column(
        study.table, _list_unused_columns(study, target.name if target else None)
    )
    if name:
        notes.append(translate("{column} is taken as the ID.", column=quote_value(name)))
    return name
