"""The `Relation` class, and relations from matrices."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _native
from ._columns import is_instance, require_real
from ._matrices import as_csr_arrays, as_native_arrays, as_square_matrix, is_sparse, to_csr
from ._options import Array, RunContext

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CsrArrays: TypeAlias = tuple[Array, Array, Array | None]
RelationState: TypeAlias = tuple[str, bool, CsrArrays]


class Relation:
    """The edges of one type: an item of `Graph.relations`."""

    name: str
    is_directed: bool
    edge_count: int
    """The number of edges. An undirected edge counts once."""

    def __init__(self, native: _native.Relation) -> None:
        self._native, self.name = native, native.name
        self.is_directed, self.edge_count = native.is_directed, native.edge_count

    def to_scipy(self, dtype: Any = np.float64) -> csr_array:
        """The adjacency matrix in the order of the graph's `names`. Rows are sources."""
        offsets, targets, weights = self._native.to_csr()
        values = np.ones(len(targets), dtype) if weights is None else weights.astype(dtype)
        return to_csr(offsets, targets, values, len(offsets) - 1)

    def __repr__(self) -> str:
        kind = "directed" if self.is_directed else "undirected"
        return f"<Relation {self.name!r} of {self.edge_count} {kind} edges>"


def from_matrices(
    matrices: Mapping[str, Any], directed: bool | str | Collection[str], run: RunContext
) -> _native.Graph:
    if not isinstance(matrices, Mapping) or not all(isinstance(name, str) for name in matrices):
        raise TypeError("relations must be a dict of adjacency matrices, keyed by strings")
    if isinstance(directed, bool | np.bool_):
        directed = list(matrices) if directed else []
    directed_names = {directed} if isinstance(directed, str) else set(directed)
    if unknown := directed_names - matrices.keys():
        raise ValueError(
            f"directed has {min(unknown, key=str)!r}, but the relations are {list(matrices)[:8]}"
        )
    relations = [
        _build_relation(name, matrix, name in directed_names, run)
        for name, matrix in matrices.items()
    ]
    return _native.Graph.from_relations(relations, run)


def _build_relation(name: str, matrix: Any, is_directed: bool, run: RunContext) -> _native.Relation:
    if is_instance(matrix, "pandas", "DataFrame"):
        raise TypeError(
            f"relation {name!r} is a data frame, but must be a SciPy or NumPy matrix: for a table "
            "of edges use Graph.from_table(table, type_column=…)"
        )
    try:
        arrays = as_native_arrays(*as_csr_arrays(as_square_matrix(matrix)))
        return _native.Relation.from_csr(name, *arrays, is_directed, run)
    except ValueError as error:
        advice = f", or pass directed=[{name!r}]" if "not symmetric" in str(error) else ""
        raise ValueError(f"relation {name!r}: {error}{advice}") from None


def embed_biadjacency(matrix: Any) -> Any:
    """The square matrix of the edges from the rows of `matrix` to its columns, which come last."""
    from scipy import sparse

    matrix = matrix if is_sparse(matrix) else np.ma.filled(matrix, 0)
    if matrix.ndim != 2:
        raise ValueError(
            f"a biadjacency matrix has two dimensions, but the shape is {matrix.shape}"
        )
    require_real(matrix.dtype, "the weights")
    entries, size = sparse.coo_array(matrix, dtype=float), sum(matrix.shape)
    columns = entries.col.astype(np.int64) + matrix.shape[0]
    return sparse.csr_array((entries.data, (entries.row, columns)), (size, size))


def export_relations(graph: _native.Graph) -> list[RelationState]:
    return [(item.name, item.is_directed, item.to_csr()) for item in graph.relations]


def restore_graph(
    union: CsrArrays, relations: Collection[RelationState], run: RunContext
) -> _native.Graph:
    """The inverse of `to_csr` and `export_relations`."""

    def convert(
        offsets: Array, targets: Array, weights: Array | None
    ) -> tuple[Array, Array, Array]:
        values = np.ones(len(targets), np.uint8) if weights is None else weights
        return as_native_arrays(offsets, targets.view(np.int32), values)

    graph = _native.Graph.from_csr(*convert(*union), False, run)
    natives = [
        _native.Relation.from_csr(name, *convert(*arrays), is_directed, run)
        for name, is_directed, arrays in relations
    ]
    return graph.with_relations(natives, run) if natives else graph
