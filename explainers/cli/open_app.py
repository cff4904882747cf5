"""`whybench [MODEL DATA]`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from explainers.cli import options
from explainers.cli.terminal import show_progress_bar
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


def run_open_command(
    model_path: Annotated[Path | None, options.MODEL] = None,
    data_path: Annotated[Path | None, options.DATA] = None,
    *,
    common_options: options.CommonOptions,
    port: Annotated[
        int | None,
        Option("--port", metavar="N", help="Default: 8501, or a free one if that is taken."),
    ] = None,
    open_browser: Annotated[
        bool, Option("--browser/--no-browser", help="Open the app in your browser.")
    ] = True,
) -> None:
    """Start the app, on these files if any are given."""
    from explainers.cli.launcher import serve_app

    study_factory = None
    if model_path is not None and data_path is not None:
        study_factory = show_progress_bar(translate("Reading the files"))(
            partial(common_options.open_study, model_path, data_path)
        )
    elif model_path is not None or common_options != options.CommonOptions():
        raise InputError(
            translate(
                "Give both a model and a table: whybench MODEL DATA. For more, see whybench --help."
            )
        )
    serve_app(study_factory, port=port, block=True, open_browser=open_browser)
