"""Graph statistics, evaluation of methods, spectral clustering and Laplacian eigenpairs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._dataset import DatasetBuilder
from ._graph import as_graph, require_non_negative
from ._options import Array, MethodOptions, ProgressCallback
from ._seeds import build_label_seeds, build_seeds

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Description:
    """Summary statistics of a graph. It prints as a short table."""

    nodes: int
    edges: int
    degrees: tuple[int, int, int]
    """The minimum, median and maximum number of neighbours."""
    components: int
    largest_component: int
    isolated_nodes: int
    weights: tuple[float, float] | None
    """The minimum and maximum weight, unless all are one."""
    labelled_nodes: int | None
    agreement: float | None
    """The share of the edges between labelled nodes whose ends have a label in common."""
    agreement_by_chance: float | None
    summary: str = field(repr=False)

    def __str__(self) -> str:
        return self.summary


def describe(
    graph: Any,
    nodes: Any = None,
    labels: Any = None,
    *,
    multi_label: bool = False,
    missing_label: Any = None,
    threads: int | None = None,
) -> Description:
    """The size and shape of a graph and, given labels, how often neighbours agree."""
    run = (threads, None)
    graph, seeds = as_graph(graph, run), None
    if nodes is not None or labels is not None:
        seeded = build_label_seeds(graph, nodes, labels, multi_label, missing_label, threads)
        graph, seeds = seeded.graph, seeded.seeds
    return Description(**_native.describe(graph._native, seeds, run))


@dataclass(frozen=True)
class Comparison:
    """The metrics of several methods. It prints as a table of means ± standard deviations."""

    rows: list[dict[str, Any]]
    """For each rate and method, the mean and the `…_deviation` of each metric."""
    summary: str = field(repr=False)
    csv: str = field(repr=False)
    svg: str = field(repr=False)
    """A plot of the main metric against the label rate."""
    coverage_svg: str | None = field(default=None, repr=False)
    """A plot of precision against coverage, if each node has one class."""

    def __str__(self) -> str:
        return self.summary

    def _repr_svg_(self) -> str:
        return self.svg


def evaluate(
    graph: Any,
    nodes: Any = None,
    labels: Any = None,
    methods: str | Sequence[str] | None = None,
    *,
    values: Any = None,
    features: Any = None,
    rates: float | str | Sequence[float | str] = (),
    trials: int | None = None,
    title: str = "",
    multi_label: bool = False,
    missing_label: Any = None,
    priors: Mapping[Any, float] | None = None,
    raw_maximum: bool = False,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[MethodOptions],
) -> Comparison:
    """Holds out most of the known labels, or real `values`, and scores methods on predicting them.

    A rate is the seed fraction, as `0.01` or `"1%"`, or a count such as `"5/class"`. Each
    method gets the `options` that it has, and the `features` if it can use them. `title` is the
    plot's title.
    """
    run = (threads, progress)
    builder = DatasetBuilder(graph, features, None, run)
    seeded = build_seeds(builder.graph, nodes, labels, values, multi_label, missing_label, threads)
    seeded = seeded.with_decision_rule(priors, raw_maximum)
    methods = [methods] if isinstance(methods, str) else list(methods or _native.list_methods()[:1])
    rates = [rates] if isinstance(rates, str | float | int) else rates
    evaluation_options = {
        "rates": list(map(str, rates)),
        "trials": trials,
        "title": title,
        **options,
    }
    fields = _native.evaluate(builder.build(seeded), seeded.seeds, methods, evaluation_options, run)
    return Comparison(**fields)


def cluster(
    graph: Any,
    k: int,
    *,
    normalised: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Array:
    """Splits a graph into `k` clusters that few edges join, and returns 0-based cluster ids.

    The default is the regularised normalised Laplacian. `normalised=True` uses the normalised one
    without regularisation, and `normalised=False` uses D - W. Isolated nodes and small components
    join the largest cluster.
    """
    run, options = (threads, progress), {"normalised": normalised, "seed": seed}
    return _native.cluster(
        as_graph(graph, run)._native, require_non_negative(k, "k"), options, run
    ).view(np.intp)


def eigenpairs(
    graph: Any,
    k: int,
    *,
    normalised: bool | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> tuple[Array, Array]:
    """The Laplacian's `k` smallest eigenvalues, ascending, and their eigenvectors as columns."""
    run = (threads, progress)
    options = {"tolerance": tolerance, "max_iterations": max_iterations}
    options |= {"normalised": normalised, "seed": seed}
    return _native.compute_eigenpairs(
        as_graph(graph, run)._native, require_non_negative(k, "k"), options, run
    )
