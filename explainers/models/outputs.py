"""Selection of one output of a model, and conversion of a log-target regression's output."""

import hashlib
from dataclasses import replace

from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

from explainers.models.adapters.log_target import LogScale, LogTargetAdapter
from explainers.models.adapters.multi_output import select_adapter_output
from explainers.models.base import ModelAdapter
from explainers.models.factory import wrap_model
from explainers.models.model import DecisionThreshold, Model


def select_model_output(model: Model, output_index: int) -> Model:
    """Return the model that predicts only the output of `model` at `output_index`."""
    adapter = _find_member_adapter(model.adapter, output_index) or select_adapter_output(
        model.adapter, output_index
    )
    threshold = DecisionThreshold(cutoff=adapter.cutoff) if len(adapter.classes) == 2 else None
    digest = _derive_digest(model.digest, output_index)
    saved = model.saved_preprocessing
    if rebuild := saved.rebuild:
        saved = replace(
            saved, rebuild=lambda names: select_model_output(rebuild(names), output_index)
        )
    return replace(
        model, adapter=adapter, threshold=threshold, digest=digest, saved_preprocessing=saved
    )


def get_log_scale(model: Model) -> LogScale | None:
    """Return the log that `model` inverts to predict in the target's unit, if any."""
    return model.adapter.scale if isinstance(model.adapter, LogTargetAdapter) else None


def set_log_scale(model: Model, scale: LogScale | None) -> Model:
    """Return `model` with its estimator's predictions read as `scale` of the target."""
    if isinstance(model.adapter, LogTargetAdapter):
        model = replace(model, adapter=model.adapter.member, digest=model.adapter.member_digest)
    if scale is None:
        return model
    adapter = LogTargetAdapter(model.adapter, scale, model.digest)
    return replace(model, adapter=adapter, digest=_derive_digest(model.digest, scale))


def _find_member_adapter(adapter: ModelAdapter, output_index: int) -> ModelAdapter | None:
    """Return the adapter of the output's own estimator, if that reads the same columns."""
    if not isinstance(adapter.estimator, MultiOutputClassifier | MultiOutputRegressor):
        return None
    member = wrap_model(adapter.estimator.estimators_[output_index])
    names = [model_input.name for model_input in adapter.inputs]
    has_same_inputs = [model_input.name for model_input in member.inputs] == names
    return member.adapter if has_same_inputs and not member.steps else None


def _derive_digest(digest: str, variant: object) -> str:
    return hashlib.sha256(repr((digest, variant)).encode()).hexdigest()
