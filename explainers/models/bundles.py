"""Containers that hold a model together with its feature names, preprocessors or cutoff."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelEncoder

from explainers.models.adapters.onnx import is_onnx_model
from explainers.models.adapters.torch import is_torch_model
from explainers.models.model import DecisionThreshold, Model
from explainers.models.pipeline_inspection import TransformStep, flatten_pipeline
from explainers.models.preprocessors import (
    is_pipeline_step,
    prepend_label_encoders,
    prepend_preprocessors,
)
from explainers.models.saved_preprocessing import (
    MAPPINGS_NAME,
    SavedPreprocessing,
    read_value_codes,
)
from explainers.models.transform_steps import prepend_steps
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_MAIN_MODEL_KEY = re.compile(
    r"(best_?|final_?)?(model|estimator|pipeline|classifier|regressor|clf)"
)
_CUTOFF_KEY = re.compile(r"\d+|.*(thresh|cut_?off).*")
_NON_FEATURE_KEY = re.compile(r"class|label|target|drop|^cat|^num|categor|numeric")
_TARGET_KEY = re.compile(r"(^|_)(y|target)($|_)")
_MAX_NESTING_DEPTH = 3


@dataclass
class ModelBundle:
    """The contents of a dict or tuple, by role. Each item is under its key or its tuple index."""

    models: dict[str, Any] = field(default_factory=dict)
    transformers: dict[str, Any] = field(default_factory=dict)
    label_encoders: dict[str, Any] = field(default_factory=dict)
    value_codes: dict[str, dict[Any, Any]] = field(default_factory=dict)
    name_lists: dict[str, tuple[str, ...]] = field(default_factory=dict)
    cutoffs: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_container(cls, container: Any) -> "ModelBundle":
        """Classify the items of `container`. Unrecognized items, such as metrics, are ignored."""
        bundle = cls()
        for key, item in _iter_entries("", container, _MAX_NESTING_DEPTH):
            if is_model(item):
                _add_unique(bundle.models, key, item)
            elif isinstance(item, LabelEncoder):
                _add_unique(bundle.label_encoders, key, item)
            elif hasattr(item, "transform"):
                _add_unique(bundle.transformers, key, item)
            elif _is_name_list(item):
                _add_unique(bundle.name_lists, key, tuple(map(str, item)))
            elif isinstance(item, float | np.floating) and _CUTOFF_KEY.fullmatch(key.lower()):
                _add_unique(bundle.cutoffs, key, float(item))
        bundle.value_codes.update(_iter_value_codes(container, _MAX_NESTING_DEPTH + 1))
        return bundle

    @property
    def model(self) -> Any:
        """The only model, or the one under a key such as "model". None if there is no model."""
        main_models = [
            item for key, item in self.models.items() if _MAIN_MODEL_KEY.fullmatch(key.lower())
        ]
        if len(self.models) > 1 and len(main_models) != 1:
            raise InputError(
                translate(
                    "This holds several models: {keys}. Save the one to explain by itself, or "
                    "under the key “model”.",
                    keys=", ".join(list(self.models)[:8]),
                )
            )
        return next(iter(main_models or self.models.values()), None)

    def apply_to(self, model: Model, skipped_names: tuple[str, ...] = ()) -> Model:
        """Return `model` with the bundle's cutoff, preprocessors, names and label encoders.

        Preprocessors whose class name is in `skipped_names` supply only their column names.
        """
        bundle = self._remove_preprocessors(skipped_names)
        result = bundle._prepend_all(model)
        codes = dict(bundle.value_codes)
        for key, encoder in bundle.label_encoders.items():
            if label_codes := read_value_codes(
                dict(zip(getattr(encoder, "classes_", ()), count()))
            ):
                codes[key] = label_codes
        items = [*bundle.transformers.values(), *bundle.label_encoders.values()]
        names = [type(item).__name__ for item in items if item not in model.steps]
        if bundle.value_codes:
            names.append(MAPPINGS_NAME)
        saved_preprocessing = SavedPreprocessing(
            tuple(dict.fromkeys(names)), codes, partial(self.apply_to, model)
        )
        return replace(result, saved_preprocessing=saved_preprocessing)

    def _remove_preprocessors(self, names: tuple[str, ...]) -> "ModelBundle":
        def filter_items(items: dict[str, Any]) -> dict[str, Any]:
            return {key: item for key, item in items.items() if type(item).__name__ not in names}

        transformers = filter_items(self.transformers)
        input_names = {
            f"columns_{index}": tuple(map(str, item.feature_names_in_))
            for index, (key, item) in enumerate(self.transformers.items())
            if key not in transformers and hasattr(item, "feature_names_in_")
        }
        return replace(
            self,
            transformers=transformers,
            label_encoders=filter_items(self.label_encoders),
            value_codes={} if MAPPINGS_NAME in names else self.value_codes,
            name_lists=input_names | self.name_lists,
        )

    def _prepend_all(self, model: Model) -> Model:
        if keys := [key for key in self.transformers if _TARGET_KEY.search(key.lower())]:
            raise InputError(
                translate(
                    "“{key}” seems to rescale the target. Save it and the model as one "
                    "TransformedTargetRegressor.",
                    key=keys[0],
                )
            )
        preprocessors = [
            item for item in self.transformers.values() if not is_pipeline_step(model, item)
        ]
        model = self._apply_cutoff(model)
        try:  # a list may name the columns before the transformers, which can reorder them
            model = prepend_preprocessors(model, preprocessors)
        except InputError:
            model = prepend_preprocessors(self._apply_feature_names(model), preprocessors)
        return prepend_label_encoders(self._apply_feature_names(model), self.label_encoders)

    def _apply_feature_names(self, model: Model) -> Model:
        """Name the inputs of an unnamed `model`, if exactly one list has the right length."""
        candidates = {
            names
            for key, names in self.name_lists.items()
            if len(set(names)) == len(names) == len(model.inputs)
            and not _NON_FEATURE_KEY.search(key.lower())
        }
        if len(candidates) != 1 or any(model_input.name for model_input in model.inputs):
            return model
        named_inputs = zip(model.inputs, candidates.pop(), strict=True)
        step = TransformStep(
            tuple(replace(model_input, name=name) for model_input, name in named_inputs),
            pd.DataFrame,
        )
        return prepend_steps(
            [step], model, translate("The column names are those saved beside the model.")
        )

    def _apply_cutoff(self, model: Model) -> Model:
        """Apply a named cutoff. An unnamed number could be a metric, so it only adds a note."""
        cutoffs = {key: cutoff for key, cutoff in self.cutoffs.items() if 0 < cutoff < 1}
        if model.threshold is None or not cutoffs:
            return model
        (key, cutoff), *other_cutoffs = cutoffs.items()
        if other_cutoffs or key.isdigit():
            note = translate(
                "{number:g} is saved beside the model. If that is its cut-off, set it as such.",
                number=cutoff,
            )
            return prepend_steps([], model, note)
        note = translate(
            "The cut-off, {cutoff:g}, is the one saved beside the model.", cutoff=cutoff
        )
        threshold = DecisionThreshold(1, cutoff, is_inclusive=True, overrides_predict=True)
        return replace(prepend_steps([], model, note), threshold=threshold)


def is_model(candidate: Any) -> bool:
    """Return whether `candidate` can predict, or could once it is fitted.

    The `Pipeline` class always has `predict`, so its last step decides. An unfitted meta-estimator
    has the method only on its class.
    """
    if is_onnx_model(candidate) or is_torch_model(candidate):
        return True
    if isinstance(candidate, Pipeline):
        return any(map(is_model, flatten_pipeline(candidate)[-1:]))
    return not isinstance(candidate, type) and (
        hasattr(type(candidate), "predict")
        or hasattr(candidate, "predict")
        or hasattr(candidate, "predict_proba")
    )


def _iter_entries(key: str, container: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(container, Mapping | list | tuple) and depth and not _is_name_list(container):
        entries = container.items() if isinstance(container, Mapping) else enumerate(container)
        for child_key, item in entries:
            yield from _iter_entries(str(child_key), item, depth - 1)
    else:
        yield key, container


def _iter_value_codes(container: Any, depth: int) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Yield (column, {value: code}) for each mapping that is under a text key in `container`."""
    if not depth or not isinstance(container, Mapping | list | tuple):
        return
    for key, item in container.items() if isinstance(container, Mapping) else enumerate(container):
        if isinstance(key, str) and (codes := read_value_codes(item)):
            yield key, codes
        else:
            yield from _iter_value_codes(item, depth - 1)


def _add_unique(items: dict[str, Any], key: str, item: Any) -> None:
    if not any(item is existing for existing in items.values()):
        items[f"{key}_{len(items)}" if key in items else key] = item


def _is_name_list(item: Any) -> bool:
    is_list = isinstance(item, list | tuple | pd.Index) or np.ndim(getattr(item, "T", 0)) == 1
    return is_list and len(item) > 0 and all(isinstance(name, str) for name in item)
