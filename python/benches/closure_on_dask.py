"""com-dblp's 3-step closure, from shard files through Dask to labels.

    closure_on_dask.py DATA SCRATCH [--classes 20] [RUN ...]

DATA holds graphs/com-dblp/{edges,labels}.tsv.gz. The shards, 2 GB of text, are written to SCRATCH
unless they are there. Peak memory is read from /proc, so this needs Linux.

A RUN is a method, to compare with one machine; `kill`, which repeats the previous method and
kills a worker in its second pass; or `sparsify`, for the merge tree. The default: harmonic kill.
"""

import argparse
import hashlib
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import propagraph as pg
import psutil
from distributed import Worker

SHARD_COUNT, WORKER_COUNT, WORKER_BYTES = 32, 3, 1_200_000_000
SEED_FRACTION = 0.02


def write_shards(edges: Path, paths: list[Path]) -> None:
    graph = pg.Graph.read(edges)
    closure = graph.closure(3).to_scipy(bool)
    for shard, path in enumerate(paths):
        rows, targets = closure[shard::SHARD_COUNT].nonzero()
        sources = rows * SHARD_COUNT + shard
        is_upper = sources < targets
        pg.Graph.from_edges(graph.names[sources[is_upper]], graph.names[targets[is_upper]]).write(
            path
        )


def read_peak_memory() -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM:"))


def read_cpu_seconds() -> float:
    return sum(psutil.Process().cpu_times()[:2])


def measure_usage(dask_worker: Worker) -> dict[str, float]:
    totals = dask_worker.digests_total.items()
    written = (n for key, n in totals if key[-2:] == ("disk-write", "bytes"))
    return {
        "peak": read_peak_memory(),
        "sent": dask_worker.transfer_outgoing_bytes_total,
        "spilled": sum(written),
        "cpu_seconds": read_cpu_seconds(),
    }


def sample_seeds(data_directory: Path, class_count: int) -> dict[int, int]:
    """Some members of the largest communities, each with its largest one as its class."""
    graph = pg.Graph.read(data_directory / "edges.tsv.gz")
    nodes, sets = pg.read_labels(data_directory / "labels.tsv.gz", graph, multi_label=True)
    communities, sizes = np.unique(np.concatenate(sets), return_counts=True)
    largest = communities[sizes.argsort(kind="stable")[::-1][:class_count]].tolist()
    seeds = {}
    for row in np.flatnonzero(np.random.default_rng(0).random(len(nodes)) < SEED_FRACTION):
        if classes := [community for community in largest if community in sets[row]]:
            seeds[int(nodes[row])] = classes[0]
    return seeds


def label_on_one_machine(paths: list[Path], seeds: dict[int, int], method: str) -> Any:
    start = read_cpu_seconds()
    graph = pg.Graph.read(paths)
    labels = pg.propagate(graph, seeds, method=method).labels
    seconds, graph_bytes = read_cpu_seconds() - start, 8 * (graph.edge_count + graph.node_count)
    print(f"{method} on one machine: {seconds:.0f} s, peak {read_peak_memory() / 1e6:.0f} MB")
    print(f"the graph takes {graph_bytes / 1e6:.0f} MB", flush=True)
    return labels


def run_on_cluster(paths: list[Path], seeds: dict[int, int], method: str, kills: bool) -> Any:
    spill_early = method == "sparsify"
    with pg.dask.local_client(WORKER_COUNT, WORKER_BYTES, spill_early=spill_early) as client:
        before, start = client.run(measure_usage), read_cpu_seconds()
        worker_pid = min(client.run(os.getpid).values())

        def kill_worker(stage: str, done: int, _total: int | None) -> None:
            if (stage, done) == ("passes", 1):
                os.kill(worker_pid, signal.SIGKILL)

        if method == "sparsify":
            print(pg.dask.sparsify(paths, client=client))
            result = None
        else:
            result = pg.dask.propagate(
                paths, seeds, method=method, client=client, progress=kill_worker if kills else None
            )
            print(*result.notes[-2:], sep="\n")
        seconds, after = read_cpu_seconds() - start, client.run(measure_usage)
    print(f"client and scheduler: peak {read_peak_memory() / 1e6:.0f} MB, {seconds:.0f} s")
    for address, metrics in after.items():
        worker_seconds = metrics["cpu_seconds"] - before.get(address, {}).get("cpu_seconds", 0)
        sizes = (f"{name} {metrics[name] / 1e6:.0f} MB" for name in ("peak", "sent", "spilled"))
        print(f"worker: {', '.join(sizes)}, {worker_seconds:.0f} s")
        seconds += worker_seconds
    restart_count = len(after.keys() - before.keys())
    print(f"{method} on Dask: {seconds:.0f} s in all, {restart_count} restarts", flush=True)
    return result and (result.labels, hashlib.sha256(result.scores).digest())


def run_in_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Each measurement has its own process, and so its own peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(data_directory: Path, shard_directory: Path, class_count: int, runs: list[str]) -> None:
    paths = [shard_directory / f"closure-{shard:02}.tsv" for shard in range(SHARD_COUNT)]
    if not all(path.exists() for path in paths):
        shard_directory.mkdir(parents=True, exist_ok=True)
        run_in_process(write_shards, data_directory / "edges.tsv.gz", paths)
    print(f"{SHARD_COUNT} shards: {sum(path.stat().st_size for path in paths) / 1e9:.2f} GB")
    seeds, method, digest = sample_seeds(data_directory, class_count), "harmonic", None
    for run in runs:
        method = method if run == "kill" else run
        result = run_in_process(run_on_cluster, paths, seeds, method, run == "kill")
        if run == "kill":
            print(f"the same bits with a worker killed: {result[1] == digest}", flush=True)
        elif run != "sparsify":
            labels, digest = result
            expected = run_in_process(label_on_one_machine, paths, seeds, method)
            print(f"equal labels: {np.mean(labels == expected):.3%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--classes", type=int, default=20)
    parser.add_argument("runs", nargs="*", default=["harmonic", "kill"])
    options = parser.parse_intermixed_args()
    main(options.data / "graphs/com-dblp", options.scratch, options.classes, options.runs)
