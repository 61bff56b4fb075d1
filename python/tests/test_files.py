import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import propagraph as pg
import pytest
import scipy.io
import scipy.sparse as sp

DATA = Path(__file__).parents[2] / "examples/data"


def write_file(directory, name, text):
    (directory / name).write_text(text, encoding="utf-8")
    return directory / name


def test_file_readers_match_pandas():
    graph = pg.Graph.read(DATA / "edges.tsv")
    assert graph == pg.Graph(pd.read_csv(DATA / "edges.tsv", sep="\t"))
    for read, name in [(pg.read_labels, "seeds.csv"), (pg.read_values, "values.csv")]:
        expected = dict(pd.read_csv(DATA / name).itertuples(index=False))
        assert dict(zip(*read(DATA / name, graph), strict=True)) == expected


def test_read_points_matches_pandas():
    frame = pd.read_csv(DATA / "table.csv", index_col="id")
    table = pg.read_points(DATA / "table.csv", ignore_columns=["height"])
    assert (table.points == frame[["width", "depth"]].to_numpy()).all()
    assert table.names.tolist() == frame.index.tolist()
    assert dict(zip(table.nodes, table.labels, strict=True)) == frame.label.dropna().to_dict()


def test_labels_keep_their_spelling_and_their_isolated_nodes(tmp_path):
    graph = pg.Graph.read(write_file(tmp_path, "edges.tsv", "10\t20\n"))
    known = pg.read_labels(write_file(tmp_path, "seeds.csv", "node,label\n10.0,007\nx,7\n"), graph)
    with pytest.warns(UserWarning, match="no edge"):
        assert pg.propagate(graph, *known).to_dict() == {10: "007", 20: "007", "x": "7"}


def test_name_lookup_normalizes_as_in_files(tmp_path):
    graph = pg.Graph.read(write_file(tmp_path, "edges.tsv", "7\tcafé\n"))
    assert graph.positions(["cafe\u0301", 7]).tolist() == [1, 0]
    assert pg.Graph.from_edges([5], [7]).positions(["7"]).tolist() == [1]


def test_label_sets_and_positional_labels(tmp_path):
    graph = pg.Graph(np.ones((3, 3)))
    path = write_file(tmp_path, "sets.csv", "node,label\n2,b\n0,a\n0,b\n")
    nodes, sets = pg.read_labels(path, graph, multi_label=True)
    assert (nodes.tolist(), sets.tolist()) == ([0, 2], [("a", "b"), ("b",)])
    with pytest.raises(ValueError, match="line 4.*multi_label=True"):
        pg.read_labels(path, graph)
    rows = write_file(tmp_path, "rows.txt", "5\n6\n5\n")
    assert pg.read_labels(rows, graph)[1].tolist() == [5, 6, 5]
    with pytest.raises(ValueError, match="no order"):
        pg.read_labels(rows, pg.Graph.from_edges(["a", "b"], ["b", "c"]))


@pytest.mark.parametrize("extension", ["tsv", "csv.gz", "pgraph"])
def test_named_graphs_round_trip(extension, tmp_path):
    graph = pg.Graph.from_edges(["a", "b, c"], ["b, c", "é"], [0.5, 3])
    graph.write(tmp_path / f"graph.{extension}")
    read = pg.Graph.read(tmp_path / f"graph.{extension}")
    assert read == graph == pickle.loads(pickle.dumps(read))


def test_scipy_reads_what_is_converted(communities, tmp_path):
    graph = communities[0]
    sp.save_npz(tmp_path / "graph.npz", graph.to_scipy())
    pg.convert(tmp_path / "graph.npz", tmp_path / "graph.mtx")
    assert (scipy.io.mmread(tmp_path / "graph.mtx").toarray() == graph.to_scipy().toarray()).all()


def test_errors_are_builtin_exceptions_and_preserve_the_output(tmp_path):
    with pytest.raises(FileNotFoundError) as error_info:
        pg.Graph.read(tmp_path / "absent.tsv")
    assert error_info.value.filename == str(tmp_path / "absent.tsv")
    bad = write_file(tmp_path, "bad.tsv", "0\t1\t2\n1\t2\t-1\n")
    with pytest.raises(ValueError, match="line 2"):
        pg.convert(bad, write_file(tmp_path, "old.tsv", "kept"))
    assert (tmp_path / "old.tsv").read_text() == "kept"
    with pytest.raises(TypeError, match="'heading' is not an option"):
        pg.Graph.read(bad, heading=True)


def test_messages_quote_cells_as_typed_and_name_keywords(tmp_path):
    with pytest.raises(ValueError, match='"--header" is not a number'):
        pg.Graph.read(write_file(tmp_path, "edges.csv", "from,to,weight\na,b,1\nb,c,--header\n"))
    np.save(tmp_path / "p.npy", np.random.default_rng(0).random((9, 4)))
    with pytest.raises(ValueError, match="read_points") as error_info:
        pg.Graph.read(tmp_path / "p.npy")
    assert "--" not in str(error_info.value)
