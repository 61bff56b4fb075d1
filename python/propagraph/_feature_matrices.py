"""Conversion of features and base predictions, in every accepted container, to a matrix."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._columns import (
    as_contiguous,
    find_missing,
    format_items,
    is_arrow_text,
    is_instance,
    is_series,
)
from ._frames import export_arrow_stream, needs_encoding
from ._keys import as_keys, get_keys, is_default_index
from ._matrices import is_sparse
from ._options import Array, RunContext


class FeatureMatrix(NamedTuple):
    values: Any
    """A 2-D NumPy array or canonical CSR array of `float32` or `float64`, or an `OwnedMatrix`."""
    allows_missing: bool = False
    """Whether NaN is a missing cell."""
    ids: Array | None = None
    """The node of each row, unless the rows are positional."""
    columns: Array | None = None
    has_implicit_ids: bool = False
    """Whether `ids` are the row numbers of a table, which may have been meant as positions."""
    id_column: Any = None
    """The name of the column that `ids` are from."""
    notes: Sequence[str] = ()

    def to_native(self) -> Any:
        values = self.values
        if isinstance(values, _native.OwnedMatrix):
            return values
        if not is_sparse(values):
            return values, self.allows_missing
        arrays = (values.indptr, values.indices, values.data)
        return values.shape[1], *(as_contiguous(array, array.dtype) for array in arrays)


def as_feature_matrix(
    data: Any, argument_name: str, run: RunContext = (None, None)
) -> FeatureMatrix:
    if isinstance(data, _native.OwnedMatrix):
        return FeatureMatrix(data)
    if is_sparse(data):
        return FeatureMatrix(_as_canonical_csr(data, argument_name))
    if isinstance(data, Mapping):
        rows = _stack_rows(list(data.values()), argument_name)
        return rows._replace(ids=as_keys(list(data)))
    if is_instance(data, "pandas", "Series"):
        return _from_pandas(data.to_frame(name="values"), argument_name, run)._replace(columns=None)
    if is_instance(data, "pandas", "DataFrame"):
        return _from_pandas(data, argument_name, run)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return _from_arrow(data, argument_name, run)
    is_masked = isinstance(data, np.ma.MaskedArray)
    return FeatureMatrix(_as_dense(data, argument_name), allows_missing=is_masked)


def _select_float_dtype(dtype: Any) -> Any:
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


def _as_dense(data: Any, argument_name: str) -> Array:
    """Missing cells become NaN, and a vector becomes one column."""
    try:
        array = np.asarray(data)
        if array.dtype == object and not any(isinstance(x, str | bytes) for x in array.flat):
            is_missing = find_missing(array.ravel()).reshape(array.shape)
            array = np.where(is_missing, np.nan, array).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument_name} must be numeric rows of one length: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{argument_name} must be numeric, but the dtype is {array.dtype}")
    if array.ndim not in (1, 2):
        raise ValueError(f"{argument_name} must be node by column, but the shape is {array.shape}")
    array = np.require(array, _select_float_dtype(array.dtype), "A")
    if np.ma.is_masked(data):
        array = np.where(np.ma.getmaskarray(data), array.dtype.type(np.nan), array)
    return array[:, None] if array.ndim == 1 else array


def _as_canonical_csr(matrix: Any, argument_name: str) -> Any:
    """Shares the arrays of a canonical CSR matrix of floats, and never mutates `matrix`."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{argument_name} must be a 2-D matrix of real numbers, "
            f"but the shape is {matrix.shape} and the dtype {matrix.dtype}"
        )
    if matrix.format not in ("csr", "csc", "bsr", "coo"):
        matrix = matrix.tocoo()
    # Convert first, since duplicate entries could overflow an integer dtype when summed.
    values = np.asarray(matrix.data, _select_float_dtype(matrix.dtype))
    # SciPy's kernels do not check bounds, and its cached flags can be stale: validate a new object.
    try:
        if matrix.format == "coo":
            alias = sparse.coo_array((values, (matrix.row, matrix.col)), matrix.shape)
        else:
            constructor = getattr(sparse, f"{matrix.format}_array")
            alias = constructor((values, matrix.indices, matrix.indptr), matrix.shape)
            alias.check_format(full_check=True)
            if (np.diff(alias.indptr) < 0).any():
                raise ValueError("indptr must be non-decreasing")
    except ValueError as error:
        raise ValueError(f"{argument_name} is a malformed sparse matrix: {error}") from None
    csr = alias.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def _stack_rows(rows: list[Any], argument_name: str) -> FeatureMatrix:
    """Each row is a number, a vector, a dict or Series by column, or None if it is missing."""
    first = next((row for row in rows if np.ndim(row) or isinstance(row, Mapping)), None)
    columns = get_keys(first)
    if columns is not None:
        records = [{} if row is None else dict(row) for row in rows]
        names = list(dict.fromkeys(name for record in records for name in record))
        rows, columns = [list(map(record.get, names)) for record in records], as_keys(names)
    elif first is not None:
        missing_row = np.full(len(first), np.nan, np.float32)
        rows = [missing_row if row is None or row is np.nan else row for row in rows]
        rows = [row.tolist() if np.ma.is_masked(row) else row for row in rows]
    return FeatureMatrix(_as_dense(rows, argument_name), True, columns=columns)


def _from_pandas(frame: Any, argument_name: str, run: RunContext) -> FeatureMatrix:
    ids = as_keys(frame.index)
    has_implicit_ids = frame.index.name is None and is_default_index(ids)
    if has_implicit_ids and (id_column := _find_id_column(frame.columns)) is not None:
        id_name, others = frame.columns[id_column], np.arange(frame.shape[1]) != id_column
        frame = frame.iloc[:, others].set_axis(frame.iloc[:, id_column]).rename_axis("node")
        return _from_pandas(frame, argument_name, run)._replace(id_column=id_name)
    dtypes = set(frame.dtypes)
    if dtypes and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        values = _as_canonical_csr(frame.sparse.to_coo(), argument_name)
    elif all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        values = frame.to_numpy(_select_float_dtype(np.result_type(bool, *dtypes)))
        values = _as_dense(values, argument_name)
    elif _allows_encoding(argument_name) and any(needs_encoding(c) for _, c in frame.items()):
        return _encode(frame, argument_name, run)._replace(
            ids=ids, has_implicit_ids=has_implicit_ids
        )
    else:
        values = _stack_columns(list(frame.items()), argument_name)
    return FeatureMatrix(values, True, ids, as_keys(frame.columns), has_implicit_ids)


def _from_arrow(data: Any, argument_name: str, run: RunContext) -> FeatureMatrix:
    import pyarrow as pa

    table = pa.table(data)
    header, columns = table.column_names, list(zip(table.column_names, table.columns, strict=True))
    pandas_index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    id_column = next((header.index(name) for name in pandas_index if name in header), None)
    id_column = _find_id_column(header) if id_column is None else id_column
    if id_column is None and columns and is_arrow_text(first := table.column(0)):
        # Text that mostly repeats is a category. A few duplicates are an error later.
        id_column = 0 if 2 * len(first.unique()) > len(first) else None
    ids = np.arange(len(table)) if id_column is None else as_keys(columns.pop(id_column)[1])
    names = as_keys([name for name, _ in columns])
    if _allows_encoding(argument_name) and any(needs_encoding(column) for _, column in columns):
        table = table if id_column is None else table.remove_column(id_column)
        matrix = _encode(table.replace_schema_metadata(), argument_name, run)
    else:
        matrix = FeatureMatrix(_stack_columns(columns, argument_name), True, columns=names)
    id_name = None if id_column is None else header[id_column]
    return matrix._replace(ids=ids, has_implicit_ids=id_column is None, id_column=id_name)


def _allows_encoding(argument_name: str) -> bool:
    return argument_name.startswith("features")


def _encode(frame: Any, argument_name: str, run: RunContext) -> FeatureMatrix:
    values, notes = _native.encode_features(export_arrow_stream(frame), run)
    return FeatureMatrix(values, True, notes=[f"{argument_name}: {note}" for note in notes])


def _find_id_column(header: Any) -> int | None:
    return _native.TableSample(list(map(str, header)), []).find_id_column()


def _stack_columns(columns: list[tuple[Any, Any]], argument_name: str) -> Array:
    """Joins named pandas or Arrow columns. A column of vectors gives several columns."""
    if not columns:
        raise ValueError(f"{argument_name} has no column other than the node ids")
    blocks = []
    for name, column in columns:
        description = f"column {name!r} of {argument_name}"
        if is_series(column) and column.dtype == "category":
            categories = format_items(as_keys(column.cat.categories))
            raise ValueError(f"{description} must be numeric, but has the categories {categories}")
        is_numeric = is_series(column) and column.dtype.kind in "biuf"
        cells = column.to_numpy(float, na_value=np.nan) if is_numeric else np.asarray(column)
        is_nested = cells.dtype == object
        blocks.append(
            _stack_rows(cells.tolist(), description).values
            if is_nested
            else _as_dense(cells, description)
        )
    return np.hstack(blocks)
