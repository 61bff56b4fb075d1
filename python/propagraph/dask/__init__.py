"""DiSRe across machines: sparsifying and labelling as Dask tasks.

Workers read the shards twice. The first pass finds the nodes, and the second partitions the edges:
for `sparsify` among the leaves of a merge tree, and for `propagate` by rows. All duplicates of an
edge reach the same task, and are combined as on one machine. Every task is pure, so Dask can repeat
those of a lost worker.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from distributed import Client

from .. import _native
from .._graph import wrap_native
from .._labelling import check_has_unlabelled_node
from .._names import Names
from .._options import MethodOptions, ProgressCallback, ReadOptions, SparsifyOptions
from .._results import Propagation
from .._seeds import build_label_seeds
from .._sparsify import Sparsifier, build_disre
from ._cluster import local_client
from ._merge_tree import build_merge_tree
from ._row_shards import broadcast_request, build_row_shards
from ._run import start_run

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["local_client", "propagate", "sparsify"]


def sparsify(
    shards: Any,
    *,
    client: Client | None = None,
    read: ReadOptions | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[SparsifyOptions],
) -> Sparsifier:
    """Sparsifies a graph that does not fit in the memory of one machine.

    With the same `leaves` and an `oversampling` or `edges`, the result has the same bits as that
    of `propagraph.sparsify`. An `epsilon` cannot be measured here, so it is an estimate.

    Args:
        shards: Paths or fsspec URLs of edge files that every worker can open, a pattern such as
            `edges/*.tsv`, a Parquet directory, or a Dask data frame. A shard must fit in a worker.
        client: The cluster to use. By default a local one is started, and stopped afterwards.
        read: How to read the files, or which columns of the frame to use.
        threads: The threads of each task. The default is one, or every core on the local cluster.
        progress: Called as shards are scanned and as the tree's tasks finish.
        options: See `SparsifyOptions`. By default the `leaves` follow from the graph's size.
    """
    build_disre(options)
    with start_run(shards, client, read, threads, progress, options, spill_early=True) as run:
        return build_merge_tree(run)


def propagate(
    shards: Any,
    nodes: Any = None,
    labels: Any = None,
    method: str | None = None,
    *,
    client: Client | None = None,
    read: ReadOptions | None = None,
    multi_label: bool = False,
    missing_label: Any = None,
    priors: Mapping[Any, float] | None = None,
    raw_maximum: bool = False,
    all_scores: bool = False,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[MethodOptions],
) -> Propagation:
    """Labels a graph that does not fit in the memory of one machine.

    The workers keep the edges, partitioned by rows. This process holds the scores and a sparsifier,
    and refines the method's result by passes over those rows. No bit depends on the workers.

    Args:
        shards, client, read, threads: As in `sparsify`. This process uses all its cores.
        nodes, labels, method: As in `propagraph.propagate`, like the other arguments.
        options: See `MethodOptions`. Without `sparsify`, about 20 edges per node are kept.
    """
    sharded_method = _native.ShardedMethod(method, options)
    with start_run(shards, client, read, threads, progress, {}, spill_early=False) as run:
        names = Names(run.scan.names, complete=False)
        edgeless = _native.Graph.from_edges(len(names.array), [], False, (1, None))
        seeded = build_label_seeds(
            wrap_native(edgeless, names), nodes, labels, multi_label, missing_label, None
        ).with_decision_rule(priors, raw_maximum)
        seeded.notes = run.scan.notes + seeded.notes
        node_count = seeded.graph.node_count
        row_shards = build_row_shards(run, node_count)
        try:
            native = sharded_method.propagate(
                node_count,
                lambda request: broadcast_request(run, row_shards, request),
                seeded.seeds.keep_all_scores() if all_scores else seeded.seeds,
                (None, progress),
            )
        finally:
            run.client.cancel(row_shards)
    return check_has_unlabelled_node(Propagation(native, seeded, None), missing_label)
