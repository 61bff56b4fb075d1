"""A Dask cluster on this machine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import dask.config
from distributed import Client, LocalCluster

# A merge needs several times the memory of its inputs, so workers must spill idle data early.
_EARLY_SPILLING = {"distributed.worker.memory.target": 0.15, "distributed.worker.memory.spill": 0.5}
# These only feed the dashboard, and they wake every process up to 100 times a second.
_NO_MONITORING = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def local_client(
    workers: int = 1, memory_limit: int | str = "auto", *, spill_early: bool = True
) -> Iterator[Client]:
    """A client of worker processes on this machine, which run one task at a time each.

    Everything listens on 127.0.0.1 alone, there is no dashboard, and no other host is contacted.
    `memory_limit` is each worker's. `spill_early` leaves most of it free for the merges of
    `sparsify`; without it, `propagate` can keep its rows in memory between passes. As with any
    processes that Python starts, a script must do this under `if __name__ == "__main__":`.
    """
    with (
        dask.config.set(_NO_MONITORING | (_EARLY_SPILLING if spill_early else {})),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            # Without a host and TCP, Dask finds its own address by a route to a public one.
            host="127.0.0.1",
            protocol="tcp",
            processes=True,
            dashboard_address=None,
            # The scheduler serves its health over HTTP regardless, by default on a fixed port.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False, direct_to_workers=True) as client,
    ):
        yield client
