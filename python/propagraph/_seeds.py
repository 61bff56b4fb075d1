"""Conversion of known labels and values, in every accepted container, to the crate's seeds."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _native
from ._classes import as_markers, encode_labels, encode_values
from ._columns import (
    as_array,
    as_contiguous,
    factorize,
    find_missing,
    format_items,
    infer_numeric_dtype,
    is_instance,
    to_object_array,
)
from ._graph import Graph, build_unknown_node_error, find_nodes, wrap_native
from ._keys import align_to_nodes, find_keys, get_keys, is_default_index
from ._names import ABSENT, Names, as_ids
from ._options import Array

_LABEL_SET_TYPES = (set, frozenset, list, tuple, np.ndarray)


class NoSeedsError(ValueError):
    """Every label means "unlabelled", or there is none."""


@dataclass
class SeededGraph:
    """Seeds, and their graph, which may have gained labelled nodes that have no edge."""

    graph: Graph
    seeds: _native.Seeds
    classes: Array
    """The label of each of the crate's classes."""
    notes: list[str]

    def with_decision_rule(
        self, priors: Mapping[Any, float] | None, raw_maximum: bool
    ) -> SeededGraph:
        if priors is None:
            return replace(self, seeds=self.seeds.with_decision_rule(None)) if raw_maximum else self
        if raw_maximum:
            raise ValueError("priors and raw_maximum each set the decision rule: pass only one")
        classes, proportions = self.classes.tolist(), dict(priors)
        if proportions.keys() != set(classes):
            raise ValueError(
                f"priors must give a proportion for each of {classes}, not {list(proportions)}"
            )
        return replace(
            self, seeds=self.seeds.with_decision_rule([proportions[label] for label in classes])
        )


def build_label_seeds(
    graph: Graph,
    nodes: Any,
    labels: Any,
    multi_label: bool,
    missing_label: Any,
    threads: int | None,
) -> SeededGraph:
    nodes, labels = _align_nodes_and_targets(graph, nodes, labels, "labels")
    labels = as_array(labels, "the labels")
    _require_same_length(nodes, labels, "labels")
    sizes = np.ones(len(nodes), np.intp)
    if multi_label and labels.dtype == object:
        sets = [item if isinstance(item, _LABEL_SET_TYPES) else [item] for item in labels]
        sizes[:] = list(map(len, sets))
        labels = to_object_array([label for item in sets for label in item])
    # With an item for every node, −1 is as likely a placeholder as it is in a file.
    known, classes, codes = encode_labels(
        labels, as_markers(missing_label), check_numbers=len(nodes) >= graph.node_count
    )
    rows = np.arange(len(nodes)).repeat(sizes)[known]
    # A seed with an empty set is a negative example for every class.
    is_seed = sizes == 0
    is_seed[rows] = True
    if not is_seed.any():
        raise NoSeedsError("there are no seeds: give at least one node a label")
    graph, seed_indices, notes = find_or_add_nodes(graph, nodes[is_seed], threads)
    indices = seed_indices[is_seed.cumsum()[rows] - 1]
    if multi_label:
        indices = np.concatenate([indices, seed_indices])
        codes = np.concatenate([codes, np.full(len(seed_indices), -1)])
    try:
        seeds = _native.Seeds.from_classes(
            _as_unsigned(indices), as_contiguous(codes, np.intp), multi_label
        )
    except ValueError:
        _reject_conflicting_seeds(graph, indices, classes[codes], ", or pass multi_label=True")
        raise
    return SeededGraph(graph, seeds, classes, notes)


def build_seeds(
    graph: Graph,
    nodes: Any,
    labels: Any,
    values: Any,
    multi_label: bool,
    missing_label: Any,
    threads: int | None,
) -> SeededGraph:
    """The seeds of a function that takes either `labels` or real `values`."""
    if values is None:
        return build_label_seeds(graph, nodes, labels, multi_label, missing_label, threads)
    if labels is not None:
        raise TypeError("give labels or values, not both")
    if multi_label:
        raise TypeError("multi_label applies to labels, not to values")
    return build_value_seeds(graph, nodes, values, missing_label, threads)


def build_value_seeds(
    graph: Graph, nodes: Any, values: Any, missing_label: Any, threads: int | None
) -> SeededGraph:
    nodes, values = _align_nodes_and_targets(graph, nodes, values, "values")
    values = encode_values(values, as_markers(missing_label))
    _require_same_length(nodes, values, "values")
    nodes, values = nodes[~np.isnan(values)], values[~np.isnan(values)]
    if np.isinf(values).any():
        raise ValueError(
            f"values must be finite, unlike that of {format_items(nodes[np.isinf(values)])}"
        )
    graph, indices, notes = find_or_add_nodes(graph, nodes, threads)
    try:
        seeds = _native.Seeds.from_values(_as_unsigned(indices), values)
    except ValueError:
        _reject_conflicting_seeds(graph, indices, values, "")
        raise
    return SeededGraph(graph, seeds, np.empty(0), notes)


def _align_nodes_and_targets(
    graph: Graph, nodes: Any, targets: Any, argument_name: str
) -> tuple[Array, Any]:
    """The nodes by name, and the label or value of each."""
    if nodes is None or targets is None:
        argument = targets if nodes is None else nodes
        if is_instance(argument, "pandas", "DataFrame"):
            argument = _select_seed_rows(argument, argument_name, bool(graph.sides))
        if isinstance(argument, Mapping):
            return as_array(list(argument), "the nodes"), list(argument.values())
        if is_instance(argument, "pandas", "Series"):
            argument = argument if graph._names is None else graph._names.qualify_index(argument)
            return as_array(argument.index, "the nodes"), argument
        if targets is None:
            raise TypeError(
                f"give nodes and {argument_name}, or a dict or Series of {argument_name} by node, "
                f"or {argument_name}=… with an item for every node"
            )
        return graph.names, align_to_nodes(targets, graph.names, None, f"the {argument_name}")
    if isinstance(nodes, set | frozenset) and get_keys(targets) is None:
        raise TypeError(
            f"the nodes are a set, which has no order: pass a list, or a dict of {argument_name}"
        )
    nodes, row_keys = list_nodes(graph, nodes)
    targets = targets if graph._names is None else graph._names.qualify_index(targets)
    return nodes, align_to_nodes(targets, nodes, row_keys, f"the {argument_name}")


def list_nodes(graph: Graph, nodes: Any) -> tuple[Array, Array | None]:
    """The names that a list or a mask selects, and their index if it is a Series."""
    nodes = nodes if graph._names is None else graph._names.qualify_values(nodes)
    keys = get_keys(nodes)
    is_mapping = keys is not None and isinstance(nodes, Mapping)
    items = as_array(list(nodes.values()) if is_mapping else nodes, "the nodes")
    if items.dtype != bool:
        return (as_array(nodes, "the nodes"), None) if is_mapping else (items, keys)
    if keys is not None:
        # A default index is positions, unless it has every node's name.
        is_positional = not is_mapping and is_default_index(keys)
        if not is_positional or find_keys(keys, graph.names) is not None:
            return keys[items], keys[items]
    if len(items) != graph.node_count:
        raise ValueError(f"the mask has {len(items)} items for {graph.node_count} nodes")
    return graph.names[items], None if keys is None else keys[items]


def _select_seed_rows(frame: Any, argument_name: str, has_sides: bool) -> Any:
    """The given labels or values of a result's table. Its other rows are inferred."""
    column = "label" if argument_name == "labels" else "value"
    is_result = {column, "status"} <= set(frame.columns)
    statuses = ["seed", "inferred", "uncertain", "unreached"]
    if not is_result or not frame["status"].isin(statuses).all():
        raise TypeError(
            f"the {argument_name} are a data frame with the columns {list(frame.columns)}: "
            f"pass its column of nodes and its column of {argument_name}, "
            f"or a Series of {argument_name} by node"
        )
    keys = ["side", "node"] if has_sides and "side" in frame.columns else "node"
    frame = frame.set_index(keys) if "node" in frame.columns else frame
    return frame.loc[frame["status"] == "seed", column]


def _require_same_length(nodes: Array, targets: Array, argument_name: str) -> None:
    if len(nodes) != len(targets):
        raise ValueError(f"there are {len(targets)} {argument_name} for {len(nodes)} nodes")


def _as_unsigned(indices: Array) -> Array:
    return as_contiguous(indices, np.intp).view(np.uintp)


def find_or_add_nodes(
    graph: Graph, nodes: Array, threads: int | None, description: str = "labelled nodes"
) -> tuple[Graph, Array, list[str]]:
    """The nodes' indices. A node that is absent from an edge list is added as an isolated node."""
    nodes = as_ids(infer_numeric_dtype(nodes)) if len(nodes) else np.empty(0, np.int64)
    indices = find_nodes(graph, nodes, threads)
    is_absent = indices == ABSENT
    if not is_absent.any():
        return graph, indices, []
    if (
        is_absent.all()
        or graph._names is None
        or graph._names.complete
        or find_missing(nodes).any()
    ):
        raise build_unknown_node_error(graph, nodes[is_absent])
    added_names, codes = factorize(nodes[is_absent].tolist())
    indices[is_absent] = graph.node_count + codes
    graph, note = add_nodes(graph, added_names, threads, description)
    return graph, indices, [note]


def add_nodes(
    graph: Graph, added_names: Array, threads: int | None, description: str
) -> tuple[Graph, str]:
    """Appends isolated nodes with a warning, which is also returned as a note."""
    names = Names(
        infer_numeric_dtype(np.concatenate([graph.names.astype(object), added_names])),
        complete=False,
        sides=graph.sides,
    )
    native = graph._native.with_isolated_nodes(len(added_names), (threads, None))
    note = (
        f"{len(added_names)} {description} have no edge, and come last in the result: "
        f"{format_items(added_names)}"
    )
    warnings.warn(note, stacklevel=5)
    return wrap_native(native, names, graph.notes), note


def _reject_conflicting_seeds(graph: Graph, indices: Array, targets: Array, hint: str) -> None:
    """Reports a conflict by name and label, where the crate's message would show indices."""
    first_targets: dict[int, Any] = {}
    for index, item in zip(indices.tolist(), targets.tolist(), strict=True):
        if first_targets.setdefault(index, item) != item:
            node = format_items(graph.names[[index]])
            both = f"{first_targets[index]!r} and {item!r}"
            raise ValueError(f"node {node} is given both {both}: keep one{hint}") from None
