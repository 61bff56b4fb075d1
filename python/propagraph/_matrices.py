"""SciPy and NumPy matrices, to and from the crate's arrays."""

from contextlib import suppress
from typing import Any

import numpy as np

from . import _native
from ._affinities import is_distance_matrix
from ._columns import as_contiguous, is_instance, require_real
from ._options import Array, RunContext

# The types that Rust reads without conversion. Any other is converted first.
_VALUE_TYPES = {np.dtype(name) for name in ("float64", "float32", "int64", "uint8")}


def is_sparse(data: object) -> bool:
    return is_instance(data, "scipy.sparse", "sparray", "spmatrix")


def from_matrix(
    matrix: Any, symmetrise: bool, check_distances: bool, run: RunContext
) -> _native.Graph:
    matrix = as_square_matrix(matrix)
    graph = _build_graph(matrix, symmetrise, run)
    if check_distances and is_distance_matrix(matrix, symmetrise):
        raise ValueError(
            "the matrix holds distances, but a weight must be larger for closer nodes: use "
            "Graph.knn, Graph.from_neighbours or a kernel such as exp(-d**2); if these are "
            "weights, pass Graph(matrix, check_distances=False)"
        )
    return graph


def as_square_matrix(matrix: Any) -> Any:
    """A NumPy array, or a CSR or CSC matrix."""
    if not is_sparse(matrix):
        matrix = np.ma.filled(matrix, 0) if np.ma.isMaskedArray(matrix) else np.asarray(matrix)
        if matrix.ndim == 0:
            raise TypeError(f"a graph cannot be made from a {type(matrix.item()).__name__}")
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"the array has the shape {matrix.shape}, but a graph's matrix is square: "
            "for a list of edges use Graph.from_edges, for points Graph.knn, and if rows and "
            "columns are two kinds of node pass bipartite=True"
        )
    require_real(matrix.dtype, "the weights")
    if not is_sparse(matrix) or matrix.format == "csc":
        return matrix
    if matrix.format == "coo" and matrix.dtype.kind in "iu" and matrix.dtype.itemsize < 8:
        # Repeated entries would overflow as SciPy adds them up.
        matrix = type(matrix)((matrix.data.astype(float), (matrix.row, matrix.col)), matrix.shape)
    return matrix.tocsr()


def _build_graph(matrix: Any, symmetrise: bool, run: RunContext) -> _native.Graph:
    if is_sparse(matrix) and matrix.format == "csc":
        # The transpose has the same graph. Only an error's message needs the true orientation.
        with suppress(ValueError):
            return from_csr(matrix.indptr, matrix.indices, matrix.data, symmetrise, run)
    return from_csr(*as_csr_arrays(matrix), symmetrise, run)


def as_csr_arrays(matrix: Any) -> tuple[Array, Array, Array]:
    """The row offsets, column indices and values of a NumPy array or a SciPy matrix."""
    if is_sparse(matrix):
        matrix = matrix.tocsr()
        return matrix.indptr, matrix.indices, matrix.data
    rows, columns = matrix.nonzero()
    return rows.searchsorted(np.arange(len(matrix) + 1)), columns, matrix[rows, columns]


def from_csr(
    offsets: Array, indices: Array, values: Array, symmetrise: bool, run: RunContext
) -> _native.Graph:
    return _native.Graph.from_csr(*as_native_arrays(offsets, indices, values), symmetrise, run)


def as_native_arrays(offsets: Array, indices: Array, values: Array) -> tuple[Array, Array, Array]:
    """CSR arrays with the types that `_native` accepts."""
    indices, values = indices[: offsets[-1]], values[: offsets[-1]]
    if values.dtype == bool:
        values = values.view(np.uint8)
    return (
        as_contiguous(offsets, np.int64),
        as_contiguous(indices, np.int32 if indices.dtype == np.int32 else np.int64),
        as_contiguous(values, values.dtype if values.dtype in _VALUE_TYPES else float),
    )


def to_csr(offsets: Array, indices: Array, values: Array, column_count: int) -> Any:
    """A SciPy array, with the 32-bit indices that most of its users expect if they fit."""
    from scipy.sparse import csr_array

    index_dtype = np.int32 if len(indices) < 2**31 else np.int64
    is_same_width = indices.itemsize == np.dtype(index_dtype).itemsize
    indices = indices.view(index_dtype) if is_same_width else indices.astype(index_dtype)
    return csr_array(
        (values, indices, offsets.astype(index_dtype)), shape=(len(offsets) - 1, column_count)
    )


def as_points(points: Any) -> Array:
    """Rows of `float32` or `float64`. Sparse rows are made dense."""
    if np.ma.is_masked(points):
        raise ValueError("the points have masked values: fill them in, or drop their rows")
    array = np.asarray(points.toarray() if is_sparse(points) else points)
    if array.ndim != 2:
        raise ValueError(f"the points must be rows of a table, but their shape is {array.shape}")
    if array.dtype == object:
        array = array.astype(float)
    require_real(array.dtype, "the points")
    return as_contiguous(array, np.float32 if np.can_cast(array.dtype, np.float32) else float)
