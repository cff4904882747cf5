"""Resolution of the explained class and the cut-off, from the settings or from defaults."""

import numpy as np

from explainers.core.default_rule import infer_default_rule
from explainers.core.model_data import ModelData
from explainers.core.settings import Label
from explainers.io.matching.column_roles import Target
from explainers.models.model import Model
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import ValueMatcher
from explainers.utils.quoting import format_quoted_list, quote_value


def get_class_names(model: Model, target: Target | None) -> tuple[str, ...]:
    """Return a display name for each class: the target's label if it differs from the model's."""
    names = [str(label) for label in model.classes]
    if target and target.encoding and target.encoding.basis != "same":
        for value, class_index in reversed(target.encoding.class_indices.items()):
            names[class_index] = str(value).strip()
    return tuple(names)


def resolve_outcome(requested: Label, model: Model, class_names: tuple[str, ...]) -> Label:
    """Return the class that `requested` names, by the model's label or by `class_names`."""
    if not model.classes:
        raise InputError(
            translate("This model predicts a number, so it has no outcome to choose. Leave it out.")
        )
    for labels in (model.classes, class_names):
        if (label := ValueMatcher(labels).find_match(requested)) is not None:
            outcome: Label = model.classes[labels.index(label)]
            return outcome
    raise InputError(
        translate(
            "The model has no class {outcome}. Choose one of {classes}.",
            outcome=quote_value(requested),
            classes=format_quoted_list(class_names),
        )
    )


def select_default_outcome(
    model: Model, target: Target | None, predictions: Floats
) -> Label | None:
    """Return the class 1 or True, or else the rarest class. None for a regression.

    Frequencies come from `target` if it contains every class, and otherwise from `predictions`.
    """
    classes: tuple[Label, ...] = model.classes
    if not classes:
        return None
    if (positive_class := ValueMatcher(classes).find_match(1)) is not None:
        return positive_class
    frequencies = predictions.mean(axis=0)
    if target:
        counts = (target.y_true[:, None] == np.arange(len(classes))).sum(axis=0)
        frequencies = counts if counts.all() else frequencies
    index_from_end = int(np.argmin(frequencies[::-1]))
    return classes[-1 - index_from_end]  # ties select the last class


def resolve_cutoff(
    requested: float | None, model_data: ModelData, outcome: Label | None
) -> float | None:
    """Return `requested` after validating it, or the model's default cut-off if it is None."""
    model = model_data.model
    if requested is None:
        if (threshold := infer_default_rule(model_data).threshold) is None:
            return model.adapter.score_cutoff
        return float(threshold.get_class_cutoff(model.classes.index(outcome)))
    if model.task == "multiclass":
        raise InputError(
            translate(
                "A model with more than two classes picks the likeliest. Leave the cut-off out."
            )
        )
    if model.task == "binary" and not 0 < requested < 1:
        raise InputError(
            translate(
                "The cut-off is a probability, so it must lie between 0 and 1, but it is "
                "{cutoff:g}. For 30%, write 0.3.",
                cutoff=requested,
            )
        )
    return requested
