"""`whybench serve MODEL DATA`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from explainers.cli import options
from explainers.cli.terminal import print_to_stderr, show_progress_bar
from explainers.utils.i18n import translate


def run_serve_command(
    model_path: Annotated[Path, options.MODEL],
    data_path: Annotated[Path, options.DATA],
    common_options: options.CommonOptions,
    port: Annotated[
        int, Option("--port", metavar="N", min=0, max=65535, help="0 takes a free one.")
    ] = 8000,
    host: Annotated[
        str,
        Option(
            "--host", metavar="ADDRESS", help="Any but loopback needs WHYBENCH_TOKEN to be set."
        ),
    ] = "127.0.0.1",
) -> None:
    """Answer POST /explain with records, against DATA as the background."""
    # For small batches, thread synchronization costs more than it saves.
    for variable in ("OMP_NUM_THREADS", "WHYBENCH_THREADS"):
        os.environ.setdefault(variable, "1")
    from explainers.service import access, server

    token = os.environ.get(access.TOKEN_VARIABLE)
    access.check_host_and_token(host, token)
    with server.bind_socket(host, port) as listener:
        with show_progress_bar(translate("Reading the files")):
            from explainers.service.routes import build_service_app

            study = common_options.open_study(model_path, data_path)
            app = build_service_app(study, token)
        print_to_stderr(*study.notes)
        print_to_stderr(
            translate("Try it at {url}/docs. Ctrl+C stops it.", url=server.get_socket_url(listener))
        )
        server.run_server(app, listener)
