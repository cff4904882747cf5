"""Messages and progress bars on standard error. Standard output is reserved for results."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

import typer

from explainers.utils.progress import use_callback

_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters escaped, so that a terminal does not interpret them."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def print_to_stderr(*messages: str) -> None:
    """Print `messages`, above the progress bar if one has replaced `sys.stderr`."""
    for message in messages:
        typer.echo(escape_control_characters(message), file=sys.stderr)


@contextmanager
def show_progress_bar(label: str) -> Iterator[None]:
    """Show the progress of the block if standard error is a terminal.

    Anything that a model prints inside the block is redirected to standard error.
    """
    with (
        _show_rich_progress(label) if sys.stderr.isatty() else nullcontext(),
        redirect_stdout(sys.stderr),
    ):
        yield


@contextmanager
def _show_rich_progress(label: str) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task_id = display.add_task(label, total=None)
        with use_callback(lambda fraction: display.update(task_id, total=1, completed=fraction)):
            yield
