"""A summary of the loaded model and table, for the user to verify before relying on them."""

from collections.abc import Sequence

from explainers.analysis.performance.fit import (
    AccuracyMetrics,
    BinaryMetrics,
    QuantileMetrics,
    RegressionMetrics,
    compute_fit_metrics,
)
from explainers.backends.options import format_method_name, get_attribution_config
from explainers.backends.selection import select_backend
from explainers.core.study import Study
from explainers.presentation.captions import append_weight_sentence
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.number_formats import format_count, format_number, format_probability
from explainers.utils.i18n import join_sentences, join_with_commas, translate

_MAX_LISTED_NAMES = 6
_MIN_INFORMATIVE_AUC = 0.55


def build_study_summary(study: Study) -> dict[str, str]:
    """Return a short description under each heading: Model, Table, Columns, Fit and Method."""
    return {
        translate("Model"): _format_model(study),
        translate("Table"): append_weight_sentence(study, _format_table(study)),
        translate("Columns"): _format_columns(study),
        translate("Fit"): _format_metrics(study),
        translate("Method"): _format_method(study),
    }


def format_poor_fit_warning(study: Study) -> str | None:
    """Return a warning if the model is no better than a constant, or else None.

    Such a result suggests that the target or the table's encoding was inferred wrongly.
    """
    match compute_fit_metrics(study):
        case BinaryMetrics(auc=auc):
            is_poor = auc < _MIN_INFORMATIVE_AUC
        case AccuracyMetrics() as metrics:
            is_poor = metrics.accuracy < metrics.dummy_accuracy < 1
        case RegressionMetrics(r_squared=float(r_squared)):
            is_poor = r_squared <= 0
        case QuantileMetrics() as quantile_metrics:
            is_poor = quantile_metrics.pinball_loss >= quantile_metrics.dummy_pinball_loss > 0
        case _:
            is_poor = False
    if not is_poor:
        return None
    return translate(
        "The model predicts “{target}” little or no better than guessing. Check that this is its "
        "target, and that the table is coded as it was in training.",
        target=study.target,
    )


def format_quantile_metrics(study: Study, metrics: QuantileMetrics) -> str:
    """Return a sentence on the coverage and the pinball loss of a quantile regression."""
    formatter = StudyFormatter(study)
    return translate(
        "It predicts the {quantile:g} quantile, and covers {coverage} of the true values. Its "
        "pinball loss is {loss}, against {baseline} for a constant prediction.",
        quantile=metrics.quantile,
        coverage=format_probability(metrics.coverage),
        loss=formatter.format_prediction(metrics.pinball_loss, "prediction"),
        baseline=formatter.format_prediction(metrics.dummy_pinball_loss, "prediction"),
    )


def _format_model(study: Study) -> str:
    model = study.model
    formatter = StudyFormatter(study)
    if model.task == "regression":
        return translate("{model}. It predicts a number.", model=model.description)
    names = [formatter.format_class(label) for label in model.classes]
    if model.task == "binary":
        return translate(
            "{model}. It tells “{outcome}” from “{other}”.",
            model=model.description,
            outcome=names[study.outcome_index],
            other=names[1 - study.outcome_index],
        )
    return translate(
        "{model}. It chooses among {count} classes: {classes}.",
        model=model.description,
        count=len(names),
        classes=_format_truncated_list(names),
    )


def _format_table(study: Study) -> str:
    row_count = len(study.table)
    incomplete_count = int(study.model_data.rows.isna().any(axis=1).sum())
    if row_count == 1:
        return translate("One row.")
    if not incomplete_count:
        return translate(
            "{rows} rows. None lacks a value that the model reads.", rows=format_count(row_count)
        )
    if incomplete_count == row_count:
        return translate(
            "{rows} rows. Each lacks some value that the model reads.", rows=format_count(row_count)
        )
    return translate(
        "{rows} rows. A value that the model reads is missing in {incomplete_count} of them.",
        rows=format_count(row_count),
        incomplete_count=format_count(incomplete_count),
    )


def _format_columns(study: Study) -> str:
    used_columns = {*study.features, study.target, study.id_column, study.weight_column}
    unused_columns = [name for name in study.table.columns if name not in used_columns]
    matched_sentence = translate(
        "{count} of {count} matched to the model: {names}.",
        count=format_count(len(study.features)),
        names=_format_truncated_list(study.features),
    )
    return join_sentences(
        [
            matched_sentence,
            translate("Unused: {names}.", names=_format_truncated_list(unused_columns))
            if unused_columns
            else None,
        ]
    )


def _format_metrics(study: Study) -> str:
    match compute_fit_metrics(study):
        case BinaryMetrics() as metrics:
            sentences = _format_binary_metrics(study, metrics)
        case AccuracyMetrics() as metrics:
            sentences = [_format_accuracy_metrics(study, metrics)]
        case RegressionMetrics() as metrics:
            sentences = _format_regression_metrics(study, metrics)
        case QuantileMetrics() as metrics:
            sentences = [format_quantile_metrics(study, metrics)]
        case None:
            return translate(
                "Not measured, for want of a target. The explanations do not need one."
            )
    if metrics.row_count < len(study.table):
        sentences.append(
            translate("Rows with a known target: {rows}.", rows=format_count(metrics.row_count))
        )
    return join_sentences(sentences)


def _format_binary_metrics(study: Study, metrics: BinaryMetrics) -> list[str]:
    formatter = StudyFormatter(study)
    rates_sentence = translate(
        "It catches {true_positive_rate} of the real “{outcome}” cases, and wrongly flags "
        "{false_positive_rate} of the others.",
        true_positive_rate=format_probability(metrics.true_positive_rate),
        outcome=formatter.outcome_name,
        false_positive_rate=format_probability(metrics.false_positive_rate),
    )
    auc_sentence = translate("AUC {auc:.3f}.", auc=metrics.auc)
    return [auc_sentence, rates_sentence] if study.model.has_predict_proba else [rates_sentence]


def _format_accuracy_metrics(study: Study, metrics: AccuracyMetrics) -> str:
    return translate(
        "Right for {accuracy} of these {rows}, against {baseline} for always naming the commonest "
        "class.",
        accuracy=format_probability(metrics.accuracy),
        rows=StudyFormatter(study).plural_row_noun,
        baseline=format_probability(metrics.dummy_accuracy),
    )


def _format_regression_metrics(study: Study, metrics: RegressionMetrics) -> list[str]:
    formatter = StudyFormatter(study)
    error_sentence = translate(
        "Off by {error} on average for these {rows}, against {baseline} for always naming the "
        "median.",
        error=formatter.format_prediction(metrics.mae, "prediction"),
        rows=formatter.plural_row_noun,
        baseline=formatter.format_prediction(metrics.dummy_mae, "prediction"),
    )
    if metrics.r_squared is None:
        return [error_sentence]
    return [
        translate("R² {r_squared}.", r_squared=format_number(metrics.r_squared)),
        error_sentence,
    ]


def _format_method(study: Study) -> str:
    method_label = format_method_name(get_attribution_config(study).method)
    return select_backend(study.model_data).format_description(method_label)


def _format_truncated_list(names: Sequence[str]) -> str:
    if len(names) <= _MAX_LISTED_NAMES + 1:
        return join_with_commas(names)
    listed_names = join_with_commas(names[:_MAX_LISTED_NAMES])
    return translate(
        "{names} and {count} more",
        names=listed_names,
        count=format_count(len(names) - _MAX_LISTED_NAMES),
    )
