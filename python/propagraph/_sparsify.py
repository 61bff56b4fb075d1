"""Spectral sparsifiers and effective resistances."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _native
from ._graph import Graph, as_graph, as_paths, require_non_negative, wrap_native
from ._names import Names
from ._options import Array, ProgressCallback, ReadOptions, RunContext, SparsifyOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Sparsifier:
    """A reweighted subgraph that approximates a graph. It prints as a one-line summary."""

    graph: Graph
    input_edges: int
    gamma: float
    oversampling: float | None
    """The oversampling that was given or found, unless the graph is unchanged."""
    epsilon: float | None
    accuracy: Literal["exact", "measured", "estimated", "unknown"]
    """How `epsilon` is known."""
    summary: str = field(repr=False)

    def __str__(self) -> str:
        return self.summary


def sparsify(
    graph: Any,
    *,
    verify: bool = False,
    memory: int | None = None,
    read: ReadOptions | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[SparsifyOptions],
) -> Sparsifier:
    """Keeps few edges, reweighted so that the Laplacian changes by a factor of at most 1 ± ε.

    Args:
        graph: A `Graph`, or any input of its constructor.
        verify: Measures ε against the whole graph, as giving an `epsilon` always does.
        memory: Reads files in one pass within about this many bytes, never holding their graph.
        read: How to read files.
        options: The size and the method: see `SparsifyOptions`.

    >>> import numpy as np
    >>> sparsify(np.ones((300, 300)), oversampling=10).graph.edge_count < 4000
    True
    """
    run, disre, paths = (threads, progress), build_disre(options), as_paths(graph)
    if not paths and (memory is not None or read):
        raise TypeError("memory and read are for files: give paths, or leave them out")
    if memory is not None:
        if verify:
            raise ValueError("verify needs the whole graph: call spectral_error afterwards")
        fields, names, notes = _native.sparsify_files(
            disre, paths, require_non_negative(memory, "memory"), read or {}, run
        )
        return build_sparsifier(fields, Names.from_native(names), notes)
    if paths:
        graph = Graph.read(paths, threads=threads, progress=progress, **(read or {}))
    graph = as_graph(graph, run)
    notes = [*graph.notes, *filter(None, [graph._native.format_union_note("the sparsifier")])]
    sparsifier = build_sparsifier(disre.sparsify(graph._native, run), graph._names, notes)
    if not verify or sparsifier.accuracy in ("exact", "measured"):
        return sparsifier
    epsilon = _native.compute_spectral_error(
        graph._native, sparsifier.graph._native, sparsifier.gamma, run
    )
    summary = f"{sparsifier.summary}; measured, ε is {epsilon:.3f}"
    return replace(sparsifier, epsilon=epsilon, accuracy="measured", summary=summary)


def map_files(graph: Any, memory: int | None, run: RunContext) -> Any:
    """The graph of files, read within a method's `memory`. Any other `graph` is unchanged."""
    if memory is None or not (paths := as_paths(graph)):
        return graph
    native, names, notes = _native.map_graph(
        paths, require_non_negative(memory, "memory") // 2, {}, run
    )
    return wrap_native(native, Names(names, complete=False), notes)


def build_disre(options: Mapping[str, Any]) -> _native.Disre:
    sizes = [size for size in ("epsilon", "edges", "oversampling") if options.get(size) is not None]
    if len(sizes) > 1:
        raise ValueError(f"{' and '.join(sizes)} each set the size: give one of them")
    return _native.Disre(options)


def build_sparsifier(
    fields: dict[str, Any], names: Names | None, notes: Sequence[str]
) -> Sparsifier:
    fields["graph"] = wrap_native(fields["graph"], names, notes)
    return Sparsifier(**fields)


def spectral_error(
    graph: Any,
    sparse: Any,
    gamma: float = 0.0,
    *,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> float:
    """The smallest ε for which `sparse` is an (ε, γ)-sparsifier of `graph`, usually within 3%."""
    run = (threads, progress)
    graph = as_graph(graph, run)
    sparse = as_graph(sparse.graph if isinstance(sparse, Sparsifier) else sparse, run)
    are_both_named = graph._names is not None and sparse._names is not None
    if are_both_named and not np.array_equal(graph.names, sparse.names):
        # A sparsifier that was written and read back may list its nodes in another order.
        sparse = Graph.from_edges(*sparse.edges(), nodes=graph.names, threads=threads)
    return _native.compute_spectral_error(graph._native, sparse._native, gamma, run)


def resistances(
    graph: Any,
    pairs: Sequence[tuple[Any, Any]] | Array | None = None,
    *,
    gamma: float | None = None,
    probes: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Array:
    """Effective resistances in L + γI: exact between `pairs` of nodes, at one solve each.

    Without pairs, an estimate from `probes` solves for every edge, in the order of `Graph.edges`.

    >>> resistances([[0, 4], [4, 0]], [(0, 1)]).round(6).tolist()
    [0.25]
    """
    run, options = (threads, progress), {"gamma": gamma, "probes": probes, "seed": seed}
    graph = as_graph(graph, run)
    if pairs is None:
        return _native.estimate_resistances(graph._native, options, run)
    ends = graph.positions([node for first, second in pairs for node in (first, second)]).tolist()
    index_pairs = list(zip(ends[::2], ends[1::2], strict=True))
    return _native.compute_resistances(graph._native, index_pairs, options, run)
