"""`ModelStructure`: the trees, coefficients or network of a model, and its link function."""

from dataclasses import dataclass, replace

from explainers.models.custom_links import AnyLink
from explainers.models.links import Link
from explainers.models.networks import Network
from explainers.trees.ensemble import EnsembleOutput, TreeEnsemble, UnsupportedTreesError
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate


@dataclass(frozen=True)
class LinearCoefficients:
    """`weights` of shape (output_count, encoded_count), and one intercept for each output."""

    weights: Floats
    intercepts: Floats


@dataclass(frozen=True)
class ModelStructure:
    """A model as `link(margin_model(encoded))`.

    A binary model has one output, the margin of its second class.
    """

    margin_model: TreeEnsemble | LinearCoefficients | Network
    link: AnyLink


def build_booster_structure(
    ensemble: TreeEnsemble, link: Link, *, is_classifier: bool
) -> ModelStructure:
    """Return the structure of a booster. Two softmax outputs are reduced to one log-odds output."""
    if is_classifier and link not in (Link.LOGIT, Link.SOFTMAX):
        raise UnsupportedTreesError(
            translate("The sum of the trees is clipped to give a probability.")
        )
    if len(ensemble.outputs) != 2:
        return ModelStructure(ensemble, link)
    if link is not Link.SOFTMAX:
        raise UnsupportedTreesError(translate("Each of the two classes has a model of its own."))
    first, second = ensemble.outputs
    values = dict(zip(second.tree_indices, second.values, strict=True))
    for tree_index, leaf_values in zip(first.tree_indices, first.values, strict=True):
        values[tree_index] = values.get(tree_index, 0.0) - leaf_values.astype(float)
    tree_indices = sorted(values)  # the kernels rely on that order
    difference = EnsembleOutput(
        tree_indices, [values[tree_index] for tree_index in tree_indices], second.bias - first.bias
    )
    return ModelStructure(replace(ensemble, outputs=[difference]), Link.LOGIT)
