"""Starting a run: its client, and the scan of its shards for their nodes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT
from distributed import Client, Future, as_completed

from .. import _edges
from .._graph import require_paths
from .._options import ProgressCallback, ReadOptions
from ._cluster import local_client
from ._files import list_files
from ._tasks import Job, ScanResult

# The number of scan results that one task merges.
_FAN_IN = 16


class Run:
    """A job on a cluster, whose shards have been scanned for their nodes."""

    def __init__(
        self, job: Job, sources: list[Any], client: Client, progress: ProgressCallback | None
    ) -> None:
        self.job, self.client, self.progress = job, client, progress
        if job.reads_files and not _edges.is_parquet(sources[0]):
            sources = self.compute("scanning", self.create_task("plan_shards", sources)).result()
        self.sources = sources
        level = scans = [self.create_task("scan_shard", source) for source in sources]
        while len(level) > 1:
            level = [
                self.create_task("merge_scans", level[start : start + _FAN_IN])
                for start in range(0, len(level), _FAN_IN)
            ]
        # The future stays on the workers, which then fetch the names from each other.
        root = self.create_task("order_names", level[0])
        self.scan_future = self.compute("scanning", root, scans)
        self.scan: ScanResult = self.scan_future.result()

    def create_task(self, name: str, *arguments: Any, output_count: int | None = None) -> Delayed:
        task = delayed(getattr(self.job, name), name=name, pure=False, nout=output_count)
        return task(*arguments)

    def compute(self, stage: str, result: Delayed, steps: Sequence[Delayed] = ()) -> Future:
        return self.compute_all(stage, [result], steps)[0]

    def compute_all(
        self, stage: str, results: list[Delayed], steps: Sequence[Delayed]
    ) -> list[Future]:
        """The futures of finished results. Each of `steps` is released once it is reported."""
        signals = [self.create_task("signal_completion", s) for s in steps if self.progress]
        submitted = self.client.compute(results + signals)
        futures, signals = submitted[: len(results)], submitted[len(results) :]
        try:
            for done, signal in enumerate(as_completed(signals, loop=self.client.loop), 1):
                if signal.status != "finished" or self.progress is None:
                    break
                self.progress(stage, done, len(signals))
            for future in futures:
                if error := future.exception():
                    raise error
        except BaseException:
            self.client.cancel(submitted)
            raise
        return futures


@contextmanager
def start_run(
    shards: Any,
    client: Client | None,
    read: ReadOptions | None,
    threads: int | None,
    progress: ProgressCallback | None,
    options: Mapping[str, Any],
    spill_early: bool,
) -> Iterator[Run]:
    if hasattr(shards, "to_delayed"):
        sources, reads_files = list(shards.to_delayed()), False
    else:
        sources = [file for path in require_paths(shards) for file in list_files(path)]
        reads_files = True
        if len(set(map(_edges.is_parquet, sources))) > 1:
            raise ValueError("some shards are Parquet and some are not: give all one format")
    with ExitStack() as stack:
        if threads is None:
            threads = CPU_COUNT if client is None else 1
        if client is None:
            client = stack.enter_context(local_client(spill_early=spill_early))
        job = Job(dict(options), dict(read or {}), reads_files, (threads, None))
        yield Run(job, sources, client, progress)
