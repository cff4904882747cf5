"""Sentences that name the gradient-based attribution methods of neural networks."""

from explainers.backends.options import format_method_name, get_attribution_config
from explainers.backends.provenance import Provenance
from explainers.core.study import Study
from explainers.presentation.number_formats import format_count, format_percent
from explainers.utils.i18n import join_sentences, translate

_MIN_DISPLAYED_DELTA = 0.0001


def format_gradient_method(provenance: Provenance) -> str | None:
    """Return a sentence on the gradient method and its baseline; None for Shapley values."""
    if provenance.method == "deep":
        count = format_count(provenance.background_size)
        return translate("Estimated by shap's Deep explainer, against {count} rows.", count=count)
    if provenance.method != "integrated gradients":
        return None
    if provenance.start == "median":
        return translate("Integrated Gradients from the median row, not Shapley values.")
    return translate("Integrated Gradients from the mean row, not Shapley values.")


def format_non_shapley_methods(*studies: Study) -> str:
    """Return a sentence for each of `studies` that a gradient method explains; "" if none."""
    method_by_model = {study.model_name: get_attribution_config(study).method for study in studies}
    return join_sentences(
        translate(
            "{model} is explained by {method}.", model=model_name, method=format_method_name(method)
        )
        for model_name, method in method_by_model.items()
        if method != "shapley"
    )


def format_convergence(provenance: Provenance) -> str | None:
    """Return the step count and convergence delta of Integrated Gradients; otherwise None."""
    if provenance.steps is None or provenance.gap is None:
        return None
    rounded_delta = max(float(f"{provenance.gap:.1g}"), _MIN_DISPLAYED_DELTA)
    return translate(
        "Up to {steps:,} steps; sums within {delta}.",
        steps=provenance.steps,
        delta=format_percent(rounded_delta),
    )
