"""The model that labels new rows of a table, and its `.pgmodel` file."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _native
from ._columns import to_object_array
from ._options import Array, Path
from ._results import Propagation
from ._tables import as_native_table


class Model:
    """Labels new rows of a table. `load_model` returns one.

    The rows are a pandas, Polars or PyArrow frame, an array in which NaN is a missing cell, or a
    sparse matrix. Columns are matched by name if both the model and the rows have names, and
    otherwise by position. An unseen category counts as missing.
    """

    classes_: Array
    """The label of each probability column."""
    columns: list[str] | None
    """The columns that the model reads, or None if it matches them by position."""

    def __init__(self, native: _native.TableModel) -> None:
        labels = native.class_names
        self._native, self.columns = native, native.column_names
        self.classes_ = to_object_array(labels) if isinstance(labels[0], str) else np.array(labels)

    def predict(self, X: Any, *, threads: int | None = None) -> Array:
        """Each row's most probable label."""
        return self.classes_[_native.argmax_rows(self.predict_proba(X, threads=threads))]

    def predict_proba(self, X: Any, *, threads: int | None = None) -> Array:
        """Each row's probability of each of `classes_`."""
        return self._predict_rows(X, threads)[0]

    def predict_far(self, X: Any, *, threads: int | None = None) -> Array:
        """Whether each row is so far from all fitted rows that its label is unreliable."""
        return self._predict_rows(X, threads)[1]

    def save(self, path: Path) -> None:
        """Writes a `.pgmodel` file, which replaces `path` only once it is complete."""
        self._native.save(path, (1, None))

    def _predict_rows(self, X: Any, threads: int | None) -> tuple[Array, Array]:
        return self._native.predict(as_native_table(X, self.columns), (threads, None))

    def __repr__(self) -> str:
        return f"<Model of {len(self.classes_)} classes>"

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        Model.__init__(self, _native.TableModel.from_bytes(state, (1, None)))


def load_model(path: Path) -> Model:
    """Reads a file from `GraphClassifier.save` or `propagraph label --save-model`.

    The file holds only numbers and text, so loading it runs no code. A damaged one is an error.
    """
    return Model(_native.TableModel.load(path, (1, None)))


class LazyModel:
    """The `Model` of a result, fitted on first use or when it is pickled."""

    def __init__(self, rows: _native.TableDataset, result: Propagation) -> None:
        self._class_names = _list_class_names(result.classes)
        self._threads = result._run[0]
        self._state: Model | tuple[_native.TableDataset, _native.Propagation]
        self._state = rows, result._native

    def get_or_fit(self, threads: int | None) -> Model:
        # Concurrent callers may each fit the model, with the same result.
        if not isinstance(state := self._state, Model):
            native = _native.TableModel.fit(*state, self._class_names, (threads, None))
            state = self._state = Model(native)
        return state

    def save(self, path: Path, threads: int | None) -> None:
        if self._class_names is None:
            raise ValueError(
                "a model file needs labels that are all int64, all float, all bool or all str"
            )
        self.get_or_fit(threads).save(path)

    def __getstate__(self) -> dict[str, Any]:
        self.get_or_fit(self._threads)
        return vars(self)


def _list_class_names(classes: Array) -> list[Any] | None:
    """The labels, if they have one type that a model file can store."""
    labels: list[Any] = classes.tolist() if classes.dtype.kind in "biufOUT" else [None]
    if all(isinstance(label, int) for label in labels):
        return labels if all(-(2**63) <= label < 2**63 for label in labels) else None
    is_uniform = any(all(isinstance(label, kind) for label in labels) for kind in (float, str))
    return labels if is_uniform else None
