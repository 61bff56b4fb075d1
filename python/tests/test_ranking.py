"""`rank`, `evaluate_rank` and `explain`."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import propagraph as pg
import pytest
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

GRAPH, TRUTH = pg.planted(300, 1500, classes=3, seed=1)
POSITIVES = np.flatnonzero(TRUTH == 0)[:15]


def test_containers_of_positives_give_the_same_scores():
    expected = pg.rank(GRAPH, POSITIVES).scores
    assert roc_auc_score(np.delete(TRUTH == 0, POSITIVES), np.delete(expected, POSITIVES)) > 0.9
    mask = np.isin(np.arange(300), POSITIVES)
    for positives in [set(POSITIVES.tolist()), pd.Series(POSITIVES), mask, pd.Series(mask)[::-1]]:
        assert np.array_equal(pg.rank(GRAPH, positives).scores, expected)


@pytest.mark.parametrize(
    ("positives", "message"),
    [([], "no positives"), ([300], "no node"), (TRUTH % 2, "mask"), ({1: "a", 2: "b"}, "mask")],
)
def test_invalid_positives_are_errors(positives, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pg.rank(GRAPH, positives)


def test_named_nodes_and_features_by_name():
    graph = pg.Graph.from_edges(["ada", "cy"], ["bob", "di"])
    features = pd.DataFrame({"x": [5, 0, 0, 5, 5]}, index=["new", "di", "cy", "bob", "ada"])
    with pytest.warns(UserWarning, match="no edge"):
        ranking = pg.rank(graph, "ada", features)
    for copy in [ranking, pickle.loads(pickle.dumps(ranking))]:
        assert copy.to_pandas(2)["rank"].to_dict() == {"bob": 1, "new": 2}


def test_evaluate_rank_reports_auc_and_precision():
    comparison = pg.evaluate_rank(GRAPH, TRUTH == 0, TRUTH == 1, n=10, rates="20%", trials=2)
    (row,) = comparison.rows
    assert row["auc"] > 0.9
    assert row["precision_at_n"] > 0.9


def test_explain_matches_propagate_and_rank():
    seeds, labels = np.arange(30), np.array(["a", "b", "c"])[TRUTH[:30]]
    result = pg.propagate(GRAPH, seeds, labels)
    for item in pg.explain(GRAPH, seeds, labels, node=[42, 299]):
        assert (item.label, item.score) == (result.labels[item.node], result.confidence[item.node])
        assert item.seeds[0].label == labels[item.seeds[0].node] == item.label
    item = pg.explain(GRAPH, POSITIVES, node=299, max_seeds=2)
    assert (item.score, len(item.seeds)) == (pg.rank(GRAPH, POSITIVES).scores[299], 2)
    with pytest.raises(ValueError, match="no node"):
        pg.explain(GRAPH, POSITIVES, node=300)
    with pytest.raises(TypeError, match="positives or labels"):
        pg.explain(GRAPH, pd.Series(POSITIVES), node=0)


def test_paths_have_names_relations_and_directions():
    pays = sp.csr_array(([1.0, 1.0], ([0, 2], [1, 1])), (3, 3))
    graph = pg.Graph.from_relations({"pays": pays}, directed=["pays"], names=["a", "<m&>", "b"])
    item = pg.explain(graph, ["b"], node="a")
    assert item.seeds[0].path == [("<m&>", "pays", "forward"), ("b", "pays", "backward")]
    assert "a -[pays]-> <m&> <-[pays]- b" in str(item)
    assert "<m&>" in ElementTree.fromstring(item.svg).itertext()
