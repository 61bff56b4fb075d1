"""Feature scaling and adjacency normalization for the trained peers."""

import numpy as np
import scipy.sparse as sp
from real_data import Features
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

MAX_STANDARDIZED_COLUMNS = 64


def scale_features(features: Features) -> Features:
    """Sparse counts get TF-IDF, narrow tables z-scores, and embeddings a mean row norm of 1."""
    if sp.issparse(features):
        return TfidfTransformer().fit_transform(features).astype(np.float32)
    if features.shape[1] <= MAX_STANDARDIZED_COLUMNS:
        return scale(features.astype(float)).astype(np.float32)
    return features / np.linalg.norm(features, axis=1).mean()


def normalize_adjacency(graph: sp.csr_matrix, add_self_loops: bool = False) -> sp.csr_matrix:
    """D^-1/2 A D^-1/2 in single precision."""
    matrix = graph + sp.identity(graph.shape[0]) if add_self_loops else graph
    matrix = sp.csr_matrix(matrix, dtype=np.float32, copy=True)
    factors = 1 / np.sqrt(matrix.sum(axis=1).A1.clip(min=1))
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr)) * factors[matrix.indices]
    return matrix
