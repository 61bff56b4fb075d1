"""The same labels mean "unlabelled" in every container, in every function and in a file."""

import networkx as nx
import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pytest
from propagraph.sklearn import GraphClassifier

PATH = pg.Graph(nx.path_graph(4))
POINTS = [[0], [1], [10], [11]]
CONTAINERS = [
    list,
    np.array,
    lambda labels: np.array(labels, object),
    pd.Series,
    lambda labels: pd.Series(labels, dtype="category"),
    pa.array,
    lambda labels: dict(enumerate(labels)),
]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("marker", ["", " ", "nan", "N/A"])
def test_null_text_is_unlabelled(container, marker):
    labels = container(["a", marker, marker, "b"])
    assert pg.propagate(PATH, labels=labels).labels.tolist() == list("aabb")
    assert GraphClassifier().fit(POINTS, labels).transduction_.tolist() == list("aabb")


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "labels", [["a", "-1", "-1", "b"], [3, -1, -1, 4], [3.0, -1.0, np.nan, 4.0], [3, None, -1, 4]]
)
def test_minus_one_is_unlabelled_in_the_classifier(container, labels):
    model = GraphClassifier().fit(POINTS, container(labels))
    assert model.classes_.tolist() == [labels[0], labels[3]]
    assert model.score(POINTS, container(labels)) == 1


def test_a_masked_label_is_unlabelled_in_the_classifier():
    model = GraphClassifier().fit(POINTS, np.ma.masked_equal([3, 0, 0, 4], 0))
    assert model.transduction_.tolist() == [3, 3, 4, 4]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("labels", [["1", "unknown", "unknown", "2"], list("a??b"), [0, -1, -1, 1]])
def test_a_placeholder_must_be_declared(container, labels):
    with pytest.raises(ValueError, match="missing_label="):
        pg.propagate(PATH, labels=container(labels))
    result = pg.propagate(PATH, labels=container(labels), missing_label=labels[1])
    assert result.labels.tolist() == [labels[0], labels[0], labels[3], labels[3]]


def test_a_placeholder_can_be_a_class():
    result = pg.propagate(PATH, {0: "unknown", 3: "known"}, missing_label="")
    assert result.labels.tolist() == ["unknown", "unknown", "known", "known"]
    assert pg.propagate(PATH, labels=[-1, None, None, 1]).labels.tolist() == [-1, -1, 1, 1]


def test_a_fully_labelled_graph_reports_the_most_common_labels():
    with pytest.raises(ValueError, match=r"nothing to infer.* 0 \(2\).*missing_label"):
        pg.propagate(PATH, labels=[1, 0, 0, 2])
    assert pg.propagate(PATH, labels=[1, 0, 0, 2], missing_label="").labels.tolist() == [1, 0, 0, 2]


def test_every_function_takes_missing_label(communities):
    graph, truth = communities
    marked = np.concatenate([truth[:90], np.tile([8, 9], 255)])
    masked = np.ma.masked_greater(marked, 7)
    for call in [
        lambda given, **options: pg.propagate(graph, None, given, **options).labels.tolist(),
        lambda given, **options: pg.smooth(graph, None, given, **options).values.tolist(),
        lambda given, **options: pg.suggest(graph, None, given, 3, **options).tolist(),
        lambda given, **options: pg.audit(graph, None, given, all_seeds=True, **options),
        lambda given, **options: pg.describe(graph, None, given, **options),
        lambda given, **options: pg.evaluate(graph, None, given, "slp", **options).rows[0]["seeds"],
    ]:
        assert call(marked, missing_label=[8, 9]) == call(masked)
    model = GraphClassifier(missing_label="x").fit(POINTS, ["a", "x", -1, "b"])
    assert model.transduction_.tolist() == list("aabb")


def test_missing_labels_in_sets_and_values():
    sets = [{"a", ""}, [""], None, ["b", None]]
    result = pg.propagate(PATH, labels=sets, multi_label=True, method="harmonic")
    assert (result.classes.tolist(), result.seeds.tolist()) == (["a", "b"], [0, 3])
    assert pg.smooth(PATH, values=[1, "", "NA", 2.5]).seeds.tolist() == [0, 3]
    with pytest.raises(ValueError, match="-999 is the only negative value"):
        pg.smooth(PATH, values=[1, -999, -999, 2])
    values = np.float32([1, -9.9, -9.9, 2])
    assert pg.smooth(PATH, values=values, missing_label=-9.9).seeds.tolist() == [0, 3]


def test_files_take_missing_label(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("txId,class\n0,1\n1,unknown\n2,unknown\n3,2\n")
    with pytest.raises(ValueError, match=r'missing_label=\["unknown"\]'):
        pg.read_labels(path, PATH)
    nodes, labels = pg.read_labels(path, PATH, missing_label="unknown")
    assert (nodes.tolist(), labels.tolist()) == ([0, 3], [1, 2])
    path.write_text("x,label\n0,1\n1,0\n10,0\n11,2\n")
    assert pg.read_points(path, missing_label=0).nodes.tolist() == [0, 3]
