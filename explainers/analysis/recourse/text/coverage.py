"""Text for recourse coverage, and for the features that counterfactuals change."""

from explainers.analysis.recourse.coverage import FeatureUsage, RecourseCoverage, RecourseQuery
from explainers.presentation import column_names, number_formats
from explainers.presentation.captions import format_segment_condition
from explainers.presentation.default_wording import format_class_in_sentence
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate, translate_plural


def _format_query_rows(formatter: StudyFormatter, query: RecourseQuery) -> str:
    """Name the rows of `query`: "declined applicants with housing “rent”"."""
    rows = _format_unfavorable_rows(formatter)
    if query.segment is None:
        return rows
    return translate(
        "{rows} {condition}",
        rows=rows,
        condition=format_segment_condition(formatter, query.segment),
    )


def format_coverage_prompt(formatter: StudyFormatter, query: RecourseQuery) -> str:
    """Describe the search that `query` would run."""
    params = {
        "rows": _format_query_rows(formatter, query),
        "total": number_formats.format_count(len(query.unfavorable_indices)),
    }
    if not len(query.unfavorable_indices):
        return translate("There are no {rows}, so nobody needs a way out.", **params)
    if len(query.row_indices) == len(query.unfavorable_indices):
        return translate("Search for a plan for all {rows}: {total} in all.", **params)
    return translate(
        "Search for a plan for {sample_size} of the {total} {rows}, drawn at random.",
        sample_size=number_formats.format_count(len(query.row_indices)),
        **params,
    )


def format_coverage_summary(
    formatter: StudyFormatter, query: RecourseQuery, coverage: RecourseCoverage
) -> str:
    """State the fraction of rows with recourse, with its confidence interval if it is sampled."""
    params = {
        "rows": _format_query_rows(formatter, query),
        "total": number_formats.format_count(coverage.unfavorable_count),
        "share": number_formats.format_probability(coverage.fraction),
        "limit": _format_change_limit(coverage),
    }
    if coverage.is_sample:
        low, high = (
            number_formats.format_percent(round(bound, 2)) for bound in coverage.confidence_interval
        )
        sentence = translate(
            "Of the {total} {rows}, an estimated {share} have a way out {limit} "
            "(95% interval {low} to {high}, from a sample of {sample_size}).",
            low=low,
            high=high,
            sample_size=number_formats.format_count(coverage.searched_count),
            **params,
        )
    else:
        sentence = translate(
            "A way out {limit} exists for {count} of the {total} {rows} ({share}).",
            count=number_formats.format_count(coverage.recourse_count),
            **params,
        )
    if not coverage.inconclusive_count:
        return sentence
    return translate(
        "{sentence} The true share may be higher: for {count} of those searched, no plan was "
        "found but none was ruled out.",
        sentence=sentence,
        count=number_formats.format_count(coverage.inconclusive_count),
    )


def format_feature_action(formatter: StudyFormatter, usage: FeatureUsage) -> str:
    """Name a feature with its direction of change, if it has only one: "Lower card use"."""
    column = formatter.format_column_in_sentence(usage.feature)
    if usage.direction == "other" or not formatter.is_ordered(usage.feature):
        return translate("Change {column}", column=column)
    if usage.direction == "up":
        return translate("Raise {column}", column=column)
    return translate("Lower {column}", column=column)


def format_feature_usage_title(formatter: StudyFormatter, coverage: RecourseCoverage) -> str:
    """Return the chart title, which names the most frequently changed features."""
    max_count = coverage.feature_usages[0].counterfactual_count
    columns = [
        formatter.format_column_in_sentence(usage.feature)
        for usage in coverage.feature_usages
        if usage.counterfactual_count == max_count
    ]
    params = {
        "columns": column_names.join_with_and(columns[:3]),
        "share": number_formats.format_probability(max_count / coverage.recourse_count),
    }
    return translate_plural(
        "The column changed most often is {columns}, in {share} of the plans",
        "The columns changed most often include {columns}, each in {share} of the plans",
        len(columns),
        **params,
    )


def format_feature_usage_caption(
    formatter: StudyFormatter, query: RecourseQuery, coverage: RecourseCoverage
) -> str:
    """Return the chart caption, which names the measure and the rows."""
    params = {
        "plans": number_formats.format_count(coverage.recourse_count),
        "sample_size": number_formats.format_count(coverage.searched_count),
        "total": number_formats.format_count(coverage.unfavorable_count),
        "rows": _format_query_rows(formatter, query),
    }
    description = translate(
        "Share of the best counterfactual plans, {plans} in all, that change each column; "
        "a plan may change several.",
        **params,
    )
    if coverage.is_sample:
        return translate(
            "{description} Estimated from {sample_size} of the {total} {rows}.",
            description=description,
            **params,
        )
    return translate("{description} All {total} {rows}.", description=description, **params)


def _format_unfavorable_rows(formatter: StudyFormatter) -> str:
    study, rows = formatter.study, formatter.plural_row_noun
    wording = study.settings.wording
    is_low_unfavorable = study.decision_rule.is_higher_favorable
    if study.cutoff is not None:
        if decision := wording.below_cutoff if is_low_unfavorable else wording.above_cutoff:
            if " " in decision:
                return translate("{rows} {decision}", rows=rows, decision=decision)
            return translate("{decision} {rows}", rows=rows, decision=decision)
        if is_low_unfavorable:
            return translate("{rows} below the cut-off", rows=rows)
        return translate("{rows} above the cut-off", rows=rows)
    if study.outcome is not None:
        params = {"rows": rows, "name": format_class_in_sentence(study, study.outcome)}
        if is_low_unfavorable:
            return translate("{rows} not classed as {name}", **params)
        return translate("{rows} classed as {name}", **params)
    if is_low_unfavorable:
        return translate("{rows} predicted lower than typical", rows=rows)
    return translate("{rows} predicted higher than typical", rows=rows)


def _format_change_limit(coverage: RecourseCoverage) -> str:
    return translate_plural(
        "in one allowed change", "in up to {count} allowed changes", coverage.max_changes
    )
