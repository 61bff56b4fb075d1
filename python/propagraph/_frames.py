"""Data frames of pandas, Polars and PyArrow, and their export by the Arrow C stream interface."""

from collections.abc import Collection
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ._columns import find_missing, is_instance, is_series


def is_pandas(frame: Any) -> bool:
    return is_instance(frame, "pandas", "DataFrame")


def is_pyarrow(frame: Any) -> bool:
    return is_instance(frame, "pyarrow", "Table", "RecordBatch")


def has_numeric_columns(frame: Any) -> bool:
    """Whether every column has a type of real numbers or Booleans."""
    if is_pandas(frame):
        return all(dtype.kind in "biuf" for dtype in set(frame.dtypes))
    if is_pyarrow(frame):
        return all(map(_is_arrow_number, frame.schema.types))
    return all(dtype.is_integer() or dtype.is_float() for dtype in frame.dtypes)


def _is_arrow_number(data_type: Any) -> bool:
    from pyarrow import types

    return any(test(data_type) for test in (types.is_integer, types.is_floating, types.is_boolean))


def needs_encoding(column: Any) -> bool:
    """Whether a pandas or PyArrow column holds neither numbers nor vectors of them."""
    if not is_series(column):
        return not (
            _is_arrow_number(column.type) or column.type.num_fields or column.type == "null"
        )
    if column.dtype != object:
        return column.dtype.kind not in "biufc"
    return not all(
        isinstance(cell, Real | Decimal | np.bool_) or np.ndim(cell) for cell in column.dropna()
    )


def drop_pandas_index(frame: Any) -> Any:
    """A PyArrow table without the columns and metadata of a pandas index, or any other input."""
    if not is_pyarrow(frame) or not frame.schema.pandas_metadata:
        return frame
    index = frame.schema.pandas_metadata.get("index_columns", [])
    kept = [position for position, name in enumerate(frame.schema.names) if name not in index]
    return frame.select(kept).replace_schema_metadata()


def blank_columns(frame: Any, names: Collection[str]) -> Any:
    """Fills the named columns with NaN, so that their types need no conversion."""
    if not names:
        return frame
    if is_instance(frame, "polars", "DataFrame"):
        return frame.with_columns(**dict.fromkeys(names, np.nan))
    if is_pandas(frame):
        frame = frame.copy(deep=False)
        for position in (p for p, name in enumerate(frame.columns) if str(name) in names):
            frame.isetitem(position, np.full(len(frame), np.nan, np.float32))
    elif is_pyarrow(frame):
        import pyarrow as pa

        for name in names:
            frame = frame.set_column(frame.schema.names.index(name), name, pa.nulls(len(frame)))
    return frame


def export_arrow_stream(frame: Any) -> object:
    """The capsule of a frame's columns. The index of a pandas frame is not among them."""
    if not is_pandas(frame):
        return frame.__arrow_c_stream__()
    try:
        import pyarrow as pa
    except ImportError as error:
        raise ImportError(
            "a pandas frame with columns other than numbers needs PyArrow: pip install pyarrow"
        ) from error
    arrays = [_convert_to_arrow(name, column) for name, column in frame.items()]
    return pa.Table.from_arrays(arrays, list(map(str, frame.columns))).__arrow_c_stream__()


def _convert_to_arrow(name: Any, column: Any) -> Any:
    import pandas as pd
    import pyarrow as pa

    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif dtype.kind == "c":
        raise ValueError(f"column {name!r} has the dtype {dtype}: Complex data not supported")
    # Intervals, as from `pd.cut`, would become structs.
    if not isinstance(getattr(dtype, "categories", column).dtype, pd.IntervalDtype):
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):
            pass
    # Cells of several types become text, in which the crate finds numbers and missing markers.
    cells = column.to_numpy(object)
    if (index := next((i for i, c in enumerate(cells) if not pd.api.types.is_scalar(c)), -1)) >= 0:
        raise ValueError(
            f"column {name!r} has cells of several types, such as a {type(cells[index]).__name__} "
            f"in row {index} (counted from 0): convert the column or leave it out"
        )
    return pa.array(list(map(str, cells)), pa.large_string(), mask=find_missing(cells))
