"""A keyed input is aligned by its keys, or rejected."""

import networkx as nx
import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pytest
from propagraph.sklearn import GraphClassifier

PATH = pg.Graph(nx.path_graph(6))
END_MASK = np.array([True, False, False, False, False, True])
SHUFFLED = pd.DataFrame({"node": [5, 0], "label": ["b", "a"]}, index=[0, 5])
POINTS = pd.DataFrame({"a": [0.0, 1, 10, 11], "b": [10.0, 11, 0, 1]}, index=list("pqrs"))
MATRIX = np.array([[0, 2, 0, 1], [2, 0, 3, 0], [0, 3, 0, 0], [1, 0, 0, 0]])


@pytest.mark.parametrize(
    ("nodes", "labels"),
    [
        ([0, 5], {0: "a", 5: "b"}),
        ([0, 5], {5: "b", 3: "c", 0: "a"}),
        ([0, 5], pd.Series({5: "b", 0: "a"})),
        ({5, 0}, {0: "a", 5: "b"}),
        ([5, 0], pd.Series(list("axxxxb"))),
        ([5, 0], pd.Series(["b", "a"])),
        (END_MASK, pd.Series({5: "b", 0: "a"})),
        (pd.Series(END_MASK), ["a", "b"]),
        (pd.Series([True, False, True], [5, 2, 0]), ["b", "a"]),
        ({5: True, 2: False, 0: True}, {0: "a", 5: "b"}),
        (SHUFFLED.node, SHUFFLED.label),
        (pd.Series([0, 5], ["x", "y"]), pd.Series({"y": "b", "x": "a"})),
    ],
)
def test_labels_are_aligned_with_nodes(nodes, labels):
    assert pg.propagate(PATH, nodes, labels, "harmonic").labels.tolist() == list("aaabbb")


@pytest.mark.parametrize(
    ("nodes", "labels", "message"),
    [
        ([0, 5], {0: "a", 4: "b"}, "keys 0, 4, but expected one each of 0, 5"),
        ([0, 5], pd.Series({"x": "a", "y": "b"}), "keys 'x', 'y'"),
        ([0, 5], pd.Series(list("abc"), [5, 0, 0]), "one each of"),
        ([1, 0], pd.Series(["a", "b"]), "by key and by position differ"),
        ({0, 5}, ["a", "b"], "no order"),
        ([0, 5], {"a", "b"}, "no order"),
        (None, SHUFFLED, "pass its column of nodes"),
    ],
)
def test_mismatched_keys_are_rejected(nodes, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pg.propagate(PATH, nodes, labels)


def test_every_function_aligns_labels(communities):
    graph, truth = communities
    nodes = np.arange(60)
    keyed = pd.Series(truth[:60])[::-1]
    for call in [
        lambda given: pg.smooth(graph, nodes, given).values.tolist(),
        lambda given: pg.suggest(graph, nodes, given, 3).tolist(),
        lambda given: pg.audit(graph, nodes, given, all_seeds=True),
        lambda given: pg.describe(graph, nodes, given),
        lambda given: pg.evaluate(graph, nodes, given, "slp", rates=0.5).rows[0]["accuracy"],
        lambda given: pg.evaluate(graph, nodes, None, "slp", values=given, rates=0.5).rows[0][
            "rmse"
        ],
    ]:
        assert call(keyed) == call(truth[:60])


def test_a_result_frame_gives_only_its_seeds():
    frame = pg.propagate(PATH, {0: "a", 5: "b"}).to_pandas()
    for table in (frame, frame.reset_index()[::-1]):
        assert pg.propagate(PATH, table).seeds.tolist() == [0, 5]
    frame = pg.smooth(PATH, {1: 1.0, 4: 2.0}).to_pandas()
    assert pg.smooth(PATH, values=frame).seeds.tolist() == [1, 4]


@pytest.mark.parametrize(
    "columns",
    [
        (pd.Series({7: "a", 8: "b"}), pd.Series({8: "c", 7: "b"}), pd.Series({8: 5, 7: 2})),
        ({7: "a", 8: "b"}, {8: "c", 7: "b"}, {8: 5, 7: 2}),
        (["a", "b"], ["b", "c"], {1: 5, 0: 2}),
        (["a", "b"], ["b", "c"], {("b", "c"): 5, ("a", "b"): 2}),
        (["a", "b"], ["b", "c"], pd.Series({("b", "c"): 5, ("a", "b"): 2})),
        (["a", "b"], ["b", "c"], pd.Series([2, 5], [1, 0])),
        (pd.Series(["a", "b"], [7, 8]), ["b", "c"], pd.Series([2, 5])),
    ],
)
def test_edge_columns_are_aligned(columns):
    assert pg.Graph.from_edges(*columns) == pg.Graph.from_edges(["a", "b"], ["b", "c"], [2, 5])


def test_edge_columns_with_other_keys_are_rejected():
    with pytest.raises(ValueError, match="the targets have the keys 8, 9"):
        pg.Graph.from_edges(pd.Series({7: "a", 8: "b"}), pd.Series({8: "c", 9: "b"}))


def test_names_are_aligned_with_rows():
    assert pg.Graph(MATRIX, names={3: "z", 2: "y", 1: "x", 0: "w"}).names.tolist() == list("wxyz")
    assert pg.Graph(MATRIX, names=pd.Series(list("wxyz"))).names.tolist() == list("wxyz")
    with pytest.raises(ValueError, match="by key and by position"):
        pg.Graph(MATRIX, names=pd.Series(list("wxyz"))[::-1])
    names = pd.Series(list("zyxw"), list("srqp"))
    assert pg.Graph.knn(POINTS, names=names).names.tolist() == list("wxyz")
    assert pg.Index(POINTS, names=names).graph().names.tolist() == list("wxyz")


@pytest.mark.parametrize("names", [list("wxyz"), [0, 1, 2, 3], [40, 30, 20, 10]])
def test_adjacency_columns_are_aligned_with_rows(names):
    frame = pd.DataFrame(MATRIX, names, names).iloc[:, [2, 0, 3, 1]]
    assert pg.Graph(frame) == pg.Graph(frame.rename(columns=str)) == pg.Graph(MATRIX, names=names)


def test_a_partial_crosstab_is_not_an_edge_table():
    with pytest.raises(ValueError, match="reindex"):
        pg.Graph(pd.crosstab(pd.Series(list("abc")), pd.Series(list("bcd"))))


@pytest.mark.parametrize(
    "queries",
    [
        POINTS[["b", "a"]],
        POINTS.assign(note="text")[["note", "b", "a"]],
        pa.table({"b": POINTS.b, "a": POINTS.a}),
        POINTS.to_numpy(),
        pd.DataFrame(POINTS.to_numpy()),
    ],
)
def test_query_columns_are_aligned_by_name(queries):
    index = pg.Index(POINTS, 1)
    result = pg.propagate(index.graph(), {"p": "A", "s": "B"})
    assert index.predict(queries, result).labels.tolist() == list("AABB")
    assert index.nearest(queries)[0].ravel().tolist() == [0, 1, 2, 3]


def test_unknown_query_columns_are_rejected():
    with pytest.raises(ValueError, match="columns are 'a', 'c', but expected one each of 'a', 'b'"):
        pg.Index(POINTS).nearest(POINTS.rename(columns={"b": "c"}))


def test_a_result_is_aligned_with_the_indexed_rows():
    index = pg.Index(POINTS, 1)
    reordered = pg.Graph.from_edges(*index.graph().edges(), nodes=list("srqp"))
    result = pg.propagate(reordered, {"p": "A", "s": "B"})
    assert index.predict(POINTS, result).labels.tolist() == list("AABB")
    with pytest.raises(ValueError, match="the result has no node 'p'"):
        index.predict(POINTS, pg.propagate(pg.Graph(MATRIX, names=list("wxyz")), {"w": 0, "z": 1}))


def test_the_classifier_aligns_rows_and_columns():
    y = pd.Series({"s": 1, "r": -1, "q": -1, "p": 0})
    numbered = POINTS.set_axis([0, 1], axis=1)
    model = GraphClassifier().fit(numbered, y)
    assert model.transduction_.tolist() == model.predict(numbered[[1, 0]]).tolist() == [0, 0, 1, 1]
    truth, weights = pd.Series([1, 1, 1, 0], list("srqp")), pd.Series([1, 1, 7, 1], list("srqp"))
    assert model.score(numbered, truth, weights) == pytest.approx(0.3)
    assert GraphClassifier().fit(POINTS, y).predict(POINTS[["b", "a"]]).tolist() == [0, 0, 1, 1]

    graph = pg.Graph.from_edges(["p", "r"], ["q", "s"])
    frame = pd.DataFrame(graph.to_scipy().toarray(), graph.names, graph.names)[list("rpsq")]
    for X in (graph, frame):
        assert GraphClassifier("precomputed").fit(X, y).transduction_.tolist() == [0, 0, 1, 1]


def test_the_classifier_treats_an_unrelated_index_as_positions():
    y = pd.Series([0, -1, -1, 1], [9, 4, 7, 5])
    for X in (POINTS, POINTS.to_numpy()):
        assert GraphClassifier().fit(X, y).transduction_.tolist() == [0, 0, 1, 1]
