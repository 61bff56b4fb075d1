"""A scikit-learn classifier that learns from labelled and unlabelled rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from . import _native
from ._affinities import is_distance_matrix, rescale_affinities
from ._classes import as_markers, encode_labels
from ._columns import as_array, as_contiguous, as_numbers, is_arrow, is_instance, is_series
from ._frames import blank_columns, drop_pandas_index, has_numeric_columns
from ._graph import Graph, find_row_columns, wrap_native
from ._keys import align_columns, align_to_rows, as_keys, get_column_names, is_default_index
from ._labelling import propagate
from ._model import LazyModel
from ._options import Array, Path
from ._points import Index
from ._tables import as_native_table, resolve_columns

__all__ = ["GraphClassifier"]

UNLABELLED = -1
COLUMN_ROLES = ("categorical", "numeric", "ignore")


class GraphClassifier(ClassifierMixin, BaseEstimator):
    """Labels the rows whose `y` is −1 from the others, and new rows as it labelled those.

    It replaces scikit-learn's `LabelSpreading`, with nothing to tune. With the kernels "knn" and
    "rbf", `X` is a sparse matrix, an array in which NaN is a missing cell, or a pandas, Polars or
    PyArrow frame with numbers, text, Booleans and dates, whose columns are later matched by name.

    Parameters
    ----------
    kernel : {"knn", "rbf", "precomputed"} or callable, default="knn"
        "knn" joins each row to its nearest, with weights that suit any scale. "rbf" gives the
        same edges the weights exp(−gamma·d²). With "precomputed", `X` holds affinities to the
        training rows, not distances. A callable is called as `kernel(training_rows, X)`, as by
        scikit-learn. Of two directions the larger counts.
    gamma : float, optional
        The scale of "rbf". It applies to the columns' own units unless `standardise` is true.
        Without it, the weights are those of "knn".
    n_neighbors : int, optional
        The neighbours of a row; 10 by default.
    alpha, max_iter, tol : optional
        As in `LabelSpreading`. Giving any of them makes "spreading" the default method.
    n_jobs : int, optional
        The threads; by default, and with −1, one per core. They never change a result.
    method : str, optional
        One of `propagraph.METHODS`; "auto" by default.
    method_options, knn_options : dict, optional
        More keywords for `propagraph.propagate` and `propagraph.Graph.knn`.
    missing_label : optional
        A label that means unlabelled besides −1, or a list of them, as in `propagraph.propagate`.
    categorical, numeric, ignore : column or list of columns, optional
        Columns to read as categories, to read as quantities, and to leave out: each by its name,
        or by its index from 0. By default the types are inferred, and ids and free text left out.
    standardise : bool, optional
        Whether every column is standardised, or none. By default, columns in different units are,
        unless `gamma` or a `metric` in `knn_options` is given.
    random_state : int or RandomState, optional
        The seed. Without it, results are repeatable too.

    Attributes
    ----------
    classes_ : the labels, ascending.
    transduction_ : each training row's label, or −1 if no path joins it to a labelled row.
    label_distributions_ : each training row's probabilities, or zeros in that case.
    X_, n_iter_, n_features_in_, feature_names_in_ : as in `LabelSpreading`. A frame that is not
        all numbers stays a frame in `X_`.
    notes_ : what was done with each column, and what the method chose.
    graph_, result_ : the `Graph` and the `Propagation` that they come from.

    Examples
    --------
    >>> model = GraphClassifier().fit([[0], [10], [90], [100]], [0, -1, -1, 1])
    >>> model.transduction_.tolist(), model.predict([[80]]).tolist()
    ([0, 0, 1, 1], [1])
    """

    # The defaults are for pickles that lack these.
    missing_label: Any = None
    categorical: Any = None
    numeric: Any = None
    ignore: Any = None
    standardise: bool | None = None
    _columns: Array | None = None
    _model: LazyModel | None = None
    _index: Index | None = None  # Only a pickle of release 0.1.0 has one.

    def __init__(
        self,
        kernel: str | Callable[[Any, Any], Any] = "knn",
        *,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        alpha: float | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
        method: str | None = None,
        method_options: Mapping[str, Any] | None = None,
        knn_options: Mapping[str, Any] | None = None,
        missing_label: Any = None,
        categorical: str | int | Iterable[Any] | None = None,
        numeric: str | int | Iterable[Any] | None = None,
        ignore: str | int | Iterable[Any] | None = None,
        standardise: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.method = method
        self.method_options = method_options
        self.knn_options = knn_options
        self.missing_label = missing_label
        self.categorical = categorical
        self.numeric = numeric
        self.ignore = ignore
        self.standardise = standardise
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> GraphClassifier:
        """Labels the rows of `X`. In `y`, −1 marks a row whose label is unknown."""
        if not callable(self.kernel) and self.kernel not in ("knn", "rbf", "precomputed"):
            raise ValueError(f"kernel is {self.kernel!r}, not knn, rbf, precomputed or a callable")
        is_graph, row_keys = isinstance(X, Graph), _get_row_keys(X)
        if is_graph:
            X = X.to_scipy()
        elif self.kernel == "precomputed" and is_instance(X, "pandas", "DataFrame"):
            X = X if (order := find_row_columns(X)) is None else X.iloc[:, order]
        X = drop_pandas_index(X)
        self._columns = get_column_names(X)
        is_frame = self._uses_table() and self._columns is not None
        if is_frame:
            validate_data(self, X, skip_check_array=True)
            self.X_ = _copy_frame(X)
        else:
            self.X_ = self._validate_matrix(X, copy=True)
        known, labels = self._read_labels(y, row_keys)
        check_consistent_length(self.X_, known)

        threads, seed = self._get_thread_count(), self._draw_seed()
        rows = None
        if self._uses_table():
            rows = self._build_dataset(X if is_frame else self.X_, seed, threads)
            self.graph_ = wrap_native(rows.graph, None, rows.notes)
        else:
            for name in (*COLUMN_ROLES, "standardise"):
                if getattr(self, name) is not None:
                    raise ValueError(f'{name} needs the kernel "knn" or "rbf"')
            self.graph_ = self._build_affinity_graph(not is_graph, threads)

        spreading = {"alpha": self.alpha, "max_iterations": self.max_iter, "tolerance": self.tol}
        method = self.method
        # "auto" rejects one class, but scikit-learn's checks fit it with no unlabelled row.
        is_constant = known.all() and (labels == labels[0]).all()
        if method is None and (is_constant or any(v is not None for v in spreading.values())):
            method = "spreading"
        options: Any = {
            **spreading,
            "seed": seed,
            "all_scores": True,
            **(self.method_options or {}),
        }
        options |= {"missing_label": "", "threads": threads}
        if rows is not None and (method is None or _native.uses_features(method)):
            options["features"] = rows.features
        self.result_ = propagate(self.graph_, known, labels, method, **options)
        self._index, self._model = None, None if rows is None else LazyModel(rows, self.result_)
        self.notes_ = [*self.graph_.notes, *self.result_.notes]
        self.classes_ = self.result_.classes
        self.label_distributions_ = self.result_.probabilities
        self.transduction_ = _mark_unreached(self.result_.labels.data, ~self.result_.reached)
        self.n_iter_ = max(self.result_.iterations, 1)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each row's class probabilities.

        With "knn" and "rbf" they come from a model that the first call fits. With affinities they
        are the weighted mean over the training rows, or zeros if none of those has any.
        """
        return self._predict_rows(X)[0]

    def predict_far(self, X: Any) -> Array:
        """Whether each row is so far from all training rows that its label is unreliable."""
        if (far := self._predict_rows(X)[1]) is None:
            raise ValueError('predict_far needs the kernel "knn" or "rbf"')
        return far

    def save(self, path: Path) -> None:
        """Writes a `.pgmodel` file, for `propagraph.load_model` and `propagraph predict`."""
        check_is_fitted(self)
        if self._model is None:
            raise ValueError('save needs a model: call fit with the kernel "knn" or "rbf"')
        self._model.save(path, self._get_thread_count())

    def predict(self, X: Any) -> Array:
        """Each row's most probable label, or −1 if no path joins it to a labelled row."""
        columns = _native.argmax_rows(as_contiguous(self.predict_proba(X), float))
        return _mark_unreached(self.classes_[columns], columns < 0)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` on the rows that `y` labels."""
        predicted, row_keys = self.predict(X), _get_row_keys(X)
        known, labels = self._read_labels(y, row_keys)
        weights = np.ones(len(known))
        if sample_weight is not None:
            weights = as_numbers(
                _align_with_rows(sample_weight, row_keys, "the weights"), "sample_weight"
            )
        check_consistent_length(predicted, known, weights)
        if not weights[known].sum() > 0:
            raise ValueError("sample_weight must have a positive sum over the labelled rows")
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(f"y has the label {labels[0]!r}, but the classes are {self.classes_}")
        return float(np.average(predicted[known] == labels, weights=weights[known]))

    def _uses_table(self) -> bool:
        return self.kernel in ("knn", "rbf")

    def _validate_matrix(self, X: Any, **options: Any) -> Any:
        allows_nan = self._uses_table()
        if allows_nan and np.ma.is_masked(X):
            X = X.astype(float).filled(np.nan)
        options["ensure_all_finite"] = "allow-nan" if allows_nan else True
        return validate_data(self, X, accept_sparse=["csr", "csc"], **options)

    def _build_dataset(self, X: Any, seed: int | None, threads: int | None) -> _native.TableDataset:
        options: Any = {"k": self.n_neighbors, "sigma": self._compute_sigma(), "seed": seed}
        options |= self.knn_options or {}
        standardise = options.pop("standardise", None)
        standardise = standardise if self.standardise is None else self.standardise
        has_units = options["sigma"] is not None or options.get("metric") == "euclidean"
        roles = tuple(resolve_columns(X, getattr(self, name), name) for name in COLUMN_ROLES)
        return _native.TableDataset(
            as_native_table(blank_columns(X, roles[-1])),
            roles,
            False if standardise is None and has_units else standardise,
            options,
            (threads, None),
        )

    def _predict_rows(self, X: Any) -> tuple[Array, Array | None]:
        """The probabilities, and the far flags unless the rows are affinities."""
        check_is_fitted(self)
        X, threads = drop_pandas_index(X), self._get_thread_count()
        if self._model is not None:
            if (names := get_column_names(X)) is None:
                X = self._validate_matrix(X, reset=False)
            elif self._columns is None or _needs_renaming(names, self._columns):
                validate_data(self, X, skip_check_array=True, reset=False)
                X = X if self._columns is None else _rename_columns(X, self._columns)
            return self._model.get_or_fit(threads)._predict_rows(X, threads)
        # scikit-learn compares names only if they are strings, and then rejects another order.
        X = X if hasattr(self, "feature_names_in_") else align_columns(X, self._columns)
        X = self._validate_matrix(X, reset=False)
        if self._index is not None:
            prediction = self._index.predict(X, self.result_, threads=threads)
            return prediction.probabilities, prediction.far
        votes = np.asarray(self._compute_affinities(X) @ self.label_distributions_)
        totals = votes.sum(axis=1, keepdims=True)
        return np.divide(votes, totals, out=np.zeros_like(votes), where=totals > 0), None

    def _read_labels(self, y: Any, row_keys: Array | None) -> tuple[Array, Array]:
        """The mask of the labelled rows, and their labels."""
        if y is None:
            raise ValueError("GraphClassifier requires y to be passed, but the target y is None")
        if is_instance(y, "pandas", "DataFrame") and y.shape[1] == 1:
            y = _align_with_rows(y.iloc[:, 0], row_keys, "the labels").to_frame()
        y = _align_with_rows(y, row_keys, "the labels")
        # `column_or_1d` would drop a mask, and turn the numbers among strings into text.
        is_flat_list = isinstance(y, list | tuple) and not any(map(np.ndim, y[:1]))
        if not (is_flat_list or is_series(y) or is_arrow(y) or np.ma.is_masked(y)):
            y = column_or_1d(y, warn=True)
        markers = [str(UNLABELLED), *as_markers(self.missing_label)]
        known, classes, codes = encode_labels(as_array(y, "y"), markers, check_numbers=False)
        if not known.any():
            raise ValueError("every row of y is -1 or missing, which means unlabelled: label some")
        check_classification_targets(classes[codes])
        return known, (np.array(classes.tolist()) if is_flat_list else classes)[codes]

    def _build_affinity_graph(self, check_distances: bool, threads: int | None) -> Graph:
        # Rows of neighbours stay rows: `_compute_affinities` transposes a callable's result.
        matrix = (
            self._compute_affinities(self.X_).T
            if callable(self.kernel)
            else self._compute_affinities(self.X_)
        )
        is_square = matrix.shape[0] == matrix.shape[1]
        if check_distances and is_square and is_distance_matrix(matrix, True):
            raise ValueError(
                "the affinities are distances, but they must be larger for closer rows: use "
                'kernel="knn" on the features, mode="connectivity" or a kernel such as exp(-d**2); '
                "if these are affinities, fit on Graph(X, symmetrise=True, check_distances=False)"
            )
        matrix = rescale_affinities(matrix) if is_square else matrix
        return Graph(matrix, symmetrise=True, check_distances=False, threads=threads)

    def _compute_affinities(self, X: Any) -> Any:
        if callable(self.kernel):
            X = check_array(self.kernel(self.X_, X), accept_sparse=["csr", "csc"]).T
        check_non_negative(X, "GraphClassifier, as affinities")
        return X

    def _compute_sigma(self) -> float | None:
        if self.kernel != "rbf" or self.gamma is None:
            return None
        if not self.gamma > 0:
            raise ValueError(f"gamma is {self.gamma}, but it must be positive")
        return self.gamma**-0.5

    def _get_thread_count(self) -> int | None:
        if self.n_jobs is None or self.n_jobs == -1:
            return None
        from joblib import effective_n_jobs

        return effective_n_jobs(self.n_jobs)

    def _draw_seed(self) -> int | None:
        if self.random_state is None or isinstance(self.random_state, int | np.integer):
            return None if self.random_state is None else int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._uses_table()
        if self.kernel == "precomputed":
            tags.input_tags.pairwise = tags.input_tags.positive_only = True
            # The checks pass dot products, which do not say which rows are neighbours.
            tags.classifier_tags.poor_score = True
        return tags


def _copy_frame(frame: Any) -> Any:
    if has_numeric_columns(frame):
        options = {"ensure_all_finite": False, "copy": True}
        return check_array(frame, accept_sparse=["csr", "csc"], **options)
    # Other frames are immutable.
    return frame.copy() if is_instance(frame, "pandas", "DataFrame") else frame


def _needs_renaming(names: Array, expected: Array) -> bool:
    """Whether the names differ and one frame has the default 0, 1, 2…, which are positions."""
    has_default = is_default_index(names) or is_default_index(expected)
    return has_default and not set(expected.tolist()) <= set(names.tolist())


def _rename_columns(frame: Any, names: Array) -> Any:
    texts = list(map(str, names))
    if is_instance(frame, "pandas", "DataFrame"):
        return frame.set_axis(texts, axis=1)
    if is_instance(frame, "polars", "DataFrame"):
        return frame.rename(dict(zip(frame.columns, texts, strict=True)))
    return frame.rename_columns(texts)


def _get_row_keys(X: Any) -> Array | None:
    if isinstance(X, Graph):
        return X.names
    return as_keys(X.index) if is_instance(X, "pandas", "DataFrame") else None


def _align_with_rows(column: Any, row_keys: Array | None, argument_name: str) -> Any:
    """Cross-validation slices by position, so an index unrelated to that of X is positions."""
    if row_keys is None and isinstance(column, Mapping):
        row_keys = np.arange(len(column))
    return (
        column if row_keys is None else align_to_rows(column, row_keys, argument_name, strict=False)
    )


def _mark_unreached(labels: Array, unreached: Array) -> Array:
    if unreached.any():
        labels = labels.astype(labels.dtype if labels.dtype.kind in "if" else object)
        labels[unreached] = UNLABELLED
    return labels
