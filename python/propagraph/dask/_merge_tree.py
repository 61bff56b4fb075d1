"""The tasks of `sparsify`: DiSRe's tree of merges."""

from __future__ import annotations

from dask.delayed import Delayed

from .._names import Names
from .._sparsify import Sparsifier, build_disre, build_sparsifier
from ._run import Run

# By default a leaf has about as many edges as the last merge, which bounds the memory anyway.
_LEAF_EDGES_PER_NODE = 32
_MIN_LEAF_EDGES = 1 << 22


def build_merge_tree(run: Run) -> Sparsifier:
    job, sources, create_task = run.job, run.sources, run.create_task
    scan, scan_future = run.scan, run.scan_future
    edges_per_leaf = max(_LEAF_EDGES_PER_NODE * len(scan.names), _MIN_LEAF_EDGES)
    leaf_count = job.options.get("leaves") or max(-(-scan.row_count // edges_per_leaf), 1)
    partitions = [
        create_task("partition_shard", source, scan_future, leaf_count, output_count=leaf_count)
        for source in sources
    ]
    parts = [
        create_task("sparsify_leaf", [pieces[leaf] for pieces in partitions], scan_future)
        for leaf in range(leaf_count)
    ]
    steps = list(parts)

    def build_subtree(parts: list[Delayed]) -> Delayed:
        """The same shapes as the crate's `MergeTree`."""
        if len(parts) == 1:
            return parts[0]
        steps.append(
            create_task(
                "merge_parts",
                build_subtree(parts[: len(parts) // 2]),
                build_subtree(parts[len(parts) // 2 :]),
            )
        )
        return steps[-1]

    root = parts[0]
    if job.options.get("tree") == "sequential":
        for part in parts[1:]:
            root = build_subtree([root, part])
    else:
        root = build_subtree(parts)
    part = run.compute("merging", root, steps).result()
    fields = build_disre(job.options).finish(part, job.run)
    return build_sparsifier(fields, Names(scan.names, complete=False), scan.notes)
