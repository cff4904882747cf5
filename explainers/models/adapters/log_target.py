"""The adapter that converts the predictions of a log-target regression to the target's unit."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from explainers.models.adapters.meta_estimators import WrapperAdapter
from explainers.models.base import ModelAdapter
from explainers.models.custom_links import CustomLink
from explainers.models.links import Link
from explainers.models.structure import ModelStructure
from explainers.utils.array_types import Floats, Matrix

LogScale = Literal["log", "log1p"]
_Function = Callable[[Floats], Floats]

# Each scale's function of the target, and its inverse.
LOG_FUNCTIONS: dict[LogScale, tuple[_Function, _Function]] = {
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
}


class LogTargetAdapter(WrapperAdapter):
    """A regression `member` that was fitted on `scale` of the target.

    `member_digest` is the digest of the model without this adapter.
    """

    def __init__(self, member: ModelAdapter, scale: LogScale, member_digest: str) -> None:
        super().__init__(member.estimator, member)
        self.member = member
        self.member_digest = member_digest
        self.scale = scale
        self._to_log, self._to_target = LOG_FUNCTIONS[scale]

    def __getattr__(self, name: str) -> Any:
        """Return an attribute that only the member's class has, such as a remote's metadata."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._member, name)

    @property
    def description(self) -> str:
        """The member's name."""
        return self._member.description

    @property
    def quantile(self) -> float | None:
        """The member's quantile, which a monotonic function preserves."""
        return self._member.quantile

    @property
    def can_refit(self) -> bool:
        """Whether the member can be refitted."""
        return self._member.can_refit

    def refit(self, features: Any, y: Any) -> ModelAdapter:
        """Refit the member on the log of `y`."""
        member = self._member.refit(features, self._to_log(y))
        return LogTargetAdapter(member, self.scale, self.member_digest)

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        with np.errstate(over="ignore"):  # an infinite prediction is reported as unscorable
            return self._to_target(self._member.predict(features))

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        return self._to_target(self._member.predict_encoded(encoded))

    def extract_structure(self) -> ModelStructure | None:
        """Return the member's structure, with the inverse of the log in its link."""
        if (structure := self._member.extract_structure()) is None:
            return None
        if self.scale == "log" and structure.link is Link.IDENTITY:
            return ModelStructure(structure.margin_model, Link.LOG)
        link = CustomLink(lambda margins: self._to_target(structure.link.to_prediction(margins)))
        return ModelStructure(structure.margin_model, link)
