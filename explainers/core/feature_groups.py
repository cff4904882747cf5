"""Feature groups: the Shapley players, each a single feature or a group from the settings."""

from dataclasses import dataclass

from explainers.core.study import Study
from explainers.utils.i18n import translate

GroupIndices = tuple[int, ...]  # for each feature, the index of its group


@dataclass(frozen=True)
class FeatureGroups:
    """A partition of the features. An ungrouped feature forms a group under its own name.

    Attributes:
        members: Each group's features. Groups are ordered by their first feature.
        group_indices: For each feature, the index of its group in `members`.
    """

    members: dict[str, tuple[str, ...]]
    group_indices: GroupIndices

    @property
    def multi_feature_groups(self) -> dict[str, tuple[str, ...]]:
        """The entries of `members` that have more than one feature."""
        return {name: features for name, features in self.members.items() if len(features) > 1}

    def get_group_name(self, feature: str) -> str:
        """Return the name of the group that contains `feature`."""
        return next(name for name, features in self.members.items() if feature in features)


def get_feature_groups(study: Study, use_groups: bool = True) -> FeatureGroups:
    """Return the study's groups. A group in the settings needs at least two of the features.

    With `use_groups` false, the settings' groups are ignored and each feature is its own group.
    """
    configured_groups = study.settings.groups if use_groups else {}
    features = study.features
    ungrouped_features = set(features)
    group_by_feature = {feature: feature for feature in features}
    for name, columns in configured_groups.items():
        group_features = ungrouped_features.intersection(columns)
        if len(group_features) > 1:
            is_column_name = name in study.background.table.columns
            unique_name = translate("{name} (group)", name=name) if is_column_name else name
            group_by_feature |= dict.fromkeys(group_features, unique_name)
            ungrouped_features -= group_features
    members: dict[str, tuple[str, ...]] = {}
    for feature, name in group_by_feature.items():
        members[name] = (*members.get(name, ()), feature)
    index_by_group = {name: index for index, name in enumerate(members)}
    return FeatureGroups(members, tuple(index_by_group[name] for name in group_by_feature.values()))
