"""`whybench verify RECORD MODEL DATA`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from explainers.cli import options
from explainers.cli.terminal import escape_control_characters, show_progress_bar
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

if TYPE_CHECKING:
    from explainers.core.study import Study

EXIT_VERIFICATION_FAILED = 1
MAX_LISTED_DIFFERENCES = 8


def run_verify_command(
    record_path: Annotated[Path, typer.Argument(metavar="RECORD", help="A record's JSON file.")],
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    common_options: options.CommonOptions,
    search: Annotated[
        bool, typer.Option("--search", help="Also repeat the proof that no better plan exists.")
    ] = False,
) -> None:
    """Recompute a record, and list the differences.

    Exits with 0 if the record is valid and 1 if not. The settings default to the record's own.
    """
    with show_progress_bar(translate("Verifying")):
        from explainers.export.records import verification
        from explainers.export.records.schema import read_record

        record = read_record(record_path)
        study = _open_recorded_study(record, model_path, data_path, common_options)
        differences = verification.verify(record, study, search)
    lines = [difference.message for difference in differences[:MAX_LISTED_DIFFERENCES]]
    if len(differences) > MAX_LISTED_DIFFERENCES:
        lines.append(
            translate(
                "Further differences: {count:,}.", count=len(differences) - MAX_LISTED_DIFFERENCES
            )
        )
    lines += differences.notes
    if differences:
        lines.append(translate("The record does not hold."))
    else:
        lines.append(translate("The record holds. Fingerprint: {code}", code=record["fingerprint"]))
    typer.echo(escape_control_characters("\n".join(lines)))
    if differences:
        raise typer.Exit(EXIT_VERIFICATION_FAILED)


def _open_recorded_study(
    record: dict[str, Any], model_path: Path, data_path: Path, common_options: options.CommonOptions
) -> "Study":
    """Open the study under the recorded settings. The table is never refused as a mismatch.

    If another release misread the kind of model, the target, outcome and cut-off that it
    recorded are invalid. They are then detected again, and verification reports the difference.
    """
    from explainers.export.records.releases import is_from_other_release
    from explainers.export.records.verification import read_recorded_settings

    settings = read_recorded_settings(record)
    common_options = replace(common_options, no_input_check=True)
    try:
        study = common_options.open_study(model_path, data_path, settings)
    except InputError:
        if not is_from_other_release(record):
            raise
        unset_values = dict.fromkeys(("target", "outcome", "cutoff"))
        study = common_options.open_study(
            model_path, data_path, settings.model_copy(update=unset_values)
        )
    check_inputs = settings.table.check_inputs  # it is part of the recorded settings hash
    return replace(study, settings=study.settings.replace_parse_options(check_inputs=check_inputs))
