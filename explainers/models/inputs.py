"""`ModelInput`: the name, kind and categories of one model input."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class ModelInput:
    """One input column of a model.

    `name` is None for a model fitted on an array, and `kind` is None if it is unknown. `categories`
    are the training values, with None for a missing one; they are empty if the model does not store
    them. "text" is free text for a vectorizer, for which a missing value becomes the empty string
    unless the model `imputes_missing`.
    """

    name: str | None
    kind: Literal["number", "category", "text"] | None = None
    categories: tuple[Any, ...] = ()
    imputes_missing: bool = False

    @property
    def accepts_any_number(self) -> bool:
        """Whether the input is numeric and not restricted to known categories."""
        return self.kind == "number" and not self.categories
