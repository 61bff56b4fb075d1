"""The functions that run on the workers."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _edges, _native
from .._columns import as_contiguous, factorize, to_object_array
from .._names import ABSENT, Names, argsort_ids, name_edges_in_errors
from .._options import Array, Path, RunContext
from .._sparsify import build_disre
from ._files import fetch_files


class ScanResult(NamedTuple):
    """The node names, row count and reader notes of one or more shards."""

    names: Array
    row_count: int
    graph_bytes: int
    """The size of the CSR rows, if no edge is repeated."""
    notes: list[str]
    schemas: list[str]
    id_spaces: str | None
    end_names: list[set[Any]]
    """The names of the sources and of the targets, if those are different `id_spaces`."""


@dataclass(frozen=True)
class _TextShard:
    path: Path
    context: list[Path]
    """The earlier shards whose first rows determine the columns of this one."""


_Piece = tuple[Array, Array | None]


@dataclass(frozen=True)
class Job:
    """The settings of one run. Its methods are the tasks."""

    options: Mapping[str, Any]
    read: Mapping[str, Any]
    reads_files: bool
    run: RunContext

    def _read_edges(self, source: Any) -> _edges.Edges:
        if not self.reads_files:
            return _edges.from_table(source, self.read, self.run)
        if not isinstance(source, _TextShard):
            with fetch_files([source]) as paths:
                return _edges.read_parquet(paths, self.read, self.run)
        with (
            fetch_files([source.path]) as paths,
            fetch_files(source.context, is_head_only=True) as context,
        ):
            return _edges.Edges(*_native.read_edges(paths[0], context, self.read, self.run))

    def plan_shards(self, paths: list[Path]) -> list[_TextShard]:
        with fetch_files(paths, is_head_only=True) as heads:
            contexts = _native.find_shard_contexts(heads, self.read, self.run)
        path_by_head = dict(zip(map(os.path.normpath, heads), paths, strict=True))
        return [
            _TextShard(path, [path_by_head[os.path.normpath(head)] for head in context])
            for path, context in zip(paths, contexts, strict=True)
        ]

    def scan_shard(self, source: Any) -> ScanResult:
        edges = self._read_edges(source)
        end_names = edges.get_end_names() if edges.id_spaces else [set(), set()]
        return ScanResult(
            edges.order_names_by_appearance(self.run),
            len(edges.ends),
            len(edges.ends) * (8 if edges.weights is None else 16),
            list(edges.notes),
            [edges.schema] if edges.schema else [],
            edges.id_spaces,
            [set(self._normalize_names(to_object_array(names))) for names in end_names],
        )

    def merge_scans(self, scans: list[ScanResult]) -> ScanResult:
        """Keeps the order of appearance, since a later shard may hold a name that is no integer."""
        lists = [scan.names for scan in scans]
        if all(names.dtype == np.int64 for names in lists):
            names = np.concatenate(lists)
            names = names[np.sort(np.unique(names, return_index=True)[1])]
        else:
            names = factorize([name for names in lists for name in self._normalize_names(names)])[0]
        notes = dict.fromkeys(note for scan in scans for note in scan.notes)
        schemas = list(dict.fromkeys(schema for scan in scans for schema in scan.schemas))
        if len(schemas) > 1:
            raise ValueError(
                f"one shard has {schemas[0]}, but another has {schemas[1]}: give every shard the "
                "same columns, and name them in read="
            )
        end_names = [set().union(*(c.end_names[side] for c in scans)) for side in (0, 1)]
        if id_spaces := next(filter(None, (scan.id_spaces for scan in scans)), None):
            _edges.reject_shared_ids(end_names, id_spaces)
        row_count = sum(scan.row_count for scan in scans)
        graph_bytes = sum(scan.graph_bytes for scan in scans)
        return ScanResult(names, row_count, graph_bytes, list(notes), schemas, id_spaces, end_names)

    def _normalize_names(self, names: Array) -> list[Any]:
        """Names from files as strings, so that 7 in an integer shard equals "7" in a text shard."""
        return list(map(str, names.tolist())) if self.reads_files else names.tolist()

    def order_names(self, scan: ScanResult) -> ScanResult:
        order = argsort_ids(scan.names, are_from_files=self.reads_files)
        names = scan.names if order is None else scan.names[order]
        return scan._replace(names=names, end_names=[])

    def _reread_edges(self, source: Any, scan: ScanResult) -> tuple[_edges.Edges, Array]:
        """A shard's edges, and the index of each of its names among those of all shards."""
        edges = self._read_edges(source)
        node_indices = Names(scan.names, complete=False).match(edges.names, self.run[0])
        if (node_indices == ABSENT).any():
            raise ValueError("a shard changed between the two passes: do not modify shards")
        return edges, as_contiguous(node_indices, np.uint32)

    def partition_rows(
        self, source: Any, scan: ScanResult, node_count: int, shard_count: int
    ) -> list[Array]:
        edges, node_indices = self._reread_edges(source, scan)
        weights = None if edges.weights is None else as_contiguous(edges.weights, float)
        with name_edges_in_errors(scan.names):
            return _native.partition_rows(
                edges.ends,
                weights,
                edges.is_undirected,
                node_indices,
                node_count,
                shard_count,
                self.run,
            )

    def partition_shard(self, source: Any, scan: ScanResult, leaf_count: int) -> list[_Piece]:
        edges, node_indices = self._reread_edges(source, scan)
        ends, leaf_indices = _native.partition_edges(edges.ends, node_indices, leaf_count, self.run)
        ends = [np.sort(piece, axis=1) for piece in ends] if edges.is_undirected else ends
        if edges.weights is None:
            return [(piece, None) for piece in ends]
        bounds = np.cumsum([len(piece) for piece in ends[:-1]], dtype=np.intp)
        rows = np.split(leaf_indices.argsort(kind="stable"), bounds)
        return [
            (piece, edges.weights[piece_rows]) for piece, piece_rows in zip(ends, rows, strict=True)
        ]

    def build_row_shard(
        self, pieces: list[Array], scan: ScanResult, node_count: int, index: int, count: int
    ) -> Array:
        unweighted = bool(self.read.get("unweighted"))
        with name_edges_in_errors(scan.names):
            return _native.build_row_shard(pieces, node_count, index, count, unweighted, self.run)

    def answer_request(self, shard: Array, request: Array) -> Array:
        return _native.respond_from_shard(shard, request, self.run)

    def sparsify_leaf(self, pieces: list[_Piece], scan: ScanResult) -> Array:
        pieces = [
            (as_contiguous(e, np.uint32), None if w is None else as_contiguous(w, float))
            for e, w in pieces
        ]
        unweighted = bool(self.read.get("unweighted"))
        with name_edges_in_errors(scan.names):
            shard = _native.Graph.from_edges(len(scan.names), pieces, unweighted, self.run)
        return build_disre(self.options).sparsify_leaf(shard, self.run)

    def merge_parts(self, left: Array, right: Array) -> Array:
        return build_disre(self.options).merge(left, right, self.run)

    def signal_completion(self, _step: object) -> None:
        """Tells the client that a step is done, without sending or keeping its result."""
