"""Edge lists that the crate reads from Parquet and from Arrow streams."""

import datetime
import sys

import numpy as np
import pandas as pd
import polars as pl
import propagraph as pg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def generate_columns(ids):
    random = np.random.default_rng(0)
    sources, targets = ([ids[i] for i in row] for row in random.integers(0, len(ids), (2, 300)))
    return {"source": sources, "target": targets, "weight": random.integers(1, 5, 300).tolist()}


def block_pyarrow(monkeypatch):
    for name in ("pyarrow", "pyarrow.parquet"):
        monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "ids",
    [[5, 3, 9], [-1, 2**62, 7], ["30", "10", "20"], ["1.0", "1", " 1", "Zoë"], [b"a", b"b", b"c"]],
)
def test_frames_keep_the_types_and_spelling_of_ids(frame_type, ids):
    columns = generate_columns(ids)
    graph = pg.Graph.from_table(frame_type(columns))
    assert graph == pg.Graph.from_edges(*columns.values())
    assert set(graph.names.tolist()) == set(ids)


@pytest.mark.parametrize("ids", [[(0, 1), (1, 0)], [datetime.date(2020, 1, d) for d in (1, 2)]])
def test_pandas_ids_can_be_any_hashable_object(ids):
    assert set(pg.Graph(pd.DataFrame(generate_columns(ids))).names.tolist()) == set(ids)


def test_each_side_keeps_its_id_type():
    graph = pg.Graph(pl.DataFrame({"user": [1, 2], "item": ["1", "2"]}), bipartite=True)
    assert graph.names.tolist() == [("user", 1), ("user", 2), ("item", "1"), ("item", "2")]


def test_a_categorical_can_be_larger_than_a_batch():
    ids = [f"n{index}" for index in range(1000)]
    columns = generate_columns(ids)
    frame = pd.DataFrame(columns).astype({"source": pd.CategoricalDtype(ids)})
    assert pg.Graph(frame) == pg.Graph.from_edges(*columns.values())


@pytest.mark.parametrize("ids", [[5, 3, 9], ["a", "b", "c"]])
def test_pyarrow_is_optional(ids, tmp_path, monkeypatch):
    columns = generate_columns(ids)
    expected, frame = pg.Graph.from_edges(*columns.values()), pd.DataFrame(columns, dtype=object)
    pl.DataFrame(columns)[:100].write_parquet(tmp_path / "part-0")
    pq.write_table(pa.table(columns).slice(100).select([2, 1, 0]), tmp_path / "part-1")
    block_pyarrow(monkeypatch)
    assert pg.Graph.read(tmp_path) == expected
    assert pg.Graph.read([tmp_path / "part-0", tmp_path / "part-1"]) == expected
    assert pg.Graph(pl.DataFrame(columns)) == expected
    assert pg.Graph(frame) == expected


def test_pyarrow_reads_a_written_graph(tmp_path):
    frame = pd.DataFrame({"user": [2**60], "item": ["a"], "weight": [0.5], "kind": ["buys"]})
    pg.Graph.from_table(frame, bipartite=True, type_column="kind").write(tmp_path / "g.parquet")
    assert pq.read_table(tmp_path / "g.parquet").to_pylist() == [
        {"user": 2**60, "item": "a", "weight": 0.5, "relation": "buys", "direction": "directed"}
    ]
