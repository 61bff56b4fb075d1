"""Label propagation, Laplacian smoothing, active learning and detection of label noise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._classes import as_markers
from ._dataset import DatasetBuilder
from ._graph import require_non_negative
from ._options import Array, MethodOptions, ProgressCallback
from ._results import Propagation, Smoothing
from ._seeds import NoSeedsError, build_label_seeds, build_seeds, build_value_seeds
from ._sparsify import map_files

if TYPE_CHECKING:
    from typing_extensions import Unpack


def propagate(
    graph: Any,
    nodes: Any = None,
    labels: Any = None,
    method: str | None = None,
    *,
    features: Any = None,
    base_predictions: Any = None,
    multi_label: bool = False,
    missing_label: Any = None,
    priors: Mapping[Any, float] | None = None,
    raw_maximum: bool = False,
    all_scores: bool = False,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[MethodOptions],
) -> Propagation:
    """Labels every node that a known label can reach.

    Args:
        graph: A `Graph`, or any input of its constructor.
        nodes: The labelled nodes, by their `graph.names`, or a mask over all nodes. Without
            `labels`, a dict or a pandas Series of labels by node.
        labels: Their labels, of any hashable type. A dict or Series is aligned by its keys.
            Without `nodes`, one for every node. None, NaN, a masked item and text that a file
            leaves unlabelled, such as "", mean unlabelled.
        method: One of `METHODS`. The default, `auto`, has nothing to tune.
        features: A row for each node. A NumPy or SciPy matrix is in the order of `graph.names`,
            or for an edge list with integer ids, row i is the id i. A data frame, Series, dict or
            file is aligned by node id, and its missing rows and cells are imputed.
        base_predictions: Another model's probabilities, node by class, given as `features` are.
            The columns are in ascending class order, or are named by class.
        multi_label: Lets a node have several labels, given as a set or by repeating the node.
        missing_label: A label that means unlabelled, or a list of them. A likely placeholder that
            it lacks, such as "unknown", is an error, unless it has "": then all others are classes.
        priors: The known proportion of each label among all nodes.
        raw_maximum: Labels by the largest raw score, with no correction for uneven classes.
        all_scores: Keeps every score even with thousands of classes.
        options: The method's own parameters and the `seed`: see `MethodOptions`.

    >>> chain = [[0, 3, 0], [3, 0, 1], [0, 1, 0]]
    >>> propagate(chain, [0, 2], ["cat", "dog"], "harmonic").labels.tolist()
    ['cat', 'cat', 'dog']
    """
    run = (threads, progress)
    graph = map_files(graph, options.get("memory"), run)
    builder = DatasetBuilder(graph, features, base_predictions, run)
    seeded = build_label_seeds(builder.graph, nodes, labels, multi_label, missing_label, threads)
    seeded = seeded.with_decision_rule(priors, raw_maximum)
    seeds = seeded.seeds.keep_all_scores() if all_scores else seeded.seeds
    method = _native.list_methods()[0] if method is None else method
    native = _native.propagate(builder.build(seeded), seeds, method, options, run)
    return check_has_unlabelled_node(Propagation(native, seeded, threads), missing_label)


def check_has_unlabelled_node(result: Propagation, missing_label: Any) -> Propagation:
    """Returns `result`, unless every node is a seed, as when a placeholder was read as a label."""
    if len(result.seeds) == len(result.reached) and "" not in as_markers(missing_label):
        most_common = Counter(result.labels.tolist()).most_common(3)
        counts = ", ".join(f"{label!r} ({node_count})" for label, node_count in most_common)
        raise ValueError(
            f"every node has a label, so there is nothing to infer. The most common are {counts}: "
            'pass the one that means unlabelled as missing_label, or missing_label="" if none does'
        )
    return result


def smooth(
    graph: Any,
    nodes: Any = None,
    values: Any = None,
    method: str | None = None,
    *,
    features: Any = None,
    missing_label: Any = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[MethodOptions],
) -> Smoothing:
    """Spreads real values over the graph, given as the labels of `propagate` are.

    By default it is Laplacian smoothing, which also denoises the known values, more strongly for a
    larger `lambda_`. `method` selects one of `METHODS` instead. With `features` the default is
    `auto`, which has no `lambda_`.

    >>> chain = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    >>> smooth(chain, {0: 10.0, 2: 20.0}, method="harmonic").values.round(3).tolist()
    [10.0, 15.0, 20.0]
    """
    run = (threads, progress)
    if features is not None and method is None:
        if options.get("lambda_") is not None:
            raise ValueError(
                "lambda_ is a parameter of Laplacian smoothing, which cannot use features: "
                "leave out lambda_ or features"
            )
        method = _native.list_methods()[0]
    graph = map_files(graph, options.get("memory"), run)
    builder = DatasetBuilder(graph, features, None, run)
    seeded = build_value_seeds(builder.graph, nodes, values, missing_label, threads)
    native = _native.propagate(builder.build(seeded), seeded.seeds, method, options, run)
    return Smoothing(native, seeded, threads)


def suggest(
    graph: Any,
    nodes: Any = None,
    labels: Any = None,
    n: int = 10,
    *,
    features: Any = None,
    base_predictions: Any = None,
    multi_label: bool = False,
    missing_label: Any = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Array:
    """The names of the `n` nodes whose labels would help most. No label need be known yet."""
    run = (threads, progress)
    builder, seeded = DatasetBuilder(graph, features, base_predictions, run), None
    if nodes is not None or labels is not None:
        with suppress(NoSeedsError):
            seeded = build_label_seeds(
                builder.graph, nodes, labels, multi_label, missing_label, threads
            )
    dataset, seeds = builder.build(seeded), None if seeded is None else seeded.seeds
    return builder.graph.names[
        _native.suggest(dataset, seeds, require_non_negative(n, "n"), {"seed": seed}, run)
    ]


class Verdict(NamedTuple):
    """The prediction for one held-out seed from the other seeds."""

    node: Any
    given: Any
    given_probability: float
    suggested: Any
    suggested_probability: float
    error_probability: float = float("nan")
    """The estimated probability that `given` is wrong. NaN if unpickled from release 0.1.0."""


class MembershipVerdict(NamedTuple):
    """The prediction for one label of a held-out seed: spurious if `is_given`, or else missing."""

    node: Any
    label: Any
    is_given: bool
    probability: float
    error_probability: float


class ValueVerdict(NamedTuple):
    """The prediction for the real value of one held-out seed."""

    node: Any
    given: float
    suggested: float
    z_score: float
    """`given - suggested`, in robust standard deviations of all such residuals."""


def audit(
    graph: Any,
    nodes: Any = None,
    labels: Any = None,
    *,
    values: Any = None,
    features: Any = None,
    multi_label: bool = False,
    all_seeds: bool = False,
    missing_label: Any = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> list[Any]:
    """The given labels, or real `values`, that the others contradict, worst first.

    Each item is a `Verdict`, with `multi_label` a `MembershipVerdict`, and with `values` a
    `ValueVerdict`. With `all_seeds`, the verdicts on every seed that can be checked.
    """
    run = (threads, progress)
    builder = DatasetBuilder(graph, features, None, run)
    seeded = build_seeds(builder.graph, nodes, labels, values, multi_label, missing_label, threads)
    rows = _native.audit(builder.build(seeded), seeded.seeds, all_seeds, {"seed": seed}, run)
    names, classes = seeded.graph.names[[row[0] for row in rows]].tolist(), seeded.classes.tolist()
    named_rows = zip(names, rows, strict=True)
    if values is not None:
        return [ValueVerdict(name, *row[1:]) for name, row in named_rows]
    if multi_label:
        return [MembershipVerdict(name, classes[row[1]], *row[2:]) for name, row in named_rows]
    return [
        Verdict(name, classes[given], given_probability, classes[suggested], *probabilities)
        for name, (_, given, given_probability, suggested, *probabilities) in named_rows
    ]
