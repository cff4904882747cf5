"""Run a public function in the language of the study that it is given."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from explainers.utils import i18n

P = ParamSpec("P")
R = TypeVar("R")


def use_study_language(function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function that has a `study` parameter, or a method of `Study`.

    Any other function runs in the current language.
    """
    parameter_names = list(inspect.signature(function).parameters)
    study_index = parameter_names.index("study") if "study" in parameter_names else 0

    @functools.wraps(function)
    def call_in_language(*args: P.args, **kwargs: P.kwargs) -> R:
        study = args[study_index] if study_index < len(args) else kwargs.get("study")
        language = getattr(getattr(study, "settings", None), "language", i18n.get_locale())
        with i18n.use_locale(language):
            return _retranslate_provenance(function(*args, **kwargs))

    return call_in_language


def _retranslate_provenance(result: Any) -> Any:
    """A cached result keeps the language of the study that first computed it."""
    provenance: Any = getattr(result, "provenance", None)
    reason = getattr(provenance, "why_general", None)
    translated = reason and i18n.retranslate(reason)
    if translated is reason:
        return result
    return dataclasses.replace(
        result, provenance=dataclasses.replace(provenance, why_general=translated)
    )
