"""Resolve a study's settings and per-call options to an attribution method."""

from dataclasses import dataclass

from explainers.backends.base import AttributionConfig
from explainers.backends.selection import select_backend
from explainers.core.settings import MethodName
from explainers.core.study import Study
from explainers.utils.i18n import translate

_METHODS: tuple[MethodName, ...] = ("integrated_gradients", "shapley", "deep")


@dataclass(frozen=True)
class ExplainOptions:
    """Overrides of a study's settings for one call.

    Attributes:
        method: The attribution method. None for the one in the settings.
        use_groups: False to attribute to each feature, ignoring the settings' feature groups.
    """

    method: MethodName | None = None
    use_groups: bool = True


DEFAULT_OPTIONS = ExplainOptions()
PER_FEATURE = ExplainOptions(use_groups=False)
SHAPLEY = ExplainOptions(method="shapley")


def has_gradients(study: Study) -> bool:
    """Return whether the model supports Integrated Gradients."""
    return select_backend(study.model_data).supports_method(
        study.model_data, "integrated_gradients"
    )


def list_supported_methods(study: Study) -> tuple[MethodName, ...]:
    """Return the attribution methods that the model supports, its default first."""
    backend = select_backend(study.model_data)
    return tuple(method for method in _METHODS if backend.supports_method(study.model_data, method))


def get_attribution_config(
    study: Study, options: ExplainOptions = DEFAULT_OPTIONS
) -> AttributionConfig:
    """Return the requested method if the model supports it, or else the backend's default."""
    backend = select_backend(study.model_data)
    method = options.method or study.settings.method
    if method is None or not backend.supports_method(study.model_data, method):
        method = backend.default_method
    if method == "integrated_gradients":
        return AttributionConfig(method, study.settings.gradients_from)
    return AttributionConfig(method)


def format_method_name(method: MethodName) -> str:
    """Return the display name of `method`."""
    return {
        "shapley": translate("Shapley values"),
        "integrated_gradients": translate("Integrated Gradients"),
        "deep": translate("Deep explainer"),
    }[method]
