"""Opening of a study from dropped files, as a new study or as a revision of the open one."""

from collections.abc import Sequence

from components.state.settings_edits import parse_settings_file
from components.state.study_files import Role, StudyFile, select_files
from explainers.core.parse_report import TableError
from explainers.core.settings import ParseOptions, Settings
from explainers.core.study import LoadInputs, Study
from explainers.io.matching.binding import reload_study
from explainers.io.repair.errors import InputMismatchError
from explainers.io.sources import FileSource
from explainers.io.study_loading import apply_settings, check_study_inputs, open_study

# The parse options that describe the model's inputs. The others describe the table's file.
_MODEL_OPTIONS = ("columns", "inputs", "categories", "transforms", "skip_preprocessors")


def open_new_study(
    files: Sequence[StudyFile],
    options: ParseOptions | None,
    output: str | None,
    match_versions: bool,
) -> Study:
    """Open `files`, which include the sources of one model and one table."""
    settings = _get_source(files, "settings")
    return _open_model_file(
        files, _get_source(files, "table"), settings, options, output, match_versions
    )


def open_revised_study(
    study: Study,
    files: Sequence[StudyFile],
    changed_roles: set[Role],
    options: ParseOptions | None,
    output: str | None,
    match_versions: bool,
) -> Study:
    """Open `files` under the settings of `study`, which supplies the roles that did not change.

    If `options` is None, the study's parse options are tried first, and then without those that
    may not suit the new file.
    """
    inputs = study.load_result.inputs
    assert isinstance(inputs, LoadInputs)
    data = _get_source(files, "table") or inputs.data
    settings = study.settings
    if "settings" in changed_roles and (source := _get_source(files, "settings")):
        settings = parse_settings_file(source, settings)
    if output is not None:
        settings = settings.model_copy(update={"output": output})

    def open_with_options(table_options: ParseOptions) -> Study:
        new_settings = settings.model_copy(update={"table": table_options})
        if changed_roles & {"model", "preprocessor"}:
            return _open_model_file(files, data, new_settings, None, None, match_versions)
        revised = apply_settings(reload_study(study, new_settings, data=data), new_settings)
        check_study_inputs(revised)
        return revised

    if options or "settings" in changed_roles:
        return open_with_options(options or settings.table)
    errors = []
    for candidate in _list_candidate_options(settings.table, changed_roles):
        try:
            return open_with_options(candidate)
        except TableError as error:
            errors.append(error)
    raise max(
        errors, key=lambda error: isinstance(error, InputMismatchError) and bool(error.repairs)
    )


def _list_candidate_options(options: ParseOptions, changed_roles: set[Role]) -> list[ParseOptions]:
    """Return the distinct options to try. The user's earlier waivers do not cover a new file."""
    model_fields = {name: getattr(options, name) for name in _MODEL_OPTIONS}
    defaults = ParseOptions()
    kept = options.model_copy(update={"check_inputs": True, "leave_out_unscorable": False})
    if "table" in changed_roles:
        candidates = [defaults.model_copy(update=model_fields), kept, defaults]
    else:
        model_defaults = {name: getattr(defaults, name) for name in _MODEL_OPTIONS}
        candidates = [kept, kept.model_copy(update=model_defaults)]
    return list({repr(candidate): candidate for candidate in candidates}.values())


def _open_model_file(
    files: Sequence[StudyFile],
    data: object,
    settings: FileSource | Settings | None,
    options: ParseOptions | None,
    output: str | None,
    match_versions: bool,
) -> Study:
    return open_study(
        _get_source(files, "model"),
        data,
        settings=settings,
        table=options,
        output=output,
        preprocessor=[file.source for file in select_files(files, "preprocessor")],
        match_versions=match_versions,
    )


def _get_source(files: Sequence[StudyFile], role: Role) -> FileSource | None:
    return next((file.source for file in select_files(files, role)), None)
