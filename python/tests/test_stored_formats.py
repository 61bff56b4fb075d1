"""Pickles written by release 0.1.0 load completely. Never regenerate the fixtures."""

import pickle
from pathlib import Path

import numpy as np
import propagraph as pg
import pytest

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
POINTS = np.array([[0, 0], [1, 0], [0, 2], [10, 10], [11, 10], [10, 12]], float)


@pytest.fixture(params=["loaded", "saved again"])
def load_fixture(request):
    def load(name):
        loaded = pickle.loads((FIXTURE_DIRECTORY / f"{name}-0.1.0.pickle").read_bytes())
        return loaded if request.param == "loaded" else pickle.loads(pickle.dumps(loaded))

    return load


def test_graph_loads(load_fixture):
    graph = load_fixture("graph")
    expected = pg.Graph.from_edges(["a", "b", "d"], ["b", "c", "e"], [1.0, 3.0, 2.0])
    assert graph.names.tolist() == expected.names.tolist()
    np.testing.assert_array_equal(graph.to_scipy().toarray(), expected.to_scipy().toarray())
    assert pg.propagate(graph, {"a": 0, "e": 1}).to_dict() == dict(a=0, b=0, c=0, d=1, e=1)


def test_index_loads(load_fixture):
    index = load_fixture("index")
    indices, distances = index.nearest([[0.0, 0.0]])
    assert (indices.tolist(), distances.tolist()) == ([[0, 1]], [[0.0, 1.0]])
    result = pg.propagate(index.graph(), {"u": "low", "z": "high"})
    assert index.predict([[1.0, 1.0], [9.0, 9.0]], result).labels.tolist() == ["low", "high"]


def test_propagation_loads(load_fixture):
    result = load_fixture("propagation")
    assert result.to_dict() == {"a": "cat", "b": "dog", "c": "dog"}
    table = result.to_pandas(scores=True)
    assert table.loc["b", ["score_cat", "score_dog"]].tolist() == pytest.approx([0.25, 0.75])
    assert table.loc[["a", "b", "d"], "status"].tolist() == ["seed", "inferred", "unreached"]
    assert result.probabilities.sum() == pytest.approx(3)
    assert result.membership.sum() == 3
    assert "harmonic" in repr(result)


def test_smoothing_loads(load_fixture):
    assert load_fixture("smoothing").to_dict() == pytest.approx(dict(a=1, b=1, c=1, d=5, e=5))


def test_classifier_loads(load_fixture):
    model = load_fixture("classifier")
    assert model.transduction_.tolist() == [0, 0, 0, 1, 1, 1]
    assert model.predict([[1.0, 1.0], [9.0, 9.0]]).tolist() == [0, 1]
    assert model.score(POINTS, [0, 0, 0, 1, 1, 1]) == 1
    assert model.get_params()["n_neighbors"] == 2
    assert model.fit(POINTS, [1, -1, -1, -1, -1, 0]).transduction_.tolist() == [1, 1, 1, 0, 0, 0]
