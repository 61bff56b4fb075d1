"""Two-layer graph neural networks in PyTorch, trained full-batch."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from preprocessing import normalize_adjacency, scale_features
from real_data import Dataset
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

HIDDEN_WIDTH, KEEP_PROBABILITY = 64, 0.5
MAX_EPOCH_COUNT, EARLY_STOPPING_EPOCH_COUNT = 200, 40
VALIDATION_FRACTION, MIN_SEEDS_FOR_VALIDATION = 0.15, 200


class SparseOperator:
    """A constant CSR matrix. It caches the transpose, which PyTorch would rebuild every epoch."""

    def __init__(self, matrix: sp.csr_matrix) -> None:
        self.shape = matrix.shape
        self.tensor, self.transpose = to_sparse_tensor(matrix), to_sparse_tensor(matrix.T.tocsr())

    def __matmul__(self, dense: Tensor) -> Tensor:
        return SparseMatmul.apply(dense, self)


class SparseMatmul(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: Tensor, operator: SparseOperator) -> Tensor:
        context.operator = operator
        return operator.tensor @ dense

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.operator.transpose @ gradient, None


def to_sparse_tensor(matrix: sp.csr_matrix) -> Tensor:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Sparse CSR support is in beta.
        return torch.sparse_csr_tensor(matrix.indptr, matrix.indices, matrix.data, matrix.shape)


class Network(nn.Module):
    """A layer is `adjacency @ X @ W + b`, plus `X @ W_root` if `has_root_weights`."""

    def __init__(
        self, adjacency: sp.csr_matrix, column_count: int, class_count: int, has_root_weights: bool
    ) -> None:
        super().__init__()
        self.adjacency = SparseOperator(adjacency)
        shapes = [(column_count, HIDDEN_WIDTH), (HIDDEN_WIDTH, class_count)]
        self.weights, self.root_weights = (
            nn.ParameterList(nn.init.xavier_uniform_(torch.empty(shape)) for shape in layer_shapes)
            for layer_shapes in (shapes, shapes if has_root_weights else [])
        )
        self.biases = nn.ParameterList(torch.zeros(width) for _, width in shapes)

    def apply_layer(self, index: int, inputs: Tensor | SparseOperator) -> Tensor:
        outputs = self.adjacency @ (inputs @ self.weights[index])
        if self.root_weights:
            outputs = outputs + inputs @ self.root_weights[index]
        return outputs + self.biases[index]


def train_network(
    dataset: Dataset,
    seeds: np.ndarray,
    classes: np.ndarray,
    adjacency: sp.csr_matrix,
    has_root_weights: bool,
) -> np.ndarray:
    """The probabilities at the lowest validation loss, or with few seeds at the last epoch."""
    torch.manual_seed(0)
    if sp.issparse(dataset.features):
        features = SparseOperator(dataset.features)
    else:
        features = torch.from_numpy(scale_features(dataset.features))
    network = Network(adjacency, features.shape[1], classes.max() + 1, has_root_weights)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4)

    has_validation = len(seeds) >= MIN_SEEDS_FOR_VALIDATION
    validation_count = round(VALIDATION_FRACTION * len(seeds)) if has_validation else 0
    shuffled = np.random.default_rng(0).permutation(len(seeds))
    validation, training = shuffled[:validation_count], shuffled[validation_count:]

    def compute_loss(logits: Tensor, indices: np.ndarray) -> Tensor:
        return cross_entropy(logits[seeds[indices]], torch.from_numpy(classes[indices]))

    best_loss, best_epoch = np.inf, 0
    for epoch in range(MAX_EPOCH_COUNT):
        # Dropout follows the first layer, so validation and training share that layer's output.
        hidden = network.apply_layer(0, features).relu()
        with torch.no_grad():
            logits = network.apply_layer(1, hidden)
        loss = compute_loss(logits, validation).item() if has_validation else 0.0
        if loss < best_loss or not has_validation:
            best_loss, best_epoch, best_logits = loss, epoch, logits
        elif epoch - best_epoch > EARLY_STOPPING_EPOCH_COUNT:
            break
        dropout_mask = (torch.rand(hidden.shape) < KEEP_PROBABILITY) / KEEP_PROBABILITY
        optimizer.zero_grad()
        compute_loss(network.apply_layer(1, hidden * dropout_mask), training).backward()
        optimizer.step()
    return torch.softmax(best_logits, dim=1).numpy()


def run_gcn(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Kipf and Welling 2017."""
    adjacency = normalize_adjacency(dataset.graph, add_self_loops=True)
    return train_network(dataset, seeds, classes, adjacency, has_root_weights=False)


def run_graphsage(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Hamilton, Ying and Leskovec 2017, with the mean over all neighbours."""
    adjacency = normalize(dataset.graph, "l1")
    return train_network(dataset, seeds, classes, adjacency, has_root_weights=True)
