"""Labels and summaries for findings, and for the groups of the fairness check."""

from collections.abc import Sequence

from explainers.analysis.audit.group_parity import GroupRates, RateEstimate
from explainers.presentation import number_formats
from explainers.presentation.captions import format_quoted_value
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate, translate_plural


def get_severity_label(severity: str) -> str:
    """Return the translated label of `severity`."""
    return {
        "severe": translate("Severe"),
        "warning": translate("Warning"),
        "note": translate("Note"),
        "passed": translate("Passed"),
        "skipped": translate("Not checked"),
    }[severity]


def format_findings_summary(severities: Sequence[str]) -> str:
    """Return a sentence that counts the findings that are neither passed nor skipped."""
    count = sum(severity not in ("passed", "skipped") for severity in severities)
    severe_count = severities.count("severe")
    if not count:
        return translate("The checks that could run found nothing to discuss.")
    if count == 1:
        return translate("There is one point to discuss.")
    if not severe_count:
        return translate("There are {count} points to discuss, none of them severe.", count=count)
    return translate(
        "There are {count} points to discuss, {severe_count} of them severe.",
        count=count,
        severe_count=severe_count,
    )


def format_passed_count(count: int) -> str:
    """Return the sentence that summarizes `count` passed checks."""
    return translate_plural(
        "{count} check found nothing to discuss.", "{count} checks found nothing to discuss.", count
    )


def get_selection_label(formatter: StudyFormatter) -> str:
    """Return the name of the decision that counts as selected, such as "approved"."""
    study = formatter.study
    wording = study.settings.wording
    if wording.outcome_is != "bad":
        default_label = (
            formatter.outcome_name if study.model.classes else translate("above the cut-off")
        )
        return wording.above_cutoff or default_label
    if wording.below_cutoff:
        return wording.below_cutoff
    if study.model.task == "binary":
        return formatter.format_class(study.model.classes[1 - study.outcome_index])
    if study.model.classes:
        return translate("not {event}", event=formatter.outcome_name)
    return translate("below the cut-off")


def format_group_label(formatter: StudyFormatter, column: str, group: GroupRates) -> str:
    """Return the axis label of `group`, such as "female" or "18 to 30 years"."""
    return formatter.format_range(column, group.low, group.high)


def format_group_phrase(formatter: StudyFormatter, column: str, group: GroupRates) -> str:
    """Return a phrase that follows the row noun, such as "with sex “female”"."""
    if isinstance(group.low, str):
        values = format_quoted_value(formatter, column, group.low)
    else:
        values = format_group_label(formatter, column, group)
    return translate(
        "with {column} {values}", column=formatter.format_column_in_sentence(column), values=values
    )


def format_rate_estimate(rate: RateEstimate | None) -> str:
    """Return `rate` with its confidence interval, such as "31% (28% to 34%)"."""
    if rate is None:
        return translate("unknown")
    value, low, high = map(number_formats.format_probability, rate)
    return translate("{value} ({low} to {high})", value=value, low=low, high=high)
