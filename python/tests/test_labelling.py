import datetime
import enum
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pytest

# 0-1-2 with weights 1 and 3, and 3-4 apart from it.
SPLIT = pg.Graph.from_edges([0, 1, 3], [1, 2, 4], [1, 3, 1], nodes=5)
Colour = enum.Enum("Colour", "RED BLUE")


def test_a_component_without_a_seed_is_unreached():
    result = pg.propagate(SPLIT, [0, 2], ["A", "B"], "harmonic")
    assert result.labels.tolist() == ["A", "B", "B", None, None]
    assert result.reached.tolist() == [True, True, True, False, False]
    assert result.status.tolist() == ["seed", "inferred", "seed", "unreached", "unreached"]
    np.testing.assert_allclose(result.scores[[1, 3]], [[0.25, 0.75], [0, 0]], atol=1e-6)
    np.testing.assert_allclose(result.probabilities.sum(axis=1), result.reached)
    assert result.confidence.tolist() == [1, result.probabilities[1, 1], 1, None, None]
    assert "2 unreached" in result.summary


def test_harmonic_scores_against_a_dense_solve(communities):
    graph, truth = communities
    seeds, unlabelled = np.arange(30), np.arange(30, 600)
    laplacian = np.diag(graph.degrees()) - graph.to_scipy().toarray()
    right_hand_side = -laplacian[np.ix_(unlabelled, seeds)] @ np.eye(3)[truth[seeds]]
    result = pg.propagate(graph, seeds, truth[seeds], "harmonic", tolerance=1e-10)
    expected = np.linalg.solve(laplacian[np.ix_(unlabelled, unlabelled)], right_hand_side)
    np.testing.assert_allclose(result.scores[unlabelled], expected, atol=1e-7)
    raw = pg.propagate(graph, seeds, truth[seeds], "harmonic", raw_maximum=True)
    assert (raw.labels[unlabelled] == expected.argmax(axis=1)).all()


@pytest.mark.parametrize("method", pg.METHODS)
def test_every_method_is_accurate_at_any_thread_count(method, communities):
    graph, truth = communities
    one, three = (pg.propagate(graph, range(60), truth[:60], method, threads=t) for t in (1, 3))
    assert one.method == method
    assert (one.labels == truth).mean() > 0.8
    assert one.scores.tobytes() == three.scores.tobytes()


@pytest.mark.parametrize(
    "pair",
    [
        ["007", "7"],
        [7, "7"],
        [-1, 0],
        [2**70, 1],
        [0.5, 2.0],
        [1, 2.5],
        [True, False],
        [b"x", b"y"],
        [(1, 2), (1, 3)],
        [Colour.RED, Colour.BLUE],
        [datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)],
    ],
)
def test_labels_keep_their_values_and_types(pair):
    labels = pg.propagate(SPLIT, [0, 2], pair, "slp").labels.tolist()
    expected = [pair[0], pair[1], pair[1], None, None]
    assert labels == expected
    assert list(map(type, labels)) == list(map(type, expected))


@pytest.mark.parametrize("dtype", ["i1", "u2", "f4", "U3", "S3", "M8[D]"])
def test_labels_keep_their_dtype_and_masked_data_is_not_a_class(dtype):
    result = pg.propagate(SPLIT, [0, 2], np.array([0, 1]).astype(dtype), "slp")
    assert result.labels.dtype == result.classes.dtype == dtype
    assert not np.isin(np.asarray(result.labels)[3:], result.classes).any()


@pytest.mark.parametrize(
    "seeds",
    [
        {"nodes": {0: 5, 2: 8}},
        {"labels": {2: 8, 0: 5}},
        {"nodes": pd.Series([8, 5], index=[2, 0])},
        {"nodes": [0, 2, 0.0], "labels": (5, 8, 5)},
        {"nodes": np.array([True, False, True, False, False]), "labels": pa.array([5, 8])},
        {"labels": [5, None, 8, np.nan, None]},
        {"labels": pa.array([5, None, 8, None, None])},
        {"labels": pd.Series([5, None, 8, None, None], dtype="Int64")},
        {"labels": pd.Series([5, None, 8, None, None], dtype="category")},
        {"labels": np.ma.masked_equal([5, -1, 8, -1, -1], -1)},
    ],
)
def test_every_label_container(seeds):
    result = pg.propagate(SPLIT, **seeds, method="slp")
    assert result.to_dict() == {0: 5, 1: 8, 2: 8}
    assert result.labels.dtype.kind == "i"


def test_nodes_are_names_and_not_positions():
    graph = nx.Graph([(2, 0), (1, 3)])
    assert pg.propagate(graph, {0: "x", 1: "y"}).to_dict() == {2: "x", 0: "x", 1: "y", 3: "y"}


def test_a_seed_that_an_edge_list_lacks_is_added():
    graph = pg.Graph.from_edges([0], [1])
    with pytest.warns(UserWarning, match="no edge.*9"):
        result = pg.propagate(graph, {9: "B", 0: "A"})
    assert result.to_dict() == {0: "A", 1: "A", 9: "B"}
    assert graph.node_count == 2
    with pytest.raises(ValueError, match="no node 'n0': its 2 nodes are 0, 1"):
        pg.propagate(graph, {"n0": "A"})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"nodes": [0, 5]}, ValueError, "no node 5"),
        ({"nodes": [0, -1]}, ValueError, "no node -1"),
        ({"nodes": [2, 2]}, ValueError, "node 2 is given both 'a' and 'b'"),
        ({"nodes": [0]}, ValueError, "2 labels for 1 nodes"),
        ({"nodes": [], "labels": []}, ValueError, "no seeds"),
        ({"labels": None}, TypeError, "give nodes and labels"),
        ({"labels": "ab"}, TypeError, "must be a sequence"),
        ({"labels": [["a"], ["b"]]}, TypeError, "multi_label"),
        ({"method": "magic"}, ValueError, "one of auto, slp"),
        ({"method": "slp", "alpha": 0.5}, ValueError, "alpha is not an option of slp"),
        ({"method": "slp", "epochs": -1}, ValueError, "epochs is -1"),
        ({"method": "slp", "epochs": "six"}, TypeError, "epochs is 'six'"),
        ({"method": "spreading", "alpha": 2}, ValueError, "alpha is 2"),
        ({"epoch": 3}, TypeError, "'epoch' is not an option.*epochs"),
        ({"threads": 0}, ValueError, "threads is 0"),
        ({"priors": {"a": 1}}, ValueError, "each of"),
    ],
)
def test_errors_identify_invalid_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        pg.propagate(SPLIT, **{"nodes": [0, 2], "labels": ["a", "b"], **arguments})


def test_non_convergence_is_an_error(communities):
    with pytest.raises(RuntimeError, match="did not converge"):
        pg.propagate(communities[0], {0: 0, 1: 1}, method="harmonic", max_iterations=1)


def test_priors_set_the_class_proportions():
    path = nx.path_graph(200)
    result = pg.propagate(path, {0: "z", 199: "a"}, method="harmonic", priors={"z": 1, "a": 3})
    assert abs((result.labels == "z").sum() - 50) <= 2


def test_multi_label_propagation():
    graph = nx.barbell_graph(6, 0)
    sets = {0: {"a", "both"}, 1: ["a", "both"], 10: ("b", "both"), 11: {"b", "both"}}
    result = pg.propagate(graph, sets, method="harmonic", multi_label=True)
    assert result.label_sets == [("a", "both")] * 6 + [("b", "both")] * 6
    assert result.membership.sum(axis=0).tolist() == [6, 6, 12]
    nodes, labels = zip(*((n, label) for n in sets for label in sets[n]), strict=True)
    repeated = pg.propagate(graph, nodes, labels, "harmonic", multi_label=True)
    assert repeated.to_dict() == result.to_dict()
    with_empty = pg.propagate(graph, {0: {"a"}, 11: set()}, method="harmonic", multi_label=True)
    assert with_empty.label_sets == [("a",)] * 6 + [()] * 6


def test_smoothing():
    result = pg.smooth(SPLIT, {0: 0.0, 2: 4.0}, method="harmonic")
    assert result.values.round(4).tolist() == [0, 3, 4, None, None]
    rough, flat = (pg.smooth(SPLIT, {0: 0, 2: 4}, lambda_=x).values for x in (1e-3, 1e3))
    assert flat.std() < 0.1 < 1 < rough.std()
    assert result.to_pandas().value.isna().tolist() == [False, False, False, True, True]
    with pytest.raises(ValueError, match="unlike that of 2"):
        pg.smooth(SPLIT, {0: 0, 2: np.inf})
    with pytest.raises(TypeError, match="real numbers"):
        pg.smooth(SPLIT, {0: "1"})


def test_result_to_pandas():
    table = pg.propagate(SPLIT, {0: 10, 2: 2**60 + 1}, method="harmonic").to_pandas(scores=True)
    lines = table.to_csv(float_format="%.2f").splitlines()
    assert lines[0] == f"node,label,confidence,status,score_10,score_{2**60 + 1}"
    assert lines[3] == f"2,{2**60 + 1},1.00,seed,0.00,1.00"
    assert lines[4] == "3,,,unreached,0.00,0.00"


def test_results_pickle():
    graph = pg.Graph(SPLIT, names=list("vwxyz"))
    result = pg.propagate(graph, {"v": "A", "x": "B"})
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert copy.to_pandas(scores=True).equals(result.to_pandas(scores=True))
    assert (copy.probabilities == result.probabilities).all()
    assert (copy.label_sets, copy.summary) == (result.label_sets, result.summary)
    smoothed = pg.smooth(graph, {"v": 1, "x": 2})
    assert pickle.loads(pickle.dumps(smoothed)).to_dict() == smoothed.to_dict()


def test_suggestions_start_with_unreached_components():
    graph = pg.Graph(SPLIT, names=list("vwxyz"))
    assert pg.suggest(graph, {"v": 0, "x": 1}, n=1).tolist() in (["y"], ["z"])
    assert len(set(pg.suggest(graph, n=3))) == len(pg.suggest(graph, labels=[None] * 5, n=3)) == 3


def test_the_audit_finds_a_wrong_label(communities):
    graph, truth = communities
    labels = np.array(["x", "y", "z"])[truth[:200]]
    node = graph.degrees()[:200].argmax()
    true_label, labels[node] = labels[node], "xyz"[(truth[node] + 1) % 3]
    named = pg.Graph(graph, names=range(1000, 1600))
    worst = pg.audit(named, named.names[:200], labels)[0]
    assert (worst.node, worst.given, worst.suggested) == (1000 + node, labels[node], true_label)
    assert len(pg.audit(graph, range(200), labels, all_seeds=True)) == 200


def test_description():
    description = pg.describe(SPLIT, labels=list("aabbb"))
    assert (description.nodes, description.edges, description.components, description.weights) == (
        5,
        3,
        2,
        (1, 3),
    )
    assert description.agreement == pytest.approx(2 / 3)
    assert pickle.loads(pickle.dumps(description)) == description


def test_evaluation(communities):
    graph, truth = communities
    comparison = pg.evaluate(
        graph, labels=truth, methods=["slp", "spreading"], rates=[0.1, "5/class"], alpha=0.9
    )
    seeds = [(row["method"], row["seeds"]) for row in comparison.rows]
    assert seeds == [("slp", 60), ("spreading", 60), ("slp", 15), ("spreading", 15)]
    assert all(row["accuracy"] > 0.7 for row in comparison.rows)
    assert comparison.svg.startswith("<svg") and len(comparison.csv.splitlines()) == 5
    real = pg.evaluate(graph, values=truth, methods="harmonic", rates="30%", trials=1)
    assert real.rows[0]["rmse"] < truth.std()


def test_clusters_and_eigenpairs():
    graph = pg.Graph(nx.barbell_graph(8, 0))
    assert pg.cluster(graph, 2).tolist() == [0] * 8 + [1] * 8
    values, vectors = pg.eigenpairs(graph, 3)
    laplacian = graph.laplacian().toarray()
    np.testing.assert_allclose(values, np.linalg.eigvalsh(laplacian)[:3], atol=1e-6)
    np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-4)
