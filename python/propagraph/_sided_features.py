"""Features of the nodes of a bipartite graph, keyed by `(side, id)` pairs."""

from typing import Any

from ._columns import as_array, is_instance
from ._feature_matrices import FeatureMatrix, as_feature_matrix
from ._graph import Graph
from ._keys import is_default_index
from ._names import as_pairs


def as_sided_matrix(graph: Graph, data: Any, side: str | None, name: str) -> FeatureMatrix:
    """Like `as_feature_matrix`, for rows that are on `side` or on the side that they name."""
    sides = graph.sides if side is None else (side,)
    if is_instance(data, "pandas", "DataFrame") and data.index.names == [None]:
        if {"side", "node"} <= set(data.columns) and side is None:
            data = data.set_index(["side", "node"])
        elif data.shape[1] and data.columns[0] in sides:
            data = data.set_index(data.columns[0])
    matrix = as_feature_matrix(data, name)
    is_pandas = is_instance(data, "pandas", "DataFrame", "Series")
    id_name = matrix.id_column or (data.index.name if is_pandas else None)
    if id_name in graph.sides:
        if id_name not in sides:
            raise ValueError(f"{name} is for the side {side!r}, but its ids are named {id_name!r}")
        side = id_name
    if side is None:
        return matrix
    nodes, row_count = graph.nodes_of(side), matrix.values.shape[0]
    if matrix.ids is None:
        if row_count != len(nodes):
            raise ValueError(
                f"{name} has {row_count} rows, but the side has {len(nodes)} nodes: pass a row for "
                f"each of graph.nodes_of({side!r}), or a data frame indexed by id"
            )
        return matrix._replace(ids=nodes)
    are_row_numbers = is_default_index(as_array([id_ for _, id_ in nodes], "the ids"))
    has_implicit_ids = matrix.has_implicit_ids and not are_row_numbers
    return matrix._replace(ids=as_pairs(side, matrix.ids), has_implicit_ids=has_implicit_ids)
