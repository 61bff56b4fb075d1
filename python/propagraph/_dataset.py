"""Alignment of features and base predictions with the nodes of a graph."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._classes import to_text
from ._columns import find_missing, format_items, to_object_array
from ._feature_matrices import FeatureMatrix, as_feature_matrix
from ._files import FeatureFile
from ._graph import Graph, as_graph, build_unknown_node_error, get_native_names, wrap_native
from ._keys import is_default_index
from ._names import ABSENT, Names
from ._options import Array, RunContext
from ._relations import CsrArrays, export_relations, restore_graph
from ._seeds import SeededGraph, add_nodes, find_or_add_nodes
from ._sided_features import as_sided_matrix


class DatasetBuilder:
    """Seeds are built on `graph`, and then `build` adds the nodes that only keyed rows have."""

    graph: Graph
    """The graph with a node for each positional row, so that masks and labels cover them too."""

    def __init__(self, graph: Any, features: Any, base_predictions: Any, run: RunContext) -> None:
        self._run, self._notes = run, list[str]()
        self._input_graph = self.graph = as_graph(graph, run)
        inputs = {"features": features, "base_predictions": base_predictions}
        self._files: dict[str, FeatureFile] = {}
        self._matrices: dict[str, FeatureMatrix] = {}
        for name, data in inputs.items():
            if self.graph.sides and data is not None:
                self._add_sided_input(name, data)
            elif isinstance(data, str | os.PathLike | FeatureFile):
                self._files[name] = data if isinstance(data, FeatureFile) else FeatureFile(data)
            elif data is not None:
                self._matrices[name] = as_feature_matrix(data, name, run)
        self._notes += [note for matrix in self._matrices.values() for note in matrix.notes]
        row_counts = {
            name: m.values.shape[0] for name, m in self._matrices.items() if m.ids is None
        }
        if len(set(row_counts.values())) > 1:
            raise ValueError(f"the numbers of rows must be equal, but are {row_counts}")
        for name, row_count in list(row_counts.items())[:1]:
            self._match_positional_rows(row_count, name)

    def _add_sided_input(self, name: str, data: Any, side: str | None = None) -> None:
        """Adds an input of a bipartite graph, or one for each side of a dict."""
        graph = self.graph
        if side is None and isinstance(data, Mapping) and data and data.keys() <= set(graph.sides):
            if name != "features" and len(data) > 1:
                raise ValueError(f"{name} must be for one side, or be indexed by (side, id)")
            for side, part in data.items():
                self._add_sided_input(f"{name}[{side!r}]" if len(data) > 1 else name, part, side)
        elif isinstance(data, str | os.PathLike | FeatureFile):
            file = data if isinstance(data, FeatureFile) else FeatureFile(data)
            self._files[name] = FeatureFile(file.path)
            self._files[name].options = {"side": side, **file.options}
        else:
            self._matrices[name] = as_sided_matrix(graph, data, side, name)

    def build(self, seeded: SeededGraph | None) -> _native._Dataset:
        """The argument of `_native`. Updates `graph`, and the graph and notes of `seeded`."""
        self.graph = self.graph if seeded is None else seeded.graph
        classes = {} if seeded is None else {"base_predictions": seeded.classes}
        inputs: dict[str, tuple[Any, Array]] = {}
        for name, file in self._files.items():
            inputs[name] = self._read_file(file, classes.get(name), name)
        for name, matrix in self._matrices.items():
            ordered = _order_class_columns(matrix, classes[name]) if name in classes else matrix
            inputs[name] = ordered.to_native(), self._find_row_nodes(matrix, name)
        aligned = {
            name: (native, self._invert_row_nodes(row_nodes, name))
            for name, (native, row_nodes) in inputs.items()
        }
        if seeded is not None:
            seeded.graph, seeded.notes = self.graph, seeded.notes + self._notes
        if parts := [part for name, part in aligned.items() if name.startswith("features[")]:
            aligned["features"] = parts, None
        return self.graph._native, aligned.get("features"), aligned.get("base_predictions")

    def _read_file(
        self, file: FeatureFile, classes: Array | None, name: str
    ) -> tuple[_native.OwnedMatrix, Array]:
        """The matrix, which the crate has aligned with the nodes, and the node of each row."""
        graph, class_names = self.graph, None if classes is None else list(map(to_text, classes))
        matrix, added_ids, notes = _native.read_features(
            file.path, graph._native, get_native_names(graph), class_names, file.options, self._run
        )
        if len(added_ids):
            if graph._names is None or graph._names.complete:
                raise ValueError(
                    f"the ids of {name} do not match: {build_unknown_node_error(graph, added_ids)}"
                )
            if graph.names.dtype == object and isinstance(graph.names[0], str):
                added_ids = to_object_array(list(map(str, added_ids)))
            self.graph, _ = add_nodes(graph, added_ids, self._run[0], f"nodes of {name}")
        self._notes += notes
        return matrix, np.arange(self.graph.node_count)

    def _match_positional_rows(self, row_count: int, name: str) -> None:
        """Row i is `graph.names[i]`, or for an edge list with ids below `row_count`, the id i."""
        graph, names = self.graph, self.graph._names
        is_edge_list = names is not None and not names.complete and names.array.dtype == np.int64
        ids = graph.names if is_edge_list else np.empty(0, np.int64)
        if not len(ids) or ids.min() < 0 or ids.max() >= row_count:
            if row_count != graph.node_count:
                raise ValueError(
                    f"{name} has {row_count} rows, but the graph has {graph.node_count} nodes "
                    f"({format_items(graph.names)}): pass a row for each of graph.names, "
                    "or a data frame indexed by node"
                )
        elif ids.min() > 0 or (ids[1:] < ids[:-1]).any():
            raise ValueError(
                f"the {row_count} rows of {name} are ambiguous, because the graph's ids "
                f"({format_items(ids)}) do not ascend from 0: pass a data frame indexed by node, "
                f"or list the node of each row as in Graph.from_edges(…, nodes={row_count})"
            )
        elif row_count > graph.node_count:
            self.graph = _insert_missing_ids(graph, row_count, self._run)
            self._notes.append(
                f"{row_count - graph.node_count} rows of {name} have no edge, and are isolated "
                f"nodes: the result has the nodes 0 to {row_count - 1} in order"
            )
            warnings.warn(self._notes[-1], stacklevel=4)

    def _find_row_nodes(self, matrix: FeatureMatrix, name: str) -> Array:
        """The node index of each row."""
        ids, graph = matrix.ids, self._input_graph
        if ids is None:
            return np.arange(matrix.values.shape[0])
        if matrix.id_column is not None:
            name += f" (ids from the column {matrix.id_column!r})"
        if not len(ids):
            raise ValueError(f"{name} has no rows")
        if (is_missing := find_missing(ids)).any():
            raise ValueError(f"row {is_missing.argmax()} of {name} has no node id")
        if (
            matrix.has_implicit_ids
            and not is_default_index(graph.names)
            and (len(ids) == graph.node_count or not (graph.names == 0).any())
        ):
            raise ValueError(
                f"{name} has no id column or named index, and its row numbers 0, 1, 2… are not "
                f"graph.names ({format_items(graph.names)}): add a column or an index named "
                '"node", or pass a NumPy array to match by position'
            )
        try:
            self.graph, nodes, notes = find_or_add_nodes(
                self.graph, ids, self._run[0], f"nodes of {name}"
            )
        except (TypeError, ValueError) as error:
            raise ValueError(f"the ids of {name} do not match: {error}") from None
        self._notes += notes
        if (is_duplicate := np.bincount(nodes) > 1).any():
            duplicates = format_items(self.graph.names[np.flatnonzero(is_duplicate)])
            raise ValueError(f"{name} has duplicate rows for the node {duplicates}: keep one")
        return nodes

    def _invert_row_nodes(self, row_nodes: Array, name: str) -> Array | None:
        """The row of each node or `ABSENT`, or None if row i is node i."""
        node_count = self.graph.node_count
        if len(row_nodes) == node_count and is_default_index(row_nodes):
            return None
        node_rows = np.full(node_count, ABSENT, np.intp)
        node_rows[row_nodes] = np.arange(len(row_nodes))
        if len(row_nodes) < node_count:
            nodes = self.graph.names[node_rows == ABSENT]
            self._notes.append(f"{len(nodes)} nodes have no row in {name}: {format_items(nodes)}")
        return node_rows


def _insert_missing_ids(graph: Graph, node_count: int, run: RunContext) -> Graph:
    """The same edges on the nodes `range(node_count)`. `graph.names` must be ascending."""
    ids, old_rows = (
        graph.names.astype(np.uint32),
        graph.names.searchsorted(np.arange(node_count + 1)),
    )

    def renumber(offsets: Array, targets: Array, weights: Array | None) -> CsrArrays:
        return offsets[old_rows], ids[targets], weights

    relations = [
        (name, is_directed, renumber(*arrays))
        for name, is_directed, arrays in export_relations(graph._native)
    ]
    native = restore_graph(renumber(*graph._native.to_csr()), relations, run)
    return wrap_native(native, Names(np.arange(node_count), complete=False), graph.notes)


def _order_class_columns(matrix: FeatureMatrix, classes: Array) -> FeatureMatrix:
    """Named columns are matched to `classes` by value, or else by text, since headers are text."""
    columns = matrix.columns
    if columns is None or len(columns) != matrix.values.shape[1]:
        return matrix
    class_indices = Names(classes.astype(object), complete=True).find(columns)
    class_texts = Names(to_object_array(list(map(to_text, classes))), complete=True)
    by_text = class_texts.find(to_object_array(list(map(to_text, columns))))
    class_indices = np.where(class_indices == ABSENT, by_text, class_indices)
    is_extra = class_indices == ABSENT
    if is_extra.all() and is_default_index(columns):
        return matrix
    column_counts = np.bincount(class_indices[~is_extra], minlength=len(classes))
    problems = [
        f"{problem} {format_items(items, 8)}"
        for problem, items in [
            ("no column for the class", classes[column_counts == 0]),
            ("several columns for the class", classes[column_counts > 1]),
            ("a column that is the class of no seed:", columns[is_extra]),
        ]
        if len(items)
    ]
    if problems:
        raise ValueError(
            f"base_predictions has {', and '.join(problems)}. Name one column after each class, "
            "or pass a NumPy array with the classes in ascending order"
        )
    return matrix._replace(values=matrix.values[:, class_indices.argsort()])
