"""Nearest-neighbour search, and out-of-sample prediction for new points."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from . import _native
from ._columns import as_contiguous, format_items
from ._graph import Graph, align_names, get_row_names, wrap_native
from ._keys import align_columns, as_keys, get_column_names
from ._matrices import as_points
from ._names import ABSENT
from ._options import Array, KnnOptions, ProgressCallback
from ._results import MaskedArray, Propagation, Smoothing, decode_labels

if TYPE_CHECKING:
    from typing_extensions import Unpack


def nearest(
    points: Any,
    k: int | None = None,
    *,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[KnnOptions],
) -> tuple[Array, Array]:
    """The indices and distances of each row's `k` nearest other rows, nearest first.

    >>> indices, distances = nearest([[0.0], [1.0], [5.0]], k=1)
    >>> indices.tolist(), distances.tolist()
    ([[1], [0], [1]], [[1.0], [1.0], [4.0]])
    """
    return _unpack_neighbours(
        *_native.find_nearest(as_points(points), {"k": k, **options}, (threads, progress)), k
    )


def _unpack_neighbours(
    indices: Array, distances: Array, notes: list[str], k: int | None
) -> tuple[Array, Array]:
    if k is not None and indices.shape[1] < k:
        warnings.warn("; ".join(notes), stacklevel=3)
    return indices.astype(np.intp), distances


@dataclass(frozen=True, eq=False)
class Prediction:
    """The labels that an `Index` predicts for new points, one row per point."""

    labels: MaskedArray
    """Masked where none of a point's neighbours was reached."""
    probabilities: Array
    classes: Array
    far: Array
    """Whether a point is so far from all indexed rows that its label is unreliable."""


@dataclass(frozen=True, eq=False)
class ValuePrediction:
    """The values that an `Index` predicts from the result of `smooth`, one item per point."""

    values: MaskedArray
    """Masked, and NaN, where none of a point's neighbours was reached."""
    far: Array
    """Whether a point is so far from all indexed rows that its value is unreliable."""


class Index:
    """A reusable nearest-neighbour index. It keeps its own copy of the points.

    If both the points and later queries have named columns, those are matched by name.

    >>> from propagraph import propagate
    >>> index = Index([[0.0], [10.0], [90.0], [100.0]])
    >>> result = propagate(index.graph(), {0: "low", 3: "high"})
    >>> index.predict([[80.0]], result).labels.tolist()
    ['high']
    """

    _columns: Array | None = None  # The default is for pickles that lack it.

    def __init__(
        self,
        points: Any,
        k: int | None = None,
        *,
        names: Any = None,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[KnnOptions],
    ) -> None:
        self._points, self._k, self._options = as_points(points).copy(), k, {"k": k, **options}
        names = get_row_names(points) if names is None else names
        self._names = None if names is None else align_names(names, points)
        self._columns = None if (columns := get_column_names(points)) is None else columns.copy()
        self._native = _native.Index(self._points, self._options, (threads, progress))

    def graph(
        self, *, threads: int | None = None, progress: ProgressCallback | None = None
    ) -> Graph:
        """The same graph as `Graph.knn` gives."""
        native, notes = self._native.build_graph((threads, progress))
        return Graph(wrap_native(native, None, notes), names=self._names)

    def nearest(
        self, queries: Any, *, threads: int | None = None, progress: ProgressCallback | None = None
    ) -> tuple[Array, Array]:
        """The indices and distances of the indexed rows that are nearest to each query."""
        queries = as_points(align_columns(queries, self._columns))
        return _unpack_neighbours(*self._native.find_nearest(queries, (threads, progress)), self._k)

    @overload
    def predict(
        self,
        points: Any,
        result: Propagation,
        *,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> Prediction: ...

    @overload
    def predict(
        self,
        points: Any,
        result: Smoothing,
        *,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> ValuePrediction: ...

    def predict(
        self,
        points: Any,
        result: Propagation | Smoothing,
        *,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> Prediction | ValuePrediction:
        """Labels or values for new points, from the `result` of a run on the indexed ones."""
        if not isinstance(result, Propagation | Smoothing):
            raise TypeError(f"result must be from propagate or smooth, not {type(result).__name__}")
        run, rows = (threads, progress), self._find_result_rows(result, threads)
        points = as_points(align_columns(points, self._columns))
        if isinstance(result, Smoothing):
            known = as_contiguous(result.values.filled(np.nan)[rows], float)
            values, far = self._native.predict_values(points, known, run)
            return ValuePrediction(np.ma.MaskedArray(values, np.isnan(values)), far)
        known = as_contiguous(result.probabilities[rows], float)
        probabilities, far = self._native.predict(points, known, run)
        labels = decode_labels(result.classes, _native.argmax_rows(probabilities))
        return Prediction(labels, probabilities, result.classes.copy(), far)

    def _find_result_rows(
        self, result: Propagation | Smoothing, threads: int | None
    ) -> Array | slice:
        """The result's row for each indexed row. A graph that was read back may differ in order."""
        if self._names is None or result._names is None:
            return slice(None)
        names = as_keys(self._names)
        if np.array_equal(names, result.names):
            return slice(None)
        rows = result._names.match(names, threads)
        if (rows == ABSENT).any():
            raise ValueError(
                f"the result has no node {format_items(names[rows == ABSENT])}: its nodes are "
                f"{format_items(result.names)}, so it was not computed on the indexed points"
            )
        return rows

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An index depends only on its points and options, so rebuilding it is deterministic.
        vars(self).update(state)
        self._native = _native.Index(as_points(self._points), self._options, (None, None))
