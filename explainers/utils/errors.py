"""The base class of errors that are caused by user input."""


class InputError(ValueError):
    """An input is invalid. The message states the input, the problem and the remedy."""
