import os
import signal
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import propagraph as pg
import pytest
from distributed import Client, WorkerPlugin

SEEDS = {node * 7 - 50: "abc"[node % 3] for node in range(0, 400, 25)}


@pytest.fixture(scope="module")
def client():
    with pg.dask.local_client(workers=3) as client:
        yield client


@pytest.fixture(scope="module")
def table() -> pd.DataFrame:
    """Edges that repeat, in both directions, with self-loops and zero weights among them."""
    random = np.random.default_rng(0)
    sources, targets = random.integers(0, 400, (2, 60_000)) * 7 - 50
    weights = random.integers(0, 40, 60_000) / 10
    return pd.DataFrame({"source": sources, "target": targets, "weight": weights})


@pytest.fixture(scope="module")
def shards(table: pd.DataFrame, tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    directory = tmp_path_factory.mktemp("shards")
    paths = [directory / f"part{index}.csv.gz" for index in range(4)]
    for index, path in enumerate(paths):
        table.iloc[index * 15_000 : (index + 1) * 15_000].to_csv(path, index=False)
    return paths


@pytest.mark.parametrize("method", [name for name in pg.METHODS if name != "slp-paper"])
def test_labels_match_one_machine(client: Client, shards: list[Path], method: str) -> None:
    expected = pg.propagate(shards, SEEDS, method=method)
    result = pg.dask.propagate(shards, SEEDS, method=method, client=client)
    assert result.passes > 0 and np.array_equal(result.names, expected.names)
    assert (result.labels != expected.labels).sum() <= 1


def test_zero_passes_use_the_sparsifier_alone(client: Client, shards: list[Path]) -> None:
    expected = pg.propagate(shards, SEEDS, method="hfs")
    result = pg.dask.propagate(shards, SEEDS, method="hfs", client=client, passes=0)
    assert result.passes == 0 and result.notes[-1].startswith("not refined")
    assert (result.labels != expected.labels).sum() > 40


@pytest.mark.filterwarnings("ignore:1 labelled nodes have no edge")
def test_every_source_and_worker_count_gives_the_same_bits(
    client: Client, shards: list[Path], table: pd.DataFrame, tmp_path: Path
) -> None:
    seeds = SEEDS | {99_999: "a"}  # A labelled node without edges.
    expected = pg.dask.propagate(shards, seeds, method="hfs")
    assert expected.to_dict()[99_999] == "a"
    frame = dd.from_pandas(table, npartitions=3)
    frame.to_parquet(tmp_path / "edges", compute_kwargs={"scheduler": "synchronous"})
    (tmp_path / "edges" / "_SUCCESS").touch()
    urls = [f"file://{shards[0].parent}/part*.csv.gz", f"file://{tmp_path}/edges"]
    for source in [shards, frame, tmp_path / "edges", *urls]:
        result = pg.dask.propagate(source, seeds, method="hfs", client=client)
        assert np.array_equal(result.scores, expected.scores)


class KillWorkerDuringPass(WorkerPlugin):
    """Kills the first worker that gets its eighth request, which is a pass of the refinement."""

    def __init__(self, pid_path: Path) -> None:
        self.pid_path = pid_path

    def setup(self, worker: object) -> None:
        respond, requests = pg._native.respond_from_shard, []

        def respond_or_kill(*arguments: object) -> object:
            requests.append(None)
            if len(requests) == 8:
                try:
                    with open(self.pid_path, "x") as pid_file:
                        pid_file.write(str(os.getpid()))
                    os.kill(os.getpid(), signal.SIGKILL)
                except FileExistsError:
                    pass
            return respond(*arguments)

        pg._native.respond_from_shard = respond_or_kill


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_a_killed_worker_does_not_change_the_bits(
    client: Client, shards: list[Path], tmp_path: Path
) -> None:
    expected = pg.dask.propagate(shards, SEEDS, method="harmonic", client=client)
    before = set(client.run(os.getpid).values())
    client.register_plugin(KillWorkerDuringPass(tmp_path / "killed"), name="killer")
    result = pg.dask.propagate(shards, SEEDS, method="harmonic", client=client)
    client.unregister_worker_plugin("killer")
    client.wait_for_workers(3)
    assert before - set(client.run(os.getpid).values()) == {int((tmp_path / "killed").read_text())}
    assert np.array_equal(result.scores, expected.scores)


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_a_worker_lost_during_the_scatter_does_not_change_the_bits(
    client: Client, shards: list[Path], monkeypatch: pytest.MonkeyPatch
) -> None:
    expected = pg.dask.propagate(shards, SEEDS, method="harmonic", client=client)
    scatter, requests = client.scatter, []
    address, pid = min(client.run(os.getpid).items())

    def kill_and_scatter(request: object, **options: object) -> object:
        requests.append(None)
        if len(requests) == 8:
            os.kill(pid, signal.SIGKILL)
            raise KeyError(address)  # As the scheduler does if it removes the worker meanwhile.
        return scatter(request, **options)

    monkeypatch.setattr(client, "scatter", kill_and_scatter)
    result = pg.dask.propagate(shards, SEEDS, method="harmonic", client=client)
    client.wait_for_workers(3)
    assert len(requests) > 8 and np.array_equal(result.scores, expected.scores)


def test_errors_and_progress(client: Client, shards: list[Path]) -> None:
    with pytest.raises(ValueError, match="alpha is not an option of hfs"):
        pg.dask.propagate(["absent.csv"], SEEDS, method="hfs", client=client, alpha=0.5)
    frame = dd.from_pandas(pd.DataFrame({"source": ["a"], "target": ["b"], "weight": [-1]}))
    with pytest.raises(ValueError, match="edge 'a'-'b' has weight -1"):
        pg.dask.propagate(frame, {"a": 0}, method="hfs", client=client)
    stages: list[str] = []
    pg.dask.propagate(
        shards, SEEDS, method="slp", client=client, progress=lambda *step: stages.append(step[0])
    )
    assert {"scanning", "partitioning", "passes"} <= set(stages)


def test_one_machine_streams_files_within_a_memory_budget(shards: list[Path]) -> None:
    expected = pg.propagate(shards, SEEDS, method="hfs")
    result = pg.propagate(shards, SEEDS, method="hfs", sparsify=0.45, memory=5_000_000)
    assert result.passes > 0 and (result.labels != expected.labels).sum() <= 1
    with pytest.raises(ValueError, match="passes and memory need sparsify"):
        pg.propagate(shards, SEEDS, passes=2)
