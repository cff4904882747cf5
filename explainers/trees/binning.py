"""Mapping of encoded values to integer bin codes, after which no library's semantics matter."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from explainers.trees.ensemble import SplitSemantics
from explainers.trees.jit import jit_kernel
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.threads import make_balanced_slices, run_blocks

MISSING_CODE = 0
FIRST_BIN_CODE = 1

_VALUES_PER_BLOCK = 500_000


@dataclass(frozen=True)
class BinMapper:
    """The bins into which the split thresholds divide each column that the trees use.

    A value's code is `FIRST_BIN_CODE` plus the number of edges below it. A category has an edge
    on either side, and so a bin of its own.
    """

    column_indices: Integers
    edges: Floats  # concatenated by column, ascending within each
    edge_offsets: Integers  # column i has `edges[edge_offsets[i] : edge_offsets[i + 1]]`
    split_semantics: SplitSemantics

    def transform(self, encoded: Matrix) -> Integers:
        """Return the bin codes of `encoded`, of shape (used_column_count, row_count)."""
        column_count = len(self.column_indices)
        max_code = np.diff(self.edge_offsets).max(initial=0) + FIRST_BIN_CODE
        code_dtype = np.uint16 if max_code <= np.iinfo(np.uint16).max else np.uint32
        codes = np.empty((column_count, encoded.shape[0]), code_dtype)
        semantics = self.split_semantics
        markers = [semantics.missing_markers.get(index, np.nan) for index in self.column_indices]

        def transform_block(rows: slice) -> None:
            block = np.array(self._select_columns(encoded[rows]).T, semantics.dtype, order="C")
            block[block == np.array(markers, semantics.dtype)[:, None]] = np.nan
            _assign_bins(block.astype(np.float64), self.edges, self.edge_offsets, codes, rows.start)

        rows_per_block = max(1, _VALUES_PER_BLOCK // max(1, column_count))
        run_blocks(transform_block, make_balanced_slices(encoded.shape[0], rows_per_block))
        return codes

    def _select_columns(self, encoded: Matrix) -> Floats:
        """Return the used columns of `encoded` as a dense array."""
        block: Floats = encoded[:, self.column_indices]
        if sparse.issparse(block):
            entries = sparse.coo_array(block)
            block = np.full(entries.shape, self.split_semantics.sparse_fill_value)
            block[entries.row, entries.col] = entries.data
        return block


def compute_category_edges(categories: Integers) -> Floats:
    """Return edges that give each category c the bin [c, c + 1), as libraries truncate codes."""
    return np.nextafter(np.concatenate([categories, categories + 1.0]), -np.inf)


@jit_kernel
def _assign_bins(
    block: Floats, edges: Floats, edge_offsets: Integers, codes: Integers, first_row: int
) -> None:
    """Write the codes of `block`, of shape (column_count, row_count), to `codes[:, first_row:]`.

    The binary search advances all rows in lockstep, so it has no branches to mispredict.
    """
    lower_bounds = np.empty(block.shape[1], np.uint32)
    for column in range(len(block)):
        values = block[column]
        column_edges = edges[edge_offsets[column] : edge_offsets[column + 1]]
        lower_bounds[:] = 0
        remaining = len(column_edges)
        while remaining > 1:
            half = np.uint32(remaining // 2)
            pivots = column_edges[half - 1 :]
            for row in range(len(values)):
                lower_bounds[row] += half * (pivots[lower_bounds[row]] < values[row])
            remaining -= remaining // 2
        column_codes = codes[column, first_row:]
        for row in range(len(values)):
            is_above = column_edges[lower_bounds[row]] < values[row]
            code = FIRST_BIN_CODE + lower_bounds[row] + is_above
            column_codes[row] = MISSING_CODE if np.isnan(values[row]) else code
