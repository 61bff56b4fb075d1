"""Conversion of columns, tables and NetworkX graphs to directed edge lists of node indices."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._classes import to_text
from ._columns import (
    as_array,
    as_contiguous,
    as_numbers,
    factorize,
    find_missing,
    get_arrow_text_buffers,
    infer_numeric_dtype,
    is_arrow,
    is_arrow_text,
    is_instance,
    is_series,
    to_object_array,
)
from ._frames import is_pandas
from ._keys import align_to_nodes, align_to_rows, get_keys
from ._names import argsort_ids, as_ids, as_pairs
from ._options import Array, Path, RunContext

# The same sample size as the crate's file readers.
_SAMPLE_ROW_COUNT = 200
_MAX_MISSING_ID_LENGTH = len("undefined")


class Edges(NamedTuple):
    names: Array
    ends: Array
    """A source and a target in each row, as indices into `names`."""
    weights: Array | None
    notes: Sequence[str] = ()
    id_spaces: str | None = None
    """The error message for an id in both columns, if their headers imply two id spaces."""
    schema: str | None = None
    """The columns that were read from a table."""
    is_undirected: bool = False
    """Whether the two directions of an edge are repeats, which add up."""
    is_directed: bool = False
    """Whether the edges keep their direction, unless `directions` gives each one's own."""
    types: Any = None
    """A column of edge types."""
    directions: Any = None
    """A column of `directed` and `undirected`."""
    sides: Sequence[str] = ()

    def reorder_nodes(self, order: Array) -> Edges:
        """The same edges, on the nodes `names[order]`."""
        new_indices = np.empty(len(order), np.uint32)
        new_indices[order] = np.arange(len(order))
        return self._replace(names=self.names[order], ends=new_indices[self.ends])

    def encode_types(self) -> tuple[Array, list[tuple[str, str | None]]]:
        """Each edge's index into the list of distinct pairs of a type and a direction."""
        count, default = len(self.ends), "directed" if self.is_directed else None
        names, name_codes = _encode_column(self.types, _native.DEFAULT_RELATION, count, "type")
        directions, codes = _encode_column(self.directions, default, count, "direction")
        codes = name_codes * len(directions) + codes
        used = np.flatnonzero(np.bincount(codes))
        keys = [divmod(code, len(directions)) for code in used.tolist()]
        types = [(names[name], directions[direction]) for name, direction in keys]
        return used.searchsorted(codes).view(np.uintp), types

    def get_end_names(self) -> list[set[Any]]:
        """The names of the sources and those of the targets."""
        return [
            set(self.names[np.bincount(end, minlength=len(self.names)) > 0].tolist())
            for end in self.ends.T
        ]

    def order_names_by_appearance(self, run: RunContext) -> Array:
        return self.names[_native.order_by_appearance(self.ends, len(self.names), run)]


def _encode_column(column: Any, default: Any, count: int, noun: str) -> tuple[list[Any], Array]:
    """The distinct cells as text, in order of appearance, and each row's index among them."""
    if column is None:
        return [default], np.zeros(count, np.intp)
    if is_series(column):
        codes, cells = column.factorize(use_na_sentinel=False)
        cells = to_object_array(cells.tolist())
    else:
        cells, codes = factorize(as_array(column, f"the {noun}s").tolist())
    texts = [
        "" if is_blank else to_text(cell)
        for cell, is_blank in zip(cells, find_missing(cells), strict=True)
    ]
    if "" in texts:
        raise ValueError(f"row {(codes == texts.index('')).argmax()} of the edges has no {noun}")
    distinct, text_codes = factorize(texts)
    return distinct.tolist(), text_codes[codes]


def align_edge_columns(sources: Any, targets: Any, weights: Any) -> list[Any]:
    """The columns with their rows in the order of the first column that has keys."""
    columns = {"the sources": sources, "the targets": targets, "the weights": weights}
    indexes = [
        column.index for column in columns.values() if is_instance(column, "pandas", "Series")
    ]
    is_one_frame = all(index.equals(indexes[0]) for index in indexes)
    keyed_by_pair = _has_pair_keys(weights) and not (is_one_frame and len(indexes) > 1)
    if keyed_by_pair:
        sources, targets, _ = align_edge_columns(sources, targets, None)
        ends = (as_array(column, "the edges").tolist() for column in (sources, targets))
        pairs = to_object_array(list(zip(*ends, strict=False)))
        return [sources, targets, align_to_nodes(weights, pairs, None, "the weights")]
    if is_one_frame and not any(isinstance(c, Mapping | set | frozenset) for c in columns.values()):
        return [sources, targets, weights]
    row_keys = next((k for c in (sources, targets) if (k := get_keys(c)) is not None), None)
    row_keys = np.arange(len(sources)) if row_keys is None else row_keys
    return [
        align_to_rows(column, row_keys, argument_name) for argument_name, column in columns.items()
    ]


def _has_pair_keys(weights: Any) -> bool:
    is_keyed = isinstance(weights, Mapping) or is_instance(weights, "pandas", "Series")
    first_key = next(iter(weights.keys()), None) if is_keyed else None
    return isinstance(first_key, tuple) and len(first_key) == 2


def from_columns(sources: Any, targets: Any, weights: Any, run: RunContext) -> Edges:
    """Nodes are ordered as in a file: by value if all are integers, else by first appearance."""
    sources, targets = _as_id_column(sources, "the sources"), _as_id_column(targets, "the targets")
    weights = None if weights is None else as_numbers(weights, "the weights")
    lengths = [len(column) for column in (sources, targets, weights) if column is not None]
    if len(set(lengths)) > 1:
        raise ValueError(f"the columns of the edges differ in length: {lengths}")
    if _is_integer(sources) and _is_integer(targets):
        indexed = _native.index_integer_ids(
            as_contiguous(sources, np.int64), as_contiguous(targets, np.int64), run
        )
        return Edges(*indexed, weights)
    first, second = get_arrow_text_buffers(sources), get_arrow_text_buffers(targets)
    if first and second and (named := _native.index_text_ids(first, second, run)):
        return Edges(*named, weights)

    names, codes = _factorize_endpoints(sources, targets)
    ends = np.empty((len(sources), 2), np.uint32)
    ends[:, 0], ends[:, 1] = codes[: len(sources)], codes[len(sources) :]
    is_blank = find_missing(names)
    is_blank[~is_blank] = names[~is_blank] == ""
    if is_blank.any():
        raise ValueError(f"row {is_blank[ends].any(axis=1).argmax()} of the edges lacks a node")
    edges = Edges(as_ids(infer_numeric_dtype(names)), ends, weights)
    _reject_mixed_id_types(edges)
    order = argsort_ids(edges.names)
    return edges.reorder_nodes(
        _native.order_by_appearance(ends, len(names), run) if order is None else order
    )


def _from_two_sides(
    sides: Sequence[str], columns: Sequence[Any], weights: Any, run: RunContext
) -> Edges:
    """Like `from_columns`, with separate ids for the sources and for the targets."""
    first, second = (from_columns(column, column, weights, run) for column in columns)
    _reject_missing_ids(first)
    _reject_missing_ids(second)
    ends = np.stack([first.ends[:, 0], second.ends[:, 0] + np.uint32(len(first.names))], axis=1)
    names = np.concatenate([as_pairs(sides[0], first.names), as_pairs(sides[1], second.names)])
    return Edges(names, ends, first.weights, sides=sides)


def check_end_columns(edges: Edges, sources: Any, targets: Any) -> None:
    """Applies the rules for files to the arguments of `from_edges`, which may have names."""
    _reject_missing_ids(edges)
    header = [str(getattr(column, "name", None) or "") for column in (sources, targets)]
    if _native.TableSample(header, []).has_two_id_spaces():
        problem = (
            f"{header[0]!r} and {header[1]!r} name different kinds of node: use Graph.from_table "
            "with bipartite=True, or pass NumPy arrays if an id is the same node in both"
        )
        reject_shared_ids(edges.get_end_names(), problem)


def reject_shared_ids(end_names: Sequence[set[Any]], problem: str) -> None:
    if shared := end_names[0] & end_names[1]:
        raise ValueError(f"the id {min(shared, key=str)!r} is in both columns, but {problem}")


def _reject_missing_ids(edges: Edges) -> None:
    if edges.names.dtype != object:
        return
    names = edges.names.tolist()
    short_names = [n for n in names if type(n) is str and len(n) <= _MAX_MISSING_ID_LENGTH]
    short_names = [name for name in short_names if name.isascii() and not name[-1:].isdigit()]
    rows = [[to_text(names[node]) for node in row] for row in edges.ends[:_SAMPLE_ROW_COUNT]]
    flags = _native.TableSample(["", ""], rows).find_missing_ids(short_names)
    for name, is_missing in zip(short_names, flags, strict=True):
        if any(is_missing) and (found := (edges.ends == names.index(name)) & is_missing).any():
            raise ValueError(
                f"row {found.any(axis=1).argmax()} of the edges has the missing value {name!r}: "
                "drop the row, or list all nodes as in Graph.from_edges(…, nodes=…) if it is a node"
            )


def _is_integer(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype == np.int64


def _as_id_column(column: Any, argument_name: str) -> Any:
    """Keeps strings in pandas or Arrow, which factorize them far faster than Python objects."""
    if (is_series(column) and column.dtype.kind == "O") or is_arrow_text(column):
        return column
    return as_ids(as_array(column, argument_name))


def _factorize_endpoints(sources: Any, targets: Any) -> tuple[Array, Array]:
    if is_series(sources) and is_series(targets):
        import pandas as pd

        both = pd.concat([pd.Series(sources), pd.Series(targets)], ignore_index=True)
        codes, names = pd.factorize(both, use_na_sentinel=False)
        return np.asarray(names, object), codes
    if is_arrow(sources) and is_arrow(targets):
        import pyarrow as pa

        columns = [pa.chunked_array(c.cast(pa.large_string())) for c in (sources, targets)]
        both = pa.chunked_array(columns[0].chunks + columns[1].chunks, pa.large_string())
        encoded = both.dictionary_encode(null_encoding="encode").combine_chunks()
        return to_object_array(encoded.dictionary.to_pylist()), encoded.indices.to_numpy()
    return factorize([*as_array(sources, "the sources").tolist(), *as_array(targets, "").tolist()])


def _reject_mixed_id_types(edges: Edges) -> None:
    """If one column is text and the other integers, 7 and "7" would become two nodes."""
    if edges.names.dtype != object or len(set(map(type, edges.names))) < 2:
        return
    texts = {name for name in edges.names if isinstance(name, str)}
    duplicates = (name for name in edges.names if isinstance(name, int) and str(name) in texts)
    if (duplicate := next(duplicates, None)) is not None:
        raise ValueError(
            f"the edges name both {duplicate} and '{duplicate}': give both columns one type"
        )


def is_table(data: object) -> bool:
    """Whether it is a pandas frame, or an object with Arrow's stream interface, as in Polars."""
    return is_instance(data, "pandas", "DataFrame") or hasattr(data, "__arrow_c_stream__")


class EdgeTable:
    """A data frame of edges, with the columns that the rules for files choose."""

    def __init__(self, table: Any, options: Mapping[str, Any]) -> None:
        if is_pandas(table):
            header, columns = list(map(str, table.columns)), [column for _, column in table.items()]
            # Integer column labels take precedence over 1-based positions.
            position_by_label = {
                label: index for index, label in enumerate(table.columns, 1) if type(label) is int
            }
            options = {
                name: position_by_label.get(value, value) if name.endswith("_column") else value
                for name, value in options.items()
            }
        elif is_instance(table, "polars", "DataFrame"):
            header, columns = table.columns, table.get_columns()
        else:
            import pyarrow as pa

            # pandas stores its index as a column, which would be mistaken for weights.
            table = pa.table(table)
            table = table.drop_columns(
                [name for name in table.column_names if name.startswith("__index_level")]
            )
            header, columns = table.column_names, table.columns
        rows = list(zip(*map(_sample_cells, columns), strict=True))
        self.table, self.header, self.columns, self.options = table, header, columns, options
        self.sample = _native.TableSample(header, rows)
        selection = self.sample.choose_columns(options)
        self.ends, self.used, self.optional, directions, self.sides, self.id_spaces = selection
        self.is_undirected, self.is_directed = directions

        weight, edge_type, direction = self.optional
        note = f"edges from {header[self.ends[0]]!r} to {header[self.ends[1]]!r}"
        note += "" if weight is None else f", weights from {header[weight]!r}"
        note += "" if edge_type is None else f", edge types from {header[edge_type]!r}"
        self.schema = note if rows else None
        if unused := [n for i, n in enumerate(header) if i not in (*self.ends, *self.optional)]:
            note += f"; not used: {', '.join(map(repr, unused))}"
        if not (any(directions) or direction is not None):
            note += "; direction is ignored without directed=True"
        self.note = note

    def read_graph(self, run: RunContext) -> tuple[_native.Graph, Array, list[str]] | None:
        """The crate's graph, names and notes, or None if the ids need `to_edges`."""
        frame, id_types = self._export_used_columns()
        if None in id_types or (self.sides is None and id_types[0] != id_types[1]):
            return None
        native, names, notes = self.sample.read_graph(frame.__arrow_c_stream__(), self.options, run)
        # The crate returns text that spells integers as integers.
        if self.sides is not None and str in id_types:
            convert = dict(zip(self.sides, id_types, strict=True))
            names = to_object_array([(side, convert[side](id_)) for side, id_ in names])
        elif str in id_types and names.dtype != object:
            names = to_object_array(list(map(str, names.tolist())))
        return native, names, [self.note, *notes[1:]]

    def _export_used_columns(self) -> tuple[Any, list[Any]]:
        """An Arrow-compatible frame, and for each end `int`, `str` or None for any other type."""
        columns = [self.columns[index] for index in self.used]
        if is_instance(self.table, "polars", "DataFrame"):
            frame = type(self.table)(columns)
            return frame, [_get_id_type(str(self.columns[end].dtype)) for end in self.ends]
        if find_spec("pyarrow") is None:
            return None, [None, None]
        import pyarrow as pa

        try:
            arrays = [pa.array(c, from_pandas=True) if is_series(c) else c for c in columns]
        except (pa.ArrowException, TypeError, OverflowError):
            return None, [None, None]
        types = [arrays[self.used.index(end)].type for end in self.ends]
        frame = pa.Table.from_arrays(arrays, [self.header[index] for index in self.used])
        return frame, [_get_id_type(str(data_type)) for data_type in types]

    def to_edges(self, run: RunContext) -> Edges:
        """The rows, with ids of any hashable type."""
        sources, targets = (self.columns[end] for end in self.ends)
        weights, types, directions = (None if i is None else self.columns[i] for i in self.optional)
        if self.sides is None:
            edges = from_columns(sources, targets, weights, run)
        else:
            edges = _from_two_sides(self.sides, [sources, targets], weights, run)
        if edges.names.dtype.kind == "f":
            source, target = (self.header[end] for end in self.ends)
            raise ValueError(
                f"the columns {source!r} and {target!r} hold fractions, not nodes: "
                "pass source_column and target_column, or for a table of points use Graph.knn"
            )
        _reject_missing_ids(edges)
        if self.id_spaces is not None:
            reject_shared_ids(edges.get_end_names(), self.id_spaces)
        return edges._replace(
            notes=[self.note],
            id_spaces=self.id_spaces,
            schema=self.schema,
            is_undirected=self.is_undirected,
            is_directed=self.is_directed,
            types=types,
            directions=directions,
        )


def from_table(table: Any, options: Mapping[str, Any], run: RunContext) -> Edges:
    return EdgeTable(table, options).to_edges(run)


def _get_id_type(type_name: str) -> type | None:
    """The Python type of the ids in a column of a PyArrow or Polars type, if `int` or `str`."""
    if re.fullmatch(r"u?int(8|16|32)|int64", type_name, re.IGNORECASE):
        return int
    text_types = r"(dictionary<values=)?(large_)?string|categorical|enum"
    return str if re.match(text_types, type_name, re.IGNORECASE) else None


def _sample_cells(column: Any) -> list[str]:
    """The first cells of a pandas, Polars or PyArrow column, as a file would have them."""
    if is_arrow(column):
        cells = to_object_array(column.slice(0, _SAMPLE_ROW_COUNT).to_pylist())
    else:
        cells = to_object_array(column.head(_SAMPLE_ROW_COUNT).to_list())
    return [
        "" if is_blank else to_text(c)
        for c, is_blank in zip(cells, find_missing(cells), strict=True)
    ]


def is_parquet(path: Path) -> bool:
    return os.fspath(path).lower().rstrip("/").endswith((".parquet", ".parq", ".pq"))


def read_parquet(paths: Sequence[Path], options: Mapping[str, Any], run: RunContext) -> Edges:
    """The rows of one Parquet shard, whose `schema` the caller compares with that of the others."""
    (path,) = paths
    return Edges(*_native.read_edges(path, [], options, run))


def from_networkx(
    graph: Any, weight: str | None, directed: bool, type_attribute: str | None
) -> Edges:
    """Nodes keep the graph's order, and an edge without the attribute has the weight one."""
    if directed and not graph.is_directed():
        raise ValueError(
            f"directed=True needs a DiGraph or MultiDiGraph, not a {type(graph).__name__}"
        )
    index_by_node = {node: index for index, node in enumerate(graph)}
    rows = [row for _, row in graph.adjacency()]
    sources = np.fromiter(
        (index_by_node[node] for node, _ in graph.adjacency()), np.uint32, len(rows)
    )
    sources = sources.repeat(list(map(len, rows)))
    targets = np.fromiter(map(index_by_node.__getitem__, chain(*rows)), np.uint32, len(sources))
    ends = np.stack([sources, targets], axis=1)
    attributes: Any = chain.from_iterable(row.values() for row in rows)
    keys: Any = repeat(None)
    if graph.is_multigraph():
        parallel = list(attributes)
        ends = ends.repeat(list(map(len, parallel)), axis=0)
        attributes = chain.from_iterable(keyed.values() for keyed in parallel)
        keys = chain.from_iterable(parallel) if type_attribute == "key" else keys
    types = None
    if type_attribute is not None:
        attributes = list(attributes)
        types = [edge.get(type_attribute, key) for edge, key in zip(attributes, keys, strict=False)]
    weights = None
    if weight is not None:
        weights = as_numbers([edge.get(weight, 1.0) for edge in attributes], "the weights")
    is_ignored = graph.is_directed() and not directed
    notes = ["direction is ignored without directed=True"] if is_ignored else []
    names = infer_numeric_dtype(to_object_array(index_by_node))
    return Edges(names, ends, weights, notes, is_directed=directed, types=types)
