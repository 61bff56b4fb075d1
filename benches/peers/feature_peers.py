"""Peers that train on node features. Each returns a probability for every node and class."""

import numpy as np
import scipy.sparse as sp
from preprocessing import normalize_adjacency, scale_features
from real_data import Dataset
from scipy.special import softmax
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

SMOOTHING_ALPHA, SMOOTHING_STEP_COUNT = 0.8, 50


def run_logistic(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    features = scale_features(dataset.features)
    model = LogisticRegression(C=10, max_iter=200)
    return model.fit(features[seeds], classes).predict_proba(features)


def run_sgc(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Logistic regression on features propagated over two hops (Wu et al. 2019)."""
    features = scale_features(dataset.features)
    adjacency = normalize_adjacency(dataset.graph, add_self_loops=True)
    # The model is linear, so only the seeds' rows and the logits need propagating.
    rows = adjacency[seeds] @ adjacency @ features
    if sp.issparse(rows) and 5 * rows.nnz > rows.shape[0] * rows.shape[1]:
        rows = rows.toarray()
    model = LogisticRegression(C=100, max_iter=200).fit(rows, classes)
    logits = adjacency @ (adjacency @ (features @ model.coef_.T)) + model.intercept_
    if len(model.classes_) == 2:
        logits = np.pad(logits, ((0, 0), (1, 0)))
    return softmax(logits, axis=1)


def smooth_scores(adjacency: sp.csr_matrix, initial: np.ndarray) -> np.ndarray:
    scores, restart = initial, (1 - SMOOTHING_ALPHA) * initial
    for _ in range(SMOOTHING_STEP_COUNT):
        scores = adjacency @ scores
        scores *= SMOOTHING_ALPHA
        scores += restart
    return scores


def correct_and_smooth(
    graph: sp.csr_matrix, predictions: np.ndarray, seeds: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Post-processes `predictions` by the autoscale variant of Huang et al. 2021."""
    adjacency = normalize_adjacency(graph)
    one_hot = classes[:, None] == np.arange(predictions.shape[1])
    residuals = np.zeros_like(predictions)
    residuals[seeds] = one_hot - predictions[seeds]
    mean_seed_norm = np.linalg.norm(residuals[seeds], 1, axis=1).mean()
    residuals = smooth_scores(adjacency, residuals)
    relative_norms = np.linalg.norm(residuals, 1, axis=1, keepdims=True) / mean_seed_norm
    corrected = predictions + residuals / relative_norms.clip(min=1e-3)
    corrected[seeds] = one_hot
    return normalize(smooth_scores(adjacency, corrected).clip(min=0), "l1")


def run_correct_and_smooth(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return correct_and_smooth(dataset.graph, run_logistic(dataset, seeds, classes), seeds, classes)


def list_adjacencies(dataset: Dataset) -> list[sp.csr_matrix]:
    """Each relation in each direction, or else the graph."""
    relations = getattr(dataset, "relations", {"": dataset.graph})
    transposes = [m.T.tocsr() for key, m in relations.items() if key.startswith("directed_")]
    return [*relations.values(), *transposes]


def run_lightgbm(
    dataset: Dataset, seeds: np.ndarray, classes: np.ndarray, thread_count: int = 1
) -> np.ndarray:
    """Boosted trees on the features, and each relation's one-hop and two-hop means and degree."""
    from lightgbm import LGBMClassifier

    features = scale_features(dataset.features)
    if sp.issparse(features):
        features = TruncatedSVD(n_components=48, random_state=0).fit_transform(features)
    columns = [features]
    for adjacency in list_adjacencies(dataset):
        transition = normalize(adjacency, "l1")
        neighbour_means = transition @ features
        columns += [neighbour_means, transition @ neighbour_means, adjacency.sum(axis=1).A1]
    table = np.column_stack(columns)
    model = LGBMClassifier(
        colsample_bytree=0.5,
        max_bin=63,
        min_child_samples=int(np.clip(len(seeds) // 10, 1, 20)),
        n_jobs=thread_count,
        verbose=-1,
    )
    return model.fit(table[seeds], classes).predict_proba(table)
