"""Affinity matrices: detection of distance matrices, and rescaling to the `float32` range."""

from typing import Any

import numpy as np

from ._options import Array

_SAMPLE_ROW_COUNT = 64
# A diagonal entry up to this share of the largest entry is a zero with a rounding error.
_ZERO_TOLERANCE = 1e-4
_MIN_WEIGHT, _MAX_WEIGHT = 1.2e-38, 3.4e38
_MIN_ROW_MAXIMUM = 1e-30


def is_distance_matrix(matrix: Any, is_directed: bool) -> bool:
    """Whether a sample of a valid dense, CSR or CSC matrix shows that smaller means closer."""
    row_count, is_dense = matrix.shape[0], isinstance(matrix, np.ndarray)
    if not is_dense and _is_sorted_by_value(matrix):
        return True
    rows = np.unique(np.arange(_SAMPLE_ROW_COUNT) * row_count // _SAMPLE_ROW_COUNT)
    if is_dense or 2 * matrix.nnz > row_count**2:
        block = matrix[np.ix_(rows, rows)]
        if _is_metric(np.asarray(block if is_dense else block.toarray(), float)):
            return True
    return is_directed and _is_neighbour_distances(matrix, rows)


def _is_sorted_by_value(matrix: Any) -> bool:
    """scikit-learn stores each row of neighbours by ascending distance, and not by column."""
    offsets = matrix.indptr[: _SAMPLE_ROW_COUNT + 1]
    rows = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
    columns, values = matrix.indices[: offsets[-1]], matrix.data[: offsets[-1]].astype(float)
    is_same_row = rows[1:] == rows[:-1]
    steps, diagonal = np.diff(values)[is_same_row], values[rows == columns]
    if (steps < 0).any() or (np.diff(columns)[is_same_row] >= 0).all():
        return False
    min_step_count = 1 if len(diagonal) == len(offsets) - 1 else 12
    has_zero_diagonal = (diagonal <= _ZERO_TOLERANCE * values.max()).all()
    return bool(has_zero_diagonal and (steps > 0).sum() >= min_step_count)


def _is_metric(block: Array) -> bool:
    """Whether the entries are distances, or their squares, that grow as two rows differ more."""
    size = len(block)
    if size < 4 or not 0 < block.max() < np.inf:
        return False
    block = np.abs(block / block.max())
    roots = np.sqrt(block)
    if (
        block.diagonal().max() > _ZERO_TOLERANCE
        or (roots[:, None] > roots[..., None] + roots + 0.01).any()
    ):
        return False
    first, second = np.triu_indices(size, 1)
    gaps = np.abs(block[first] - block[second])
    gaps[np.arange(len(first)), first] = gaps[np.arange(len(first)), second] = 0
    entries, differences = block[first, second], gaps.sum(axis=1)
    if min(entries.std(), differences.std()) < 1e-12:
        return False
    # Four standard errors of the correlation of unrelated numbers.
    threshold = np.clip(4 / np.sqrt(len(first)), 0.25, 0.95)
    return bool(np.corrcoef(entries, differences)[0, 1] > threshold)


def _is_neighbour_distances(matrix: Any, rows: Array) -> bool:
    """Whether mutual entries are equal, and each one-way entry (i, j) exceeds row j's maximum."""
    from scipy.sparse import coo_array, csr_array

    entries = coo_array(matrix[rows], dtype=float)
    reverse = csr_array(matrix[:, rows], dtype=float)[entries.col, entries.row]
    if not entries.nnz or not np.allclose(entries.data[reverse > 0], reverse[reverse > 0], atol=0):
        return False
    is_one_way = (reverse == 0) & (entries.data > 0)
    if not (reverse > 0).any() or not is_one_way.any():
        return False
    values, targets = entries.data[is_one_way][:1000], entries.col[is_one_way][:1000]
    radii = csr_array(matrix[targets], dtype=float).max(axis=1).toarray().ravel()
    return bool(((values > radii) & (radii > 0)).sum() >= 5 + 20 * (values < radii).sum())


def rescale_affinities(matrix: Any) -> Any:
    """The non-negative matrix, with its entries moved into the range of weights if any is outside.

    The largest becomes 1, and a row whose largest is then below 10⁻³⁰ is scaled up to that. So an
    outlier keeps its nearest rows, and an entry is dropped only below 10⁻⁷ of its row's largest.
    """
    from scipy.sparse import coo_array

    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if not ((values > 0) & ((values < _MIN_WEIGHT) | (values > _MAX_WEIGHT))).any():
        return matrix
    entries = coo_array(matrix, dtype=float)
    is_edge = (entries.row != entries.col) & (entries.data > 0)
    rows, columns, values = entries.row[is_edge], entries.col[is_edge], entries.data[is_edge]
    row_maxima = np.zeros(matrix.shape[0])
    np.maximum.at(row_maxima, rows, values)
    values = np.maximum(values / row_maxima.max(), values / row_maxima[rows] * _MIN_ROW_MAXIMUM)
    values[values < _MIN_WEIGHT] = 0
    return coo_array((values, (rows, columns)), matrix.shape)
