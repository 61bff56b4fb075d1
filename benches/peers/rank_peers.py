"""The peer of `rank`."""

import numpy as np
import scipy.sparse as sp
from sknetwork.ranking import PageRank


def run_pagerank_by_degree(graph: sp.csr_matrix, positives: np.ndarray) -> np.ndarray:
    """Personalised PageRank to an L1 change of 1e-6, divided by degree."""
    restart_weights = np.zeros(graph.shape[0])
    restart_weights[positives] = 1
    scores = PageRank(n_iter=1000, tol=1e-6).fit_predict(graph, weights=restart_weights)
    degrees = np.ravel(graph.sum(axis=1))
    return np.divide(scores, degrees, out=np.zeros_like(scores), where=degrees > 0)
