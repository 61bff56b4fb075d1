"""Directed, typed and bipartite graphs."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pytest
from scipy import sparse


def generate_matrices(node_count=30):
    rng = np.random.default_rng(0)
    pays, shares = (rng.integers(0, 4, (node_count, node_count)) // 2 * 2.0 for _ in range(2))
    np.fill_diagonal(pays, 0)
    shares = np.triu(shares, 1)
    return pays, shares + shares.T


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, sparse.csc_matrix])
def test_from_relations_keeps_each_matrix_and_merges_them(convert):
    pays, shares = generate_matrices()
    matrices = {"pays": convert(pays), "shares": convert(shares)}
    graph = pg.Graph.from_relations(matrices, directed=["pays"])
    for copy in (graph, pickle.loads(pickle.dumps(graph))):
        assert copy == graph != graph.without_relations()
        assert [item.is_directed for item in copy.relations.values()] == [True, False]
        assert np.array_equal(copy.relations["pays"].to_scipy().toarray(), pays)
        assert np.array_equal(copy.relations["shares"].to_scipy().toarray(), shares)
        assert np.array_equal(copy.to_scipy().toarray(), np.maximum(pays, pays.T) + shares)
    notes = pg.propagate(graph, [0, 1], ["a", "b"], method="harmonic").notes
    assert any("undirected union" in note for note in notes)


def test_invalid_relations_are_named():
    pays, shares = generate_matrices()
    with pytest.raises(ValueError, match=r"relation 'pays'.*directed=\['pays'\]"):
        pg.Graph.from_relations({"pays": pays})
    with pytest.raises(ValueError, match="directed has 'pay'"):
        pg.Graph.from_relations({"pays": pays}, directed=["pay"])
    with pytest.raises(ValueError, match='"b" has 3 nodes'):
        pg.Graph.from_relations({"a": shares, "b": shares[:3, :3]})


EDGES = pd.DataFrame(
    {"from": list("abbca"), "to": list("bacab"), "weight": [1, 2, 3, 4, 5], "kind": list("xxyyy")}
)
RATINGS = pd.DataFrame({"user": [1, 1, 2, 3, 3], "movie": [1, 2, 2, 3, 4]})


def collect_typed_edges(graph):
    edges = {}
    for name, relation in graph.relations.items():
        matrix = relation.to_scipy().tocoo()
        ends = zip(graph.names[matrix.row], graph.names[matrix.col], strict=True)
        edges |= {(name, *pair): weight for pair, weight in zip(ends, matrix.data, strict=True)}
    return edges


def test_tables_files_and_networkx_give_the_same_relations(tmp_path):
    expected = {(kind, u, v): weight for u, v, weight, kind in EDGES.to_numpy()}
    options = {"directed": True, "type_column": "kind"}
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    EDGES.to_parquet(tmp_path / "edges.parquet")
    multigraph = nx.from_pandas_edgelist(EDGES, "from", "to", True, nx.MultiDiGraph)
    keyed = nx.from_pandas_edgelist(EDGES, "from", "to", "weight", nx.MultiDiGraph, "kind")
    triples = EDGES.set_axis(["subject", "object", "weight", "predicate"], axis=1)
    for graph in [
        pg.Graph.from_table(EDGES, **options),
        pg.Graph.from_table(pa.table(EDGES), **options),
        pg.Graph.from_table(triples),
        pg.Graph.read(tmp_path / "edges.csv", **options),
        pg.Graph.read(tmp_path / "edges.parquet", **options),
        pg.Graph.from_networkx(multigraph, directed=True, type_attribute="kind"),
        pg.Graph.from_networkx(keyed, directed=True, type_attribute="key"),
    ]:
        assert collect_typed_edges(graph) == expected
        assert graph.without_relations() == pg.Graph(EDGES)
        graph.write(tmp_path / "copy.csv")
        assert collect_typed_edges(pg.Graph(pd.read_csv(tmp_path / "copy.csv"))) == expected
    with pytest.raises(ValueError, match="row 3: an edge needs a type"):
        pg.Graph.from_table(EDGES.assign(kind=["x", "x", None, "y", "y"]), **options)
    with pytest.raises(ValueError, match="no_relations=True"):
        graph.write(tmp_path / "copy.mtx")


def test_rows_without_edges_keep_the_relations():
    graph = pg.Graph.from_edges([0, 3], [3, 4], directed=True)
    with pytest.warns(UserWarning, match="no edge"):
        builder = pg._dataset.DatasetBuilder(graph, np.eye(5), None, (None, None))
    assert collect_typed_edges(builder.graph) == {("edges", 0, 3): 1, ("edges", 3, 4): 1}


def test_every_bipartite_input_gives_the_same_graph(tmp_path):
    expected = pg.Graph.from_table(RATINGS, bipartite=True)
    assert collect_typed_edges(expected) == {
        ("edges", ("user", user), ("movie", movie)): 1 for user, movie in RATINGS.to_numpy()
    }
    RATINGS.to_csv(tmp_path / "ratings.csv", index=False)
    expected.write(tmp_path / "ratings.pgraph")
    pivot = pd.crosstab(RATINGS.user, RATINGS.movie)
    names = {"row_names": [1, 2, 3], "column_names": [1, 2, 3, 4]}
    for graph in [
        pg.Graph.read(tmp_path / "ratings.csv", bipartite=True),
        pg.Graph.read(tmp_path / "ratings.pgraph"),
        pg.Graph.from_biadjacency(pivot, ("user", "movie")),
        pg.Graph.from_biadjacency(sparse.csc_array(pivot), ("user", "movie"), **names),
        pickle.loads(pickle.dumps(expected)),
    ]:
        assert graph == expected and graph.sides == ("user", "movie")
    assert pg.Graph(sparse.csr_array(pivot), bipartite=True).sides == ("row", "column")
    for data in (RATINGS, sparse.csr_array(pivot)):
        with pytest.raises(ValueError, match="bipartite=True"):
            pg.Graph(data)


def test_labels_name_their_side(tmp_path):
    graph = pg.Graph.from_table(RATINGS, bipartite=True)
    table = pd.DataFrame({"movie": [1, 3], "genre": ["a", "b"]})
    table.to_csv(tmp_path / "genres.csv", index=False)
    expected = pg.propagate(graph, {("movie", 1): "a", ("movie", 3): "b"}, method="harmonic")
    frame = expected.to_pandas()
    assert frame.loc["user", "label"].to_dict() == {1: "a", 2: "a", 3: "b"}
    for arguments in [
        (table.movie, table.genre),
        (table.set_index("movie").genre,),
        (graph.nodes_of("movie", ["1", "3"]), ["a", "b"]),
        pg.read_labels(tmp_path / "genres.csv", graph),
        (frame,),
        (frame.reset_index(),),
    ]:
        assert pg.propagate(graph, *arguments, method="harmonic").to_pandas().equals(frame)
    assert pg.propagate(graph, {4: "a"}, method="slp").to_dict()["user", 3] == "a"
    with pytest.raises(ValueError, match="1 is not a node of exactly one"):
        pg.propagate(graph, {1: "a", 4: "b"})
    with pytest.warns(UserWarning, match="no edge"):
        result = pg.propagate(graph, {("user", 1): "a", ("user", 4): "b"}, method="slp")
    assert result.to_pandas().index[-1] == ("user", 4)


def test_features_by_side_match_one_block_diagonal_matrix(tmp_path):
    graph = pg.Graph.from_table(RATINGS, bipartite=True)
    users, movies = np.array([[5.0], [6], [9]]), np.array([[1.5, 2], [2, 2], [7, 1], [8, 3]])
    seeds = {("user", 1): "a", ("movie", 3): "b"}
    joined = np.ma.masked_equal(sparse.block_diag([users, movies]).toarray(), 0)
    expected = pg.propagate(graph, seeds, features=joined).probabilities
    frame = pd.DataFrame({"movie": [1, 2, 3, 4], "p": movies[:, 0], "q": movies[:, 1]})[::-1]
    frame.to_csv(tmp_path / "movies.csv", index=False)
    for data in (movies, frame, frame.set_index("movie"), tmp_path / "movies.csv"):
        result = pg.propagate(graph, seeds, features={"user": users, "movie": data})
        assert np.allclose(result.probabilities, expected, rtol=0, atol=1e-6)
    with pytest.raises(ValueError, match="4 rows, but the side has 3"):
        pg.propagate(graph, seeds, features={"user": movies})
