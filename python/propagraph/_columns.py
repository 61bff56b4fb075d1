"""Conversion of users' sequences to NumPy arrays that preserves the types of their items."""

import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from ._options import Array


def is_instance(value: object, module: str, *classes: str) -> bool:
    """`isinstance`, but false if `module` is not imported yet, so that it is never loaded here."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def is_series(value: object) -> bool:
    return is_instance(value, "pandas", "Series", "Index")


def is_arrow(value: object) -> bool:
    return is_instance(value, "pyarrow", "Array", "ChunkedArray")


def is_arrow_text(value: Any) -> bool:
    return is_arrow(value) and str(value.type) in ("string", "large_string", "string_view")


def get_arrow_text_buffers(column: Any) -> tuple[Array, Array] | None:
    """The offsets and bytes of an Arrow-backed string column, unless it is empty or has nulls."""
    if is_series(column) and getattr(column.dtype, "storage", None) == "pyarrow":
        column = column.array.__arrow_array__()
    if not is_arrow_text(column) or column.null_count:
        return None
    column = column if column.type == "large_string" else column.cast("large_string")
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if not len(column):
        return None
    _, offsets, text = column.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset)
    return as_contiguous(offsets, np.int64), np.frombuffer(text, np.uint8, offsets[-1])


def as_contiguous(array: Any, dtype: Any) -> Array:
    """The array as `_native` requires it: of this `dtype`, contiguous and aligned."""
    result = np.ascontiguousarray(array, dtype)
    return result if result.flags.aligned else result.copy()


def to_object_array(items: Collection[Any]) -> Array:
    """A one-dimensional object array, even if the items are tuples."""
    return np.fromiter(items, object, len(items))


def as_array(items: Any, argument_name: str) -> Array:
    """A one-dimensional array. Unlike `np.asarray`, it turns no number into a string or a float."""
    if isinstance(items, str | bytes) or not hasattr(items, "__iter__"):
        raise TypeError(f"{argument_name} must be a sequence, not {items!r}")
    if isinstance(items, range):
        return np.arange(items.start, items.stop, items.step)
    if np.ma.is_masked(items):
        items = items.tolist()
    elif is_arrow(items) and items.null_count:
        items = items.to_pylist()
    elif is_instance(items, "polars", "Series") and items.null_count():
        items = items.to_list()
    elif is_series(items) and not isinstance(items.dtype, np.dtype) and items.hasnans:
        items = items.astype(object)
    array = np.asarray(items) if hasattr(items, "__array__") else to_object_array(list(items))
    if array.ndim != 1:
        raise ValueError(f"{argument_name} must have one dimension, but the shape is {array.shape}")
    return infer_numeric_dtype(array)


def infer_numeric_dtype(array: Array) -> Array:
    """Converts an object array to `bool`, `int64` or `float64` if all items are of that kind."""
    if array.dtype != object or (len(array) and isinstance(array[0], str)):
        return array
    types = set(map(type, array))
    with suppress(OverflowError):
        if types and types <= {bool, np.bool_}:
            return array.astype(bool)
        if all(kind is int or issubclass(kind, np.integer) for kind in types):
            return array.astype(np.int64)
        if all(issubclass(kind, float | np.floating) for kind in types):
            return array.astype(np.float64)
    return array


def as_numbers(items: Any, argument_name: str) -> Array:
    """Real numbers as `float64`, with NaN where one is missing."""
    array = as_array(items, argument_name)
    if array.dtype == object and not any(isinstance(item, str | bytes) for item in array):
        array = np.where(find_missing(array), np.nan, array).astype(float)
    require_real(array.dtype, argument_name)
    return as_contiguous(array, float)


def require_real(dtype: np.dtype[Any], argument_name: str) -> None:
    if dtype.kind not in "biuf":
        raise TypeError(f"{argument_name} must be real numbers, but their type is {dtype}")


def find_missing(array: Array) -> Array:
    """The mask of the items that are None, NaN, NaT or pandas' NA."""
    if array.dtype != object:
        return array != array
    if "pandas" in sys.modules:
        return sys.modules["pandas"].isna(array)
    return np.fromiter((item is None or item != item for item in array), bool, len(array))


def factorize(items: Sequence[Any]) -> tuple[Array, Array]:
    """The distinct items in order of appearance, and each item's index among them."""
    code_by_item: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_by_item.__getitem__, items), np.intp, len(items))
    return to_object_array(code_by_item), codes


def format_items(items: Array, limit: int = 3) -> str:
    """The first `limit` items, for an error message."""
    shown = [str(item) if isinstance(item, str) else item for item in items[:limit].tolist()]
    return ", ".join(map(repr, shown)) + (", …" if len(items) > limit else "")
