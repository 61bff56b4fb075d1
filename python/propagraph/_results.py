"""The results of `propagate` and `smooth`. Large arrays are computed lazily."""

from __future__ import annotations

import warnings
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _native
from ._columns import to_object_array
from ._matrices import to_csr
from ._names import build_node_index
from ._options import Array
from ._seeds import SeededGraph

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array

MaskedArray: TypeAlias = "np.ma.MaskedArray[Any, Any]"


def decode_labels(classes: Array, columns: Array) -> MaskedArray:
    """`classes[columns]`, masked where the column is −1.

    Much code ignores a mask, so the masked data differs from every class, except for booleans.
    """
    fill_value: Any = {"f": np.nan, "M": "NaT", "m": "NaT", "O": None}.get(classes.dtype.kind, "")
    if classes.dtype.kind in "iu":
        limits = np.iinfo(classes.dtype)
        fill_value = next((n for n in (-1, limits.max) if n >= limits.min and n not in classes), 0)
    table = np.concatenate([classes, np.array([fill_value], classes.dtype)])
    return np.ma.MaskedArray(table[columns], columns < 0)


class _Result:
    method: str
    """The name of the method."""
    summary: str
    """A one-line summary of the run."""
    notes: list[str]
    """Human-readable notes on what the method chose or learned."""
    iterations: int
    """The epochs, or the solver's iterations."""
    passes: int = 0
    """The passes over the full graph that refined a result on its sparsifier."""
    residual: float | None
    """The relative residual, for a method that solves a linear system."""
    reached_after_epoch: list[int]
    """The number of nodes reached after each epoch, for a method that works in epochs."""
    held_out_accuracy: float | None
    """The accuracy as held-out seeds estimate it, if they can support an estimate."""
    held_out_interval: tuple[float, float] | None = None
    """A 95% confidence interval of that accuracy."""
    _held_out: tuple[list[tuple[float, bool]] | None, bool] | None = None
    """The out-of-fold predictions, and whether the seeds are shifted. Release 0.1.0 had none."""
    reached: Array
    """Whether any seed reached each node."""
    seeds: Array
    """The node indices of the seeds, ascending."""

    def __init__(
        self, native: _native.Propagation, seeded: SeededGraph, threads: int | None
    ) -> None:
        vars(self).update(native.build_report())
        self.seeds = self.seeds.view(np.intp)
        self.notes = seeded.notes + self.notes
        self._native, self._names, self._run = native, seeded.graph._names, (threads, None)

    @property
    def names(self) -> Array:
        """The node of each row: the graph's `names`, and any isolated nodes that were added."""
        return np.arange(len(self.reached)) if self._names is None else self._names.array

    @property
    def status(self) -> Array:
        """`seed`, `inferred` or `unreached`, for each node."""
        codes = self.reached.astype(np.intp)
        codes[self.seeds] = 2
        return to_object_array(["unreached", "inferred", "seed"])[codes]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} by {self.summary}>"

    def __getstate__(self) -> dict[str, Any]:
        for name, member in vars(type(self)).items():
            if isinstance(member, cached_property):
                getattr(self, name)
        return {name: value for name, value in vars(self).items() if name != "_native"}


class Propagation(_Result):
    """Labels, scores and probabilities for every node, in the order of `names`."""

    labels: MaskedArray
    """Each node's label, or with `multi_label` its most probable one. Masked where unreached."""
    classes: Array
    """The label of each column, ascending if the labels can be compared."""
    multi_label: bool
    """Whether a node may have several labels, which are then in `label_sets` and `membership`."""

    def __init__(
        self, native: _native.Propagation, seeded: SeededGraph, threads: int | None
    ) -> None:
        super().__init__(native, seeded, threads)
        self.classes, self.multi_label = seeded.classes, native.is_multi_label
        self.labels = decode_labels(self.classes, native.compute_label_columns(self._run))
        self.reached = ~np.ma.getmaskarray(self.labels)

    @cached_property
    def _scores(self) -> Array:
        return self._native.compute_scores(self._run)

    @cached_property
    def _probabilities(self) -> Array:
        return self._native.compute_probabilities(self._run)

    def _require_all_scores(self, table: Array) -> Array:
        if table.shape[1] == 0:
            raise ValueError(
                f"with {len(self.classes)} classes only each node's best scores were kept: "
                "pass all_scores=True to keep all"
            )
        return table

    @property
    def scores(self) -> Array:
        """The method's own solution before the decision rule, node by class. Zeros if unreached."""
        return self._require_all_scores(self._scores)

    @property
    def probabilities(self) -> Array:
        """Node by class: certain for a seed, and zeros if unreached. `auto` calibrates them."""
        return self._require_all_scores(self._probabilities)

    @cached_property
    def confidence(self) -> MaskedArray:
        """The probability of each node's label."""
        return np.ma.MaskedArray(self._native.compute_confidence(self._run), ~self.reached)

    def select_confident(self, precision: float = 0.95) -> Array:
        """A mask of the most inferred nodes whose labels have `precision`, at 95% confidence.

        It needs `auto`, one class a node and randomly sampled seeds. Seeds are not selected. If
        the seeds support no selection, a warning gives the reason and how many more are needed.
        """
        if self._held_out is None:
            raise ValueError(
                "this result was pickled by a release that stored no held-out predictions: "
                "call propagate again to use select_confident"
            )
        confidences = self.confidence.filled(np.nan).copy()
        confidences[self.seeds] = np.nan
        is_selected, reason = _native.select_confident(
            self._held_out, len(self.seeds), confidences, precision, self._run
        )
        if reason is not None:
            warnings.warn(reason, stacklevel=2)
        return is_selected

    @cached_property
    def membership(self) -> csr_array:
        """Whether each node has each class, as a sparse matrix."""
        offsets, columns = self._native.compute_membership(self._run)
        return to_csr(offsets, columns, np.ones(len(columns), bool), len(self.classes))

    @property
    def label_sets(self) -> list[tuple[Any, ...]]:
        """All the labels of each node."""
        labels = self.classes[self.membership.indices].tolist()
        offsets = self.membership.indptr.tolist()
        return [tuple(labels[start:end]) for start, end in pairwise(offsets)]

    def to_dict(self) -> dict[Any, Any]:
        """Each reached node's label, or with `multi_label` the tuple of its labels."""
        labels = to_object_array(self.label_sets) if self.multi_label else self.labels.data
        nodes = self.names[self.reached].tolist()
        return dict(zip(nodes, labels[self.reached].tolist(), strict=True))

    def to_pandas(self, scores: bool = False) -> pd.DataFrame:
        """The command's table: `label`, `confidence` and `status` by `node`, and any `score_…`."""
        import pandas as pd

        labels = to_object_array(self.label_sets) if self.multi_label else self.labels.data
        if not self.reached.all():
            # Nullable integers, since NaN would turn the others into floats.
            labels = pd.Series(pd.array(labels) if labels.dtype.kind in "iub" else labels)
            labels = labels.where(self.reached).array
        columns = {"label": labels, "confidence": self.confidence, "status": self.status}
        if scores:
            columns |= {f"score_{c}": self.scores[:, i] for i, c in enumerate(self.classes)}
        return pd.DataFrame(columns, build_node_index(self._names, self.names))


class Smoothing(_Result):
    """A real value for every node, in the order of `names`."""

    values: MaskedArray
    """Masked, and NaN, where unreached."""

    def __init__(
        self, native: _native.Propagation, seeded: SeededGraph, threads: int | None
    ) -> None:
        super().__init__(native, seeded, threads)
        values = native.compute_values(self._run)
        self.reached = ~np.isnan(values)
        self.values = np.ma.MaskedArray(values, ~self.reached)

    def to_dict(self) -> dict[Any, float]:
        """Each reached node's value."""
        nodes = self.names[self.reached].tolist()
        return dict(zip(nodes, self.values.compressed().tolist(), strict=True))

    def to_pandas(self) -> pd.DataFrame:
        """The command's table: `value` and `status` by `node`."""
        import pandas as pd

        index = build_node_index(self._names, self.names)
        return pd.DataFrame({"value": self.values, "status": self.status}, index)
