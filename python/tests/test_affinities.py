"""Affinities at any scale are accepted, and distance matrices are rejected."""

import numpy as np
import propagraph as pg
import pytest
import scipy.sparse as sp
from propagraph.sklearn import GraphClassifier
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import cosine_similarity, pairwise_distances, rbf_kernel
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.semi_supervised import LabelSpreading

X, Y = (array[:300] for array in load_digits(return_X_y=True))
LABELS = np.where(np.arange(300) < 40, Y, -1)
LINE = np.array([[0.0], [1], [10], [11]])


@pytest.mark.parametrize("points", [[0, 1, 14, 15], [0, 10, 90, 100], [0, 25, 100, 101]])
def test_tiny_affinities(points):
    points, y = np.array(points, float)[:, None], [0, -1, -1, 1]
    model = GraphClassifier(kernel=rbf_kernel).fit(points, y)
    assert model.transduction_.tolist() == model.predict(points).tolist() == [0, 0, 1, 1]
    for matrix in (rbf_kernel(points) * 1e200, sp.csr_array(rbf_kernel(points))):
        assert GraphClassifier("precomputed").fit(matrix, y).transduction_.tolist() == [0, 0, 1, 1]


def test_a_callable_kernel_is_called_as_by_scikit_learn():
    def compute_kernel(first, second):
        distances = pairwise_distances(first, second)
        return (distances <= np.sort(distances, axis=0)[[6]]).astype(float)

    model = GraphClassifier(compute_kernel).fit(X[:250], LABELS[:250])
    reference = LabelSpreading(compute_kernel).fit(X[:250], LABELS[:250])
    reference.label_distributions_ = model.label_distributions_
    np.testing.assert_allclose(model.predict_proba(X[250:]), reference.predict_proba(X[250:]))


@pytest.mark.parametrize(
    "matrix",
    [
        KNeighborsTransformer(n_neighbors=1).fit_transform(LINE),
        pairwise_distances(LINE),
        KNeighborsTransformer().fit_transform(X),
        KNeighborsTransformer().fit_transform(X).tocsc(),
        kneighbors_graph(X, 7, mode="distance"),
        kneighbors_graph(X, 7, mode="distance").toarray(),
        pairwise_distances(X),
        pairwise_distances(X, metric="sqeuclidean"),
        pairwise_distances(X, metric="cosine"),
    ],
)
def test_distances_are_rejected_as_affinities(matrix):
    with pytest.raises(ValueError, match="are distances"):
        GraphClassifier("precomputed").fit(matrix, LABELS[: matrix.shape[0]])
    with pytest.raises(ValueError, match="holds distances.*check_distances=False"):
        pg.Graph(matrix, symmetrise=True)
    assert pg.Graph(matrix, symmetrise=True, check_distances=False).edge_count > 0


def compute_neighbour_affinities():
    matrix = kneighbors_graph(X, 7, mode="distance")
    matrix.data = np.exp(-matrix.data / 10)
    return matrix


@pytest.mark.parametrize(
    "matrix",
    [
        compute_neighbour_affinities(),
        KNeighborsTransformer(mode="connectivity").fit_transform(X),
        rbf_kernel(X, gamma=0.005) - np.eye(300),
        rbf_kernel(X, gamma=1e-5) - np.eye(300),
        cosine_similarity(X) * (1 - np.eye(300)),
        np.random.default_rng(0).uniform(1, 2, (300, 300)) * (1 - np.eye(300)),
        1 - np.eye(300),
    ],
)
def test_affinities_without_a_diagonal_are_accepted(matrix):
    dense = sp.csr_array(matrix).toarray()
    graph = GraphClassifier("precomputed", method="slp").fit(matrix, LABELS).graph_
    expected = np.maximum(dense, dense.T) * (1 - np.eye(300))
    np.testing.assert_allclose(graph.to_scipy().toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize("columns", [slice(0, 8), slice(1, 8), [3, 1, 5, 2, 4]])
def test_similarities_are_rejected_as_distances(columns):
    products = cosine_similarity(X)
    indices = np.argsort(-products, axis=1)[:, columns]
    products = np.take_along_axis(products, indices, axis=1)
    with pytest.raises(ValueError, match="similarities and not distances"):
        pg.Graph.from_neighbours(indices, products)
    graph = pg.Graph.from_neighbours(indices, 1 - products, metric="cosine")
    assert graph == pg.Graph.from_neighbours(
        indices[:, ::-1], 1 - products[:, ::-1], metric="cosine"
    )
