"""The tasks of `propagate`: partitioning the edges by rows, and passes over those rows."""

from __future__ import annotations

import time
from concurrent.futures import CancelledError
from contextlib import suppress

from distributed import Future

from .._options import Array
from ._run import Run

# A row shard takes this fraction of a worker's memory at most. Building it takes thrice its size.
_SHARDS_PER_MEMORY_LIMIT = 8
_DEFAULT_MEMORY_LIMIT = 8 << 30
# A request is sent again if a worker is lost, after these delays, in which the scheduler notices.
_RETRY_DELAY_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 16)


def _count_row_shards(run: Run) -> int:
    """As many for each task slot, and few, since every task of a pass copies the operand."""
    workers = run.client.scheduler_info(n_workers=-1)["workers"].values()
    slot_count = max(sum(worker["nthreads"] for worker in workers), 1)
    limits = [w["memory_limit"] // w["nthreads"] for w in workers if w["memory_limit"]]
    shard_bytes = min(limits, default=_DEFAULT_MEMORY_LIMIT) // _SHARDS_PER_MEMORY_LIMIT
    return slot_count * max(-(-run.scan.graph_bytes // (shard_bytes * slot_count)), 1)


def build_row_shards(run: Run, node_count: int) -> list[Future]:
    count = _count_row_shards(run)
    partitions = [
        run.create_task(
            "partition_rows", source, run.scan_future, node_count, count, output_count=count
        )
        for source in run.sources
    ]
    shards = [
        run.create_task("build_row_shard", list(pieces), run.scan_future, node_count, index, count)
        for index, pieces in enumerate(zip(*partitions, strict=True))
    ]
    return run.compute_all("partitioning", shards, shards)


def broadcast_request(run: Run, row_shards: list[Future], request: Array) -> list[Array]:
    """The response of every row shard. Dask rebuilds a lost shard, but not a lost `request`."""

    def send_request() -> list[Array]:
        # Workers fetch it from each other, since Dask's broadcast can hang if one of them dies.
        scattered = run.client.scatter(request, hash=False)
        holders = run.client.who_has(row_shards)
        tasks = [
            run.client.submit(
                run.job.answer_request,
                shard,
                scattered,
                pure=False,
                workers=list(holders[shard.key]) or None,
                allow_other_workers=bool(holders[shard.key]),
            )
            for shard in row_shards
        ]
        return run.client.gather(tasks)

    for delay in _RETRY_DELAY_SECONDS:
        # The scheduler raises KeyError if it removes a worker during the scatter.
        with suppress(CancelledError, OSError, KeyError):
            return send_request()
        time.sleep(delay)
    return send_request()
