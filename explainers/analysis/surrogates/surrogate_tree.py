"""The model as one decision tree: the model itself if it is one, or else a global surrogate."""

from dataclasses import dataclass

import numpy as np

from explainers.analysis.surrogates.tree_structure import DecodedTree, TreeNode
from explainers.backends.sampling import SEED, subsample_indices
from explainers.backends.selection import select_backend
from explainers.backends.source_features import find_source_features
from explainers.core.feature_stats import get_feature_stats
from explainers.core.model_data import ModelData, get_model_outputs
from explainers.core.study import Study
from explainers.trees.ensemble import SplitSemantics, TreeEnsemble
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.cache import cached

SURROGATE_DEPTHS = (2, 3, 4)

_MAX_ROW_COUNT = 20_000
_MIN_ROW_COUNT = 10
_TEST_FRACTION = 0.3
_MIN_LEAF_FRACTION = 0.01
_MAX_CATEGORIES = 20


@dataclass(frozen=True, eq=False)
class SurrogateTree:
    """A shallow tree fitted to the model's predictions, and its predictions on held-out rows."""

    root: TreeNode
    test_indices: Integers
    test_predictions: Floats
    fidelity: float  # R² against the model, on those rows

    def compute_decision_agreement(self, study: Study) -> float | None:
        """Return the fraction of test rows with the model's decision, or None without a cutoff."""
        if study.cutoff is None:
            return None
        rule = study.decision_rule
        surrogate_decisions = rule.is_above_cutoff(self.test_predictions)
        return float(np.mean(surrogate_decisions == rule.get_outcome_mask(self.test_indices)))


def is_single_tree(study: Study) -> bool:
    """Return whether the model is one decision tree."""
    return _find_single_tree(study.model_data) is not None


def extract_model_tree(study: Study) -> DecodedTree:
    """Return the decoded tree of a model that `is_single_tree`."""
    ensemble = _find_single_tree(study.model_data)
    assert ensemble is not None
    encoded, source_feature_indices = _encode_model_inputs(study.model_data)
    tree = ensemble.trees[0]
    model_data = study.model_data
    return DecodedTree(
        model_data,
        tree,
        encoded,
        source_feature_indices,
        ensemble.split_semantics,
        study.predictions,
    )


def fit_surrogate_tree(study: Study, depth: int) -> SurrogateTree | None:
    """Fit a tree of at most `depth` levels. Return None if there are too few rows to split."""
    if len(study.table) < _MIN_ROW_COUNT:
        return None
    return _fit_surrogate(study.model_data, study.outcome_index, depth)


@cached
def _find_single_tree(model_data: ModelData) -> TreeEnsemble | None:
    if select_backend(model_data).tree_structure is None or model_data.text_features:
        return None
    structure = model_data.model.adapter.extract_structure()
    margin_model = structure and structure.margin_model
    return (
        margin_model
        if isinstance(margin_model, TreeEnsemble) and len(margin_model.trees) == 1
        else None
    )


@cached
def _encode_model_inputs(model_data: ModelData) -> tuple[Matrix, Integers]:
    encoded = model_data.model.encode(model_data.rows)
    return encoded, find_source_features(model_data, encoded)


@cached
def _fit_surrogate(model_data: ModelData, output_index: int, depth: int) -> SurrogateTree:
    from sklearn.metrics import r2_score
    from sklearn.tree import DecisionTreeRegressor

    from explainers.trees.converters.sklearn import convert_forest

    encoded, source_feature_indices = _encode_for_surrogate(model_data)
    predictions = get_model_outputs(model_data)[:, output_index]
    row_indices = np.random.default_rng(SEED).permutation(
        subsample_indices(np.arange(len(encoded)), _MAX_ROW_COUNT)
    )
    test_indices, train_indices = np.split(row_indices, [round(_TEST_FRACTION * len(row_indices))])
    scale = predictions.std() or 1
    regressor = DecisionTreeRegressor(
        max_depth=depth, min_samples_leaf=_MIN_LEAF_FRACTION, random_state=SEED
    ).fit(encoded[train_indices], predictions[train_indices] / scale)
    tree = convert_forest([regressor]).trees[0]
    root = DecodedTree(
        model_data, tree, encoded, source_feature_indices, SplitSemantics(np.float32), predictions
    ).build_top_levels(depth)
    test_predictions = regressor.predict(encoded[test_indices]) * scale
    return SurrogateTree(
        root,
        test_indices,
        test_predictions,
        float(r2_score(predictions[test_indices], test_predictions)),
    )


def _encode_for_surrogate(model_data: ModelData) -> tuple[Floats, Integers]:
    """Return the encoded table, and the source feature index of each of its columns.

    Ordered values become ranks, which float32 holds exactly. Frequent categories are one-hot
    encoded.
    """
    columns = []
    source_feature_indices = []
    for feature_index, (name, values) in enumerate(model_data.rows.items()):
        stats = get_feature_stats(model_data, name)
        if name in model_data.text_features:
            feature_columns = [values.isna()]
        elif stats.kind == "category":
            feature_columns = [values.isin([value]) for value in stats.values[:_MAX_CATEGORIES]]
            if stats.missing_count:
                feature_columns.append(values.isna())
        else:
            feature_columns = [values.rank(method="dense")]
        columns += [column.to_numpy(np.float32, na_value=np.nan) for column in feature_columns]
        source_feature_indices += [feature_index] * len(feature_columns)
    return np.column_stack(columns), np.array(source_feature_indices)
