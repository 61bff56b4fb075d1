"""Conversion of data frames, arrays and sparse matrices to the crate's tables."""

from collections.abc import Collection, Iterable
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np

from ._columns import format_items
from ._feature_matrices import as_feature_matrix
from ._frames import (
    drop_pandas_index,
    export_arrow_stream,
    has_numeric_columns,
    is_pandas,
    needs_encoding,
)
from ._keys import get_column_names
from ._matrices import is_sparse

MIN_LONG_INTEGER = 10**15
"""From this magnitude on, the crate reads an Arrow column of integers as text."""


def as_native_table(data: Any, used_columns: Collection[str] | None = None) -> Any:
    """The table argument of `_native`. Of a pandas frame, only `used_columns` are converted."""
    names = None
    if is_pandas(data):
        if used_columns is not None and (used := _find_columns(data, used_columns)) is not None:
            data = data.iloc[:, used]
        if not _is_matrix(data):
            return export_arrow_stream(data)
        names = list(map(str, data.columns))
        data = _convert_to_matrix(data)
        # Names would make a sparse matrix dense.
        names = None if is_sparse(data) or len(set(names)) < len(names) else names
    elif hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", ())) != 1:
        return export_arrow_stream(drop_pandas_index(data))
    if not is_sparse(data) and np.ndim(data) != 2:
        raise ValueError(f"X must be rows of a table, but its shape is {np.shape(data)}")
    matrix = as_feature_matrix(data, "X")._replace(allows_missing=True)
    return (matrix.to_native(), None), names


def resolve_columns(data: Any, columns: Any, argument_name: str) -> list[str]:
    """The crate's name for each of `columns`, which are names, or else indices from 0."""
    if columns is None:
        return []
    columns = (
        list(columns)
        if isinstance(columns, Iterable) and not isinstance(columns, str)
        else [columns]
    )
    if columns and is_sparse(data):
        raise ValueError(
            f"{argument_name} needs a dense X: select the columns of a sparse one first"
        )
    names, width = get_column_names(data), data.shape[1]
    known = [] if names is None else names.tolist()

    def resolve(column: Any) -> str:
        # `True` equals 1, so a Boolean mask would select the wrong columns.
        if not isinstance(column, bool | np.bool_):
            if column in known:
                return str(column)
            if isinstance(column, Integral) and 0 <= int(column) < width:
                return str(int(column) + 1 if names is None else known[int(column)])
        choices = "" if names is None else f"one of {format_items(names, 8)}, or "
        raise ValueError(
            f"{argument_name} has {column!r}, but expected {choices}an index from 0 to {width - 1}"
        )

    return list(map(resolve, columns))


def _find_columns(frame: Any, names: Collection[str]) -> list[int] | None:
    """The positions of `names`, unless the frame lacks one, which the crate reports."""
    texts, expected = list(map(str, frame.columns)), set(names)
    positions = [position for position, text in enumerate(texts) if text in expected]
    return positions if expected <= set(texts) and len(positions) < len(texts) else None


def _is_matrix(frame: Any) -> bool:
    """Whether a pandas frame needs no Arrow conversion."""
    if not has_numeric_columns(frame):
        # Without PyArrow, object columns of numbers are converted here.
        return find_spec("pyarrow") is None and not any(needs_encoding(c) for _, c in frame.items())
    dtypes = set(frame.dtypes)
    if not len(frame) or not any(d.kind in "iu" and not hasattr(d, "fill_value") for d in dtypes):
        return True
    integers = frame.iloc[:, [dtype.kind in "iu" for dtype in frame.dtypes]]
    has_long_integer = (np.abs(integers.to_numpy(float, na_value=0)) >= MIN_LONG_INTEGER).any()
    return not has_long_integer or find_spec("pyarrow") is None


def _convert_to_matrix(frame: Any) -> Any:
    dtypes = set(frame.dtypes)
    if dtypes and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return frame.sparse.to_coo()
    is_single = dtypes == {np.dtype(np.float32)}
    return frame.to_numpy() if is_single else frame.to_numpy(float, na_value=np.nan)
