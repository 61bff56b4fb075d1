import pickle

import networkx as nx
import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pytest
import scipy.sparse as sp

DENSE = np.array([[0, 2, 0, 1], [2, 0, 3, 0], [0, 3, 0, 0], [1, 0, 0, 0]])


def to_dense(graph):
    return graph.to_scipy().toarray()


def get_named_edges(graph):
    return {frozenset(pair): weight for *pair, weight in zip(*graph.edges(), strict=True)}


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_scipy_format(layout, kind):
    assert (to_dense(pg.Graph(getattr(sp, f"{layout}_{kind}")(DENSE))) == DENSE).all()


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("value", ["?", "i1", "u1", "i4", "i8", "u8", "f4", "f8", "g"])
def test_every_index_and_value_type(index, value):
    matrix = sp.csr_array(DENSE.astype(value))
    matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    assert (to_dense(pg.Graph(matrix)) == DENSE.astype(value)).all()


@pytest.mark.parametrize(
    "array",
    [DENSE.tolist(), DENSE.astype(">f8"), DENSE.astype("f2"), np.asfortranarray(DENSE)],
)
def test_dense_matrices(array):
    assert (to_dense(pg.Graph(array)) == DENSE).all()


def test_unsorted_rows_with_duplicates_are_read_without_mutation():
    indices = np.array([3, 1, 1, 2, 0, 1, 0])
    matrix = sp.csr_array(([1.0, 1, 1, 3, 2, 3, 1], indices.copy(), [0, 3, 5, 6, 7]), shape=(4, 4))
    assert (to_dense(pg.Graph(matrix)) == DENSE).all()
    assert (matrix.indices == indices).all()


@pytest.mark.parametrize("weighted", [False, True])
def test_shuffled_rows_with_self_loops_and_stored_zeros(communities, weighted):
    random = np.random.default_rng(0)
    upper = sp.triu(communities[0].to_scipy()).toarray() * random.integers(1, 2 + weighted, 600)
    order = random.permutation(600)
    matrix = sp.csr_array(upper + upper.T + np.eye(600))[order][:, order]
    matrix.data[matrix.data == 2] = 0
    assert not matrix.has_sorted_indices
    assert (to_dense(pg.Graph(matrix)) == matrix.toarray() - np.eye(600)).all()


def test_repeats_of_small_integers_do_not_overflow():
    matrix = sp.coo_array((np.full(4, 200, np.uint8), ([0, 0, 1, 1], [1, 1, 0, 0])))
    assert to_dense(pg.Graph(matrix))[0, 1] == 400


def test_a_graph_does_not_alias_its_matrices():
    matrix = sp.csr_array(DENSE.astype(np.float32))
    graph = pg.Graph(matrix)
    for shared in (matrix, graph.to_scipy(np.float32)):
        shared.indices[:], shared.data[:] = 10**9, 7
    assert (to_dense(graph) == DENSE).all()


@pytest.mark.parametrize("layout", [np.array, sp.csr_array, sp.csc_array])
def test_a_directed_matrix_is_rejected_unless_symmetrised(layout):
    matrix = layout(np.array([[0, 5], [2, 0]]))
    with pytest.raises(ValueError, match=r"\(1, 0\) is 2 but \(0, 1\) is 5"):
        pg.Graph(matrix)
    assert to_dense(pg.Graph(matrix, symmetrise=True)).tolist() == [[0, 5], [5, 0]]


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([[1, -1], [-1, 1]], ValueError, "Laplacian"),
        ([[0, np.nan], [np.nan, 0]], ValueError, "edge 0-1 has weight NaN"),
        (np.ones((3, 2)), ValueError, "from_edges"),
        (np.zeros((0, 0)), ValueError, "empty"),
        (sp.csr_array(DENSE * 1j), TypeError, "real numbers"),
        (pd.DataFrame(DENSE[:3, :3]), ValueError, "a matrix or a list of edges"),
        (pd.DataFrame({"x": [0.5], "y": [1.5]}), ValueError, "Graph.knn"),
        (None, TypeError, "NoneType"),
        ({0: [1]}, TypeError, "dict"),
    ],
)
def test_invalid_graph_inputs_are_rejected(data, error, message):
    with pytest.raises(error, match=message):
        pg.Graph(data)


def test_corrupt_indices_are_rejected():
    matrix = sp.csr_array(DENSE)
    matrix.indices[0] = 99
    with pytest.raises(ValueError, match="99"):
        pg.Graph(matrix)


@pytest.mark.parametrize("spacing", [1, -3, 10**15])
def test_edge_columns_against_scipy(spacing):
    random = np.random.default_rng(0)
    sources, targets, weights = random.integers(0, 40, (3, 3000))
    graph = pg.Graph.from_edges(sources * spacing, targets * spacing, weights)
    summed = sp.coo_array((weights, (sources, targets))).toarray()
    expected = np.maximum(summed, summed.T) * (1 - np.eye(40))
    order = graph.positions(np.arange(40) * spacing)
    assert (to_dense(graph)[np.ix_(order, order)] == expected).all()
    assert (np.diff(graph.names) > 0).all()


ROWS = {"target": ["a", "c", "b", "a"], "source": ["b", "a", "a", "b"], "weight": [1, 4, 2, 2]}


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS, index=[7, 7, 1, 0]),
        pd.DataFrame(ROWS, dtype=object),
        pd.DataFrame(ROWS).astype({"source": "category", "target": "category"}),
        pd.DataFrame(ROWS).convert_dtypes(dtype_backend="pyarrow"),
        pa.table(ROWS),
        pa.record_batch(ROWS),
        pa.table(pd.DataFrame(ROWS, index=[7, 7, 1, 0])),
        pa.concat_tables([pa.table(ROWS).slice(0, 1), pa.table(ROWS).slice(1)]),
        pa.table({**ROWS, "source": pa.array(ROWS["source"]).dictionary_encode()}),
    ],
)
def test_tables_match_the_equivalent_file(table, tmp_path):
    pd.DataFrame(ROWS).to_csv(tmp_path / "edges.csv", index=False)
    graph = pg.Graph(table)
    assert graph == pg.Graph.read(tmp_path / "edges.csv")
    assert graph.names.tolist() == ["b", "a", "c"]
    assert get_named_edges(graph) == {frozenset("ab"): 3, frozenset("ac"): 4}


def test_choosing_columns_and_parquet(tmp_path):
    table = pd.DataFrame({"p": [1, 1, 2], "q": [2, 2, 3], "x": [5, 5, 6], "y": [7, 7, 8]})
    columns = {"source_column": "p", "target_column": 2}
    weighted = pg.Graph.from_table(table, weight_column="y", **columns)
    assert weighted.edges()[2].tolist() == [14, 8]
    assert not pg.Graph.from_table(table, unweighted=True, **columns).is_weighted
    with pytest.raises(ValueError, match="nope"):
        pg.Graph.from_table(table, weight_column="nope")
    table[["p", "q"]].set_axis([9, 4, 5]).to_parquet(tmp_path / "edges.parquet")
    assert pg.Graph(tmp_path / "edges.parquet") == pg.Graph.from_edges(table.p, table.q)


def test_integer_column_labels():
    frame = pd.DataFrame([[9, 5, 6], [8, 6, 7]])
    graph = pg.Graph.from_table(frame, weight_column=0, source_column=1, target_column=2)
    assert graph == pg.Graph.from_edges([5, 6], [6, 7], [9, 8])


def test_an_adjacency_frame_is_a_matrix():
    frame = pd.DataFrame(DENSE, list("wxyz"), list("wxyz"))
    assert pg.Graph(frame) == pg.Graph(DENSE, names=list("wxyz"))


@pytest.mark.parametrize(
    ("sources", "targets", "names"),
    [
        ([7.0, 3.0], [3, 5], [3, 5, 7]),
        (np.array([2**64 - 1], np.uint64), np.array([4], np.uint64), [4, 2**64 - 1]),
        ([2**70, -(2**70)], [-3, 10], [-(2**70), -3, 10, 2**70]),
        ([2.5, np.inf], [1.0, 2.5], [2.5, 1.0, np.inf]),
        ([-(2**63)], [2**63 - 1], [-(2**63), 2**63 - 1]),
        (pd.Series([9, 1], dtype="Int64"), pd.Series([1, 4], dtype="category"), [1, 4, 9]),
        (np.array(["7", "007"]), ["x", "7"], ["7", "x", "007"]),
        ([(0, 1), 5], ["a", (0, 1)], [(0, 1), "a", 5]),
    ],
)
def test_ids_of_any_type(sources, targets, names):
    graph = pg.Graph.from_edges(sources, targets)
    assert graph.names.tolist() == names
    assert graph.positions(names).tolist() == list(range(len(names)))


@pytest.mark.parametrize(
    "ids",
    [
        ["a", "b", " a", "a ", "A", "a\0", "x" * 40],
        ["10", "9", "007", "7", "-1", "7.0"],
        ["\u00e9", "e\u0301", "e", "\u65e5"],
        ["y" * 70_000, "y", "z"],
    ],
)
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_arrow_strings_are_indexed_like_python_strings(ids, kind):
    sources, targets = np.random.default_rng(0).choice(np.array(ids, object), (2, 60)).tolist()
    sliced = pa.array(["skipped", *sources], kind).slice(1)
    chunked = pa.chunked_array([targets[:7], targets[7:]], kind)
    graph, expected = pg.Graph.from_edges(sliced, chunked), pg.Graph.from_edges(sources, targets)
    assert graph.names.tolist() == expected.names.tolist()
    assert sorted(graph.names) == sorted(ids)
    assert get_named_edges(graph) == get_named_edges(expected)


def test_dates_as_ids():
    days = np.array(["2020-01-02", "2020-01-01", "2020-01-03"], "M8[ns]")
    graph = pg.Graph.from_edges(days[:2], days[1:])
    assert list(graph.names) == list(days)
    assert graph.positions(days[[2, 0]]).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ((["a", "b"], ["b", "c"], [1, -1]), "edge 'b'-'c' has weight -1"),
        (([10, 20], [20, 30], [1, None]), "edge 20-30 has weight NaN"),
        (([1, 2], [2, np.nan]), "row 1 of the edges lacks a node"),
        ((pd.Series(["a", None]), pd.Series(["b", "c"])), "row 1 of the edges lacks a node"),
        ((pa.array(["a", None]), pa.array(["b", "c"])), "row 1 of the edges lacks a node"),
        ((["a", ""], ["b", "c"]), "row 1 of the edges lacks a node"),
        ((pa.array(["a", ""]), pa.array(["b", "c"])), "row 1 of the edges lacks a node"),
        (([1, 2], ["2", "x"]), "both 2 and '2'"),
        (([2.0**60], [1.0]), "lost the last digits"),
        ((np.float32([2**25]), np.float32([1])), "24-bit mantissa.*digits of 33554432"),
        (([1, 2], [2]), "differ in length"),
        (([], []), "empty"),
    ],
)
def test_errors_identify_invalid_edges(columns, message):
    with pytest.raises(ValueError, match=message):
        pg.Graph.from_edges(*columns)


def test_explicit_node_list():
    assert pg.Graph.from_edges([1], [3], nodes=5).degrees().tolist() == [0, 1, 0, 1, 0]
    assert pg.Graph.from_edges([1], [3], nodes=[3, 9, 1]).degrees().tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="names 3"):
        pg.Graph.from_edges([1], [3], nodes=3)
    with pytest.raises(ValueError, match="'a' repeats"):
        pg.Graph(DENSE, names=list("abca"))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_against_its_own_matrix(kind):
    graph = kind()
    graph.add_node("alone")
    graph.add_weighted_edges_from([((0, 1), "b", 2), ("b", (0, 1), 5), ("b", 3, 1), ("b", 3, 0.5)])
    graph.add_edges_from([(3, 3), (3, (0, 1))])
    for weight in ("weight", None):
        matrix = nx.to_numpy_array(graph, weight=weight)
        actual = pg.Graph.from_networkx(graph, weight)
        assert (to_dense(actual) == np.maximum(matrix, matrix.T) * (1 - np.eye(4))).all()
        assert actual.names.tolist() == list(graph)


def test_derived_matrices_against_scipy(communities):
    graph = communities[0]
    matrix = graph.to_scipy()
    for normed in (False, True):
        expected = sp.csgraph.laplacian(matrix, normed=normed)
        assert abs(graph.laplacian(normed) - expected).max() < 1e-12
    assert (graph.components() == sp.csgraph.connected_components(matrix)[1]).all()
    two_steps = (matrix + matrix @ matrix).toarray() * (1 - np.eye(600)) > 0
    assert (to_dense(graph.closure(2)) == two_steps).all()


@pytest.mark.parametrize("graph", [pg.Graph(DENSE), pg.Graph.from_edges(["a", "b"], ["c", "a"])])
def test_graphs_pickle(graph):
    assert pickle.loads(pickle.dumps(graph)) == graph != pg.Graph(DENSE * 2)
