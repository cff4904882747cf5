"""Changes in the margin when one feature group is permuted, for permutation importance."""

import numpy as np

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import NO_INDEX, Forest, is_left_branch
from explainers.trees.jit import jit_kernel
from explainers.utils.array_types import Floats, Integers


@jit_kernel
def compute_permutation_deltas(
    forest: Forest, player_groups: Integers, codes: Integers, permuted_codes: Integers
) -> Floats:
    """Return the changes in the margin, of shape (row_count, group_count, repeat_count).

    `player_groups` holds each player's group index. `codes` has shape (row_count, column_count),
    and `permuted_codes` has shape (row_count, repeat_count, column_count).

    Permuting a group changes a tree's leaf only if the row's path splits on that group, and only
    below the first such split. So each group on the path is evaluated from that split alone.
    """
    nodes, routes, values = forest.nodes, forest.routes, forest.values
    group_count = player_groups.max() + 1
    deltas = np.zeros((len(codes), group_count, permuted_codes.shape[1]))
    last_path_ids = np.full(group_count, NO_INDEX)  # by group: the last path that split on it
    path_id = 0
    for root in forest.roots:
        for row in range(len(codes)):
            leaf = root
            while nodes[leaf].right != LEAF:
                split = nodes[leaf]
                is_left = is_left_branch(split, routes, codes[row, split.column])
                leaf = leaf + 1 if is_left else split.right
            path_id += 1
            ancestor = root
            while ancestor != leaf:
                group = player_groups[nodes[ancestor].player]
                is_first_split = last_path_ids[group] != path_id
                for repeat in range(permuted_codes.shape[1] if is_first_split else 0):
                    node = ancestor
                    while nodes[node].right != LEAF:
                        split = nodes[node]
                        is_permuted = player_groups[split.player] == group
                        row_code = codes[row, split.column]
                        permuted_code = permuted_codes[row, repeat, split.column]
                        code = permuted_code if is_permuted else row_code
                        node = node + 1 if is_left_branch(split, routes, code) else split.right
                    deltas[row, group, repeat] += values[node] - values[leaf]
                last_path_ids[group] = path_id
                ancestor = ancestor + 1 if leaf < nodes[ancestor].right else nodes[ancestor].right
    return deltas
