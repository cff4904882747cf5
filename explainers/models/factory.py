"""Construction of a `Model` from a fitted estimator, pipeline or bundle."""

import copy
import hashlib
import uuid
from collections.abc import Mapping
from typing import Any

import cloudpickle
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.utils.validation import check_is_fitted

from explainers.models.adapters import (
    catboost,
    custom,
    design_model,
    ebm,
    lightgbm,
    meta_estimators,
    onnx,
    sklearn,
    statsmodels,
    torch,
    unsupervised,
    xgboost,
)
from explainers.models.adapters.multi_output import MultiOutputAdapter
from explainers.models.base import ModelAdapter
from explainers.models.bundles import ModelBundle, is_model
from explainers.models.model import (
    DecisionThreshold,
    Model,
    make_not_fitted_error,
)
from explainers.models.pipeline_inspection import flatten_pipeline
from explainers.models.scorecards import is_fitted_scorecard, make_binning_step
from explainers.models.sub_estimators import get_sub_estimators
from explainers.utils.compat.sklearn import get_tuned_positive_label
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_ADAPTER_FACTORIES = (
    xgboost.make_adapter,
    lightgbm.make_adapter,
    catboost.make_adapter,
    onnx.make_adapter,
    torch.make_adapter,
    statsmodels.make_adapter,
    design_model.make_adapter,
    ebm.make_adapter,
    unsupervised.make_adapter,
    sklearn.make_adapter,
)
# `check_is_fitted` may misjudge a custom class.
_LIBRARIES_WITH_FIT_CHECK = ("sklearn", "xgboost", "lightgbm", "imblearn", "interpret")


def wrap_model(model: Any) -> Model:
    """Wrap a fitted estimator, Pipeline or booster, or a dict or tuple that contains one.

    `model` is copied, so refitting it later does not affect the result.
    """
    model_copy, digest = _copy_and_hash(model)
    if isinstance(model_copy, Mapping | list | tuple):
        bundle = ModelBundle.from_container(model_copy)
        if bundle.model is not None:
            return bundle.apply_to(_build_model(bundle.model, digest))
    return _build_model(model_copy, digest)


def _build_model(model: Any, digest: str, *, is_member: bool = False) -> Model:
    steps, estimator, threshold = _unwrap_estimator(model)
    if not is_model(estimator):
        raise InputError(_format_non_model_error(estimator))
    if not _is_fitted(estimator):
        raise make_not_fitted_error(estimator)
    members = [
        _build_model(member, digest, is_member=True) for member in get_sub_estimators(estimator)
    ]
    adapter: ModelAdapter | None = None
    if len(members) == 1:
        adapter = meta_estimators.make_wrapper_adapter(estimator, members[0].adapter)
    if adapter is not None:
        steps += members[0].steps
    elif members:
        adapter = meta_estimators.EnsembleAdapter(estimator, members)
    else:
        adapter = _select_adapter(estimator, is_member)
    if adapter.target_count > 1:
        adapter = MultiOutputAdapter(adapter)
    if len(adapter.classes) == 1:
        raise InputError(
            translate("The model was fitted on a single class. Fit it on rows of every outcome.")
        )
    threshold = threshold or DecisionThreshold(cutoff=adapter.cutoff)
    return Model(tuple(steps), adapter, threshold if len(adapter.classes) == 2 else None, digest)


def _select_adapter(estimator: Any, is_member: bool) -> ModelAdapter:
    # A member's output is interpreted by its meta-estimator, so it need not be inferred.
    factories = _ADAPTER_FACTORIES if is_member else (*_ADAPTER_FACTORIES, custom.make_adapter)
    for make_adapter in factories:
        if adapter := make_adapter(estimator):
            return adapter
    return ModelAdapter(estimator)


def _format_non_model_error(model: Any) -> str:
    if isinstance(model, pd.DataFrame):
        return translate("This is a table, not a model. The model comes first, then the table.")
    if hasattr(model, "transform"):
        return translate(
            "This is a {kind}, which prepares columns but does not predict. Give the model too.",
            kind=type(model).__name__,
        )
    return translate(
        "This is a {kind}, not a model that can predict. Give a fitted scikit-learn, XGBoost, "
        "LightGBM, CatBoost or PyTorch model, or a Pipeline that ends in one.",
        kind=type(model).__name__,
    )


def _is_fitted(model: Any) -> bool:
    library = type(model).__module__.partition(".")[0]
    if library == "catboost":
        return bool(model.is_fitted())
    if library == "statsmodels":  # `fit` returns a separate results object
        return not hasattr(model, "fit")
    if isinstance(model, BaseEstimator) and library in _LIBRARIES_WITH_FIT_CHECK:
        try:
            check_is_fitted(model)
        except NotFittedError:
            return False
    return True


def _copy_and_hash(model: Any) -> tuple[Any, str]:
    """Return a copy of `model` and its digest. An unpicklable model gets a random digest."""
    try:
        pickled = cloudpickle.dumps(model)
        return cloudpickle.loads(pickled), hashlib.sha256(pickled).hexdigest()
    except Exception:  # noqa: BLE001 - pickling a custom object may raise anything
        return model, uuid.uuid4().hex


def _unwrap_estimator(model: Any) -> tuple[list[Any], Any, DecisionThreshold | None]:
    """Return the preprocessing steps, final estimator and decision threshold of `model`.

    Pipelines are flattened, and wrappers that only select a model or set its cutoff are removed.
    """
    steps: list[Any] = []
    threshold = None
    while True:
        *leading_steps, model = flatten_pipeline(model) or [model]
        steps += leading_steps
        if hasattr(type(model), "_run_search") and hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif isinstance(model, RFE) and hasattr(model, "estimator_"):
            steps.append(_get_selection_step(model))
            model = model.estimator_
        elif is_fitted_scorecard(model):
            steps.append(make_binning_step(model))
            model = model.estimator_
        elif type(model).__name__ == "FrozenEstimator":  # older versions cannot import it
            model = model.estimator
        elif isinstance(model, sklearn.THRESHOLD_WRAPPERS) and (
            wrapper_threshold := _read_threshold(model)
        ):
            threshold = threshold or wrapper_threshold
            model = getattr(model, "estimator_", model.estimator)
        else:
            return steps, model, threshold


def _get_selection_step(selector: RFE) -> RFE:
    """Return `selector`, with DataFrame output if its estimator was fitted on a DataFrame.

    From scikit-learn 1.10, RFE passes a DataFrame on, but its `transform` still returns an array.
    """
    fitted_names = getattr(selector.estimator_, "feature_names_in_", ())
    if len(fitted_names) and list(fitted_names) == list(selector.get_feature_names_out()):
        return copy.deepcopy(selector).set_output(transform="pandas")
    return selector


def _read_threshold(wrapper: Any) -> DecisionThreshold | None:
    """Return the threshold of `wrapper`, or None if it does not apply to a probability."""
    if wrapper.response_method == "decision_function" or not hasattr(wrapper, "predict_proba"):
        return None
    if hasattr(wrapper, "best_threshold_"):
        cutoff = wrapper.best_threshold_
        label = get_tuned_positive_label(wrapper)
    else:
        cutoff = 0.5 if wrapper.threshold == "auto" else wrapper.threshold
        label = wrapper.pos_label
    class_index = 1 if label is None else list(wrapper.classes_).index(label)
    return DecisionThreshold(class_index, float(cutoff), is_inclusive=True, overrides_predict=True)
