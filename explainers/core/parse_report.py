"""The report of how a table was parsed: what was detected, and what the user must decide.

Parsers take frozen `ParseOptions` and emit findings with `add_note`, `report_detected` and
`update_report`, as code emits warnings. `collect_parse_report` gathers them into a `ParseReport`.
Outside it they are discarded.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from explainers.core.settings import ParseOptions
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


@dataclass(frozen=True)
class ParseReport:
    """The findings of one parse, up to its end or its error."""

    requested: ParseOptions = field(default_factory=ParseOptions)
    # The value in force of each option that applies to this table; None if it is undetermined.
    detected: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    unmatched: Mapping[str, str | None] = field(default_factory=dict)  # input to nearest column
    input_count: int = 0  # if columns are matched by position
    # Where the model's file does not name a column's categories: those that the table has.
    open_categories: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    percent_columns: tuple[str, ...] = ()  # numeric inputs whose cells end in a percent sign
    outputs: tuple[str, ...] = ()  # the choices for `Settings.output`, if the model has several
    unscorable_count: int = 0  # rows that are, or could be, left out


@dataclass
class ReportCollector:
    """Holds the report of the enclosing `collect_parse_report` block."""

    report: ParseReport


class TableError(InputError):
    """The table could not be parsed for the model. Other options may succeed."""

    def __init__(self, message: str, report: ParseReport | None = None) -> None:
        super().__init__(message)
        self.report = report or ParseReport()


_collector: ContextVar[ReportCollector | None] = ContextVar("report_collector", default=None)


@contextmanager
def collect_parse_report(options: ParseOptions) -> Iterator[ReportCollector]:
    """Collect the block's findings. An `InputError` becomes a `TableError` that carries them."""
    collector = ReportCollector(ParseReport(options))
    token = _collector.set(collector)
    try:
        yield collector
    except InputError as error:
        if type(error) is not InputError:
            raise
        raise TableError(str(error), collector.report) from error
    finally:
        _collector.reset(token)


@contextmanager
def suppress_reporting() -> Iterator[None]:
    """Discard the findings of a trial parse."""
    token = _collector.set(None)
    try:
        yield
    finally:
        _collector.reset(token)


def get_current_report() -> ParseReport:
    """Return the findings so far."""
    collector = _collector.get()
    return collector.report if collector else ParseReport()


def update_report(**fields: Any) -> None:
    """Replace `fields` of the current report."""
    if collector := _collector.get():
        collector.report = replace(collector.report, **fields)


def add_note(note: str) -> None:
    """Append `note`, a sentence for the user, to the current report."""
    update_report(notes=(*get_current_report().notes, note))


def report_detected(**options: Any) -> None:
    """Report the value in force of each of `options`."""
    update_report(detected={**get_current_report().detected, **options})


def report_unnamed_categories(column: str, categories: tuple[Any, ...]) -> None:
    """Report the `categories` of a `column` whose categories the model's file does not name."""
    update_report(open_categories={**get_current_report().open_categories, column: categories})


def append_parse_hint(message: str, example: str) -> str:
    """Return `message` plus how to set the parse option in `example`, such as "day_first: true"."""
    return translate(
        "{message} Choose on the Start page, or write “{setting}” in a settings file.",
        message=message,
        setting=f"table: {{{example}}}",
    )
