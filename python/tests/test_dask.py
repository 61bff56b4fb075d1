import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import propagraph as pg
import pytest
from distributed import WorkerPlugin


@pytest.fixture(scope="module")
def client():
    with pg.dask.local_client(workers=3) as client:
        yield client


def generate_edge_table(names, count=60_000):
    """Edges that repeat, in both directions, with self-loops and zero weights among them."""
    random = np.random.default_rng(0)
    sources, targets = np.asarray(names)[random.integers(0, len(names), (2, count))]
    weights = random.integers(0, 40, count) / 10
    return pd.DataFrame({"source": sources, "target": targets, "weight": weights})


def write_shards(table, directory, count=5):
    paths = [directory / f"part{shard}.csv" for shard in range(count)]
    for path, row_indices in zip(paths, np.array_split(range(len(table)), count), strict=True):
        table.iloc[row_indices].to_csv(path, index=False)
    return paths


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    return write_shards(
        generate_edge_table(np.arange(300) * 7 - 50), tmp_path_factory.mktemp("shards")
    )


@pytest.mark.parametrize(
    "options",
    [
        {"oversampling": 8, "leaves": 5},
        {"edges": 3000, "leaves": 3, "tree": "sequential", "gamma": 2, "seed": 4},
        {"oversampling": 8, "leaves": 4, "method": "paper"},
        {"oversampling": 8, "leaves": 2, "read": {"unweighted": True}},
        {},
    ],
)
def test_three_workers_match_one_machine_bitwise(client, shards, options):
    distributed_result = pg.dask.sparsify(shards, client=client, threads=2, **options)
    assert distributed_result == pg.sparsify(shards, threads=1, **options)
    assert distributed_result.graph.edge_count < distributed_result.input_edges / 4


class KillWorkerDuringMerge(WorkerPlugin):
    """Kills the first worker to start a merge, while the merge's thread is running."""

    def __init__(self, pid_path):
        self.pid_path = pid_path

    def setup(self, worker):
        merge = pg.dask._tasks.Job.merge_parts

        def merge_and_kill(job, left, right):
            try:
                with open(self.pid_path, "x") as pid_file:
                    pid_file.write(str(os.getpid()))
            except FileExistsError:
                return merge(job, left, right)
            killing_context = (1, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
            pg._native.Disre(job.options).merge(left, right, killing_context)
            raise AssertionError("the merge never called the progress callback")

        pg.dask._tasks.Job.merge_parts = merge_and_kill


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_a_worker_killed_during_a_merge_does_not_change_the_result(client, shards, tmp_path):
    before = set(client.run(os.getpid).values())
    client.register_plugin(KillWorkerDuringMerge(tmp_path / "killed"), name="killer")
    distributed_result = pg.dask.sparsify(shards, client=client, oversampling=8, leaves=6)
    client.unregister_worker_plugin("killer")
    client.wait_for_workers(3)
    assert before - set(client.run(os.getpid).values()) == {int((tmp_path / "killed").read_text())}
    assert distributed_result == pg.sparsify(shards, oversampling=8, leaves=6)


@pytest.mark.parametrize(
    "last_rows",
    [[("x", "7", 1)], [(str(2**70), "7", 1)], [("5000", "5000", 1)], []],
    ids=["text", "long integer", "only a self-loop", "empty"],
)
def test_node_names_match_one_machine(client, last_rows, tmp_path):
    paths = write_shards(generate_edge_table(range(200), 9000), tmp_path, 18) + [
        tmp_path / "last.csv"
    ]
    pd.DataFrame(last_rows, columns=["source", "target", "weight"]).to_csv(paths[-1], index=False)
    options = {"oversampling": 5, "leaves": 2}
    assert pg.dask.sparsify(paths, client=client, **options) == pg.sparsify(paths, **options)


@pytest.mark.parametrize("names", [range(300), [f"user {n}" for n in range(300)]])
def test_data_frames_and_parquet(client, names, tmp_path):
    table, options = generate_edge_table(names), {"oversampling": 8, "leaves": 3}
    frame = dd.from_pandas(table, npartitions=4)
    expected = pg.sparsify(table, **options)
    assert pg.dask.sparsify(frame, client=client, **options) == expected
    frame.to_parquet(tmp_path, compute_kwargs={"scheduler": "synchronous"})
    assert pg.dask.sparsify(tmp_path / "*.parquet", client=client, **options) == expected


def test_progress(client, shards):
    steps = []
    pg.dask.sparsify(shards, client=client, leaves=3, progress=lambda *step: steps.append(step))
    assert steps == [(stage, n, 5) for stage in ("scanning", "merging") for n in range(1, 6)]
    with pytest.raises(ZeroDivisionError):
        pg.dask.sparsify(shards, client=client, progress=lambda *_: 1 / 0)


def test_worker_errors_reach_the_client(client, shards, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.csv"):
        pg.dask.sparsify([*shards, tmp_path / "absent.csv"], client=client)
    with pytest.raises(FileNotFoundError, match="no file matches"):
        pg.dask.sparsify(tmp_path / "*.tsv", client=client)
    frame = dd.from_pandas(pd.DataFrame({"source": ["a"], "target": ["b"], "weight": [-1]}))
    with pytest.raises(ValueError, match="edge 'a'-'b' has weight -1"):
        pg.dask.sparsify(frame, client=client, progress=lambda *_: None)


def test_the_default_cluster_uses_only_loopback(shards, address_log):
    hook_count = address_log.read_text().count("watching")
    assert pg.dask.sparsify(shards, leaves=2) == pg.sparsify(shards, leaves=2)
    assert address_log.read_text().count("watching") > hook_count
    assert "refused" not in address_log.read_text()


def write_texts(directory, *texts):
    paths = [directory / f"{index}.csv" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths


def test_shards_have_one_schema(client, tmp_path):
    paths = write_texts(tmp_path, "source,target,distance\n1,2,500\n", "2,3,700\n", "3,4,900\n")
    expected = pg.Graph.from_edges([1, 2, 3], [2, 3, 4])
    assert pg.dask.sparsify(paths, client=client).graph == expected
    paths = write_texts(tmp_path, "source,target,weight\n1,2,5\n", "source,target\n2,3\n")
    with pytest.raises(ValueError, match="the same columns"):
        pg.dask.sparsify(paths, client=client)
    for path in paths:
        pd.read_csv(path).to_parquet(path.with_suffix(".parquet"))
    with pytest.raises(ValueError, match="the same columns"):
        pg.dask.sparsify(tmp_path / "*.parquet", client=client)


def test_id_spaces_are_compared_across_shards(client, tmp_path):
    paths = write_texts(tmp_path, "userId,movieId\n1,2\n", "userId,movieId\n2,3\n")
    frame = dd.from_pandas(pd.DataFrame({"userId": [1, 2], "movieId": [2, 3]}), npartitions=2)
    for shards in (paths, frame):
        with pytest.raises(ValueError, match="in both columns"):
            pg.dask.sparsify(shards, client=client)
    paths = write_texts(tmp_path, "userId,movieId\n1,8\n", "userId,movieId\n2,8\n")
    assert pg.dask.sparsify(paths, client=client).graph.node_count == 3
