import pickle
from copy import deepcopy

import numpy as np
import propagraph as pg
import pytest
from propagraph.sklearn import GraphClassifier
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils.estimator_checks import parametrize_with_checks

X, Y = load_digits(return_X_y=True)


def sample_partial_labels(seed=0):
    labels = np.full(1500, -1)
    known = np.random.default_rng(seed).choice(1500, 50, replace=False)
    labels[known] = Y[known]
    return labels


@parametrize_with_checks(
    [GraphClassifier(), GraphClassifier("precomputed")],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "it uses -1 as a class"},
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
def test_digits_from_fifty_labels(seed):
    labels = sample_partial_labels(seed)
    model = GraphClassifier().fit(X[:1500], labels)
    assert (model.transduction_ == Y[:1500])[labels == -1].mean() >= 0.85
    assert model.score(X[1500:], Y[1500:]) >= 0.8


def test_in_a_pipeline_that_pickles():
    pipeline = make_pipeline(MinMaxScaler(), pg.sklearn.GraphClassifier(n_jobs=1))
    pipeline.fit(X[:1500], sample_partial_labels())
    copy = pickle.loads(pickle.dumps(pipeline))
    assert (copy.predict_proba(X[1500:]) == pipeline.predict_proba(X[1500:])).all()
    assert copy.score(X[1500:], Y[1500:]) >= 0.8


def test_label_spreadings_parameters_give_its_scores():
    def kernel(a, b):
        return rbf_kernel(a, b, gamma=0.002)

    labels = np.where(np.arange(300) < 30, Y[:300], -1)
    settings = {"kernel": kernel, "alpha": 0.8, "max_iter": 1000, "tol": 1e-9}
    reference = LabelSpreading(**settings).fit(X[:300], labels)
    scores = GraphClassifier(**settings).fit(X[:300], labels).result_.scores[30:]
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(probabilities, reference.label_distributions_[30:], atol=1e-5)


def test_all_label_spreading_parameters_are_accepted():
    model = GraphClassifier(**LabelSpreading(gamma=0.002).get_params())
    weights = model.fit(X[:1500], sample_partial_labels()).graph_.to_scipy().tocoo()
    squared = ((X[weights.row] - X[weights.col]) ** 2).sum(axis=1)
    assert np.median(weights.data / np.exp(-0.002 * squared)) == pytest.approx(1)
    assert model.result_.method == "spreading"


def test_a_precomputed_directed_graph():
    labels = sample_partial_labels()
    model = GraphClassifier("precomputed").fit(kneighbors_graph(X[:1500], 7), labels)
    assert (model.transduction_ == Y[:1500]).mean() >= 0.8


@pytest.mark.parametrize(
    "labels", [[3, -1, -1, 4], np.array(["cat", -1, -1, "dog"], object), ["cat", -1, -1, "dog"]]
)
def test_unreached_rows_stay_unlabelled(labels):
    model = GraphClassifier("precomputed").fit(pg.Graph.from_edges([0], [1], nodes=4), labels)
    assert model.classes_.tolist() == [labels[0], labels[3]]
    assert model.transduction_.tolist() == [labels[0], labels[0], -1, labels[3]]
    assert model.predict([[0, 1, 0, 0], [0, 0, 1, 0]]).tolist() == [labels[0], -1]


def test_one_class_is_not_spread_to_unlabelled_rows():
    with pytest.raises(ValueError, match="one class"):
        GraphClassifier().fit(X[:5], [3, -1, -1, 3, -1])


def test_no_labelled_row():
    with pytest.raises(ValueError, match="label some"):
        GraphClassifier().fit(X[:5], [-1] * 5)


def test_score_ignores_unlabelled_rows():
    points, y = [[0], [1], [10], [11]], [0, -1, -1, 1]
    model = GraphClassifier().fit(points, y)
    assert model.score(points, y) == 1
    assert model.score(points, [0, 1, -1, 1], sample_weight=[1, 2, 50, 1]) == 0.5
    with pytest.raises(ValueError, match="label some"):
        model.score(points, [-1] * 4)
    labels = np.where(np.arange(400) % 4 == 0, Y[:400], -1)
    assert cross_val_score(GraphClassifier(method="slp"), X[:400], labels, cv=2).min() > 0.5


@pytest.mark.parametrize("kernel", ["knn", lambda a, b: rbf_kernel(a, b, gamma=0.005)])
def test_a_model_does_not_alias_its_input(kernel):
    points = X[:200].copy()
    model = GraphClassifier(kernel).fit(points, np.where(np.arange(200) < 30, Y[:200], -1))
    expected = model.predict(X[200:300])
    points[:] = points[::-1].copy()
    assert (model.predict(X[200:300]) == expected).all()
    assert (deepcopy(model).predict(X[200:300]) == expected).all()


@pytest.mark.parametrize("method", pg.METHODS)
@pytest.mark.parametrize("row_count", [11, 31, 51])
def test_predict_breaks_ties_as_the_transduction_does(method, row_count):
    points, y = np.arange(row_count)[:, None], [0, *[-1] * (row_count - 2), 1]
    model = GraphClassifier(n_neighbors=2, method=method).fit(points, y)
    assert model.predict(points).tolist() == model.transduction_.tolist()
