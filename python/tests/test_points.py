import pickle

import numpy as np
import pandas as pd
import propagraph as pg
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

POINTS = np.random.default_rng(0).normal(size=(300, 6))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_neighbours_against_all_distances(metric):
    all_distances = cdist(POINTS, POINTS, metric) + np.diag(np.full(300, np.inf))
    indices, distances = pg.nearest(POINTS, k=5, exact=True, metric=metric)
    assert (indices == all_distances.argsort(axis=1)[:, :5]).all()
    np.testing.assert_allclose(distances, np.sort(all_distances, axis=1)[:, :5], atol=1e-12)
    found = pg.Index(POINTS[50:], 3, metric=metric).nearest(POINTS[:50])[0]
    assert (found == all_distances[:50, 50:].argsort(axis=1)[:, :3]).all()


def test_recall_is_validated():
    assert (pg.nearest(POINTS, recall=0.9)[0] == pg.nearest(POINTS, exact=True)[0]).all()
    with pytest.raises(ValueError, match="recall"):
        pg.nearest(POINTS, recall=90)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        sp.csr_array,
        lambda integer_points: integer_points.astype("i2"),
        lambda integer_points: integer_points.astype(">f4"),
        lambda integer_points: integer_points.repeat(2, axis=1)[:, ::2],
    ],
)
def test_points_in_any_form(convert):
    integer_points = (POINTS * 1000).round()
    assert (pg.nearest(convert(integer_points))[0] == pg.nearest(integer_points)[0]).all()


def test_errors_identify_invalid_points():
    with pytest.raises(ValueError, match="row 1, column 0"):
        pg.Graph.knn([[0.0], [np.nan]])
    with pytest.raises(ValueError, match="shape is"):
        pg.Graph.knn([1.0, 2.0])
    with pytest.warns(UserWarning, match="k"):
        assert pg.nearest(POINTS[:3], k=5)[0].shape == (3, 2)


def test_a_frames_index_names_the_nodes_unless_it_is_ambiguous():
    frame = pd.DataFrame({"x": [0, 10, 90, 100]}, index=list("pqrs"))
    result = pg.propagate(pg.Graph.knn(frame), {"p": "A", "s": "B"})
    assert result.to_dict() == {"p": "A", "q": "A", "r": "B", "s": "B"}
    with pytest.raises(ValueError, match="names=frame.index"):
        pg.Graph.knn(frame.set_axis([3, 1, 0, 2]))


def test_precomputed_neighbours_give_the_same_graph():
    indices, distances = pg.nearest(POINTS)
    graph = pg.Graph.from_neighbours(indices, distances**2, squared=True, points=POINTS)
    assert abs(graph.to_scipy() - pg.Graph.knn(POINTS).to_scipy()).max() < 1e-6


def test_prediction_before_and_after_pickling():
    index = pg.Index([[0], [0.1], [1]])
    result = pg.propagate(index.graph(), {0: "A", 2: "B"})
    for candidate in (index, pickle.loads(pickle.dumps(index))):
        prediction = candidate.predict([[0.02], [50]], result)
        assert prediction.labels[0] == "A"
        assert prediction.far.tolist() == [False, True]
        np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1)


def test_an_index_does_not_alias_its_inputs():
    points, names = POINTS.copy(), np.arange(300) + 1000
    index = pg.Index(points, names=names)
    expected = index.graph()
    points[:], names[:] = 0, names[::-1].copy()
    assert index.graph() == pickle.loads(pickle.dumps(index)).graph() == expected


def test_values_for_new_points():
    index = pg.Index([[0], [1], [2], [100], [101]], 2, join_components=False)
    graph = pg.Graph.from_edges([0, 1, 3], [1, 2, 4])
    result = pg.smooth(graph, {0: 0.0, 2: 4.0}, method="harmonic")
    for candidate in (result, pickle.loads(pickle.dumps(result))):
        prediction = index.predict([[0], [1.5], [100.5], [-900]], candidate)
        assert prediction.values[:3].round(4).tolist() == [0, 3, None]
        assert prediction.far.tolist() == [False, False, False, True]
