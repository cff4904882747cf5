"""Loading of the model or table that a study is compared with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from explainers.analysis.comparison.decision_changes import match_class_index
from explainers.analysis.comparison.study_pair import Comparison, StudyPair
from explainers.core.settings import ParseOptions, Settings
from explainers.core.study import Study
from explainers.io.matching.binding import reload_study
from explainers.io.matching.table_loading import snapshot_table_input
from explainers.io.matching.target_scale import detect_target_scale, set_target_scale
from explainers.io.model_files.loading import load_model
from explainers.io.new_rows import with_rows
from explainers.io.repair.diagnosis import diagnose_study
from explainers.io.study_loading import apply_settings
from explainers.models.model import Model
from explainers.models.outputs import get_log_scale
from explainers.models.transform_steps import list_all_steps
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import format_quoted_list


@dataclass(frozen=True, eq=False)
class ComparisonInputs:
    """What a study is compared with. The fields are the arguments of `compare`."""

    model: object = None
    data: object = None
    other_is_earlier: bool = False
    table: ParseOptions | None = None
    preprocessor: object = None
    match_versions: bool = False
    trust: bool = False


@dataclass(frozen=True, eq=False)
class LoadedComparison:
    """The comparison of `base_study` with `inputs`. New settings need no reload."""

    inputs: ComparisonInputs
    base_study: Study
    base_comparison: Comparison

    @property
    def studies(self) -> list[Study]:
        """The studies that the comparison holds in addition to `base_study`."""
        return [
            study
            for study in _list_studies(self.base_comparison)
            if study.model_data is not self.base_study.model_data
        ]

    @property
    def notes(self) -> list[str]:
        """The load notes of `studies` that `base_study` does not have."""
        notes = dict.fromkeys(note for study in self.studies for note in study.load_result.notes)
        return [note for note in notes if note not in self.base_study.load_result.notes]

    def apply_study_settings(self, study: Study) -> Comparison:
        """Return the comparison with the outcome, cutoff and wording of `study` on every side."""
        # A study that is in both pairs is converted once, so that the pairs still share it.
        converted = {
            side: _copy_settings(side, study) for side in set(_list_studies(self.base_comparison))
        }

        def convert_pair(pair: StudyPair | None) -> StudyPair | None:
            return StudyPair(converted[pair.before], converted[pair.after]) if pair else None

        return Comparison(
            convert_pair(self.base_comparison.models), convert_pair(self.base_comparison.tables)
        )


def load_comparison(study: Study, inputs: ComparisonInputs) -> LoadedComparison:
    """Load and score `inputs`. Raise `InputError` if they cannot be compared with `study`."""
    if inputs.model is None and inputs.data is None:
        raise InputError(
            translate("There is nothing to compare with. Give another model or table.")
        )
    if study.background_study:
        raise InputError(
            translate("Compare needs a study from open_study, not one from with_rows.")
        )
    other_study = _load_other_study(study, inputs)
    if inputs.model is not None:
        other_study = _match_target_scale(other_study, study, has_same_rows=inputs.data is None)
    before, after = (other_study, study) if inputs.other_is_earlier else (study, other_study)
    if inputs.model is None:
        comparison = Comparison(None, _pair_tables(before, after))
    else:
        _validate_class_counts(study, other_study)
        if inputs.data is None:
            comparison = Comparison(_pair_models(before, after), None)
        else:
            comparison = _pair_via_intermediate_study(before, after)
    loaded = LoadedComparison(inputs, study, comparison)
    if models := loaded.apply_study_settings(study).models:
        # This raises InputError for a class that the later model lacks.
        for class_index in range(len(study.class_names)):
            match_class_index(models.after, models.before, class_index)
    return loaded


def _load_other_study(study: Study, inputs: ComparisonInputs) -> Study:
    options = inputs.table or study.settings.table
    settings = study.settings.model_copy(update={"table": options})
    data = None if inputs.data is None else snapshot_table_input(inputs.data)
    if inputs.model is None:
        if options.transforms not in ((), study.settings.table.transforms):
            return reload_study(study, settings, data=data)
        # The bound model is reused, so that categories which were inferred from the first table
        # do not change.
        return reload_study(study, _remove_model_options(settings), model=study.model, data=data)
    model, model_name = load_model(
        inputs.model, inputs.preprocessor, trust=inputs.trust, match_versions=inputs.match_versions
    )
    load_study = partial(reload_study, study, model=model, model_name=model_name, data=data)
    if inputs.table or not (options.transforms or options.skip_preprocessors):
        return load_study(settings)
    candidates = [settings, _remove_model_options(settings)]
    if not _has_same_preprocessing(study, model):
        candidates.reverse()
    return _load_first_match(load_study, candidates)


def _has_same_preprocessing(study: Study, model: Model) -> bool:
    """Return whether `model` and the study's model were saved with the same kinds of step."""

    def get_signature(model: Model) -> tuple[object, ...]:
        step_names = [type(step).__name__ for step in list_all_steps(model)]
        return step_names, {entry.name for entry in model.inputs if entry.kind == "category"}

    inputs = study.load_result.inputs
    return inputs is not None and get_signature(inputs.model) == get_signature(model)


def _load_first_match(load_study: Callable[[Settings], Study], candidates: list[Settings]) -> Study:
    """Return the study under the first of `candidates` that best matches the model."""
    errors = []
    studies = []
    for settings in candidates:
        try:
            studies.append(load_study(settings))
        except InputError as error:
            errors.append(error)
    if not studies:
        raise errors[0]
    study = min(studies, key=_rank_mismatch) if len(studies) > 1 else studies[0]
    if study.settings.table.transforms:
        note = translate("The study's table.transforms are applied to the other model too.")
    else:
        note = translate("The other model is used without the study's table.transforms.")
    notes = (*study.load_result.notes, note)
    return replace(study, load_result=replace(study.load_result, notes=notes))


def _rank_mismatch(study: Study) -> tuple[bool, int, bool]:
    diagnosis = diagnose_study(study)
    return diagnosis.is_gross, len(diagnosis.suspects), diagnosis.has_absurd_predictions


def _remove_model_options(settings: Settings) -> Settings:
    """Return `settings` without the options that a study's model already includes."""
    return settings.replace_parse_options(transforms=(), skip_preprocessors=())


def _match_target_scale(other_study: Study, study: Study, has_same_rows: bool) -> Study:
    """Return `other_study` in the unit of `study`. Only one model may have had a log target."""
    if study.settings.target_scale == "identity":
        return other_study
    if study.target in other_study.table.columns:
        y_true = pd.to_numeric(other_study.table[study.target], errors="coerce")
        return detect_target_scale(other_study, y_true.to_numpy(float))
    if has_same_rows and len(study.table) == len(other_study.table):
        return detect_target_scale(other_study, study.predictions)
    return set_target_scale(other_study, get_log_scale(study.model))


def _list_studies(comparison: Comparison) -> list[Study]:
    return [*(comparison.models or ()), *(comparison.tables or ())]


def _pair_via_intermediate_study(before: Study, after: Study) -> Comparison:
    """Apply one model to both tables: the earlier if possible, as retrains often add features."""
    try:
        intermediate_study = _build_intermediate_study(before, after)
    except InputError as error:
        try:
            intermediate_study = _build_intermediate_study(after, before)
        except InputError:
            message = translate(
                "One of the two models must read both tables. {reason}", reason=error
            )
            raise InputError(message) from error
        return Comparison(
            _pair_models(before, intermediate_study), _pair_tables(intermediate_study, after)
        )
    return Comparison(
        _pair_models(intermediate_study, after), _pair_tables(before, intermediate_study)
    )


def _build_intermediate_study(model_study: Study, table_study: Study) -> Study:
    return reload_study(
        table_study,
        _remove_model_options(table_study.settings),
        model=model_study.model,
        model_name=model_study.model_name,
    )


def _pair_models(before: Study, after: Study) -> StudyPair:
    if (
        before.load_result.parse_report.unscorable_count
        or after.load_result.parse_report.unscorable_count
    ):
        shared_columns = [column for column in before.table if column in after.table]
        if (
            not before.table[shared_columns]
            .astype(str)
            .equals(after.table[shared_columns].astype(str))
        ):
            raise InputError(
                translate(
                    "The two models leave out different rows. Remove those rows from the table."
                )
            )
    if before.model_name == after.model_name:
        return StudyPair(before, replace(after, model_name=_add_later_suffix(after.model_name)))
    return StudyPair(before, after)


def _pair_tables(before: Study, after: Study) -> StudyPair:
    rows = after.table.rename(columns=dict(zip(after.features, before.features, strict=True)))
    name = (
        _add_later_suffix(after.table_name)
        if after.table_name == before.table_name
        else after.table_name
    )
    new_rows_study = with_rows(before, rows, name)
    model_data = replace(new_rows_study.model_data, weights=after.model_data.weights)
    return StudyPair(
        before,
        replace(
            new_rows_study, model_data=model_data, table_name=name, load_result=after.load_result
        ),
    )


def _add_later_suffix(name: str) -> str:
    return translate("{name} (later)", name=name)


def _validate_class_counts(study: Study, other_study: Study) -> None:
    if len(study.model.classes) != len(other_study.model.classes):
        classes, other_classes = (
            format_quoted_list(side.model.classes) if side.model.classes else translate("a number")
            for side in (study, other_study)
        )
        raise InputError(
            translate(
                "{model} predicts {classes}, but {other} predicts {other_classes}. Give two models "
                "of the same target.",
                model=study.model_name,
                classes=classes,
                other=other_study.model_name,
                other_classes=other_classes,
            )
        )


def _copy_settings(side: Study, study: Study) -> Study:
    """Return `side` with the settings of `study`, and without feature groups."""
    if side.model_data is study.model_data:
        settings = study.settings.model_copy(update={"groups": {}})  # neither side has groups
        return replace(study, settings=settings, model_name=side.model_name)
    # A recent table may have no target values yet.
    has_target = study.target in side.table and side.table[study.target].notna().any()
    overrides = {
        "table": side.settings.table,
        "groups": {},
        "target": study.target if has_target else False,
        "wording": study.settings.wording.model_copy(
            update={"row": StudyFormatter(study).row_noun}
        ),
        "outcome": study.outcome,
    }
    if study.outcome is not None and study.outcome not in side.model.classes:
        overrides["outcome"] = study.class_names[study.outcome_index]
    side = apply_settings(side, study.settings.model_copy(update=overrides))
    if side.model.classes != study.model.classes:
        return side
    return replace(side, target=study.target, class_names=study.class_names)
