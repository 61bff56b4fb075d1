"""Aligning keyed inputs by their keys: dicts, pandas Series and named columns.

The default index 0, 1, 2… may be keys or positions. It is an error if the two differ.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._columns import as_array, format_items, is_instance, to_object_array
from ._names import ABSENT, Names, as_ids
from ._options import Array


def get_keys(column: Any) -> Array | None:
    """The keys of a dict or the index of a Series."""
    if is_instance(column, "pandas", "Series"):
        return as_keys(column.index)
    return as_keys(list(column)) if _is_mapping(column) else None


def _is_mapping(column: Any) -> bool:
    # NetworkX's view of nodes is a mapping to attributes, but is used as a list of nodes.
    return isinstance(column, Mapping) and not hasattr(column, "isdisjoint")


def as_keys(items: Any) -> Array:
    return as_ids(as_array(items, "the keys"))


def is_default_index(keys: Array) -> bool:
    return keys.dtype == np.int64 and np.array_equal(keys, np.arange(len(keys)))


def find_keys(keys: Array, targets: Array) -> Array | None:
    """The index of each of `targets` in `keys`, unless one is absent or a key repeats."""
    if len(keys) == len(targets) and keys.dtype == targets.dtype and (keys == targets).all():
        return np.arange(len(keys))
    lookup = Names(keys, complete=True)
    indices = lookup.find(targets)
    is_distinct = np.array_equal(lookup.find(keys), np.arange(len(keys)))
    return indices if is_distinct and (indices != ABSENT).all() else None


def align_to_nodes(column: Any, nodes: Array, row_keys: Array | None, argument_name: str) -> Any:
    """The item of `column` for each of `nodes`, which may be a Series with the `row_keys`."""
    keys = get_keys(_require_ordered(column, argument_name))
    if keys is None:
        return column
    nodes, by_row = as_ids(nodes), None
    if not isinstance(column, Mapping):
        if row_keys is not None and np.array_equal(keys, row_keys):
            return column  # Two columns of one frame.
        by_row = None if row_keys is None else find_keys(keys, row_keys)
        if by_row is None and len(keys) == len(nodes) and is_default_index(keys):
            by_row = keys
    return _select_items(column, find_keys(keys, nodes), by_row, argument_name, nodes)


def align_to_rows(column: Any, row_keys: Array, argument_name: str, *, strict: bool = True) -> Any:
    """The item of `column` for each row. Unless `strict`, unrelated keys count as positions."""
    keys = get_keys(_require_ordered(column, argument_name))
    if keys is None:
        return column
    if len(keys) != len(row_keys):
        return _get_values(column)  # The caller reports the lengths.
    by_key = find_keys(keys, row_keys)
    is_positional = not isinstance(column, Mapping) and (
        is_default_index(keys) or is_default_index(row_keys) or (by_key is None and not strict)
    )
    return _select_items(
        column, by_key, np.arange(len(keys)) if is_positional else None, argument_name, row_keys
    )


def get_column_names(table: Any) -> Array | None:
    """The names of the columns of a pandas, Polars or Arrow table."""
    if is_instance(table, "pandas", "DataFrame") or is_instance(table, "polars", "DataFrame"):
        return as_keys(table.columns)
    return (
        as_keys(table.column_names)
        if is_instance(table, "pyarrow", "Table", "RecordBatch")
        else None
    )


def align_columns(table: Any, expected: Array | None) -> Any:
    """The `expected` columns of a table, in that order, if both sides have names."""
    names = get_column_names(table)
    if names is None or expected is None:
        return table
    indices = find_keys(names, expected)
    if indices is None:
        if is_default_index(names) or is_default_index(expected):
            return table
        raise ValueError(
            f"the columns are {format_items(names, 8)}, "
            f"but expected one each of {format_items(expected, 8)}: "
            "rename them, or pass a NumPy array to match columns by position"
        )
    if is_instance(table, "pandas", "DataFrame"):
        return table.iloc[:, indices]
    return table.select(names[indices].tolist())


def _require_ordered(column: Any, argument_name: str) -> Any:
    if isinstance(column, set | frozenset):
        raise TypeError(f"{argument_name} are a set, which has no order: pass a list, or a dict")
    return column


def _get_values(column: Any) -> Any:
    return to_object_array(list(column.values())) if isinstance(column, Mapping) else column


def _select_items(
    column: Any, by_key: Array | None, by_row: Array | None, argument_name: str, expected: Array
) -> Any:
    indices = by_row if by_key is None else by_key
    if indices is not None and (by_row is None or np.array_equal(indices, by_row)):
        return _get_values(column).take(indices)
    keys = format_items(as_keys(list(column.keys())))
    if indices is None:
        raise ValueError(
            f"{argument_name} have the keys {keys}, "
            f"but expected one each of {format_items(expected)}: "
            "correct the keys, or pass a list or a NumPy array to match by position"
        )
    raise ValueError(
        f"{argument_name} have the index {keys}, "
        f"and matching it to {format_items(expected)} by key and by "
        "position differ: pass .to_numpy() to match by position, or .loc[keys].to_numpy() by key"
    )
