"""Ranking from known positives, and its evaluation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._analysis import Comparison
from ._columns import as_array, is_instance
from ._dataset import DatasetBuilder
from ._graph import Graph, require_non_negative
from ._names import build_node_index
from ._options import Array, ProgressCallback
from ._seeds import SeededGraph, build_label_seeds, list_nodes

if TYPE_CHECKING:
    import pandas as pd


class Ranking:
    """How much each node resembles the known positives."""

    scores: Array
    """In the order of `names`: 1 for a known positive, 0 for a node without edges or features,
    and about 0.5 for an average node. They are not probabilities."""
    names: Array
    """The graph's `names`, and any isolated nodes that were added."""
    positives: Array
    """The node indices of the known positives, ascending."""
    notes: list[str]
    """Human-readable notes on what was learned."""

    def __init__(self, native: _native.Ranking, seeded: SeededGraph) -> None:
        self.scores, positives, notes = native.build_report()
        self.positives, self.notes = positives.view(np.intp), seeded.notes + notes
        self.names, self._native, self._order = seeded.graph.names, native, np.empty(0, np.intp)
        self._node_names = seeded.graph._names

    def select_top(self, n: int | None = None) -> Array:
        """The names of the best `n` nodes other than the known positives, best first."""
        return self.names[self._select_indices(n)]

    def to_pandas(self, n: int | None = None) -> pd.DataFrame:
        """The `score` and `rank` of the nodes of `select_top(n)`, indexed by node."""
        import pandas as pd

        indices = self._select_indices(n)
        columns = {"score": self.scores[indices], "rank": np.arange(1, len(indices) + 1)}
        return pd.DataFrame(columns, index=build_node_index(self._node_names, self.names[indices]))

    def _select_indices(self, n: int | None) -> Array:
        count = len(self.scores) if n is None else require_non_negative(n, "n")
        if not hasattr(self, "_native"):
            return self._order[:count]
        return self._native.select_top(count).view(np.intp)

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_order": self._select_indices(None)}
        return {name: value for name, value in state.items() if name != "_native"}

    def __repr__(self) -> str:
        return f"<Ranking of {len(self.scores)} nodes by {len(self.positives)} positives>"


def build_positive_seeds(
    graph: Graph, nodes: Any, threads: int | None, argument_name: str = "positives"
) -> SeededGraph:
    """Seeds of one class from a collection of nodes, or a Boolean mask."""
    is_mapping = isinstance(nodes, Mapping)
    if is_instance(nodes, "pandas", "DataFrame") or (
        is_mapping and not all(isinstance(flag, bool | np.bool_) for flag in nodes.values())
    ):
        raise TypeError(f"the {argument_name} must be a list or one column of nodes, or a mask")
    if isinstance(nodes, str | int | np.generic):
        nodes = [nodes]
    elif isinstance(nodes, set | frozenset):
        nodes = as_array(list(nodes), f"the {argument_name}")
    nodes, _ = list_nodes(graph, nodes)
    if len(nodes) == 0:
        raise ValueError(f"there are no {argument_name}: give at least one node")
    if len(nodes) == graph.node_count > 2 and set(nodes.tolist()) <= {0, 1}:
        raise ValueError(
            f"the {argument_name} have a 0 or 1 for every node: pass a Boolean mask, as in y == 1"
        )
    return build_label_seeds(graph, nodes, np.zeros(len(nodes), np.intp), False, None, threads)


def rank(
    graph: Any,
    positives: Any,
    features: Any = None,
    *,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Ranking:
    """Scores every node by how much it resembles the `positives`: a list of nodes, or a mask.

    One positive is enough. The graph's relations and the `features` are used.

    >>> graph = Graph.from_edges(["a", "b", "x"], ["b", "c", "y"])
    >>> rank(graph, ["a"]).select_top(2).tolist()
    ['b', 'c']
    """
    run = (threads, progress)
    builder = DatasetBuilder(graph, features, None, run)
    seeded = build_positive_seeds(builder.graph, positives, threads)
    return Ranking(_native.rank(builder.build(seeded), seeded.seeds, {"seed": seed}, run), seeded)


def evaluate_rank(
    graph: Any,
    positives: Any,
    negatives: Any = None,
    *,
    features: Any = None,
    n: int | None = None,
    rates: float | str | Sequence[float | str] = (),
    trials: int | None = None,
    title: str = "",
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Comparison:
    """Hides most of the `positives`, and reports the AUC and precision at `n` of `rank` on them.

    Without `negatives`, every other node counts as one. `n` defaults to the number of hidden
    positives. A rate is the fraction of the positives that `rank` gets, or a count as `"5/class"`.
    """
    run = (threads, progress)
    builder = DatasetBuilder(graph, features, None, run)
    seeded, negative_seeds = build_positive_seeds(builder.graph, positives, threads), None
    if negatives is not None:
        other = build_positive_seeds(seeded.graph, negatives, threads, "negatives")
        seeded.graph, negative_seeds = other.graph, other.seeds
    rates = [rates] if isinstance(rates, str | float | int) else rates
    options = {"rates": list(map(str, rates)), "trials": trials, "title": title}
    options |= {"n": n, "seed": seed}
    dataset = builder.build(seeded)
    return Comparison(**_native.evaluate_rank(dataset, seeded.seeds, negative_seeds, options, run))
