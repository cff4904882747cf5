"""Classification of prediction errors: rejected input rows versus all other failures."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import pandas as pd

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

Result = TypeVar("Result")

_INPUT_ERROR_TYPES = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    NotImplementedError,
    TypeError,
    ValueError,
)
# These libraries reject input with classes that derive directly from Exception.
_INPUT_ERROR_MODULES = (
    "_catboost",
    "catboost",
    "formulaic",
    "lightgbm",
    "onnxruntime",
    "pandas",
    "patsy",
)
# Native libraries report a failed allocation with their ordinary exception class.
_ALLOCATION_FAILURE = re.compile(
    r"bad_alloc|bad allocation|out of memory|(failed to|cannot|can't) allocate", re.IGNORECASE
)


class UnscorableRowsError(InputError):
    """The model rejects at least one of the rows. The same rows always fail again."""


class TransformStepError(UnscorableRowsError):
    """A transform or a saved mapping rejects a value. The message names the column and value."""


class InvalidOutputError(InputError):
    """The model's output cannot be explained, whichever rows it is given."""


class MultipleOutputsError(InvalidOutputError):
    """The model returns `output_count` outputs, and none of them is selected."""

    def __init__(self, output_count: int) -> None:
        self.output_count = output_count
        super().__init__(
            translate(
                "The model predicts {count} targets at once. Give a model for a single target.",
                count=output_count,
            )
        )


def is_allocation_failure(error: Exception) -> bool:
    """Return whether `error` is a native library's report that it ran out of memory."""
    return _ALLOCATION_FAILURE.search(str(error)) is not None


def is_input_error(error: Exception) -> bool:
    """Return whether `error`, raised by a model, means that the model rejects its input."""
    if isinstance(error, InputError):  # other subclasses have other causes, such as a dead worker
        return type(error) in (InputError, UnscorableRowsError)
    library = type(error).__module__.partition(".")[0]
    is_rejection = isinstance(error, _INPUT_ERROR_TYPES) or library in _INPUT_ERROR_MODULES
    return is_rejection and not is_allocation_failure(error)


@contextmanager
def wrap_prediction_errors() -> Iterator[None]:
    """Raise input errors as `UnscorableRowsError`, and let all other exceptions propagate."""
    try:
        yield
    except Exception as error:
        if not is_input_error(error):
            raise
        if isinstance(error, InputError):
            raise UnscorableRowsError(*error.args) from error
        message = translate(
            "The model could not score the table: {reason}", reason=format_reason(error)
        )
        raise UnscorableRowsError(message) from error


def call_with_fallback_input(
    function: Callable[[Any], Result], features: Any, convert: Callable[[], Any]
) -> Result:
    """Return `function(features)`, or `function(convert())` if it rejects `features`.

    If both are rejected, the first error is raised. A `ValueError` for a DataFrame is final: it
    may report mismatched column names, which an array would hide.
    """
    try:
        return function(features)
    except Exception as error:
        is_final = isinstance(features, pd.DataFrame) and isinstance(error, ValueError)
        if is_final or not is_input_error(error):
            raise
        try:
            return function(convert())
        except Exception as fallback_error:
            if not is_input_error(fallback_error):
                raise
        raise


def format_reason(error: Exception) -> str:
    """Return the first line of the message of `error`, or else its class name."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
