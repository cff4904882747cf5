"""The `whybench` command line. Each command has one module and one entry in `COMMANDS`.

Commands import the analysis modules when they run, so that `--help` is fast.
"""

import gc
import sys
from collections.abc import Callable, Sequence

import typer

from explainers.cli.compare import run_compare_command
from explainers.cli.crosscheck import run_crosscheck_command
from explainers.cli.explain import run_explain_command
from explainers.cli.open_app import run_open_command
from explainers.cli.options import add_common_options
from explainers.cli.process import report_write_errors, unwind_on_termination
from explainers.cli.record import run_record_command
from explainers.cli.report import run_report_command
from explainers.cli.review import run_review_command
from explainers.cli.serve import run_serve_command
from explainers.cli.terminal import print_to_stderr
from explainers.cli.verify import run_verify_command
from explainers.utils.errors import InputError

COMMANDS: dict[str, Callable[..., None]] = {
    "open": run_open_command,
    "explain": run_explain_command,
    "report": run_report_command,
    "review": run_review_command,
    "compare": run_compare_command,
    "crosscheck": run_crosscheck_command,
    "record": run_record_command,
    "verify": run_verify_command,
    "serve": run_serve_command,
}
HELP_FLAGS = ["-h", "--help"]
EXIT_BAD_INPUT = 2

_GC_THRESHOLD = 50_000  # at Python's default of 700, collection takes a tenth of the startup time

app = typer.Typer(
    help=(
        "Explain a fitted model on a table.\n\n"
        "With no command, starts the app: whybench [MODEL DATA] [--port N]"
    ),
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so customer data
    context_settings={"help_option_names": HELP_FLAGS},
)
for name, command in COMMANDS.items():
    app.command(name)(add_common_options(command))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit."""
    gc.set_threshold(_GC_THRESHOLD)
    argv = list(sys.argv[1:] if arguments is None else arguments)
    if not argv or argv[0] not in {*COMMANDS, *HELP_FLAGS}:
        argv.insert(0, "open")
    try:
        with unwind_on_termination(), report_write_errors():
            app(argv, prog_name="whybench")
    except InputError as error:
        print_to_stderr(str(error))
        sys.exit(EXIT_BAD_INPUT)
