"""Peers that use only the graph. Each returns a class for every node, or -1 for none."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from common import build_partial_labels
from graphlearning import ssl
from sklearn.semi_supervised import LabelSpreading
from sknetwork.classification import DiffusionClassifier, PageRankClassifier

Peer = Callable[[sp.csr_matrix, np.ndarray, np.ndarray], np.ndarray]


def run_spreading(
    graph: sp.csr_matrix, seeds: np.ndarray, classes: np.ndarray, **options: Any
) -> np.ndarray:
    model = LabelSpreading(kernel=lambda _a, _b: graph.copy(), **options)
    known = build_partial_labels(graph.shape[0], seeds, classes)
    return model.fit(np.zeros((len(known), 1)), known).transduction_


def run_diffusion(
    graph: sp.csr_matrix, seeds: np.ndarray, classes: np.ndarray, **options: Any
) -> np.ndarray:
    known = build_partial_labels(graph.shape[0], seeds, classes)
    return DiffusionClassifier(**options).fit_predict(graph, known)


def run_pagerank(graph: sp.csr_matrix, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    known = build_partial_labels(graph.shape[0], seeds, classes)
    return PageRankClassifier().fit_predict(graph, known)


def wrap_graphlearning(learner: Any, **options: Any) -> Peer:
    return lambda graph, seeds, classes: learner(graph, **options).fit_predict(seeds, classes)


GRAPH_PEERS: dict[str, Peer] = {
    "scikit-learn LabelSpreading": run_spreading,
    "scikit-learn LabelSpreading, alpha 0.9": partial(run_spreading, alpha=0.9, max_iter=100),
    "scikit-network Diffusion": run_diffusion,
    "scikit-network Diffusion, 100 sweeps": partial(run_diffusion, n_iter=100),
    "scikit-network PageRank": run_pagerank,
    "GraphLearning Laplace, mean shift": wrap_graphlearning(ssl.laplace, mean_shift=True),
    "GraphLearning Poisson": wrap_graphlearning(ssl.poisson, solver="gradient_descent"),
    "GraphLearning random walk": wrap_graphlearning(ssl.randomwalk),
}
