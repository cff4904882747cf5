"""Conversion of a pickled explainable boosting machine, as InterpretML 0.3 and later saves it."""

from explainers.models.adapters.ebm import LINKS, SavedEBMClassifier, SavedEBMRegressor
from explainers.models.inert import InertObject

_FITTED_ATTRIBUTES = ("bins_", "feature_names_in_", "intercept_", "term_features_", "term_scores_")


def convert_ebm(saved: InertObject) -> SavedEBMClassifier | SavedEBMRegressor:
    """Return an estimator with the fitted attributes of `saved`, if it has any."""
    state = saved.state
    is_classifier = saved.class_name.endswith("Classifier")
    estimator = SavedEBMClassifier() if is_classifier else SavedEBMRegressor()
    if "intercept_" not in state:  # the template of a search or a calibration
        return estimator
    for name in _FITTED_ATTRIBUTES:
        setattr(estimator, name, state[name])
    estimator.n_features_in_ = len(state["bins_"])
    estimator.link_ = state.get("link_", "logit" if is_classifier else "identity")  # new in 0.4
    if is_classifier:
        estimator.classes_ = state["classes_"]
        if estimator.link_ == "logit" and len(estimator.classes_) > 2:  # its name before 0.5
            estimator.link_ = "mlogit"
    if estimator.link_ not in LINKS:
        raise ValueError(f"link_ must be one of {sorted(LINKS)}, got {estimator.link_!r}.")
    return estimator
