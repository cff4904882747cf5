"""Standard link functions, which map a model's margin to its prediction."""

from enum import Enum

import numpy as np
from scipy import special

from explainers.utils.array_types import Floats


class Link(Enum):
    """A link function. Each member's value is the name of its margin scale."""

    IDENTITY = "prediction"
    LOGIT = "log-odds"
    LOG = "log"
    SOFTMAX = "raw score"

    def to_prediction(self, margins: Floats) -> Floats:
        """Return the predictions for `margins`. For softmax, the last axis indexes the classes."""
        match self:
            case Link.LOGIT:
                return np.asarray(special.expit(margins))
            case Link.LOG:
                return np.exp(margins)
            case Link.SOFTMAX:
                return np.asarray(special.softmax(margins, axis=-1))
            case Link.IDENTITY:
                return margins

    def select_class(self, class_index: int) -> "Link":
        """Return the link from one class's margin to its probability: the same for all classes."""
        return self

    def to_margin(self, prediction: float) -> float:
        """Return the margin of `prediction`. It is not finite if none exists, as for softmax."""
        match self:
            case Link.LOGIT:
                return float(special.logit(prediction))
            case Link.LOG:
                return float(np.log(prediction)) if prediction > 0 else np.nan
            case Link.SOFTMAX:
                return np.nan
            case Link.IDENTITY:
                return prediction
