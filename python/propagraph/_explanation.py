"""Explanations of one node's label or ranking score."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _native
from ._columns import as_array, infer_numeric_dtype, is_instance
from ._dataset import DatasetBuilder
from ._graph import build_unknown_node_error, find_nodes
from ._names import ABSENT, as_ids
from ._options import ProgressCallback, RunContext
from ._ranking import build_positive_seeds
from ._seeds import SeededGraph, build_label_seeds


class PathStep(NamedTuple):
    """One edge of a path, and the node that it leads to."""

    node: Any
    relation: str | None
    direction: str
    """`forward` if the edge points toward the seed, `backward`, or `undirected`."""


class SeedContribution(NamedTuple):
    """The support of one seed."""

    node: Any
    label: Any
    share: float
    """Its fraction of the support from all seeds, including those that are not listed."""
    feature_share: float
    """The part of `share` that comes from feature similarity."""
    path: list[PathStep]
    """A strongest path from the explained node. It is empty if only features connect them."""


@dataclass(frozen=True)
class Explanation:
    """Why a node has its label or its ranking score. It prints as text, or in a notebook as SVG."""

    node: Any
    status: str
    """`seed`, `inferred` or `unreached`."""
    label: Any
    """None in a ranking, and for an unreached node."""
    score: float | None
    """The confidence in the label, or the ranking score."""
    sources: dict[str, float]
    """The share of features, neighbours, long range, degree and each relation, largest first.
    Evidence against the result is negative, and the absolute values sum to one."""
    seeds: list[SeedContribution]
    """The seeds that contribute most, largest share first."""
    summary: str = field(repr=False)
    svg: str = field(repr=False)

    def __str__(self) -> str:
        return self.summary

    def _repr_svg_(self) -> str:
        return self.svg


def explain(
    graph: Any,
    nodes: Any = None,
    labels: Any = None,
    *,
    node: Any,
    features: Any = None,
    base_predictions: Any = None,
    max_seeds: int | None = None,
    missing_label: Any = None,
    priors: Mapping[Any, float] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Any:
    """The `Explanation` of the label and confidence that `propagate` gives `node`.

    If `nodes` are positives without labels, or all labels are equal, it explains the score of
    `rank`. If `node` is a list or an array, it returns a list of explanations from one fit.
    Each lists up to `max_seeds` seeds, by default five.

    >>> chain = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    >>> [step.node for step in explain(chain, [0], node=2).seeds[0].path]
    [1, 0]
    """
    run = (threads, progress)
    builder = DatasetBuilder(graph, features, base_predictions, run)
    if labels is None and nodes is not None and not _has_labels(nodes):
        seeded = build_positive_seeds(builder.graph, nodes, threads)
    else:
        seeded = build_label_seeds(builder.graph, nodes, labels, False, missing_label, threads)
    seeded = seeded.with_decision_rule(priors, False)
    dataset = builder.build(seeded)
    # A tuple can be the name of one node.
    is_list = isinstance(node, list | range) or getattr(node, "ndim", 0) > 0
    queries = as_array(node if is_list else [node], "node")
    if len(queries) == 0:
        return []
    queries = as_ids(infer_numeric_dtype(queries))
    indices = find_nodes(seeded.graph, queries, threads)
    if (indices == ABSENT).any():
        raise build_unknown_node_error(seeded.graph, queries[indices == ABSENT])
    explanations = _explain_indices(dataset, seeded, indices.tolist(), max_seeds, seed, run)
    return explanations if is_list else explanations[0]


def _has_labels(nodes: Any) -> bool:
    if is_instance(nodes, "pandas", "Series") and nodes.is_unique:
        raise TypeError(
            "a Series of distinct values can be positives or labels by node: pass its .tolist() "
            "for positives, or labels=… for labels"
        )
    return isinstance(nodes, Mapping) or any(
        is_instance(nodes, "pandas", name) for name in ("Series", "DataFrame")
    )


def _explain_indices(
    dataset: _native._Dataset,
    seeded: SeededGraph,
    indices: list[int],
    max_seeds: int | None,
    seed: int | None,
    run: RunContext,
) -> list[Explanation]:
    arrays = (seeded.graph.names, seeded.classes)

    def get_name(is_class: bool, index: int | None) -> Any:
        return None if index is None else arrays[is_class].item(index)

    def build_explanation(fields: dict[str, Any]) -> Explanation:
        fields["node"] = get_name(False, fields["node"])
        fields["label"] = get_name(True, fields["label"])
        fields["sources"] = dict(fields["sources"])
        fields["seeds"] = [
            SeedContribution(
                get_name(False, index),
                get_name(True, label),
                share,
                feature_share,
                [PathStep(get_name(False, step[0]), *step[1:]) for step in path],
            )
            for index, label, share, feature_share, path in fields["seeds"]
        ]
        return Explanation(**fields)

    options = {"max_seeds": max_seeds, "seed": seed}
    rows = _native.explain(dataset, seeded.seeds, indices, get_name, options, run)
    return list(map(build_explanation, rows))
