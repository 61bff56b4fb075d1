"""Lookup of node indices by name.

The crate has the rules for integer and text ids. This module adds arbitrary hashable objects.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from . import _native
from ._columns import as_array, as_contiguous, format_items, is_instance, is_series, to_object_array
from ._options import Array

ABSENT = -1


def as_ids(array: Array) -> Array:
    """Ids as `int64` if they all are whole numbers that fit, which includes floats such as 7.0."""
    if array.dtype.kind in "iu" and array.dtype != np.uint64:
        return array.astype(np.int64, copy=False)
    if array.dtype == np.uint64:
        return array.astype(np.int64 if array.max(initial=0) < 2**63 else object)
    if array.dtype.kind == "f":
        are_integers = _native.are_integer_ids(
            as_contiguous(array, float), np.finfo(array.dtype).nmant + 1
        )
        return array.astype(np.int64) if are_integers else array
    if array.dtype.kind in "mM":
        return to_object_array(array)  # `astype` would turn nanoseconds into integers.
    return array.astype(object) if array.dtype.kind in "UST" else array


def argsort_ids(ids: Array, *, are_from_files: bool = False) -> Array | None:
    """The indices that sort `ids` by value, or None unless all are integers.

    A string of digits is an integer only if the ids `are_from_files`.
    """
    if ids.dtype == np.int64:
        return ids.argsort()
    if ids.dtype == object and (are_from_files or all(type(item) is int for item in ids)):
        return _native.argsort_integer_ids(list(map(str, ids)))
    return None


def as_pairs(side: str, ids: Iterable[Any]) -> Array:
    """The `(side, id)` pairs that name nodes of a bipartite graph."""
    return to_object_array([(side, id_) for id_ in as_ids(as_array(ids, "the ids")).tolist()])


class Names:
    """The distinct names of the nodes of a graph, in order.

    `complete` is false when they come from an edge list, which omits isolated nodes. If
    there are `sides`, each name is a `(side, id)` pair.
    """

    sides: tuple[str, ...] = ()

    def __init__(self, array: Array, *, complete: bool, sides: Sequence[str] = ()) -> None:
        self.array = array.view()
        self.array.flags.writeable = False
        self.complete, self.sides = complete, tuple(sides)

    @classmethod
    def from_native(cls, array: Array) -> "Names":
        """The names of a file's nodes, which are tuples only if the graph is bipartite."""
        has_sides = len(array) > 0 and isinstance(array[0], tuple)
        sides = list(dict.fromkeys(side for side, _ in array)) if has_sides else []
        return cls(array, complete=False, sides=sides)

    @classmethod
    def from_user_list(cls, names: Any) -> "Names":
        """Names from a user's list of all nodes. Fails on a duplicate."""
        result = cls(as_ids(as_array(names, "the names")).copy(), complete=True)
        is_duplicate = result.find(result.array) != np.arange(len(result.array))
        if is_duplicate.any():
            raise ValueError(
                f"the names must differ, but {format_items(result.array[is_duplicate])} repeats"
            )
        return result

    def __getstate__(self) -> dict[str, Any]:
        return {"array": self.array, "complete": self.complete, "sides": self.sides}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.array.flags.writeable = False

    @cached_property
    def _sorted_ids(self) -> tuple[Array, Array | None]:
        """The `int64` names in ascending order, and their indices unless they are sorted."""
        if (self.array[1:] > self.array[:-1]).all():
            return as_contiguous(self.array, np.int64), None
        order = self.array.argsort()
        return self.array[order], order

    @cached_property
    def _index_by_name(self) -> dict[Any, int]:
        return dict(zip(self.array.tolist(), range(len(self.array)), strict=True))

    @cached_property
    def side_indices(self) -> Array:
        """For each node of a bipartite graph, the index of its side in `sides`."""
        return np.fromiter((side != self.sides[0] for side, _ in self.array), np.uint8)

    def get_side_ids(self, side: str) -> Array:
        pairs = self.array[self.side_indices == self.sides.index(side)]
        return as_array([id_ for _, id_ in pairs], "the ids")

    def qualify_index(self, data: Any) -> Any:
        """Indexes a pandas Series or frame by `(side, id)`, if its index is named after a side."""
        if is_instance(data, "pandas", "Series", "DataFrame") and data.index.name in self.sides:
            return data.set_axis(build_node_index(self, as_pairs(data.index.name, data.index)))
        return data

    def qualify_values(self, nodes: Any) -> Any:
        """Turns a pandas column of ids that is named after a side into `(side, id)` pairs."""
        if not is_series(nodes) or nodes.name not in self.sides or nodes.dtype == bool:
            return self.qualify_index(nodes)
        pairs = as_pairs(nodes.name, nodes)
        index = self.qualify_index(nodes).index if is_instance(nodes, "pandas", "Series") else None
        return type(nodes)(pairs, index) if index is not None else pairs

    def to_native(self) -> "_native._Names":
        """The names in the form that `_native` accepts."""
        if self.sides:
            ids = [Names(self.get_side_ids(side), complete=self.complete) for side in self.sides]
            return self.sides, [item.to_native() for item in ids], self.side_indices.view(bool)
        if self.array.dtype == np.int64:
            return self.array
        return list(map(str, self.array)), self.complete

    def find(self, queries: Array) -> Array:
        """The index of each query, or `ABSENT`. `queries` must come from `as_ids`."""
        if self.array.dtype == queries.dtype == np.int64 and len(self.array):
            sorted_ids, order = self._sorted_ids
            indices = _native.find_integer_ids(sorted_ids, as_contiguous(queries, np.int64))
            return indices if order is None else np.where(indices == ABSENT, ABSENT, order[indices])
        matches = map(self._index_by_name.get, queries.tolist(), repeat(ABSENT))
        return np.fromiter(matches, np.intp, len(queries))

    def match(self, queries: Array, threads: int | None) -> Array:
        """Like `find`, but falls back on comparing text as in files, so that 7 matches "7"."""
        indices = self.find(queries)
        is_absent = indices == ABSENT
        if not is_absent.any() or self.array.dtype == queries.dtype == np.int64:
            return indices
        if self.sides:
            indices[is_absent] = self._match_sides(queries[is_absent], threads)
        elif self.array.dtype == np.int64 or set(map(type, self.array)) == {str}:
            texts = list(map(str, queries[is_absent]))
            indices[is_absent] = _native.find_names(self.to_native(), texts, (threads, None))
        return indices

    def _match_sides(self, queries: Array, threads: int | None) -> list[int]:
        """A bare id must be on exactly one side. Only a pair can name a node that is absent."""
        items = queries.tolist()
        are_pairs = [isinstance(q, tuple) and len(q) == 2 and q[0] in self.sides for q in items]
        flagged = list(zip(items, are_pairs, strict=True))
        texts = [f"{item[0]}:{item[1]}" if is_pair else str(item) for item, is_pair in flagged]
        indices = _native.find_names(self.to_native(), texts, (threads, None))
        for (item, is_pair), index in zip(flagged, indices, strict=True):
            if index == ABSENT and not is_pair:
                raise ValueError(
                    f"{item!r} is not a node of exactly one of the sides {list(self.sides)}: pass "
                    "(side, id) pairs as from graph.nodes_of(side, ids), or name the pandas index "
                    "after the side"
                )
        return list(indices)


def build_node_index(names: Names | None, nodes: Array) -> Any:
    """A pandas index of `nodes`, with the further level `side` if their graph is bipartite."""
    import pandas as pd

    if names is not None and names.sides:
        return pd.MultiIndex.from_tuples(nodes.tolist(), names=["side", "node"])
    return pd.Index(nodes, name="node", tupleize_cols=False)


@contextmanager
def name_edges_in_errors(names: Array | None) -> Iterator[None]:
    """Makes an error about an edge show node names instead of node indices."""
    try:
        yield
    except ValueError as error:
        if names is None or not hasattr(error, "edge"):
            raise
        ends, problem = error.edge
        source, target = names[ends].tolist()
        raise ValueError(f"edge {source!r}-{target!r} {problem}") from None
