"""Whybench's library: SHAP, PDP, ICE, ALE, H-statistics and counterfactuals for a fitted model."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING

from explainers.utils.study_locale import use_study_language
from explainers.utils.version import __version__ as __version__

if TYPE_CHECKING:
    from explainers.analysis.audit.registry import review as review
    from explainers.analysis.comparison.checks import compare as compare
    from explainers.analysis.dependence.partial_dependence import effect as effect
    from explainers.analysis.interaction.h_statistic import interactions as interactions
    from explainers.analysis.interaction.surface import surface as surface
    from explainers.analysis.local.text.narrative import story as story
    from explainers.analysis.recourse.counterfactuals import counterfactuals as counterfactuals
    from explainers.analysis.recourse.goals import Goal as Goal
    from explainers.analysis.tokens.token_attributions import word_pushes as word_pushes
    from explainers.analysis.tokens.token_importance import top_words as top_words
    from explainers.backends.attributions import attributions as attributions
    from explainers.cli.launcher import launch as launch
    from explainers.core.settings import Settings as Settings
    from explainers.export.records.creation import record as record
    from explainers.export.records.verification import verify as verify
    from explainers.io.new_rows import with_rows as with_rows
    from explainers.io.study_loading import open_study as open_study
    from explainers.utils.errors import InputError as InputError

# Imported on first access, so that the command line and the first page start quickly.
_MODULE_BY_EXPORT = {
    "Goal": "analysis.recourse.goals",
    "InputError": "utils.errors",
    "Settings": "core.settings",
    "attributions": "backends.attributions",
    "compare": "analysis.comparison.checks",
    "counterfactuals": "analysis.recourse.counterfactuals",
    "effect": "analysis.dependence.partial_dependence",
    "interactions": "analysis.interaction.h_statistic",
    "launch": "cli.launcher",
    "open_study": "io.study_loading",
    "record": "export.records.creation",
    "review": "analysis.audit.registry",
    "story": "analysis.local.text.narrative",
    "surface": "analysis.interaction.surface",
    "top_words": "analysis.tokens.token_importance",
    "verify": "export.records.verification",
    "with_rows": "io.new_rows",
    "word_pushes": "analysis.tokens.token_attributions",
}
__all__ = list(_MODULE_BY_EXPORT)


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_MODULE_BY_EXPORT[name]}")
    export = getattr(module, name)
    globals()[name] = _wrap_public_function(export) if inspect.isfunction(export) else export
    return globals()[name]


def _wrap_public_function(function: Callable[..., object]) -> Callable[..., object]:
    """Run `function` in its study's language, and return a result that the caller may edit."""
    localized_function = use_study_language(function)

    @functools.wraps(function)
    def call_and_copy(*args: object, **kwargs: object) -> object:
        from explainers.core.result_copies import copy_result  # deferred: it imports pandas

        return copy_result(localized_function(*args, **kwargs))

    return call_and_copy
