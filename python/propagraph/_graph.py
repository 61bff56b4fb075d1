"""The `Graph` class and its constructors."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _edges, _native
from ._columns import as_array, as_contiguous, format_items, is_instance, require_real
from ._keys import align_to_rows, as_keys, find_keys, is_default_index
from ._matrices import as_points, from_matrix, to_csr
from ._names import ABSENT, Names, as_ids, as_pairs, name_edges_in_errors
from ._options import Array, KnnOptions, Path, ProgressCallback, ReadOptions, RunContext
from ._relations import Relation, embed_biadjacency, export_relations, from_matrices, restore_graph

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from typing_extensions import Unpack


class Graph:
    """An undirected graph with positive weights. It is validated once and is immutable.

    `data` is one of:

    - a square adjacency matrix, SciPy's in any format or NumPy's. It must be symmetric, unless
      `symmetrise` asks for the larger of each pair of entries. `names` can name its rows. One that
      holds distances is an error, unless `check_distances` is false;
    - a pandas frame whose index and columns name the same nodes, in any order, as such a matrix;
    - a NetworkX graph, as in `from_networkx`;
    - a pandas, Arrow or Polars table of edges, as in `from_table`;
    - the path of a file, or a list of paths, as in `read`.

    Every function that takes a graph takes these too. With `directed`, the edges keep their
    direction as one of `relations`. With `bipartite`, the two ends of the edges, or the rows and
    columns of a matrix, have separate ids, and nodes are `(side, id)` pairs.

    >>> Graph([[0, 2], [2, 0]], names=["a", "b"])
    <Graph of 2 nodes and 1 edges>
    """

    _native: _native.Graph
    _names: Names | None
    notes: tuple[str, ...]
    """Human-readable notes on what was chosen, skipped or merged during construction."""

    def __init__(
        self,
        data: Any,
        *,
        symmetrise: bool = False,
        directed: bool = False,
        bipartite: bool = False,
        names: Any = None,
        check_distances: bool = True,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        if (directed or bipartite) and (symmetrise or isinstance(data, Graph)):
            raise ValueError("directed and bipartite need edges or a matrix, without symmetrise")
        if bipartite and (names is not None or is_instance(data, "networkx", "Graph")):
            raise ValueError("bipartite is not for names or NetworkX: use Graph.from_biadjacency")
        options: ReadOptions = {"directed": directed, "bipartite": bipartite}
        if (
            is_instance(data, "pandas", "DataFrame")
            and not bipartite
            and (order := _find_adjacency_order(data)) is not None
        ):
            names = data.index if names is None else align_names(names, data)
            data = data.to_numpy()[:, order]
        if isinstance(data, Graph):
            graph = data
        elif as_paths(data):
            graph = Graph.read(data, threads=threads, progress=progress, **options)
        elif is_instance(data, "networkx", "Graph"):
            graph = Graph.from_networkx(data, directed=directed, threads=threads)
        elif _edges.is_table(data):
            graph = Graph.from_table(data, threads=threads, **options)
        elif bipartite:
            graph = Graph.from_biadjacency(data, threads=threads)
        elif directed:
            graph = Graph.from_relations({_native.DEFAULT_RELATION: data}, True, threads=threads)
        else:
            graph = wrap_native(from_matrix(data, symmetrise, check_distances, (threads, progress)))
        self._native, self._names, self.notes = graph._native, graph._names, graph.notes
        if names is not None:
            self._names = Names.from_user_list(align_to_rows(names, graph.names, "the names"))
            if len(self._names.array) != self.node_count:
                name_count = len(self._names.array)
                raise ValueError(f"there are {name_count} names for {self.node_count} nodes")

    @staticmethod
    def read(
        paths: Path | Sequence[Path],
        *,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[ReadOptions],
    ) -> Graph:
        """Reads a file of any format that the command reads, or several as one graph.

        Nodes are ordered by value when all ids are integers, and else by first appearance.
        """
        native, names, notes = _native.read_graph(
            require_paths(paths), options, (threads, progress)
        )
        return wrap_native(native, Names.from_native(names), notes)

    @staticmethod
    def from_edges(
        sources: Any,
        targets: Any,
        weights: Any = None,
        *,
        nodes: Any = None,
        directed: bool = False,
        threads: int | None = None,
    ) -> Graph:
        """The graph of columns of edges, whose ids may be of any hashable type.

        Self-loops and zero weights are dropped, repeats of one direction add up, and of two
        directions the larger counts. The nodes are the ids that occur, ordered as by `read`,
        unless `nodes` lists them all or gives their number. Series are aligned by their index, and
        `weights` may be keyed by `(source, target)`.

        >>> Graph.from_edges([30, 10], [10, 20]).names.tolist()
        [10, 20, 30]
        """
        run = (threads, None)
        sources, targets, weights = _edges.align_edge_columns(sources, targets, weights)
        edges = _edges.from_columns(sources, targets, weights, run)._replace(is_directed=directed)
        if nodes is None:
            _edges.check_end_columns(edges, sources, targets)
            return _build_from_edges(edges, {}, False, run)
        names = Names.from_user_list(range(nodes) if isinstance(nodes, int | np.integer) else nodes)
        indices = names.find(edges.names)
        if (indices == ABSENT).any():
            raise ValueError(
                f"an edge names {format_items(edges.names[indices == ABSENT])}, not in nodes"
            )
        edges = edges._replace(names=names.array, ends=indices.astype(np.uint32)[edges.ends])
        return _build_from_edges(edges, {}, True, run)

    @staticmethod
    def from_relations(
        relations: Mapping[str, Any],
        directed: bool | str | Collection[str] = (),
        *,
        names: Any = None,
        threads: int | None = None,
    ) -> Graph:
        """The graph of one SciPy or NumPy adjacency matrix per edge type, all over the same nodes.

        `directed` lists the relations whose entry (u, v) is an edge from u to v, or is True for
        all. The others must be symmetric. Of more than 32 relations, all but the 31 largest are
        pooled into one.

        >>> Graph.from_relations({"pays": [[0, 2], [0, 0]]}, directed=["pays"]).relations
        {'pays': <Relation 'pays' of 1 directed edges>}
        """
        native = from_matrices(relations, directed, (threads, None))
        notes = list(filter(None, [native.format_pooling_note()]))
        return Graph(wrap_native(native, None, notes), names=names)

    @staticmethod
    def from_biadjacency(
        matrix: Any,
        sides: Sequence[str] = ("row", "column"),
        *,
        row_names: Any = None,
        column_names: Any = None,
        threads: int | None = None,
    ) -> Graph:
        """The bipartite graph whose edges go from the rows of a matrix to its columns.

        `matrix` is SciPy's or NumPy's, a pandas frame, or a dict of matrices by edge type.

        >>> Graph.from_biadjacency([[1, 0]], ("user", "item")).names.tolist()
        [('user', 0), ('item', 0), ('item', 1)]
        """
        if len(sides) != 2 or sides[0] == sides[1] or not all(isinstance(s, str) for s in sides):
            raise ValueError(f"sides must be two different strings, not {sides!r}")
        if is_instance(matrix, "pandas", "DataFrame"):
            row_names = matrix.index if row_names is None else align_names(row_names, matrix)
            column_names = (
                matrix.columns if column_names is None else align_names(column_names, matrix.T)
            )
            matrix = matrix.fillna(0).to_numpy()
        matrices = matrix if isinstance(matrix, Mapping) else {_native.DEFAULT_RELATION: matrix}
        shapes = {np.shape(item) for item in matrices.values()}
        if len(shapes) > 1:
            raise ValueError(f"the matrices must have one shape, not {sorted(shapes)}")
        squares = {name: embed_biadjacency(item) for name, item in matrices.items()}
        graph, pairs = Graph.from_relations(squares, True, threads=threads), []
        for side, ids, count in zip(sides, (row_names, column_names), shapes.pop(), strict=True):
            ids = range(count) if ids is None else align_to_rows(ids, np.arange(count), "the names")
            pairs.append(as_pairs(side, Names.from_user_list(ids).array))
            if len(pairs[-1]) != count:
                raise ValueError(f"there are {len(pairs[-1])} names for {count} nodes of {side!r}")
        names = Names(np.concatenate(pairs), complete=True, sides=sides)
        return wrap_native(graph._native, names, graph.notes)

    @staticmethod
    def from_table(
        table: Any, *, threads: int | None = None, **options: Unpack[ReadOptions]
    ) -> Graph:
        """The graph of a pandas, Arrow or Polars table with one edge a row.

        Its columns are chosen as those of a file, unless `source_column`, `target_column`,
        `weight_column` or `unweighted` says otherwise. Its rows mean what they do in `from_edges`.
        `directed`, `type_column` and `bipartite` give it `relations`.
        """
        run, edge_table = (threads, None), _edges.EdgeTable(table, options)
        if (result := edge_table.read_graph(run)) is None:
            return _build_from_edges(edge_table.to_edges(run), options, False, run)
        return wrap_native(result[0], Names.from_native(result[1]), result[2])

    @staticmethod
    def from_networkx(
        graph: Any,
        weight: str | None = "weight",
        *,
        directed: bool = False,
        type_attribute: str | None = None,
        threads: int | None = None,
    ) -> Graph:
        """A NetworkX graph of any class, with its nodes in their order.

        `weight` is the edges' attribute. Parallel edges add up, and of two directions the larger
        counts, unless `directed` keeps both. Each value of `type_attribute` becomes a relation; for
        a multigraph it can be `"key"`.
        """
        edges = _edges.from_networkx(graph, weight, directed, type_attribute)
        return _build_from_edges(edges, {}, True, (threads, None))

    @staticmethod
    def knn(
        points: Any,
        k: int | None = None,
        *,
        names: Any = None,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[KnnOptions],
    ) -> Graph:
        """Joins each row of `points` to its `k` nearest, by default 10. Row i is node i.

        `names` can name the rows, as the index of a pandas frame does unless it is of integers.
        """
        names = get_row_names(points) if names is None else align_names(names, points)
        native, notes = _native.build_knn_graph(
            as_points(points), {"k": k, **options}, (threads, progress)
        )
        return Graph(wrap_native(native, None, notes), names=names)

    @staticmethod
    def from_neighbours(
        indices: Any,
        distances: Any,
        *,
        squared: bool = False,
        points: Any = None,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[KnnOptions],
    ) -> Graph:
        """Like `knn`, from neighbours that were found elsewhere, one row a point.

        FAISS and hnswlib give `squared` distances. Only with the `points` can components be joined.
        """
        indices, distances = np.asarray(indices), np.asarray(distances)
        if indices.dtype.kind not in "iu" or indices.ndim != 2 or distances.ndim != 2:
            raise TypeError("indices must be a 2-D integer array, and distances a 2-D array")
        require_real(distances.dtype, "the distances")
        native, notes = _native.build_graph_from_neighbours(
            as_contiguous(indices, np.int64),
            as_contiguous(distances, float),
            squared,
            None if points is None else as_points(points),
            options,
            (threads, progress),
        )
        return wrap_native(native, None, notes)

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return self._native.node_count

    @property
    def edge_count(self) -> int:
        """The number of undirected edges."""
        return self._native.edge_count

    @property
    def is_weighted(self) -> bool:
        """Whether any weight differs from one."""
        return self._native.is_weighted

    @property
    def names(self) -> Array:
        """The name of each node, in the order of every result: 0, 1, 2… for a matrix."""
        return np.arange(self.node_count) if self._names is None else self._names.array

    @property
    def relations(self) -> dict[str, Relation]:
        """The typed or directed edges by name, whose union this graph is. Empty if it is plain."""
        return {native.name: Relation(native) for native in self._native.relations}

    def without_relations(self) -> Graph:
        """The undirected union alone."""
        return wrap_native(self._native.without_relations(), self._names, self.notes)

    @property
    def sides(self) -> tuple[str, ...]:
        """The two sides of a bipartite graph, whose nodes are `(side, id)` pairs. Else empty."""
        return () if self._names is None else self._names.sides

    def nodes_of(self, side: str, ids: Any = None) -> Array:
        """The `(side, id)` pairs of `ids`, or of all nodes of a side in the order of `names`."""
        if self._names is None or side not in self.sides:
            raise ValueError(f"the graph has no side {side!r}: its sides are {list(self.sides)}")
        if ids is None:
            return self.names[self._names.side_indices == self.sides.index(side)]
        return as_pairs(side, ids)

    def positions(self, nodes: Any) -> Array:
        """The index of each of `nodes` in `names`."""
        queries = as_ids(as_array(nodes, "the nodes"))
        indices = find_nodes(self, queries, None)
        if (indices == ABSENT).any():
            raise build_unknown_node_error(self, queries[indices == ABSENT])
        return indices

    def degrees(self) -> Array:
        """The sum of the weights at each node."""
        return self._native.compute_degrees((None, None))

    def components(self) -> Array:
        """Each node's connected component, numbered in the order of their first nodes."""
        return self._native.find_components((None, None)).astype(np.intp)

    def closure(
        self, steps: int, *, threads: int | None = None, progress: ProgressCallback | None = None
    ) -> Graph:
        """The unweighted graph that joins every two nodes at most `steps` edges apart."""
        return wrap_native(
            self._native.compute_closure(require_non_negative(steps, "steps"), (threads, progress)),
            self._names,
            list(filter(None, [self._native.format_union_note("the closure")])),
        )

    def edges(self) -> tuple[Array, Array, Array]:
        """The sources, targets and weights of the edges, each once, with the nodes by name."""
        offsets, targets, weights = self._native.to_csr()
        nodes = np.arange(self.node_count, dtype=np.uint32)
        sources = nodes.repeat(np.diff(offsets).astype(np.intp))
        is_upper = sources < targets
        weights = np.ones(self.edge_count) if weights is None else weights[is_upper].astype(float)
        return self.names[sources[is_upper]], self.names[targets[is_upper]], weights

    def to_scipy(self, dtype: Any = np.float64) -> csr_array:
        """The symmetric adjacency matrix, in the order of `names`."""
        offsets, targets, weights = self._native.to_csr()
        values = np.ones(len(targets), dtype) if weights is None else weights.astype(dtype)
        return to_csr(offsets, targets, values, self.node_count)

    def laplacian(self, normalised: bool = False) -> csr_array:
        """D − W, or D^-½ (D − W) D^-½."""
        return to_csr(*self._native.compute_laplacian(normalised, (None, None)), self.node_count)

    def write(
        self, path: Path, *, threads: int | None = None, progress: ProgressCallback | None = None
    ) -> list[str]:
        """Writes the graph atomically, in the format of the extension of `path`.

        Returns notes on anything that the format cannot store.
        """
        return _native.write_graph(self._native, get_native_names(self), path, (threads, progress))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        return self._native == other._native and np.array_equal(self.names, other.names)

    def __repr__(self) -> str:
        return f"<Graph of {self.node_count} nodes and {self.edge_count} edges>"

    def __getstate__(self) -> tuple[Any, ...]:
        return (*self._native.to_csr(), self._names, self.notes, *export_relations(self._native))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        offsets, targets, weights, self._names, self.notes, *relations = state
        self._native = restore_graph((offsets, targets, weights), relations, (None, None))


def planted(
    nodes: int,
    edges: int,
    *,
    classes: int | None = None,
    mixing: float | None = None,
    seed: int | None = None,
) -> tuple[Graph, Array]:
    """A random graph of communities with heavy-tailed degrees, and each node's community.

    There are 10 `classes` by default, and a `mixing` share of 0.3 of the edges ignore them.
    """
    options = {"classes": classes, "mixing": mixing, "seed": seed}
    native, labels = _native.generate_planted(
        require_non_negative(nodes, "nodes"),
        require_non_negative(edges, "edges"),
        options,
        (None, None),
    )
    return wrap_native(native), labels.view(np.intp)


def wrap_native(
    native: _native.Graph, names: Names | None = None, notes: Sequence[str] = ()
) -> Graph:
    graph = Graph.__new__(Graph)
    graph._native, graph._names, graph.notes = native, names, tuple(notes)
    return graph


def as_graph(data: Any, run: RunContext) -> Graph:
    return data if isinstance(data, Graph) else Graph(data, threads=run[0], progress=run[1])


def as_paths(data: Any) -> list[Path]:
    """`data` as a list of paths, or an empty list if it is neither a path nor a list of paths."""
    items = data if isinstance(data, list | tuple) else [data]
    return list(items) if all(isinstance(item, str | os.PathLike) for item in items) else []


def require_paths(data: Any) -> list[Path]:
    if paths := as_paths(data):
        return paths
    raise TypeError(f"expected a path or a list of at least one path, not {data!r:.80}")


def require_non_negative(value: int, name: str) -> int:
    if value < 0:
        raise ValueError(f"{name} is {value}, but it must not be negative")
    return value


def find_nodes(graph: Graph, queries: Array, threads: int | None) -> Array:
    """The index of each query, or `ABSENT`. `queries` must come from `as_ids`."""
    if graph._names is not None:
        return graph._names.match(queries, threads)
    if queries.dtype != np.int64:
        raise TypeError(f"this graph's nodes are the integers from 0, not {format_items(queries)}")
    return np.where((queries >= 0) & (queries < graph.node_count), queries, ABSENT)


def get_native_names(graph: Graph) -> _native._Names:
    return graph.node_count if graph._names is None else graph._names.to_native()


def build_unknown_node_error(graph: Graph, nodes: Array) -> ValueError:
    return ValueError(
        f"the graph has no node {format_items(nodes)}: "
        f"its {graph.node_count} nodes are {format_items(graph.names)}"
    )


def get_row_names(points: Any) -> Any:
    """The names that the index of a pandas frame gives its rows, if any."""
    if not is_instance(points, "pandas", "DataFrame") or np.array_equal(
        points.index, range(len(points))
    ):
        return None
    if points.index.dtype.kind in "iu":
        raise ValueError(
            "the frame's index is of integers other than 0, 1, 2…, so a node's number could mean "
            "either: pass names=frame.index to use the index, or frame.to_numpy() for positions"
        )
    return points.index


def align_names(names: Any, table: Any) -> Array:
    """A copy of the names of a table's rows, in the order of the rows."""
    is_frame = is_instance(table, "pandas", "DataFrame")
    row_count = table.shape[0] if hasattr(table, "shape") else len(table)
    row_keys = as_keys(table.index) if is_frame else np.arange(row_count)
    return as_array(align_to_rows(names, row_keys, "the names"), "the names").copy()


def find_row_columns(frame: Any) -> Array | None:
    """The column that has each row's name, if the rows and the columns have the same names."""
    if frame.shape[0] != frame.shape[1]:
        return None
    order = find_keys(as_keys(frame.columns), as_keys(frame.index))
    if order is None:
        # `read_csv` gives an index of integers, and the same integers as text for the columns.
        return find_keys(as_keys(map(str, frame.columns)), as_keys(map(str, frame.index)))
    return order


def _find_adjacency_order(frame: Any) -> Array | None:
    """`find_row_columns` for an adjacency matrix, and None for a table of edges."""
    order = find_row_columns(frame)
    if order is None:
        is_pivot = frame.index.dtype.kind not in "iu" or (frame.index.name and frame.columns.name)
        is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
        if is_pivot and is_numeric and frame.columns.isin(frame.index).any():
            raise ValueError(
                "the frame is a matrix whose rows and columns name different nodes: call "
                "frame.reindex(index=nodes, columns=nodes, fill_value=0), or for a table of "
                "edges use Graph.from_table"
            )
        return None
    # Two or three numbered columns can also be a few edges.
    if len(frame) > 3 or not is_default_index(as_keys(frame.columns)):
        return order
    matrix = frame.to_numpy()[:, order]
    if np.array_equal(matrix, matrix.T):
        raise ValueError(
            "the frame could be a matrix or a list of edges: pass frame.to_numpy() for the first, "
            "or use Graph.from_table"
        )
    return None


def _build_from_edges(
    edges: _edges.Edges, options: Mapping[str, Any], complete: bool, run: RunContext
) -> Graph:
    ends = np.sort(edges.ends, axis=1) if edges.is_undirected else edges.ends
    pieces, unweighted = [(ends, edges.weights)], bool(options.get("unweighted"))
    with name_edges_in_errors(edges.names):
        if edges.is_directed or edges.types is not None or edges.directions is not None:
            native = _native.Graph.from_typed_edges(
                len(edges.names), pieces[0], *edges.encode_types(), unweighted, run
            )
        else:
            native = _native.Graph.from_edges(len(edges.names), pieces, unweighted, run)
    notes = [*edges.notes, *filter(None, [native.format_pooling_note()])]
    return wrap_native(native, Names(edges.names, complete=complete, sides=edges.sides), notes)
